"""Which meters are worth a search for events and steps, which takes far longer than a forecast."""

import numpy as np

from foreload.arrays import Bools, Floats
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
    padded = np.full((FOLLOWED_DAYS + ORDINARY_DAYS + 7 * WEEKS) * per_day, np.nan)
    newest_first = load[: read[-1] + 1 if len(read) else 0][::-1][: len(padded)]
    padded[: len(newest_first)] = newest_first
    days = padded.reshape(-1, per_day)
    if not _changes(days, 1)[1][0]:  # As for most meters, and far quicker to tell.
        return 0
    changes, is_large = _changes(days, FOLLOWED_DAYS + ORDINARY_DAYS)
    ordinary = np.nan_to_num(_median(np.abs(changes[FOLLOWED_DAYS:])))
    is_far = is_large & (changes * np.sign(changes[0]) > LEAST_MULTIPLE * ordinary)
    return int(np.cumprod(is_far).sum())


def _changes(days: Floats, count: int) -> tuple[Floats, Bools]:
    """Of the newest days' means from the weeks before, and whether each is a large share."""
    usual = _median(np.stack([days[7 * week :][:count] for week in range(1, WEEKS + 1)]))
    both = ~np.isnan(days[:count] + usual)
    own, usual = np.where(both, days[:count], 0), np.where(both, usual, 0)
    counts = np.where(both.mean(axis=1) >= LEAST_READ, both.sum(axis=1), np.nan)
    changes = (own - usual).sum(axis=1) / counts
    levels = np.maximum(np.abs(own).sum(axis=1), np.abs(usual).sum(axis=1)) / counts
    return changes, np.abs(changes) > LEAST_SHARE * levels


def _median(values: Floats) -> Floats:
    """Over the first axis, passing over NaN; the lower of two."""
    middle = np.maximum((~np.isnan(values)).sum(axis=0, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0]
