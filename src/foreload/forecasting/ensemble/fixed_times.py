"""Times of the week at which the load always reads the same, such as zero while a site is shut."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.results.distribution import GRID_LEVELS

# A time is fixed if it and an adjoining one have read the same for so many weeks, in which one
# reading may be missing. Fewer takes more coincidences of a coarse meter for a rule.
WEEKS = 4
# The rule is checked on so many weeks, and is used if it failed for at most this share of readings.
CHECKED_WEEKS, MOST_MISSES = 13, 0.05
# A blend this share of the load's range away knows better, as from a driver that starts a pump.
MOST_APART = 0.2


def fixed_values(
    asof: AsOfData, cutoff: int, targets: Ints, blended: Floats
) -> tuple[Floats, float]:
    """Each target's fixed value, or NaN, and the share of such readings that have differed."""
    clock = asof.clock
    newest = clock.latest_days(np.array([cutoff]), 1)[0][0, 0]  # The last day of each slot.
    days_back = np.arange(7 * CHECKED_WEEKS).reshape(CHECKED_WEEKS, 7, 1)
    positions, slot = clock.at(newest - days_back, np.arange(clock.slots)), clock.slot(targets)
    ahead = (newest[slot] - clock.day(targets)) % 7, slot
    values = _repeated(asof.load(positions[:WEEKS], cutoff))[ahead]
    if np.isnan(values).all():
        return values, 0.0
    load = asof.load(positions, cutoff)  # Weeks back × days back × slots.
    rules = [_repeated(load[week : week + WEEKS]) for week in range(1, CHECKED_WEEKS - WEEKS + 1)]
    errors = np.array(rules) - load[: len(rules)]
    errors = errors[~np.isnan(errors)]
    misses = float(np.mean(errors != 0)) if len(errors) else 0.0
    near = np.abs(blended - values) < MOST_APART * (np.nanmax(load) - np.nanmin(load))
    return np.where(near & (misses <= MOST_MISSES), values, np.nan), misses


def on_fixed_values(quantile_grid: Floats, values: Floats, misses: float) -> Floats:
    """The quantiles at the fixed `values`, but for the share `misses` of either tail."""
    value = values[:, None]
    low = np.where(misses > GRID_LEVELS, np.minimum(quantile_grid, value), value)
    fixed = np.where(misses > 1 - GRID_LEVELS, np.maximum(quantile_grid, value), low)
    return np.where(np.isnan(value), quantile_grid, fixed)


def _repeated(weeks: Floats) -> Floats:
    """Days × slots: the value that all `weeks` have, or NaN."""
    value = np.fmax.reduce(weeks)
    value[(np.fmin.reduce(weeks) < value) | (np.isnan(weeks).sum(axis=0) > 1)] = np.nan
    adjoining = (value == np.roll(value, 1, axis=1)) | (value == np.roll(value, -1, axis=1))
    return np.where(adjoining, value, np.nan)
