"""Seasonal naive: the same local time a week ago."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch


class SeasonalNaive(Expert):
    """Where that reading is missing: earlier weeks, the latest days, then the last reading."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, batch: ForecastBatch) -> Floats:
        clock, last = batch.asof.clock, batch.last_observed[:, None] - 1
        days = clock.day(batch.targets) - clock.day(last)
        days = days + (clock.slot(batch.targets) > clock.slot(last))
        weeks = -(-days // 7)
        forecast = np.full(batch.targets.shape, np.nan)
        for back in (7 * weeks, 7 * weeks + 7, 7 * weeks + 14, days, days + 1, days + 2):
            earlier = batch.load(clock.days_before(batch.targets, back))
            forecast = np.where(np.isnan(forecast), earlier, forecast)
        return np.where(np.isnan(forecast), np.nan_to_num(batch.load(last)), forecast)
