"""Solar and wind behind the meter whose capacity has changed: by new plants, or by steady growth.

A forecast needs only today's capacity, and may take steady growth for a single rise. A plan must
tell the two apart, since growth goes on and a new plant does not come again. So the capacity is
measured afresh for each week.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.generation.capacity import GROWTH_DAYS, LEAST_RISE
from foreload.forecasting.generation.model import Capacity
from foreload.forecasting.generation.panels import middles

# So many weeks count as one independent measurement. Fewer take a bright year for growth.
LASTING_WEEKS = 2
# Readings from a time with under this share of today's capacity say little of today's swings.
LIKE_TODAY = 0.7


@dataclass(frozen=True, eq=False)
class Plant:
    """The `name`d generation. Days count from 1970, and the last reading is on `today`.

    Its capacity is a share of the baseline's latest: that of `steps`, plus `growth` for each year
    after today.
    """

    name: str
    steps: Capacity
    growth: float
    today: float
    without: BaselineComponents  # The baseline, were the plant not there.

    def share(self, days: Floats, held: bool = False) -> Floats:
        """If `held`, it grows no further."""
        years = (days - self.today) / YEAR_DAYS
        return self.steps.at(days) + self.growth * (np.minimum(years, 0) if held else years)

    @property
    def rises(self) -> list[float]:
        """The days on which it rose at once, and by much."""
        notable = np.diff(self.steps.sizes) > LEAST_RISE * self.steps.sizes[-1]
        return np.array(self.steps.days[1:])[notable].tolist()

    def clouded(self, output: Floats, residuals: Floats) -> Floats:
        """Without an irradiance, solar's `output` is the usual one and the clouds are in the
        `residuals`. Put into the output, they grow with the capacity."""
        solar = self.without.model.generation.solar
        if self.name != "solar" or solar is None or solar.irradiance:
            return output
        limits = np.sort([np.zeros_like(output), output / solar.usual_share], axis=0)
        return np.clip(output - residuals / self.steps.sizes[-1], *limits)

    def was_smaller(self, days: Floats) -> Bools:
        return self.share(days) < LIKE_TODAY * self.steps.sizes[-1]


def changed_plants(
    baseline: BaselineComponents, usable: Ints, residuals: Floats
) -> tuple[list[Plant], Floats]:
    """The plants, and the `residuals` at `usable` that their measured capacities leave."""
    plants, days = [], middles(baseline.asof.series.grid, usable)
    for name in ("solar", "wind"):
        found = getattr(baseline.model.generation, name)
        if found is None or len(sizes := found.capacity.sizes) < 2 or not sizes[-1]:
            continue
        whole, without = (_with_capacity(baseline, name, size) for size in (sizes[-1], 0.0))
        output = (without.weather - whole.weather)[usable]
        produced = without.weather[usable] - baseline.weather[usable] - residuals
        steps, growth = _course(days, output, produced, found.capacity)
        plants.append(Plant(name, steps, growth, float(days[-1]), without))
        residuals = plants[-1].share(days) * output - produced
    return plants, residuals


def _with_capacity(baseline: BaselineComponents, name: str, size: float) -> BaselineComponents:
    generation = baseline.model.generation
    plant = replace(getattr(generation, name), capacity=Capacity((0.0,), (size,)))
    model = replace(baseline.model, generation=replace(generation, **{name: plant}))
    return BaselineComponents(model, baseline.asof)


def _course(
    days: Floats, output: Floats, produced: Floats, found: Capacity
) -> tuple[Capacity, float]:
    """The rises that were `found`, steady growth or both, by Schwarz's criterion."""
    if np.ptp(days) < GROWTH_DAYS:  # Too short to tell either from the season.
        return found.times(1 / found.sizes[-1]), 0.0
    week = (days[-1] - days) // 7
    # Against the week's mean, so that a drift of the demand passes for no change of capacity.
    apart = output - pd.Series(output).groupby(week).transform("mean").to_numpy()
    index = np.unique(week, return_inverse=True)[1]
    norms = np.sqrt(np.bincount(index, apart**2)) + 1e-12

    def weekly(values: Floats) -> Floats:
        return np.bincount(index, apart * values) / norms

    measured, count = weekly(produced), len(norms) / LASTING_WEEKS
    years = (days - days[-1]) / YEAR_DAYS
    season = [weekly(output * wave(2 * np.pi * years)) for wave in (np.sin, np.cos)]

    def fitted(starts: tuple[float, ...], grows: bool) -> tuple[float, Capacity, float]:
        period = np.searchsorted(starts[1:], days, "right")
        levels = [weekly(output * (period == at)) for at in range(len(starts))]
        design = np.column_stack([*levels, weekly(output * years * grows), *season])
        weights = np.linalg.lstsq(design, measured)[0]
        unknowns = 2 * len(starts) + grows  # A rise has a day and a size.
        score = count * np.log(np.mean((measured - design @ weights) ** 2) + 1e-300)
        steps = Capacity(starts, tuple(weights[: len(starts)].tolist()))
        return score + unknowns * np.log(count), steps, float(weights[len(starts)]) * grows

    fits = fitted(found.days, False), fitted(found.days, True), fitted(found.days[:1], True)
    _, steps, growth = min((fit for fit in fits if fit[2] >= 0), key=lambda fit: fit[0])
    return steps, growth
