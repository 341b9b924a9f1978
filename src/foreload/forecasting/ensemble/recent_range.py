"""Shortens the tails that reach past the recent readings, as far as past forecasts overdid that.

One shape of errors knows nothing of a load's limits: net load cannot pass the gross load however
little sun there is, and a home neither falls below its standby nor passes all its appliances. Such
a limit shows as a range that the readings leave less than the forecasts expect.
"""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.numerics.circular import circular_max
from foreload.forecasting.numerics.sampling import INDEPENDENT_PER_DAY
from foreload.forecasting.results.distribution import GRID_LEVELS, MASSES

# The range is that of so many days, within so many hours of the time of day. More of either is
# passed more seldom, and lags the season.
RANGE_DAYS, NEARBY_HOURS = 28, 1
# A shortening is half believed once so many independent readings should have passed the range.
DOUBT_PASSES = 1.0
# The quantiles between these levels are never moved. Further apart, fewer limits are kept.
CORE_LEVELS = (0.75, 0.25)
_CORE = np.searchsorted(GRID_LEVELS, CORE_LEVELS)
SIDES = (1, -1)  # Above the median, and below.
_UNKNOWN = 1e150  # The extreme at a time of day that has no readings: nothing lies past it.


def recent_extremes(asof: AsOfData, cutoffs: Ints, targets: Ints) -> Floats:
    """Issues × leads × `SIDES` × the extreme at that time of day and at any, times the side."""
    clock, reach = asof.clock, round(NEARBY_HOURS * asof.per_hour)
    load = asof.load(clock.latest_days(cutoffs, RANGE_DAYS)[1], cutoffs[:, None, None])
    by_slot = np.stack([np.fmax.reduce(side * load, axis=1) for side in SIDES], axis=1)
    extremes = np.empty((*by_slot.shape, 2))
    extremes[..., 0] = circular_max(by_slot, reach)
    extremes[..., 1] = np.fmax.reduce(by_slot, axis=2, keepdims=True)
    extremes[np.isnan(by_slot)] = _UNKNOWN
    return extremes[np.arange(len(cutoffs))[:, None], :, clock.slot(targets)]


def learned_shares(quantile_grid: Floats, extremes: Floats, actual: Floats, days: float) -> Floats:
    """`SIDES` × extremes: the share of the tail past each that the `actual` readings bore out."""
    expected = _beyond(quantile_grid, quantile_grid[:, _CORE], extremes)
    observed = _beyond(actual[:, None], quantile_grid[:, _CORE], extremes).mean(axis=(0, -1))
    passes = ((expected > 0) @ MASSES).mean(axis=0) * days * INDEPENDENT_PER_DAY
    ratio = observed / ((expected @ MASSES).mean(axis=0) + 1e-300)
    return np.minimum((passes * np.minimum(ratio, 1) + DOUBT_PASSES) / (passes + DOUBT_PASSES), 1)


def shortened(quantile_grid: Floats, extremes: Floats, shares: Floats) -> Floats:
    """The quantiles with only those `shares` of what lies past the extremes."""
    beyond = _beyond(quantile_grid, quantile_grid[:, _CORE], extremes)
    cut = np.einsum("rsel,se,s->rl", beyond, 1 - shares, SIDES)
    return np.maximum.accumulate(quantile_grid - cut, axis=1)


def _beyond(values: Floats, core: Floats, extremes: Floats) -> Floats:
    """Rows × `SIDES` × extremes × values: how far each lies past an extreme, up to the next.

    A `core` outside the range, as in the first heat of a summer, takes the range with it.
    """
    sides = np.array(SIDES)[:, None]
    starts = np.maximum(extremes, sides * core[..., None])
    lengths = np.diff(starts, append=np.inf)
    return np.clip((sides * values[:, None])[:, :, None] - starts[..., None], 0, lengths[..., None])
