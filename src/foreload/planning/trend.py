"""The trend of a day's highest hours, and that of its lowest.

They differ from the trend of the mean. New solar lowers the mean and leaves the evening peak, and
new heating raises winter alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.methods.long_range.trend import Level

# An interval counts toward its day's high or low hours as its height in the day to this power.
# Higher follows the very peak, from fewer readings.
SHARPNESS = 4


@dataclass(frozen=True, eq=False)
class PeakTrend:
    """On the baseline's scale. Days count from the last reading."""

    high: Level
    low: Level

    @classmethod
    def fit(cls, days: Ints, values: Floats, heights: Floats, load_size: float) -> "PeakTrend":
        """From what weather and calendar leave of each reading, and its height in its day."""

        def level(weights: Floats) -> Level:
            weighted = {"day": days * weights, "value": values * weights, "weight": weights}
            weeks = pd.DataFrame(weighted).groupby(-days // 7).sum()[::-1]
            weeks = weeks[weeks["weight"] > 0.25 * weeks["weight"].median()]
            day, value = (weeks[["day", "value"]].to_numpy() / weeks[["weight"]].to_numpy()).T
            return Level.with_seasonal_trend(day, value, load_size)

        return cls(level(heights**SHARPNESS), level((1 - heights) ** SHARPNESS))

    def at(self, days: Ints, heights: Floats, held: bool = False) -> Floats:
        """For intervals on `days`. If `held`, each season stays at its present level."""
        dates, index = np.unique(days, return_inverse=True)
        high, low = (
            (_held(level, dates) if held else level.course(1.0 * dates))[index]
            for level in (self.high, self.low)
        )
        share = heights**SHARPNESS / (heights**SHARPNESS + (1 - heights) ** SHARPNESS)
        return low + share * (high - low)


def _held(level: Level, days: Ints) -> Floats:
    """The course of the last year, brought up to the last reading by the trend."""
    before = days - YEAR_DAYS * np.ceil(days / YEAR_DAYS).clip(0)
    return level.course(before) - level.growth * level.load_size * before / YEAR_DAYS


def heights_in_day(expected: Floats, days: Ints) -> Floats:
    """From 0 for the interval with a day's lowest `expected` load to 1 for its highest."""
    by_day = pd.Series(expected).groupby(days)
    low, high = by_day.transform("min").to_numpy(), by_day.transform("max").to_numpy()
    return (expected - low + 1e-9) / (high - low + 2e-9)
