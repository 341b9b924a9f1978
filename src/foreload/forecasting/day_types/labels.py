"""The user's own labels for days, and how they spread to days like them."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import day_number, weekdays
from foreload.errors import InputError, LimitError

MOST_LABELS = 8
# A day takes a label if the label explains this share of what is unusual about it, and it of
# the label. Lower values spread labels to days that are only somewhat alike.
LIKENESS = 0.6
# What is usual for a day is judged from this many of the nearest days of the same weekday.
NEIGHBOURS = 11


def parse_labels(entries: Iterable[str]) -> dict[int, str]:
    """From entries such as "2025-08-04=shutdown", the label of each day since 1970."""
    labels: dict[int, str] = {}
    spellings: dict[str, str] = {}
    for entry in entries:
        text, _, label = entry.partition("=")
        label = " ".join(label.split())
        try:
            day = day_number(date.fromisoformat(text.strip()))
        except ValueError:
            day = None
        if day is None or not label:
            raise InputError(
                f"--day-labels takes a date and a label, such as 2025-08-04=shutdown, "
                f"not {entry!r}."
            )
        label = spellings.setdefault(label.casefold(), label)
        if labels.setdefault(day, label) != label:
            raise InputError(
                f"--day-labels gives {text.strip()} two labels, {labels[day]!r} and {label!r}. "
                "Keep one."
            )
    if len(spellings) > MOST_LABELS:
        raise LimitError(f"--day-labels takes at most {MOST_LABELS} different labels.")
    return labels


def spread_labels(vectors: Floats, dates: Ints, labels: dict[int, str]) -> dict[str, Ints]:
    """For each label that marks one of `dates`, the rows that bear it.

    Days are compared by their departure from what is usual on their weekday: a shutdown may look
    just like a Sunday, but Sundays are not shutdowns.
    """
    given = np.array([labels.get(day, "") for day in dates.tolist()], dtype=object)
    names = [name for name in dict.fromkeys(given) if name]
    if not names:
        return {}
    departures = vectors - _usual(vectors, dates)
    marks = np.array([departures[given == name].mean(axis=0) for name in names])
    misfit = np.square(departures[:, None] - marks).sum(axis=2)
    smaller = np.minimum.outer(np.square(departures).sum(axis=1), np.square(marks).sum(axis=1))
    explained = 1 - (misfit + 1e-12) / (smaller + 1e-12)
    free = (given == "") & (explained.max(axis=1) > LIKENESS)
    return {
        name: np.flatnonzero((given == name) | (free & (explained.argmax(axis=1) == index)))
        for index, name in enumerate(names)
    }


def _usual(vectors: Floats, dates: Ints) -> Floats:
    usual = np.empty_like(vectors)
    for weekday in np.unique(weekdays(dates)):
        rows = np.flatnonzero(weekdays(dates) == weekday)
        closest = np.abs(dates[rows, None] - dates[rows]).argsort(axis=1, kind="stable")
        usual[rows] = np.median(vectors[rows[closest[:, :NEIGHBOURS]]], axis=1)
    return usual
