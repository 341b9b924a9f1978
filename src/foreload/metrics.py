"""Forecast scores. Each takes `(actual, forecast)` first and returns a float.

Pairs with a missing value are left out, and a score that is not defined is NaN. An error is the
forecast less the actual value. Percentages are from 0 to 100, coverage from 0 to 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foreload.arrays import Floats, Ints

MIN_COMPARED = 8  # With fewer losses, their variance is too uncertain for a test.

# The standard deviation of normal errors over their mean absolute size.
MAE_TO_SIGMA = 1.25


def _complete(*columns: ArrayLike) -> list[Floats]:
    arrays = np.broadcast_arrays(*(np.asarray(column, dtype=float) for column in columns))
    present = np.logical_and.reduce([np.isfinite(array) for array in arrays])
    return [array[present] for array in arrays]


def _errors(actual: ArrayLike, forecast: ArrayLike) -> Floats:
    actual, forecast = _complete(actual, forecast)
    return forecast - actual


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else math.nan


def mae(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Mean absolute error."""
    return _mean(np.abs(_errors(actual, forecast)))


def rmse(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Root mean squared error."""
    return math.sqrt(_mean(_errors(actual, forecast) ** 2))


def bias(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Mean error: positive where the forecast runs high."""
    return _mean(_errors(actual, forecast))


def mape(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Mean absolute error in percent of each value; NaN if the load touches or crosses zero."""
    actual, forecast = _complete(actual, forecast)
    if not ((actual > 0).all() or (actual < 0).all()):
        return math.nan
    return 100 * _mean(np.abs(forecast / actual - 1))


def r2(actual: ArrayLike, forecast: ArrayLike) -> float:
    """The share of the variance that the forecast explains; NaN for a constant load."""
    actual, forecast = _complete(actual, forecast)
    if not actual.size or np.ptp(actual) == 0:
        return math.nan
    return 1 - _mean((forecast - actual) ** 2) / float(actual.var())


def pinball(actual: ArrayLike, forecast: ArrayLike, level: ArrayLike) -> float:
    """Mean quantile loss. With several levels, `forecast` has a last axis with one for each."""
    if np.ndim(level) == 1 and np.ndim(forecast) > np.ndim(actual):
        actual = np.asarray(actual)[..., None]
    actual, forecast, level = _complete(actual, forecast, level)
    return _mean((actual - forecast) * (level - (actual < forecast)))


def coverage(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> float:
    """The share of values inside the interval, ends included."""
    actual, lower, upper = _complete(actual, lower, upper)
    return _mean((lower <= actual) & (actual <= upper))


def _peak_rows(actual: ArrayLike, forecast: ArrayLike, days: ArrayLike) -> tuple[Ints, Ints]:
    """For each day, the row of its first actual peak and of its first forecast peak."""
    actual, forecast, rows = _complete(actual, forecast, np.arange(np.size(actual)))
    labels = np.unique(np.asarray(days)[rows.astype(int)], return_inverse=True)[1]
    firsts = np.flatnonzero(np.diff(np.sort(labels), prepend=-1))
    true, expected = (rows[np.lexsort((-load, labels))[firsts]] for load in (actual, forecast))
    return true.astype(int), expected.astype(int)


def peak_error(actual: ArrayLike, forecast: ArrayLike, days: ArrayLike) -> float:
    """Mean absolute error in the height of each day's peak. `days` labels each row's day."""
    true, expected = _peak_rows(actual, forecast, days)
    return mae(np.asarray(actual)[true], np.asarray(forecast)[expected])


def peak_hour_error(
    actual: ArrayLike, forecast: ArrayLike, days: ArrayLike, hours: ArrayLike
) -> float:
    """Mean hours between each day's actual and forecast peak. `hours` is each row's time of day."""
    true, expected = _peak_rows(actual, forecast, days)
    return mae(np.asarray(hours)[true], np.asarray(hours)[expected])


class Comparison(NamedTuple):
    """A negative `statistic` favours the forecast over its rival; `p_value` is two-sided."""

    statistic: float
    p_value: float


def diebold_mariano(
    actual: ArrayLike, forecast: ArrayLike, rival: ArrayLike, horizon: int = 1, power: float = 1
) -> Comparison:
    """Test whether two forecasts, in time order, have the same mean of |error| ** `power`.

    The variance is Newey and West's, over at least `horizon` steps, and more where the losses
    are persistent (Andrews' rule for Bartlett weights).
    """
    actual, forecast, rival = _complete(actual, forecast, rival)
    gain = np.abs(forecast - actual) ** power - np.abs(rival - actual) ** power
    count = len(gain)
    if count < MIN_COMPARED:
        return Comparison(math.nan, math.nan)
    mean = float(gain.mean())
    if np.ptp(gain) == 0:
        return Comparison(math.copysign(math.inf, mean), 0.0) if mean else Comparison(0.0, 1.0)
    spectrum = np.abs(np.fft.rfft(gain - mean, 2 * count)) ** 2
    covariances = np.fft.irfft(spectrum)[:count] / count
    rho = min(abs(covariances[1] / covariances[0]), 0.99)
    persistent = 1.1447 * (count * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    width = min(max(horizon, math.ceil(persistent)), count // 2)
    weights = 1 - np.arange(width) / width
    variance = 2 * weights @ covariances[:width] - covariances[0]
    # A wide window underestimates the variance, by about its share of the sample.
    statistic = mean / math.sqrt(variance / (count - width))
    return Comparison(statistic, math.erfc(abs(statistic) / math.sqrt(2)))
