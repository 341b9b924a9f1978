"""Which meters are worth a search for events and steps, which takes far longer than a forecast."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.asof.judged import JudgedSeries

# A day is compared with the median of so many weeks before. That has followed a step after three
# weeks, and so has the network.
WEEKS, FOLLOWED_DAYS = 5, 21
ORDINARY_DAYS = 28  # Before those three weeks. They show how far a day usually departs.
# The least departure: as a share of the larger of the two loads, and in usual departures.
LEAST_SHARE, LEAST_MULTIPLE = 0.25, 4
# Most departures end sooner, and until then the network's own doubt loses less than a verdict.
SEARCHED_FROM_DAYS = 4
LEAST_READ = 0.5  # The share of a day.


def days_departed(series: JudgedSeries, cutoff: int) -> int:
    """How many of the last days read before `cutoff` lie far to one side of the weeks before."""
    load, per_day = series.learnable(cutoff), series.grid.step.per_day
    read = np.flatnonzero(~np.isnan(load))
    count = FOLLOWED_DAYS + ORDINARY_DAYS
    days: Floats = np.full((count + 7 * WEEKS) * per_day, np.nan)
    newest_first = load[: read[-1] + 1 if len(read) else 0][::-1][: len(days)]
    days[: len(newest_first)] = newest_first
    days = days.reshape(-1, per_day)
    before = np.stack([days[7 * week :][:count] for week in range(1, WEEKS + 1)])
    usual, days = _median(before), days[:count]
    both = ~np.isnan(days + usual)
    days, usual, counts = np.where(both, days, 0), np.where(both, usual, 0), both.sum(axis=1)
    counts = np.where(counts >= LEAST_READ * per_day, counts, np.nan)
    changes = (days - usual).sum(axis=1) / counts
    levels = np.maximum(np.abs(days).sum(axis=1), np.abs(usual).sum(axis=1)) / counts
    ordinary = np.nan_to_num(_median(np.abs(changes[FOLLOWED_DAYS:])))
    is_far = np.abs(changes) > np.maximum(LEAST_SHARE * levels, LEAST_MULTIPLE * ordinary)
    return int(np.cumprod(is_far & (changes * changes[0] > 0)).sum())


def _median(values: Floats) -> Floats:
    """Over the first axis, passing over NaN; the lower of two."""
    middle = np.maximum((~np.isnan(values)).sum(axis=0, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0]
