"""Fetched weather as the drivers of a series. It takes the same way as weather from a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from foreload.data.grid import Grid
from foreload.data.layout.drivers import Driver
from foreload.data.merging import merge
from foreload.data.series import LoadSeries, Vintages
from foreload.data.timing.instants import DAY, HOUR, NO_TIME, as_index
from foreload.data.weather import Weather
from foreload.weather.provider import VARIABLES
from foreload.weather.records import FetchedWeather

PREFIX = "fetched_"  # It keeps them apart from the user's own columns.
# A fleet's series mostly share a few places and grids. Each entry is a few megabytes.
KEPT_ALIGNED = 32


def fetched_names(series: LoadSeries) -> list[str]:
    names = [*series.drivers, *(series.vintages.values if series.vintages else ())]
    return [name for name in dict.fromkeys(names) if name.startswith(PREFIX)]


def with_weather(series: LoadSeries, weather: FetchedWeather) -> LoadSeries:
    """`series` with a driver for each variable and point, in place of any fetched before."""
    series = without_weather(series)
    for suffix, place in zip(_suffixes(len(weather.points)), weather.points, strict=True):
        if len(place.rows):
            aligned = _aligned(_ByContent(place.digest, place.rows), suffix, series.grid)
            if series.vintages is None:  # Uniting vintages is slow, and would copy them.
                joined = merge(series, replace(aligned, vintages=None))[0]
                series = replace(joined, vintages=aligned.vintages)
            else:
                series = merge(series, aligned)[0]
    return series


def with_older(series: LoadSeries, tables: Sequence[pd.DataFrame]) -> LoadSeries:
    """`series` from an earlier start, with each point's older rows before its fetched drivers."""
    stop = series.grid.start.value // 1000
    for suffix, table in zip(_suffixes(len(tables)), tables, strict=True):
        if len(rows := table[table["time"] < stop]):
            start = series.grid.times(series.grid.locate(as_index(rows["time"].to_numpy()[:1])))[0]
            series = merge(series, _on_grid(rows, suffix, replace(series.grid, start=start)))[0]
    return series


def without_weather(series: LoadSeries) -> LoadSeries:
    """`series` with only the user's own drivers."""
    fetched, vintages = fetched_names(series), series.vintages
    if vintages is not None:
        own = {name: values for name, values in vintages.values.items() if name not in fetched}
        has = pd.DataFrame(vintages.values).notna()
        kept = (has[list(own)].any(axis=1) | ~has.any(axis=1)).to_numpy()
        own = {name: values[kept] for name, values in own.items()}
        vintages = Vintages(vintages.issued[kept], vintages.positions[kept], own) if own else None
    drivers = {name: values for name, values in series.drivers.items() if name not in fetched}
    return replace(series, drivers=drivers, vintages=vintages)


@dataclass(frozen=True)
class _ByContent:
    digest: bytes
    rows: pd.DataFrame = field(compare=False)


@lru_cache(KEPT_ALIGNED)
def _aligned(content: _ByContent, suffix: str, grid: Grid) -> LoadSeries:
    rows = _whole_vintages(content.rows) if grid.step.minutes > 60 else content.rows
    return _on_grid(rows, suffix, grid)


def _suffixes(points: int) -> list[str]:
    return [f"_{number}" * (points > 1) for number in range(1, points + 1)]


def _on_grid(rows: pd.DataFrame, suffix: str, grid: Grid) -> LoadSeries:
    present = [name for name in VARIABLES if rows[name].notna().any()]
    drivers = {PREFIX + name + suffix: Driver(rows[name].to_numpy()) for name in present}
    weather = Weather(rows["time"].to_numpy(), rows["issued"].to_numpy(), drivers, {})
    return weather.on(grid, np.arange(len(rows)))


def _whole_vintages(rows: pd.DataFrame) -> pd.DataFrame:
    """Each vintage with the hours that it lacks from earlier ones, so that its means are whole."""
    observed, issued = rows[rows["issued"] == NO_TIME], rows[rows["issued"] != NO_TIME]
    if issued.empty:
        return rows
    ends = issued.groupby("issued")["time"].max().cummax()
    hours = [np.arange(at // HOUR * HOUR - DAY, end + 1, HOUR) for at, end in ends.items()]
    wanted = {"issued": np.repeat(ends.index, list(map(len, hours))), "time": np.hstack(hours)}
    return pd.concat([observed, pd.merge_asof(pd.DataFrame(wanted), issued, "issued", by="time")])
