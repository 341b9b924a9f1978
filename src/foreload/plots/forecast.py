"""A forecast with its intervals, after the recent readings."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_BANDS = 3  # More shades than this cannot be told apart.


def fan_chart(
    forecast_frame: pd.DataFrame, history_frame: pd.DataFrame | None = None, unit: str | None = None
) -> "Figure":
    """`fan` as a Plotly figure."""
    return theme.to_plotly(fan(forecast_frame, history_frame, unit))


def fan(
    forecast: pd.DataFrame,
    history: pd.DataFrame | None = None,
    unit: str | None = None,
    height: int = 380,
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
    return time_chart(traces, unit, height)


def time_chart(traces: list[Trace], unit: str | None, height: int = 360) -> Chart:
    """Traces over local time, the last one first in the legend."""
    formats = [
        {"dtickrange": [None, 86_399_999], "value": "%H:%M\n%a %-d %b"},
        {"dtickrange": [86_400_000, 6 * 86_400_000], "value": "%a\n%-d %b"},
        {"dtickrange": [6 * 86_400_000, 27 * 86_400_000], "value": "%-d %b\n%Y"},
    ]
    return theme.chart(
        traces,
        height,
        hovermode="x unified",
        legend={"traceorder": "reversed"},
        xaxis={
            "type": "date",
            "tickformatstops": formats,
            "hoverformat": "%a %-d %b %Y, %H:%M",
            "tickangle": 0,
        },
        yaxis=theme.titled(unit, hoverformat=",.5~r", fixedrange=True),
    )


def line(x: Any, y: Any, name: str, colour: str, width: float = 1.5) -> Trace:
    """A line that breaks where `y` is missing."""
    return {
        "type": "scatter",
        "mode": "lines" if len(x) > 2 else "lines+markers",
        "x": x,
        "y": np.asarray(y, dtype=float),
        "name": theme.plain(name),
        "line": {"color": colour, "width": width},
    }


def band(
    x: Any, lower: Any, upper: Any, name: str, opacity: float = 0.18, colour: str = theme.BLUE
) -> list[Trace]:
    """The shaded area between two curves."""
    fill = theme.translucent(colour, round(opacity, 3))
    shared = {"legendgroup": theme.plain(name)}
    return [
        line(x, lower, name, fill, 0) | shared | {"showlegend": False, "hoverinfo": "skip"},
        line(x, upper, name, fill, 0)
        | shared
        | {
            "fill": "tonexty",
            "fillcolor": fill,
            "customdata": np.asarray(lower, dtype=float),
            "hovertemplate": "%{customdata:,.5~r} to %{y:,.5~r}",
        },
    ]
