"""The experts that have nothing to fit."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch


class SeasonalNaive(Expert):
    """The same local time a week ago; failing that, earlier weeks, days, or the last reading."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, batch: ForecastBatch) -> Floats:
        clock, last = batch.clock, batch.last_observed[:, None] - 1
        days = clock.day(batch.targets) - clock.day(last)
        days = days + (clock.slot(batch.targets) > clock.slot(last))
        weeks = -(-days // 7)
        forecast = np.full(batch.targets.shape, np.nan)
        for back in (7 * weeks, 7 * weeks + 7, 7 * weeks + 14, days, days + 1, days + 2):
            earlier = batch.load(clock.days_before(batch.targets, back))
            forecast = np.where(np.isnan(forecast), earlier, forecast)
        return np.where(np.isnan(forecast), np.nan_to_num(batch.load(last)), forecast)


class Tracker(Expert):
    """The baseline, shifted and resized to fit the last days.

    It is poor in ordinary times. After a break, which no regression has seen enough of to learn
    from, it is the first to be right again.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, batch: ForecastBatch) -> Floats:
        features = batch.features
        return features.anchor + features.state["rescaled"] + features.state["rescaled_lately"]
