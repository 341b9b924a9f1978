"""How the user's own labels for days spread to days like them."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays

# A day takes a label if the label explains this share of what is unusual about it, and it of
# the label. Lower values spread labels to days that are only somewhat alike.
LIKENESS = 0.6
# What is usual for a day is judged from this many of the nearest days of the same weekday.
NEIGHBOURS = 11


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
