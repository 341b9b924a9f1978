"""A forecast with its intervals, after the recent readings."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart
from foreload.plots.traces import band, line, time_chart

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_BANDS = 3  # More shades than this cannot be told apart.


def fan_chart(
    forecast_frame: pd.DataFrame, history_frame: pd.DataFrame | None = None, unit: str | None = None
) -> "Figure":
    """`fan` as a Plotly figure."""
    return theme.to_plotly(fan(forecast_frame, history_frame, unit))


def fan(
    forecast: pd.DataFrame, history: pd.DataFrame | None = None, unit: str | None = None
) -> Chart:
    """The columns `time`, `mean` and `q0.1`... of one series, with `time` and `actual` of another.

    Quantiles are paired from the outside in, and each pair is a band.
    """
    times = theme.clock_times(forecast["time"])
    levels = sorted((float(name[1:]), name) for name in forecast.filter(regex=r"^q[\d.e-]+$"))
    pairs = list(zip(levels[: len(levels) // 2], reversed(levels), strict=False))
    traces = []
    for index in np.unique(np.linspace(0, len(pairs) - 1, min(len(pairs), MAX_BANDS)).astype(int)):
        (low, lower), (high, upper) = pairs[index]
        name = f"{100 * (high - low):.4g}% range"
        traces += band(times, forecast[lower], forecast[upper], name, 0.14 + 0.1 * low / 0.25)
    traces.append(line(times, forecast["mean"], "Forecast", theme.BLUE, 2.2))
    if history is not None and len(history):
        past = theme.clock_times(history["time"])
        traces.append(line(past, history["actual"], "Measured", theme.INK, 1.3))
    return time_chart(traces, unit, 380)
