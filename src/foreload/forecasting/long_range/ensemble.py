"""What a long-range model gives."""

from dataclasses import dataclass

from foreload.arrays import Floats
from foreload.forecasting.long_range.weather import WeatherScenarios

# Each weather scenario is run with this many draws of the other uncertainties.
DRAWS = 3


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Equally likely `paths` of the load, members × intervals from the cut."""

    paths: Floats
    weather: WeatherScenarios
    growth: float  # The trend that was carried on, as a share of the load a year.
