"""Seasonal naive: the same local time a week ago."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.view import View


class SeasonalNaive(Expert):
    """Where that reading is missing: earlier weeks, the latest days, then the last reading."""

    def fit(self, view: View, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, view: View) -> Floats:
        clock, last = view.knowledge.clock, view.edges[:, None] - 1
        days = clock.day(view.targets) - clock.day(last)
        days = days + (clock.slot(view.targets) > clock.slot(last))
        weeks = -(-days // 7)
        forecast = np.full(view.targets.shape, np.nan)
        for back in (7 * weeks, 7 * weeks + 7, 7 * weeks + 14, days, days + 1, days + 2):
            earlier = view.load(clock.days_before(view.targets, back))
            forecast = np.where(np.isnan(forecast), earlier, forecast)
        return np.where(np.isnan(forecast), np.nan_to_num(view.load(last)), forecast)
