"""For each coming interval, the same time of year in the past: once for each ensemble member."""

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.methods.long_range.normals import middle_day

# A history that is this many days short of a whole year counts as one.
SPARE_DAYS = 20
# A day that the history lacks is replaced from among this many, the nearest in season.
STAND_IN_DAYS = 42
# A day is used if it has this share of the values that the fullest day has.
LEAST_COVERAGE = 0.8


def analogues(
    asof: AsOfData,
    usable: Bools,
    window: Ints,
    members: int,
    reach: int,
    spare_days: int = SPARE_DAYS,
) -> tuple[Ints, int]:
    """Members × `window` of past positions, and the number of whole years that they come from.

    A member follows one earlier year day by day, up to `reach` days early or late, so spells of
    weather keep their length. Only days whose positions are mostly `usable` are taken; there must
    be at least one such position.
    """
    clock = asof.clock
    positions = clock.whole_days(np.arange(len(clock.days)))
    shares = (usable.take(positions, mode="clip") & (positions >= asof.origin)).mean(axis=1)
    good = shares >= LEAST_COVERAGE * shares.max()
    pool = np.flatnonzero(good)
    years = int((pool[-1] - pool[0] + spare_days) / YEAR_DAYS)
    cycle = max(years, 1)
    member = np.arange(members)[:, None]
    shift = np.floor((member + 0.5) / members * (2 * reach + 1)).astype(int) - reach
    days, of_window = np.unique(middle_day(asof, window), return_inverse=True)
    source = days + shift - np.round((member % cycle + 1) * YEAR_DAYS).astype(int)
    source = pool[-1] - (pool[-1] - source) % round(cycle * YEAR_DAYS)
    lacking = (source < 0) | ~good.take(source, mode="clip")
    if lacking.any():
        apart = (pool - np.arange(366)[:, None] + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2
        nearest = np.sort(np.argsort(np.abs(apart), axis=1, kind="stable")[:, :STAND_IN_DAYS])
        turn = (days + member) % nearest.shape[1]
        stand_ins = pool[nearest[(days % YEAR_DAYS).astype(int), turn]]
        source = np.where(lacking, stand_ins, source)
    return clock.at(source[:, of_window], clock.slot(window)), years
