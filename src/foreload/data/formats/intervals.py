"""Interval readings as the standard formats hold them, and the table that they make."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.data.sources.table import TEXT, Table, plain
from foreload.data.units import conversion


class Interval(NamedTuple):
    meter: str
    channel: str  # What is measured, such as "electricity import".
    start: datetime
    end: datetime  # Equal to `start` for a register's reading.
    value: float
    unit: str | None
    estimated: bool = False


def interval_table(intervals: Iterable[Interval], origin: str) -> Table:
    """A row for each meter and interval, and a column for each channel. A later value counts."""
    frame = pd.DataFrame(intervals, columns=Interval._fields)
    if frame.empty:
        return Table.of([], [], origin)
    for name in ("start", "end"):
        zoned = frame[name].iloc[0].tzinfo is not None
        frame[name] = pd.to_datetime(frame[name], utc=zoned)
    parts, units = [], dict[str, str]()
    for (channel, unit), rows in frame.fillna({"unit": ""}).groupby(
        ["channel", "unit"], sort=False
    ):
        factor = conversion(unit, units.setdefault(channel, unit))
        if factor is None:
            channel, factor = f"{channel} ({unit})", 1.0
            units[channel] = unit
        parts.append(rows.assign(channel=channel, value=rows.value * factor))
    keys = ["meter", "start", "end"]
    frame = pd.concat(parts).sort_index()
    frame = frame.drop_duplicates([*keys, "channel"], keep="last")
    wide = frame.pivot(index=keys, columns="channel", values=["value", "estimated"])
    meters, starts, ends = (wide.index.get_level_values(key) for key in keys)
    columns = {"series": pa.array(meters, TEXT)} if any(meters) else {}
    columns |= {"start": plain(pa.array(starts)), "end": plain(pa.array(ends))}
    for name in units:
        columns[name] = pa.array(np.array(wide["value", name], float), from_pandas=True)
        columns[f"{name} estimated"] = pa.array(np.array(wide["estimated", name], float) == 1)
    return replace(
        Table.of(columns, list(columns.values()), origin),
        units={name: unit for name, unit in units.items() if unit},
        estimated={name: f"{name} estimated" for name in units},
    )
