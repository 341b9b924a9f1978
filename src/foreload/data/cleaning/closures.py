"""Days on which a site may be shut, so that a reading of zero is no fault."""

from collections.abc import Sequence

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.data.calendars import holiday_shares, weekdays
from foreload.data.grid import MINUTES_PER_DAY, Grid

_SATURDAY = 5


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
