"""The station files of KNMI and DWD, whose columns are codes in units of their own."""

from collections.abc import Mapping

import numpy as np

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.drivers import Driver
from foreload.data.sources.table import Table, labels_of
from foreload.data.timing.instants import HOUR, MINUTE, NO_TIME
from foreload.wording import joined

# For each code: the driver's name, its unit, and how many of that make one in the file.
# The main driver of each kind stands first, since some models take only the first.
Codes = Mapping[str, tuple[str, str, float]]

_TENTH = 0.1
_HOURLY_JOULES = 1e4 / 3600  # J/cm² in an hour, as W/m².
_KNMI: Codes = {"RH": ("precipitation", "mm", _TENTH), "SQ": ("sunshine", "hours", _TENTH)}
_KNMI_HOURS: Codes = {
    "T": ("temperature", "°C", _TENTH),
    "Q": ("radiation", "W/m²", _HOURLY_JOULES),
    "FH": ("wind_speed", "m/s", _TENTH),
    "FF": ("wind_speed_10min", "m/s", _TENTH),
    "FX": ("wind_gust", "m/s", _TENTH),
    "TD": ("dew_point", "°C", _TENTH),
    "U": ("humidity", "%", 1),
    "P": ("pressure", "hPa", _TENTH),
    **_KNMI,
}
_KNMI_DAYS: Codes = {
    "TG": ("temperature", "°C", _TENTH),
    "TN": ("temperature_min", "°C", _TENTH),
    "TX": ("temperature_max", "°C", _TENTH),
    "Q": ("radiation", "W/m²", _HOURLY_JOULES / 24),
    "FG": ("wind_speed", "m/s", _TENTH),
    "UG": ("humidity", "%", 1),
    "PG": ("pressure", "hPa", _TENTH),
    **_KNMI,
}
_DWD: Codes = {
    "FG_LBERG": ("radiation", "W/m²", _HOURLY_JOULES),
    "SD_LBERG": ("sunshine", "hours", 1 / 60),
    "F": ("wind_speed", "m/s", 1),
}
# The columns by which each kind of file is known. The first that matches counts.
_FILES = (
    ({"stn", "yyyymmdd", "hh"}, _KNMI_HOURS),
    ({"stn", "yyyymmdd", "h"}, _KNMI_HOURS),
    ({"stn", "yyyymmdd"}, _KNMI_DAYS),
    ({"mess datum"}, _DWD),
)
_TRACE, _MISSING = -1, -999  # KNMI's for under half a unit of rain or sunshine, and DWD's.
_QUARTER = 15 * MINUTE


def station_codes(table: Table) -> Codes:
    """The coded columns of a station's file, by their names in `table`. Other files have none."""
    names = {words.fold(name): name for name in table.columns}
    codes = next((codes for known, codes in _FILES if known <= names.keys()), {})
    return {
        names[words.fold(code)]: meaning
        for code, meaning in codes.items()
        if words.fold(code) in names and words.fold(meaning[0]) not in names
    }


def decoded(drivers: Mapping[str, Driver], codes: Codes, findings: Findings) -> dict[str, Driver]:
    """The drivers, with those among `codes` first, under plain names and in the usual units."""
    codes = {c: meaning for c, meaning in codes.items() if c in drivers and not drivers[c].labels}
    # Tenths are published as whole numbers. With fractions, someone has converted the file.
    if any(codes[c][2] == _TENTH and (drivers[c].values % 1 > 0).any() for c in codes):
        return dict(drivers)
    plain = {}
    for code, (name, _, factor) in codes.items():
        values = np.where(drivers[code].values == _MISSING, np.nan, drivers[code].values)
        if code.upper() in _KNMI:
            values[values == _TRACE] = 0
        plain[name] = Driver(values * factor)
    if taken := [f"{code} as {name} ({unit})" for code, (name, unit, _) in codes.items()]:
        findings.note("station-codes", f"Read {joined(taken, len(taken))}.")
    return plain | {name: driver for name, driver in drivers.items() if name not in codes}


def solar_hours(table: Table) -> Ints:
    """The rows of DWD's solar files. Each is of an hour of true solar time, and bears its end."""
    for name in filter(words.SOLAR_TIME.spell, table.columns):
        codes, labels = labels_of(table.columns[name])
        return np.flatnonzero(np.array([not words.is_missing(label) for label in labels])[codes])
    return np.empty(0, np.int64)


def in_quarters(times: Ints, solar: Ints) -> tuple[Ints, Ints]:
    """The index and the start of each row, with the `solar` hours once for each quarter-hour.

    Those end at any minute, which drifts through the year. In quarters, each counts toward the
    load's intervals by its overlap with them.
    """
    solar = solar[times[solar] != NO_TIME]
    others = np.setdiff1d(np.arange(len(times)), solar)
    # An hour may last 61 minutes. Where two then claim a quarter, one of them stands.
    first, stop = ((times[solar] - ago + _QUARTER // 2) // _QUARTER for ago in (HOUR + MINUTE, 0))
    quarters = first[:, None] + np.arange(5)
    row, at = np.nonzero(quarters < stop[:, None])
    return np.r_[others, solar[row]], np.r_[times[others], quarters[row, at] * _QUARTER]
