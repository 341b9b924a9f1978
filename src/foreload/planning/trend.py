"""The trend of a day's highest hours, and that of its lowest.

They differ from the trend of the mean. New solar lowers the mean and leaves the evening peak, and
new heating raises winter alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.units import driver_kind
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.model import BaselineModel
from foreload.forecasting.methods.long_range.trend import Level

# An interval counts toward its day's high or low hours as its height in the day to this power.
# Higher follows the very peak, from fewer readings.
SHARPNESS = 4
# A load below this share of the usual one is too small to be taken in proportion.
LEAST_SIZE = 0.25
FADED_YEARS = 10  # After which nothing is left of a drift.


@dataclass(frozen=True, eq=False)
class PeakTrend:
    """On the baseline's scale. Days count from the last reading.

    Demand grows in proportion. Where the scale is not logarithmic, the `high` trend is therefore
    that of a load which lies `size` above the scaled load `zero`, and others follow by their size.
    """

    high: Level
    low: Level
    zero: float
    size: float | None

    @classmethod
    def fit(
        cls,
        days: Ints,
        values: Floats,
        expected: Floats,
        heights: Floats,
        model: BaselineModel,
        load_size: float,
    ) -> "PeakTrend":
        """From what the `expected` load leaves of each reading, and its height in its day."""
        scale = model.scale
        with_weather = all(driver_kind(term.name) != "temperature" for term in model.inputs)

        def level(weights: Floats, values: Floats, load_size: float) -> Level:
            weighted = {"day": days * weights, "value": values * weights, "weight": weights}
            weeks = pd.DataFrame(weighted).groupby(-days // 7).sum()[::-1]
            weeks = weeks[weeks["weight"] > 0.25 * weeks["weight"].median()]
            day, value = (weeks[["day", "value"]].to_numpy() / weeks[["weight"]].to_numpy()).T
            return Level.with_seasonal_trend(day, value, load_size, with_weather)

        low = level((1 - heights) ** SHARPNESS, values, load_size)
        zero, weights = float(scale.forward(np.zeros(1))[0]), heights**SHARPNESS
        size = float(np.average(expected - zero, weights=weights))
        if scale.knee is not None or size < LEAST_SIZE * load_size:
            return cls(level(weights, values, load_size), low, zero, None)
        sizes = np.maximum((expected - zero) / size, LEAST_SIZE)
        return cls(level(weights * sizes**2, values / sizes, size), low, zero, size)

    @property
    def drift(self) -> float:
        """By what share the high hours now lie above their trend. It fades in the coming years."""
        year = np.linspace(-0.5, 0.5, 12, endpoint=False) * YEAR_DAYS
        now, later = (self.high.course(year + n * YEAR_DAYS).mean() for n in (0, FADED_YEARS))
        return float((now - later) / self.high.load_size + FADED_YEARS * self.high.growth)

    def effect(self, days: Ints, heights: Floats, scaled: Floats, held: bool = False) -> Floats:
        """What it adds to `scaled` loads on `days`. If `held`, each season keeps today's level."""
        factor, offset = self._changes(days, heights, held)
        return offset + factor * (scaled - self.zero)

    def removed(self, days: Ints, heights: Floats, scaled: Floats) -> Floats:
        """The `scaled` loads without it."""
        factor, offset = self._changes(days, heights, held=False)
        return self.zero + (scaled - self.zero - offset) / (1 + factor)

    def _changes(self, days: Ints, heights: Floats, held: bool) -> tuple[Floats, Floats]:
        dates, index = np.unique(days, return_inverse=True)
        high, low = (
            (_held(level, dates) if held else level.course(1.0 * dates))[index]
            for level in (self.high, self.low)
        )
        share = heights**SHARPNESS / (heights**SHARPNESS + (1 - heights) ** SHARPNESS)
        if self.size is None:
            return np.zeros(len(days)), low + share * (high - low)
        return share * np.expm1(high / self.size), (1 - share) * low


def _held(level: Level, days: Ints) -> Floats:
    """The course of the last year, brought up to the last reading by the trend."""
    before = days - YEAR_DAYS * np.ceil(days / YEAR_DAYS).clip(0)
    return level.course(before) - level.growth * level.load_size * before / YEAR_DAYS


def heights_in_day(expected: Floats, days: Ints) -> Floats:
    """From 0 for the interval with a day's lowest `expected` load to 1 for its highest."""
    by_day = pd.Series(expected).groupby(days)
    low, high = by_day.transform("min").to_numpy(), by_day.transform("max").to_numpy()
    return (expected - low + 1e-9) / (high - low + 2e-9)
