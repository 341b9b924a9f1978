"""Times as a source wrote them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import DAY, NO_TIME


@dataclass(frozen=True, eq=False)
class Stamps:
    """Times as the source wrote them, before the local clock is known."""

    wall: Ints  # NO_TIME where a row has no readable stamp.
    offsets: Floats | None = None  # From UTC, in microseconds. NaN where a row gives none.
    zone: str | None = None  # A local zone stored with the times.
    ends: bool | None = None  # Whether stamps name an interval's end; None if nothing says.
    midnights: Ints | None = None  # With period numbers: the start of the day they count from.
    period: int | None = None  # The length of a numbered period.
    date_order: str | None = None
    lengths: Ints | None = None  # Of each interval, where the source gives its end too; else 0.

    def take(self, rows: Ints) -> "Stamps":
        arrays: dict[str, Any] = {
            name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)


def on_days(days: Ints, times: Ints) -> Ints:
    return np.where((days == NO_TIME) | (times == NO_TIME), NO_TIME, days + times)


def reaches_24(times: Ints) -> bool | None:
    """True if days end at 24:00 and never start at 00:00, as with stamps that name ends."""
    return bool((times == DAY).any() and not (times == 0).any()) or None
