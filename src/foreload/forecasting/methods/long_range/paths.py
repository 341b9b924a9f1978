"""What a long-range model gives."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.methods.long_range.weather import WeatherScenarios


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Equally likely `paths` of the load, members × intervals from the cut."""

    paths: Floats
    weather: WeatherScenarios
    growth: float  # The trend that was carried on, as a share of the load a year.


def in_turn(effects: Floats, count: int) -> Floats:
    """`count` rows that take the weather scenarios' effects equally often."""
    return effects[np.arange(count) * len(effects) // count]
