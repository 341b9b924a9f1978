"""The planner's growth, on the load of a series and on the others that it has a share of."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.assumptions import Assumptions
from foreload.planning.other_loads import OtherLoad
from foreload.planning.rates import Rates
from foreload.planning.tables import in_force
from foreload.planning.weather_years import WeatherYears


@dataclass(frozen=True, eq=False)
class Grown:
    """A year's `paths`. Their import is `factor` times today's, and `rate` above last year's."""

    paths: Floats
    factor: float
    rate: float


class Growth:
    """It is of demand alone. Export grows by added solar, or with the fitted trend."""

    def __init__(
        self, model: SeriesModel, given: Assumptions, weather: WeatherYears, rates: Rates
    ) -> None:
        self._given, self._others = given, {**given.givers, **given.members}
        self._loads = {
            name: OtherLoad.of(other.model, model, weather, rates)
            for name, other in self._others.items()
        }
        self._first_part = float(weather.days(weather.window).mean()) / YEAR_DAYS

    def of(self, year: int, load: Floats, columns: Ints) -> Grown:
        """From the series' usual `load` at these `columns` of the weather's window.

        What a total has beyond its members, such as losses, grows as they do together.
        """
        if not self._given.members:
            return self._grown(load, self._given.growth or {year: 0.0}, year)
        paths, rest, sizes = np.zeros(load.shape), load.copy(), np.full(3, 1e-300)
        for name, member in self._given.members.items():
            own = self._loads[name].beside(load, columns)
            grown = self._grown(own, member.growth, year)
            paths += grown.paths
            rest -= own
            sizes += own.clip(0).mean() * np.r_[1, grown.factor / (1 + grown.rate), grown.factor]
        today, before, now = sizes.tolist()
        return Grown(paths + rest * now / today, now / today, now / before - 1)

    def of_other(self, name: str, year: int, load: Floats, columns: Ints, usual: float) -> Floats:
        """The same of another series. Without growth of its own, it has the `usual` factor."""
        if name not in self._others:  # It has left the model, or is damaged.
            return np.zeros(load.shape)
        own, growth = self._loads[name].beside(load, columns), self._others[name].growth
        return self._grown(own, growth, year).paths if growth else _with_factor(own, usual)

    def _grown(self, load: Floats, growth: Mapping[int, float], year: int) -> Grown:
        first, *later = (1 + in_force(growth, y) for y in range(self._given.years[0], year + 1))
        factor = float(first**self._first_part * np.prod(later))
        return Grown(_with_factor(load, factor), factor, in_force(growth, year))


def _with_factor(load: Floats, factor: float) -> Floats:
    return load + (factor - 1) * load.clip(0)
