"""A meter that returns in another unit after a gap that the usual load does not reach over."""

from collections.abc import Iterator

import numpy as np

from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.cleaning.onsets import HOLD_HOURS
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.usual import LEAST_DAYS
from foreload.data.repairs import Change, Repair

LONG_GAP_DAYS = MEMORY_DAYS - LEAST_DAYS + 1
PREFIXES = (1e-6, 1e-3, 1e3, 1e6)
SEASONS = 3.0  # The factor by which the load itself may have moved meanwhile.


def with_new_units(repairs: list[Repair], readings: Readings) -> list[Repair]:
    """`repairs` with a step for each such gap at which no incident had been noticed by then."""
    day = readings.step.per_day
    for step in _steps(readings):
        others = [repair for repair in repairs if abs(repair.start - step.start) >= day]
        if all(repair in others or repair.known_at > step.known_at for repair in repairs):
            repairs = sorted([*others, step], key=lambda repair: repair.start)
    return repairs


def _steps(readings: Readings) -> Iterator[Repair]:
    hold, day = readings.count(HOLD_HOURS, at_least=2), readings.step.per_day
    for first in (1 + np.flatnonzero(np.diff(readings.positions) > LONG_GAP_DAYS * day)).tolist():
        before, after = slice(max(first - 7 * day, 0), first), slice(first, first + hold)
        earlier = readings.values[before][np.isin(readings.slot[before], readings.slot[after])]
        if first + hold > len(readings) or not earlier.any():
            continue
        ratio = np.median(np.abs(readings.values[after])) / np.abs(earlier).mean()
        start, last = readings.positions[after][[0, -1]].tolist()
        for factor in PREFIXES:
            if factor / SEASONS < ratio < factor * SEASONS:
                detail = f"the load is {Change(factor)} from here on"
                yield Repair(
                    "step",
                    start,
                    start + 1,
                    last + 1,
                    masks=False,
                    detail=detail,
                    change=Change(factor),
                )
