"""Paths for weekly and monthly data: one Gaussian process of season, trend, level and drivers."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.units import driver_kind, parse_unit
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.methods.long_range.gaussian_process import Part
from foreload.forecasting.methods.long_range.trend import Level, whole_load
from foreload.forecasting.methods.long_range.weather import LoadPaths, WeatherScenarios, in_turn
from foreload.forecasting.numerics.target_transform import Scale

# Few readings carry few drivers. Each must have a value for this share of the readings.
MOST_INPUTS, LEAST_COVERAGE = 3, 0.8
# The share of the variance that a term of a driver is expected to explain.
TERM_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class CoarseModel:
    """Few readings are quick to learn from, so it is fitted anew for each issue."""

    asof: AsOfData
    usable: Ints
    inputs: tuple[DriverTerm, ...]

    @classmethod
    def of(cls, asof: AsOfData, usable: Ints) -> "CoarseModel":
        """With the first few numeric drivers that are weather or known ahead, one of each kind."""
        kinds: dict[str, DriverTerm] = {}
        for name in asof.driver_names:
            values, real = asof.observed(name)
            suits = driver_kind(name) or name in asof.known
            varies = real[usable].mean() > LEAST_COVERAGE and np.ptp(values[usable][real[usable]])
            if suits and varies and name not in asof.series.categories:
                kinds.setdefault(driver_kind(name) or name, DriverTerm({name: 1.0}))
        chosen = sorted(kinds, key=lambda kind: kind != "temperature")[:MOST_INPUTS]
        inputs = (kinds[kind].fitted(asof, usable, main=False) for kind in chosen)
        # A week's or a month's mean needs no smoothing.
        plain = (
            replace(term, hours=term.hours[:1], knots=term.knots[:1], ranges=term.ranges[:1])
            for term in inputs
        )
        return cls(asof, usable, tuple(plain))

    def ensemble(
        self,
        window: Ints,
        weather: WeatherScenarios,
        count: int,
        rng: np.random.Generator,
        scatter: bool,
    ) -> LoadPaths:
        """`count` paths over `window`, which starts at the cutoff."""
        load = self.asof.readings[self.usable] / self._lengths(self.usable)
        scale = Scale.of(load)
        values = scale.forward(load)
        terms = [
            np.array(term.terms(term.observed(self.asof)[0][None, self.usable]))
            for term in self.inputs
        ]
        parts = [_linear(rows, TERM_SHARE * values.var()) for rows in terms]
        level = Level.fit(self._days(self.usable), values, whole_load(scale, load), parts)
        effect = np.zeros((1, len(window)))
        for term, rows, part, paths in zip(
            self.inputs, terms, level.extra, weather.paths, strict=True
        ):
            coefficients = part.variance * rows @ level.process.weights
            effect = effect + np.tensordot(coefficients, term.terms(paths[None]), 1)
        paths = level.paths(self._days(window), count, rng, noisy=scatter)
        paths += in_turn(effect, count)
        return LoadPaths(scale.inverse(paths) * self._lengths(window), weather, level.growth)

    def _days(self, positions: Ints) -> Floats:
        """Counted from the last reading."""
        return (positions - self.usable[-1]) * self.asof.series.grid.step.minutes / MINUTES_PER_DAY

    def _lengths(self, positions: Ints) -> Floats:
        """An amount is modelled as a rate, since months differ in length."""
        series = self.asof.series
        is_amount = series.unit is not None and parse_unit(series.unit).is_amount
        return series.grid.hours(positions) if is_amount else np.ones(len(positions))


def _linear(terms: Floats, variance: float) -> Part:
    """A regression on terms × past readings, as a part of the process at those readings."""
    return Part(lambda *_: terms.T @ terms, variance)
