"""What was learned of the solar panels and wind turbines behind one meter.

Times are `days` since 1970 in UTC, and outputs are in the load's unit.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.forecasting.generation.panels import USUAL_TILT, Sun, middles
from foreload.weather.locations import Point

# A panel's output is worked out at these clear-sky indices, and is linear between them.
INDICES = (0.4, 0.7, 1.0)
HIGHEST_INDEX = 1.15  # Light from the edges of clouds adds to that of a clear sky.
# Under so many W/m² of clear sky, the index is drawn toward its mean: the ratio is mostly noise.
TWILIGHT = 25.0


@dataclass(frozen=True)
class Feed:
    """A weather column, and the weight of its value so many steps earlier.

    Weather is seldom from the very place, and its clock is often off by hours.
    """

    name: str
    lags: tuple[tuple[int, float], ...] = ((0, 1.0),)


@dataclass(frozen=True)
class Capacity:
    """The installed capacity: each of `sizes` holds from the matching one of `days`.

    It is negative at a meter that counts export as positive.
    """

    days: tuple[float, ...]
    sizes: tuple[float, ...]

    def at(self, days: Floats) -> Floats:
        return np.array(self.sizes)[np.searchsorted(self.days[1:], days, "right")]

    def times(self, factor: float) -> "Capacity":
        return Capacity(self.days, tuple(float(factor * size) for size in self.sizes))


@dataclass(frozen=True)
class Panels:
    """Where the panels are by the load's clock, and how they stand: see `Sun.output`."""

    point: Point
    tilt: float = USUAL_TILT
    turn: float = 0.0
    limit: float = 1.0  # The share of the rating at which the inverter clips.

    def outputs(self, days: Floats, indices: tuple[float | Floats, ...] = INDICES) -> Floats:
        """Clear-sky `indices` × days: the output as a share of the rating."""
        sun = Sun(self.point, days)
        outputs = [sun.output(index * sun.clear_sky, self.tilt, self.turn) for index in indices]
        return np.minimum(outputs, self.limit)


@dataclass(frozen=True)
class Irradiance:
    """A feed of irradiance in any unit, with the place that its own clear days point to."""

    feed: Feed
    point: Point
    unit: float  # What it reads at 1 W/m².
    mean_index: float
    brightest: float  # The most that it read while the panels were fitted.

    def agrees_with(self, place: Point) -> bool:
        """Whether its clear days have borne out the latitude of the `place` that was given."""
        return self.point.latitude == place.latitude

    def clear_sky(self, grid: Grid, positions: Ints) -> Floats:
        """In W/m², with the feed's lags."""
        lags, weights = map(np.array, zip(*self.feed.lags, strict=True))
        first = int(positions.min() - lags.max())
        needed = np.zeros(positions.max() - lags.min() + 1 - first, bool)
        places = positions - first - lags[:, None]
        needed[places] = True
        clear_sky = np.zeros(len(needed))
        clear_sky[needed] = Sun(self.point, middles(grid, first + np.flatnonzero(needed))).clear_sky
        return np.asarray(weights @ clear_sky[places])

    def index(self, values: Floats, clear_sky: Floats) -> Floats:
        """The share of the clear sky's light that arrives."""
        index = (values / self.unit + TWILIGHT * self.mean_index) / (clear_sky + TWILIGHT)
        # More light than ever before may be the first clear day, after a history of dull ones.
        return np.clip(index, 0, HIGHEST_INDEX * np.maximum(values / self.brightest, 1))


@dataclass(frozen=True)
class Solar:
    """The expected output is `belief` parts that under the irradiance, and the rest the usual."""

    panels: Panels
    capacity: Capacity
    usual_share: float  # The mean output, as a share of that under a clear sky.
    irradiance: Irradiance | None = None
    belief: float = 0.0

    def expected(self, outputs: Floats, index: Floats | float = 0.0) -> Floats:
        """From `Panels.outputs` in any unit, and the irradiance's clear-sky index."""
        edges = (0.0, *INDICES)
        lengths = np.diff([*edges[:-1], np.inf])
        slopes = np.diff(outputs, axis=0, prepend=0)
        lit = sum(
            slope / (high - low) * np.clip(index - low, 0, length)
            for slope, low, high, length in zip(slopes, edges, INDICES, lengths, strict=False)
        )
        return self.belief * lit + (1 - self.belief) * self.usual_share * outputs[-1]


@dataclass(frozen=True)
class Wind:
    """A logistic power curve, which is at half its capacity at the speed `middle`."""

    feed: Feed
    capacity: Capacity
    middle: float
    width: float


def power_curve(speed: Floats, middle: float, width: float) -> Floats:
    """The output as a share of the rating: nothing in a calm, and level in a gale."""
    calm = np.tanh(-middle / width / 2)
    return (np.tanh((np.maximum(speed, 0) - middle) / width / 2) - calm) / (1 - calm)


@dataclass(frozen=True)
class Generation:
    solar: Solar | None = None
    wind: Wind | None = None

    def __bool__(self) -> bool:
        return bool(self.solar or self.wind)

    @property
    def feeds(self) -> tuple[Feed, ...]:
        """The weather that it follows: the irradiance, then the wind."""
        sources = self.solar and self.solar.irradiance, self.wind
        return tuple(source.feed for source in sources if source)
