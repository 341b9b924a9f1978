"""The user's own labels for days, such as "shutdown"."""

from collections.abc import Iterable
from datetime import date

from foreload.data.calendars import day_number
from foreload.errors import InputError, LimitError

MOST_LABELS = 8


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
                f"`day_labels` takes a date and a label, such as 2025-08-04=shutdown, "
                f"not {entry!r}."
            )
        label = spellings.setdefault(label.casefold(), label)
        if labels.setdefault(day, label) != label:
            raise InputError(
                f"`day_labels` gives {text.strip()} two labels, {labels[day]!r} and {label!r}. "
                "Keep one."
            )
    if len(spellings) > MOST_LABELS:
        raise LimitError(f"`day_labels` takes at most {MOST_LABELS} different labels.")
    return labels
