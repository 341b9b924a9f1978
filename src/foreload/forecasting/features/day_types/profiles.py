"""Local days as rows: the load by the hour, and the drivers' daily means."""

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.features.batch import ForecastBatch

MOST_PARTS = 24
# A day's level is measured against the mean of so many days around it. A median would flip
# between two common levels, and cut each type in two.
LEVEL_DAYS = 29
# Weight of that level beside the shape. At 1, passing highs and lows would make the types.
LEVEL_WEIGHT = 0.5


def part_starts(slots: int) -> Ints:
    """The first slot of each part of the day: hours, unless the step is longer."""
    parts = min(slots, MOST_PARTS)
    return -(-np.arange(parts) * slots // parts)


def part_means(values: Floats, starts: Ints) -> Floats:
    """Means along the last axis from each start to the next; NaN where there is no value."""
    sums = np.add.reduceat(np.nan_to_num(values), starts, axis=-1)
    counts = np.add.reduceat(~np.isnan(values), starts, axis=-1, dtype=int)
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def day_mean(values: Floats) -> Floats:
    """The mean of the values present along the last axis, which is kept."""
    return part_means(values, np.zeros(1, int))


def day_profiles(batch: ForecastBatch, days: Ints) -> Floats:
    """Issues × days × parts of the scaled load, as each issue knew it. Days index the clock."""
    clock = batch.clock
    load = batch.load(clock.whole_days(days))
    return part_means(load, part_starts(clock.slots))


def driver_means(batch: ForecastBatch, rank: int, days: Ints) -> Floats:
    """Issues × days: the daily mean of an input, standardised, as each issue knew it."""
    clock = batch.clock
    return batch.driver(rank, clock.at(days[..., None], part_starts(clock.slots)))[0].mean(axis=-1)


def shape_vectors(profiles: Floats, dates: Ints) -> Floats:
    """What is clustered: each day about its own mean, plus its level among the weeks around it."""
    means = profiles.mean(axis=1)
    daily = pd.Series(means, dates).reindex(range(dates[0], dates[-1] + 1))
    around = daily.rolling(LEVEL_DAYS, center=True, min_periods=1).mean()[dates].to_numpy()
    return profiles - (means - LEVEL_WEIGHT * (means - around))[:, None]
