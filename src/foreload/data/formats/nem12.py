"""NEM12, the interval data format of the Australian electricity market.

A 200 record opens a channel of a meter point (NMI). Each 300 record holds one day of it, and 400
records give the quality of runs of intervals within that day.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreload.arrays import Floats
from foreload.data.findings import Findings
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.options import ReadOptions
from foreload.data.sources.table import Table, column_of, plain
from foreload.data.timing.conventions import LOCAL, given_offset, offset_text
from foreload.data.timing.instants import HOUR
from foreload.data.timing.zones import zone_with_offset
from foreload.data.units import conversion, unit_in_header
from foreload.errors import InputError

_MARKET_OFFSET = 10 * HOUR
_MARKET_ZONE = "Australia/Brisbane"
_VERSION = " UpdateDateTime"  # After a channel's name, the column of its versions.


@dataclass
class _Day:
    meter: str
    start: np.datetime64
    row: int
    values: Floats
    quality: np.ndarray  # A: actual. E, S, F: estimated or substituted. N: no data.
    updated: str  # The provider's version of the day, as YYYYMMDDhhmmss.


def is_nem12(head: Sequence[Sequence[str]]) -> bool:
    rows = [row for row in head if sum(map(bool, row)) > 1][:2]
    kinds = [row[0].strip() for row in rows]
    named = kinds[:1] == ["100"] and rows[0][1].strip().upper() in ("NEM12", "NEM13")
    return named or (kinds == ["200", "300"] and len(rows[1]) > 24)


def read_nem12(
    rows: Iterable[Sequence[str]], origin: str, options: ReadOptions, findings: Findings
) -> Table:
    """A column for each channel, with the estimated intervals flagged, for `latest_versions`."""
    channels, units = _channels(rows, origin)
    if not channels:
        raise InputError(
            f"{origin} has no interval readings (300 records). A NEM13 file never has any: "
            "ask for NEM12."
        )
    joined = pd.concat({name: _intervals(days) for name, days in channels.items()}, axis=1)
    offset = given_offset(options.utc_offset)
    offset = _MARKET_OFFSET if offset is None else offset
    clock = LOCAL if options.utc_offset == LOCAL else f"UTC{offset_text(offset)}"
    columns = {
        "NMI": column_of(list(joined.index.get_level_values(0))),
        f"time ({clock})": plain(pa.array(joined.index.get_level_values(1))),
    }
    for name in channels:
        columns[name] = pa.array(joined[name, "value"], from_pandas=True)
        columns[f"{name} estimated"] = pa.array(joined[name, "estimated"].to_numpy() == 1)
        columns[name + _VERSION] = pa.array(joined[name, "version"], from_pandas=True)
    findings.note(
        "nem12",
        f"NEM12 file: its quality flags are used, and its times are {clock}."
        + " Outside Queensland, give `timezone` so that days follow the local clock."
        * (not options.timezone and "-" not in (options.country or "")),
    )
    return replace(
        Table.of(columns, list(columns.values()), origin),
        rows=joined.xs("row", axis=1, level=1).min(axis=1).to_numpy(int),
        zone=zone_with_offset(offset, changes=False, country="AU") or _MARKET_ZONE,
        units=units,
        estimated={name: f"{name} estimated" for name in channels},
    )


def latest_versions(table: Table) -> Table:
    """Of an interval that several files hold, the one with the latest UpdateDateTime counts."""
    channels = [name for name in table.estimated if name + _VERSION in table.columns]
    columns = dict(table.columns)
    for name in channels if len(table.origins) > 1 else ():
        time = next(column for column in columns if column.startswith("time ("))
        frame = pa.table({key: columns[key] for key in ("NMI", time, name + _VERSION)}).to_pandas()
        newest = frame.groupby(["NMI", time])[name + _VERSION].transform("max")
        outdated = pa.array(frame[name + _VERSION] < newest)
        columns[name] = pc.if_else(outdated, None, columns[name])
    versions = {n: columns[n + _VERSION].to_numpy(zero_copy_only=False) for n in channels}
    return replace(table, columns=columns, versions=versions).without(
        name + _VERSION for name in channels
    )


def _channels(
    rows: Iterable[Sequence[str]], origin: str
) -> tuple[dict[str, list[_Day]], dict[str, str]]:
    channels: dict[str, list[_Day]] = defaultdict(list)
    units: dict[str, str] = {}
    meter, channel, count, scale = "", "", 0, 1.0
    for number, cells in enumerate(rows, 1):
        row = [cell.strip() for cell in cells] or [""]
        try:
            if row[0] == "200":
                meter, channel = row[1], row[4] or row[3]
                count, rest = divmod(MINUTES_PER_DAY, int(row[8]))
                if rest or count < 1 or not channel:
                    raise ValueError
                scale = 1.0
                if unit := unit_in_header(f"[{row[7]}]"):
                    first = units.setdefault(channel, unit)
                    scale = conversion(unit, first) or 1.0
            elif row[0] == "300":
                if not (count and row[2 + count][:1].isalpha()):
                    raise ValueError
                start = np.datetime64(datetime.strptime(row[1], "%Y%m%d"), "us")
                values = np.array([cell or "nan" for cell in row[2 : 2 + count]], float) * scale
                quality = np.full(count, row[2 + count][0].upper())
                updated = "".join(row[5 + count : 6 + count])
                channels[channel].append(_Day(meter, start, number, values, quality, updated))
            elif row[0] == "400":
                channels[channel][-1].quality[int(row[1]) - 1 : int(row[2])] = row[3][0].upper()
            elif row[0] not in ("100", "250", "500", "900") and len(list(filter(None, row))) > 20:
                raise ValueError
        except (ValueError, IndexError, ZeroDivisionError):
            raise InputError(
                f"Row {number} of {origin} is not a valid NEM12 {row[0]} record. A day needs one "
                "value for each interval that its 200 record states, then a quality flag."
            ) from None
    return channels, units


def _intervals(days: list[_Day]) -> pd.DataFrame:
    """One channel by meter and time. Of a day that was sent again, the latest version counts."""
    latest: dict[tuple[str, np.datetime64], _Day] = {}
    for day in days:
        earlier = latest.get((day.meter, day.start), day)
        if not day.updated or day.updated >= earlier.updated:
            latest[day.meter, day.start] = day
    days = list(latest.values())
    counts = [len(day.values) for day in days]
    minutes = [np.arange(0, MINUTES_PER_DAY, MINUTES_PER_DAY // count) for count in counts]
    times = np.repeat([day.start for day in days], counts) + np.concatenate(minutes).astype("m8[m]")
    quality = np.concatenate([day.quality for day in days])
    frame = pd.DataFrame(
        {
            "value": np.where(quality == "N", np.nan, np.concatenate([d.values for d in days])),
            "estimated": np.isin(quality, ("E", "S", "F")).astype(float),
            "version": np.repeat([_version(day.updated) for day in days], counts),
            "row": np.repeat([day.row for day in days], counts),
        },
        index=[np.repeat([day.meter for day in days], counts), times],
    )
    # A forward estimate beyond a meter's last reading is a forecast, and no reading.
    read_at = pd.Series(times, frame.index).where(~np.isin(quality, ("E", "N")))
    ahead = ~(times <= read_at.groupby(level=0).transform("max").to_numpy())
    frame.loc[ahead, ["value", "version"]] = np.nan
    return frame[~ahead] if not ahead.all() else frame


def _version(updated: str) -> float:
    """Microseconds since 1970 on the provider's clock; NaN if it is no time."""
    try:
        time = datetime.strptime(updated.ljust(14, "0"), "%Y%m%d%H%M%S")
    except ValueError:
        return np.nan
    return float(np.datetime64(time, "us").astype(np.int64))
