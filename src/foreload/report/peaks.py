"""A forecast's two kinds of peak, over its horizon and by day.

The highest mean is the top of the forecast line. The expected peak is the mean of the highest load
of each sample path, whenever that comes. Many intervals might hold it, so it is the higher one.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.units import parse_unit
from foreload.errors import InputError
from foreload.forecasting.results.period_totals import WHOLE
from foreload.forecasting.results.series_forecast import SeriesForecast

PEAK_PATHS = 200  # More would steady the peak's last digit, and slow a fleet.
PEAK_INTERVALS = 10_000  # Bounds the memory of those paths on horizons of years.


@dataclass(frozen=True)
class Peak:
    """The expected peak of a whole forecast, and its 80% range."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, peaks: pd.DataFrame | dict[str, Any]) -> "Peak":
        """From a `peak_table`, or its columns."""
        return cls(
            *(float(np.asarray(peaks[n])[0]) for n in ("expected_peak", "peak_q0.1", "peak_q0.9"))
        )


def peak_table(forecast: SeriesForecast) -> pd.DataFrame:
    """The rows of `forecast_peaks.csv`: the horizon, then each local day of sub-daily data.

    A horizon of more than `PEAK_INTERVALS` has no days.
    """
    return pd.DataFrame(peak_columns(forecast))


def peak_columns(forecast: SeriesForecast) -> dict[str, Any]:
    mean, grid, count = forecast.mean, forecast.grid, len(forecast.mean)
    stamps = grid.stamps(forecast.first + np.arange(-1, count + 1))
    dates = stamps.tz_localize(None).to_numpy().astype("datetime64[D]")
    opens_day, edges = dates[1:] != dates[:-1], stamps[1:]
    spans = [(0, count)]
    if grid.step.per_day > 1 and count <= PEAK_INTERVALS:
        spans += pairwise([0, *(np.flatnonzero(opens_day[1:-1]) + 1), count])
    starts, stops = np.array(spans).T
    paths = _contenders(forecast).scenarios(PEAK_PATHS)
    peaks = np.array([paths[:, a:b].max(axis=1) for a, b in spans])
    low, high = np.quantile(peaks, [0.1, 0.9], axis=1)
    highest = [a + mean[a:b].argmax() for a, b in spans]
    amounts, amount_unit = np.full(count, np.nan), None
    with suppress(InputError):  # A price has no total, nor has a load whose unit is not known.
        known = parse_unit(forecast.unit or "")
        amounts = known.to_amount(mean, grid.hours(forecast.positions))
        amount_unit = known.amount_name
    return {
        "series": forecast.name,
        "period": [WHOLE, *["day"] * (len(spans) - 1)],
        "start": edges[starts],
        "end": edges[stops],
        "complete": np.r_[True, (opens_day[starts] & opens_day[stops])[1:]],
        "expected_peak": peaks.mean(axis=1),
        "peak_q0.1": low,
        "peak_q0.9": high,
        "highest_mean": mean[highest],
        "highest_at": edges[highest],
        "lowest_mean": np.array([mean[a:b].min() for a, b in spans]),
        "average": np.array([mean[a:b].mean() for a, b in spans]),
        "unit": forecast.unit,
        "total": np.array([amounts[a:b].sum() for a, b in spans]),
        "total_unit": amount_unit,
    }


def _contenders(forecast: SeriesForecast) -> SeriesForecast:
    """Only the intervals that are likeliest to hold the peak."""
    if len(forecast.mean) <= PEAK_INTERVALS:
        return forecast
    rows = np.sort(np.argsort(forecast.quantiles([0.99])[:, 0])[-PEAK_INTERVALS:])
    errors = forecast.error_paths
    return replace(
        forecast,
        mean=forecast.mean[rows],
        quantile_grid=forecast.quantile_grid[rows],
        error_paths=None if errors is None else errors.take(rows, axis=1, mode="clip"),
        support=None,
    )
