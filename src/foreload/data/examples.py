"""The bundled examples: a real water district and a simulated power feeder."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

import pandas as pd

from foreload.data.simulation import SimulatedFeeder, simulate_feeder
from foreload.errors import InputError

__all__ = ["EXAMPLES", "Example", "SimulatedFeeder", "example", "simulate_feeder"]

FUTURE_HOURS = 48  # Weather goes on this long past the last reading, as a forecast would.


@dataclass(frozen=True)
class Example:
    """What an example holds, whom to credit, and the options it runs with."""

    description: str
    credit: str
    timezone: str
    country: str
    unit: str
    build: Callable[[], pd.DataFrame]

    @property
    def options(self) -> dict[str, str]:
        return {"timezone": self.timezone, "country": self.country, "unit": self.unit}


def _water() -> pd.DataFrame:
    with (files("foreload.data") / "bundled" / "water.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip")
    time = pd.to_datetime(frame["time"], utc=True).dt.tz_convert(EXAMPLES["water"].timezone)
    measured = frame.index < len(frame) - FUTURE_HOURS
    return frame.assign(time=time, load=frame["load"].where(measured))


def _power() -> pd.DataFrame:
    return simulate_feeder(days=733, future_hours=FUTURE_HOURS).frame


EXAMPLES = {
    "water": Example(
        description="Measured hourly inflow of a district of about 8,000 people in north-east "
        "Italy, January 2021 to March 2023, with temperature and rain. The last 48 hours of "
        "observed weather stand in for a weather forecast.",
        credit="Alvisi et al. (2025), Battle of the Water Demand Forecasting, "
        "doi:10.1061/JWRMD5.WRENG-6887, district 5. CC BY 4.0.",
        timezone="Europe/Rome",
        country="IT",
        unit="L/s",
        build=_water,
    ),
    "power": Example(
        description="Simulated hourly net load of a feeder with heating, cooling, German holidays "
        "and rooftop solar, 2023 and 2024, with temperature and sunshine for 48 hours more.",
        credit="Simulated by Foreload; not measured data.",
        timezone="Europe/Berlin",
        country="DE",
        unit="MW",
        build=_power,
    ),
}


def example(name: str) -> pd.DataFrame:
    """An example as a table of `time` (in its local zone), `load` and weather.

    Args:
        name: `water`, a measured district in L/s, or `power`, a simulated feeder in MW.

    Returns:
        About two years of hours. The last 48 have weather and no load, as in a live run.

    Examples:
        >>> foreload.Forecaster(country="IT", unit="L/s").fit(foreload.example("water"))
    """
    if name not in EXAMPLES:
        raise InputError(f"There is no example named {name!r}. Choose {' or '.join(EXAMPLES)}.")
    return EXAMPLES[name].build()
