"""What weather, calendar and trend leave unexplained, for each day of each weather year."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import month_days
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.methods.long_range.daily import residual_sizes
from foreload.planning.generation import Plant

# A day without readings takes the residuals of one of so many days that are most like it. Fewer
# keep the errors of extreme days apart from the others, and repeat them more.
LIKE_DAYS = 8
# The opposite season counts as much as so many standard deviations of a day's expected peak.
SEASON_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class Residuals:
    """`standard` has each position's residual over its usual size, or NaN.

    `current` has only those that can stand for coming years. `days` are the clock's days that have
    these, and `features` what those days were like.
    """

    baseline: BaselineComponents
    standard: Floats
    current: Floats
    sizes: Floats  # For each position.
    days: Ints
    features: Floats

    @classmethod
    def of(
        cls,
        baseline: BaselineComponents,
        usable: Ints,
        residuals: Floats,
        expected: Floats,
        plants: Sequence[Plant],
    ) -> "Residuals":
        asof = baseline.asof
        sizes = residual_sizes(baseline, usable, residuals, np.arange(asof.stop))
        standard = np.full(asof.stop, np.nan, np.float32)
        standard[usable] = residuals / sizes[usable]
        outdated = _outdated(asof, usable, plants)
        current = standard.copy()
        current[usable[outdated]] = np.nan
        day = asof.clock.day(usable[~outdated])
        by_day = pd.Series(expected[~outdated]).groupby(day).agg(["max", "min", "size"])
        by_day = by_day[by_day["size"] >= by_day["size"].median()]
        days = by_day.index.to_numpy()
        features = _features(by_day["max"].to_numpy(), by_day["min"].to_numpy(), days)
        return cls(baseline, standard, current, sizes, days, features)

    def departure(self, positions: Ints) -> float:
        """How far the residuals at `positions` lie from those of the same dates in all years."""
        clock = self.baseline.asof.clock
        read = np.flatnonzero(~np.isnan(self.standard))
        residuals, dates = (
            (self.standard * self.sizes)[read],
            month_days(clock.days)[clock.day(read)],
        )
        own = np.isin(read, positions, kind="table")
        return float(residuals[own].mean() - residuals[np.isin(dates, dates[own])].mean())

    def of_paths(self, expected: Floats, source: Ints, window: Ints) -> Floats:
        """Paths × `window`: those of the days that the weather comes from, where the load was read.

        Elsewhere they come from a day with a like `expected` load, so that the baseline's errors
        in extreme weather carry over to weather that is older than the readings.
        """
        from scipy.spatial import KDTree

        clock = self.baseline.asof.clock
        days, starts, day = np.unique(clock.day(window), return_index=True, return_inverse=True)
        high, low = (f.reduceat(expected, starts, axis=1) for f in (np.maximum, np.minimum))
        wanted = _features(high, low, np.broadcast_to(days, high.shape))
        nearest = KDTree(self.features).query(wanted, LIKE_DAYS)[1]
        turn = np.random.default_rng(0).integers(LIKE_DAYS, size=(*high.shape, 1))
        like = self.days[np.take_along_axis(nearest, turn, -1)[..., 0]]
        borrowed = np.nan_to_num(self.current[clock.at(like[:, day], clock.slot(window))])
        own = self.current[source]
        return np.where(np.isnan(own), borrowed, own) * self.sizes[window]


def _outdated(asof: AsOfData, usable: Ints, plants: Sequence[Plant]) -> Bools:
    """The readings that lack the swings of today's generation, if a later year has that date."""
    day = asof.clock.day(usable)
    early = np.zeros(len(usable), bool)
    for plant in plants:
        early |= plant.was_smaller(1.0 * asof.clock.days[day])
    dates = month_days(asof.clock.days)[day]
    return early & np.isin(dates, dates[~early])


def _features(high: Floats, low: Floats, days: Ints) -> Floats:
    angle, radius = 2 * np.pi * days / YEAR_DAYS, SEASON_WEIGHT / 2
    return np.stack([high, low, radius * np.sin(angle), radius * np.cos(angle)], axis=-1)
