"""From a source to regular series."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.grid import Grid, Step, from_wall
from foreload.data.options import ReadOptions
from foreload.data.series import Dataset, LoadSeries
from foreload.data.tables import read_table
from foreload.errors import InputError


def read(
    source: Any,
    options: ReadOptions | None = None,
    *,
    weather: Any = None,
    only: Collection[str] | None = None,
    **overrides: Any,
) -> Dataset:
    """Read a tidy table into one series for each meter and target."""
    if isinstance(source, Dataset):
        return source
    data = _read(source, (options or ReadOptions()).updated(**overrides), weather, ())
    return Dataset(tuple(s for s in data if only is None or s.name in only), (), data.options)


def read_more(
    source: Any, like: Sequence[LoadSeries], options: ReadOptions, *, weather: Any = None
) -> Dataset:
    """Read new rows onto the grids of `like`."""
    if isinstance(source, Dataset):
        return source
    if source is None:
        source, weather = weather, None
    return Dataset((), (), options) if source is None else _read(source, options, weather, like)


def series_names(source: Any, options: ReadOptions | None = None) -> list[str]:
    """The names that `read` would give."""
    return [series.name for series in read(source, options)]


def _read(source: Any, options: ReadOptions, weather: Any, like: Sequence[LoadSeries]) -> Dataset:
    if weather is not None:
        raise InputError("Put the weather in the same table as the load.")
    frame = read_table(source, options)

    def first(*names: str | None) -> str | None:
        return next((name for name in names if name in frame), None)

    time = first(options.time, "time", "ds", "timestamp", "index")
    key = first(options.series, "series", "unique_id", "item_id")
    target = first("load", "y", "target", *frame.select_dtypes("number"))
    targets = options.target or (str(target),)
    if time is None or not (like or set(targets) <= set(frame)):
        raise InputError("Name the columns with --time and --target.")
    stamps = frame.pop(time)
    zone = options.timezone or (str(stamps.dt.tz) if getattr(stamps.dtype, "tz", None) else None)
    if stamps.dtype.kind != "M":
        aware = pd.Timestamp(stamps.iloc[0]).tz is not None
        stamps, zone = pd.to_datetime(stamps, utc=aware), zone or ("UTC" if aware else None)
    zone = like[0].grid.zone if like else zone
    index = pd.DatetimeIndex(stamps)
    frame.index = from_wall(index, zone) if index.tz is None else index.tz_convert("UTC")
    found = []
    for meter, rows in frame.groupby(key, sort=False) if key else [(None, frame)]:
        rows = rows.sort_index()
        if like:
            step = like[0].grid.step
        else:
            minutes = int(rows.index.to_series().diff().median().total_seconds() // 60)
            step = Step(minutes) if minutes < 1440 else Step(1, "day")
        grid = Grid(rows.index[0].as_unit("us"), step, zone)
        at = grid.locate(rows.index)
        columns = {}
        for name, values in rows.select_dtypes(["number", "bool"]).items():
            columns[name] = np.full(at[-1] + 1, np.nan)
            columns[name][at] = values.to_numpy(float)
        for target in targets:
            drivers = {n: v for n, v in columns.items() if n not in (target, key, options.compare)}
            name = target if meter is None else str(meter) + f"/{target}" * (len(targets) > 1)
            readings = columns.get(target, np.full(at[-1] + 1, np.nan))
            compare = columns.get(options.compare)
            found.append(
                LoadSeries(name, grid, readings, drivers, compare=compare, unit=options.unit)
            )
    return Dataset(tuple(found), (), options.updated(target=targets, series=key, timezone=zone))
