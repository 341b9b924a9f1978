"""Solar and wind behind the meter whose capacity has changed. The baseline has today's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.generation.model import Capacity
from foreload.forecasting.generation.panels import middles


@dataclass(frozen=True, eq=False)
class ChangingGeneration:
    """`output` is that of today's capacity, on the baseline's scale: paths × intervals.

    `growth` is the share of that capacity that a year adds, after the day `today`.
    """

    name: str
    output: Floats
    capacity: Capacity
    growth: float
    today: float

    def added(self, days: Floats, held: bool) -> Floats:
        """The capacity on `days` since 1970 beyond today's, as a share of it."""
        ahead = np.maximum(days - self.today, 0) / YEAR_DAYS * (not held)
        return self.capacity.at(days) / self.capacity.sizes[-1] - 1 + self.growth * ahead


def changing_generation(
    baseline: BaselineComponents, smoothed: list[Floats], source: Ints, window: Ints, usable: Ints
) -> Iterator[ChangingGeneration]:
    """Over `window`, in the weather that the drivers' moving averages have at `source`."""
    model, grid = baseline.model, baseline.asof.series.grid
    days = middles(grid, usable)
    for name, plant in (("solar", model.generation.solar), ("wind", model.generation.wind)):
        if plant is None or len(sizes := plant.capacity.sizes) < 2 or not sizes[-1]:
            continue
        outputs = (baseline.generated([own[:, row] for own in smoothed], window) for row in source)
        output = np.array([getattr(one, name) for one in outputs], np.float32) / model.scale.spread
        seen = days[days >= plant.capacity.days[0]]
        # Steady growth may be found as a single rise, so that too is taken for a trend.
        slope = np.polyfit(seen - seen[-1], plant.capacity.at(seen) / sizes[-1], 1)[0]
        growth = max(float(slope) * YEAR_DAYS, 0)
        yield ChangingGeneration(name, output, plant.capacity, growth, float(days[-1]))
