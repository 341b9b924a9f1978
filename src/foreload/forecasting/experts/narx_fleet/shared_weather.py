"""Calendar and weather are worked out once for all the series that have the same."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from foreload.arrays import Floats
from foreload.data.series import LoadSeries, Vintages
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.settings import Settings

KEPT = 16  # Different weathers. Each holds a few copies of its drivers.


def weather_of(
    series: LoadSeries, settings: Settings, drivers: tuple[str, ...], stop: int
) -> AsOfData:
    """The calendar and the known `drivers` of a series, up to position `stop`, without its load."""
    values = {name: series.drivers[name] for name in drivers if name in series.drivers}
    columns: list[np.ndarray] = list(values.values())
    if vintages := series.vintages:
        issued = {name: own for name, own in vintages.values.items() if name in drivers}
        vintages = replace(vintages, values=issued)
        columns += [vintages.issued, vintages.positions, *issued.values()]
    calendar = settings.country, settings.holidays, settings.clean
    names = drivers, tuple(values), tuple(vintages.values if vintages else ())
    key = series.grid, calendar, names, stop, *(column.tobytes() for column in columns)
    return _as_of(_Weather(key, series, values, vintages, settings, drivers, stop))


@dataclass(frozen=True)
class _Weather:
    key: tuple[object, ...]
    series: LoadSeries = field(compare=False)
    values: dict[str, Floats] = field(compare=False)
    vintages: Vintages | None = field(compare=False)
    settings: Settings = field(compare=False)
    known: tuple[str, ...] = field(compare=False)
    stop: int = field(compare=False)


@lru_cache(maxsize=KEPT)
def _as_of(weather: _Weather) -> AsOfData:
    unread = np.full(len(weather.series.readings), np.nan)
    series = JudgedSeries(
        "", weather.series.grid, unread, weather.values, vintages=weather.vintages
    )
    return AsOfData(series, weather.settings, weather.known, 0, weather.stop)
