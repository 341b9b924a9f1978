"""The output of the generation that was found, at the positions of a series."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.generation.model import Generation, Irradiance, Panels, power_curve
from foreload.forecasting.generation.panels import middles

# The output may pass that of the modelled clear sky by this factor.
HIGHEST_SOLAR = 1.05
# However dull or clear the forecast, and however calm or stormy, the output counts as at least this
# share of its range from either end. Lower trusts the weather more there.
SOLAR_MARGIN, WIND_MARGIN = 0.08, 0.02


@dataclass(frozen=True, eq=False)
class Range:
    """An output lies between nothing and `highest`, and is expected at this `share` of that."""

    highest: Floats
    share: Floats

    @classmethod
    def of(cls, expected: Floats, highest: Floats, margin: float) -> "Range":
        return cls(highest, np.clip(expected / np.where(highest, highest, 1), margin, 1 - margin))

    @property
    def most_variance(self) -> Floats:
        return self.highest**2 * self.share * (1 - self.share)


@dataclass(frozen=True, eq=False)
class Output:
    """What is expected of each source, and the most that it can give, in the load's unit."""

    solar: Floats
    clear_sky: Floats
    wind: Floats
    wind_capacity: Floats

    @property
    def total(self) -> Floats:
        return self.solar + self.wind

    @cached_property
    def solar_range(self) -> Range:
        return Range.of(self.solar, HIGHEST_SOLAR * self.clear_sky, SOLAR_MARGIN)

    @cached_property
    def wind_range(self) -> Range:
        return Range.of(self.wind, self.wind_capacity, WIND_MARGIN)


class Generators:
    """A `Generation` with the sun's course over the positions of `asof`."""

    def __init__(self, generation: Generation, asof: AsOfData) -> None:
        self.generation, self.asof = generation, asof

    def output(self, weather: Mapping[str, Floats], positions: Ints) -> Output:
        """`weather` has the values of each feed at the `positions`, with its lags applied."""
        solar, wind = self.generation.solar, self.generation.wind
        nothing: Floats = np.zeros(positions.shape)
        sun = clear_sky = gusts = capacity = nothing
        at = np.clip(positions, self.asof.origin, self.asof.stop - 1) - self.asof.origin
        if solar is not None:
            outputs, source = self._panel_outputs[:, at], solar.irradiance
            index = source.index(weather[source.feed.name], self._clear_sky[at]) if source else 0.0
            sun, clear_sky = solar.expected(outputs, index), outputs[-1]
        if wind is not None:
            capacity = wind.capacity.at(self._days[at])
            gusts = capacity * power_curve(weather[wind.feed.name], wind.middle, wind.width)
        return Output(sun, clear_sky, gusts, capacity)

    def observed(self, positions: Ints) -> Output:
        """Under the weather that was observed."""
        weather = {}
        for feed in self.generation.feeds:
            values = np.nan_to_num(self.asof.observed(feed.name)[0])
            earlier = ((np.maximum(positions - lag, self.asof.origin), w) for lag, w in feed.lags)
            weather[feed.name] = np.sum([weight * values[at] for at, weight in earlier], axis=0)
        return self.output(weather, positions)

    def foreseen(self, issue: IssueTimes, positions: Ints) -> tuple[Output, Bools]:
        """As a single `issue` knew the weather, and where it had an irradiance. Without one, solar
        gives its usual share of the clear sky's output."""
        weather, real, solar = {}, {}, self.generation.solar
        for feed in self.generation.feeds:
            lags, weights = map(np.array, zip(*feed.lags, strict=True))
            values, given = self.asof.driver(feed.name, positions[None, :, None] - lags, issue)
            weather[feed.name], real[feed.name] = np.nan_to_num(values[0]) @ weights, given[0, :, 0]
        output = self.output(weather, positions)
        if solar is None or solar.irradiance is None:
            return output, np.zeros(len(positions), bool)
        lit, usual = real[solar.irradiance.feed.name], solar.usual_share * output.clear_sky
        return replace(output, solar=np.where(lit, output.solar, usual)), lit

    @cached_property
    def _days(self) -> Floats:
        return middles(self.asof.series.grid, np.arange(self.asof.origin, self.asof.stop))

    @cached_property
    def _panel_outputs(self) -> Floats:
        solar = self.generation.solar
        assert solar is not None
        return solar.capacity.at(self._days) * _outputs_over(solar.panels, *self._span)

    @cached_property
    def _clear_sky(self) -> Floats:
        solar = self.generation.solar
        assert solar is not None and solar.irradiance is not None
        return _clear_sky_over(solar.irradiance, *self._span)

    @property
    def _span(self) -> tuple[Grid, int, int]:
        return self.asof.series.grid, self.asof.origin, self.asof.stop


# Each stage of a fit asks for the same sun, and so do the fit that serves and its successor.
@lru_cache(maxsize=2)
def _outputs_over(panels: Panels, grid: Grid, start: int, stop: int) -> Floats:
    return panels.outputs(middles(grid, np.arange(start, stop)))


@lru_cache(maxsize=2)
def _clear_sky_over(irradiance: Irradiance, grid: Grid, start: int, stop: int) -> Floats:
    return irradiance.clear_sky(grid, np.arange(start, stop))
