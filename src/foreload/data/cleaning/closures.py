"""Days on which a site may be shut, so that a reading of zero is no fault."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.data.calendars import holiday_shares, weekdays
from foreload.data.cleaning.readings import Readings, stretches
from foreload.data.grid import MINUTES_PER_DAY, Grid

CLOSURE_HOURS = 23  # Of zeros within a holiday, for a shut site. A briefer run is a fault.
MARGIN_HOURS = 12  # A site may shut this long before a holiday, and open this long after it.
_SATURDAY = 5

Closed: TypeAlias = Callable[[Ints], Bools]
"""`may_be_closed` for one site: from positions to flags."""


def may_be_closed(
    grid: Grid, country: str | None, holidays: Sequence[str], positions: Ints
) -> Bools:
    """Whether each position lies on a holiday, or in a weekend that adjoins one."""
    if not (country or holidays) or grid.step.minutes > MINUTES_PER_DAY:
        return np.zeros(len(positions), bool)
    local = grid.wall(positions).to_numpy().astype("M8[D]").astype(np.int64)
    days, index = np.unique(local, return_inverse=True)
    listed = np.array(holidays, "M8[D]").astype(np.int64)

    def is_holiday(days: Ints) -> Bools:
        return (holiday_shares(country, days) == 1) | np.isin(days, listed)

    friday = days - weekdays(days) + _SATURDAY - 1
    long_weekend = (weekdays(days) >= _SATURDAY) & (is_holiday(friday) | is_holiday(friday + 3))
    return (is_holiday(days) | long_weekend)[index]


def believed_closure(
    readings: Readings, first: int, length: int, closed: Closed
) -> tuple[int, int | None] | None:
    """The cuts from and up to which a run of zeros is taken for a site that is shut."""
    whole, margin = readings.count(CLOSURE_HOURS), readings.count(MARGIN_HOURS, at_least=0)
    if length < whole:
        return None
    positions = readings.positions[first : first + length]
    start, stop = next(iter(stretches(closed(positions))), (0, 0))
    if start > margin or stop - start < whole:
        return None
    overdue = int(positions[stop + margin]) + 1 if stop + margin < length else None
    return int(positions[start + whole - 1]) + 1, overdue
