"""The station files of KNMI and DWD, whose columns are codes in units of their own."""

from collections.abc import Mapping

import numpy as np

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.layout.drivers import Driver
from foreload.data.sources.table import Table, labels_of
from foreload.data.timing.instants import HOUR, MINUTE, NO_TIME

# What each code means. The main driver of each kind stands first, since some models take only that.
Codes = Mapping[str, str]

_KNMI: Codes = {"RH": "precipitation in 0.1 mm", "SQ": "sunshine in 0.1 hours"}
_KNMI_HOURS: Codes = {
    "T": "temperature in 0.1 °C",
    "Q": "radiation in J/cm²",
    "FH": "wind speed in 0.1 m/s",
    "FF": "wind speed over ten minutes in 0.1 m/s",
    "FX": "wind gust in 0.1 m/s",
    "TD": "dew point in 0.1 °C",
    "U": "humidity in %",
    "P": "pressure in 0.1 hPa",
    **_KNMI,
}
_KNMI_DAYS: Codes = {
    "TG": "temperature in 0.1 °C",
    "TN": "lowest temperature in 0.1 °C",
    "TX": "highest temperature in 0.1 °C",
    "Q": "radiation in J/cm² a day",
    "FG": "wind speed in 0.1 m/s",
    "UG": "humidity in %",
    "PG": "pressure in 0.1 hPa",
    **_KNMI,
}
_DWD: Codes = {
    "FG_LBERG": "radiation in J/cm²",
    "SD_LBERG": "sunshine in minutes",
    "F": "wind speed in m/s",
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
        if words.fold(code) in names
    }


def labelled(drivers: Mapping[str, Driver], codes: Codes) -> dict[str, Driver]:
    """The drivers, with those among `codes` first and their meaning in brackets after the code."""
    codes = {c: meaning for c, meaning in codes.items() if c in drivers and not drivers[c].labels}
    # Tenths are published as whole numbers. With fractions, someone has converted the file.
    if any("0.1" in codes[c] and (drivers[c].values % 1 > 0).any() for c in codes):
        return dict(drivers)
    named = {}
    for code, meaning in codes.items():
        values = np.where(drivers[code].values == _MISSING, np.nan, drivers[code].values)
        if code.upper() in _KNMI:
            values[values == _TRACE] = 0
        named[f"{code} ({meaning})"] = Driver(values)
    return named | {name: driver for name, driver in drivers.items() if name not in codes}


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
