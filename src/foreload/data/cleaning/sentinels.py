"""Codes that loggers write in place of a missing value, such as -9999."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.cleaning.readings import Readings
from foreload.data.series import Vintages
from foreload.data.units import driver_kind, per_degree

_NINES = [10.0**digits - last for digits in range(4, 11) for last in (1, 0.1, 0.01)]
_REGISTER_ENDS = [32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 2**32 - 1]
# Taken for a code unless earlier readings come near it.
_LIKELY = np.array([*_NINES, *np.negative(_NINES), -999, -999.9, -999.99, *_REGISTER_ENDS])
# Taken for a code only when earlier readings are far from it.
_POSSIBLE = np.array([999, 999.9, 999.99, -99, -99.9, -99.99])
_THERMOMETER_ENDS = np.array([-40, -127, -273, -273.15])
_ABSURD = 1e18  # Past this lie only fill values, and sums would lose every real reading.


def _among(values: Floats, codes: Floats) -> Bools:
    codes = np.concatenate([codes, codes.astype(np.float32)])  # A logger may have rounded them.
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    codes = codes[(codes >= low) & (codes <= high)]  # Seldom any, so it is quick.
    return np.isin(values, codes) if len(codes) else np.zeros(values.shape, bool)


def _likely(values: Floats, temperature: bool) -> Bools:
    codes = np.r_[_LIKELY, _POSSIBLE, _THERMOMETER_ENDS] if temperature else _LIKELY
    return _among(values, codes) | (np.abs(values) > _ABSURD)


def is_thermometer(name: str) -> bool:
    """Whether -40 may be the end of a column's scale. In tenths of a degree it is a mild frost."""
    return driver_kind(name) == "temperature" and per_degree(name) == 1


def resembles_code(values: Floats, temperature: bool = False) -> Bools:
    """The values that could be sentinels, whatever came before them."""
    return _likely(values, temperature) | _among(values, _POSSIBLE)


def find_sentinels(readings: Readings, temperature: bool = False) -> Bools:
    """Flag the codes that lie far from the other values of the days before."""
    codes = resembles_code(readings.values, temperature)
    if not codes.any():
        return codes
    others = replace(readings, values=np.where(codes, np.nan, readings.values))
    low, high = (bound[readings.day[codes]] for bound in others.bounds)
    values = readings.values[codes]
    distance = np.maximum(low - values, values - high)
    far = (distance > (high - low) / 2) & (distance > np.abs(values) / 2)
    far |= ((values < 0) & (low > 0)) | (np.abs(values) > _ABSURD)
    codes[codes] = np.where(np.isnan(low), _likely(values, temperature), far)
    return codes


def clean_vintages(vintages: Vintages) -> Vintages:
    """The same weather forecasts with NaN for each value that is a sentinel on its face."""
    values = {
        name: np.where(_likely(column, is_thermometer(name)), np.nan, column)
        for name, column in vintages.values.items()
    }
    return replace(vintages, values=values)
