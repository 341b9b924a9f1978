"""Lines and bands, and the chart over local time that most figures put them on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace

_MARK_FONT = {"size": 11, "color": theme.ORANGE}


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


def marked(chart: Chart, spans: Sequence[tuple[pd.Timestamp, pd.Timestamp, str]]) -> Chart:
    """A time chart with each span from a start to an end shaded, under its label."""
    shapes = [
        dict(zip(("x0", "x1"), theme.clock_times(pd.Series([start, end])), strict=True))
        | {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        | {"fillcolor": theme.translucent(theme.ORANGE, 0.14), "line": {"width": 0}}
        | {"label": {"text": theme.plain(label), "textposition": "top right", "font": _MARK_FONT}}
        for start, end, label in spans
    ]
    return chart | {"layout": chart["layout"] | {"shapes": shapes}}


def line(x: Any, y: Any, name: str, colour: str, width: float = 1.5, **style: str) -> Trace:
    """A line that breaks where `y` is missing. `style` may give its `dash` or `shape`."""
    return {
        "type": "scatter",
        "mode": "lines" if len(x) > 2 else "lines+markers",
        "x": x,
        "y": np.asarray(y, dtype=float),
        "name": theme.plain(name),
        "line": {"color": colour, "width": width, **style},
    }


def band(
    x: Any, lower: Any, upper: Any, name: str, opacity: float = 0.18, colour: str = theme.BLUE
) -> list[Trace]:
    """The shaded area between two curves."""
    fill = theme.translucent(colour, round(opacity, 3))
    shared = {"legendgroup": theme.plain(name)}
    hover = "%{customdata:,.5~r} to %{y:,.5~r}"
    top = {"fill": "tonexty", "fillcolor": fill, "customdata": np.asarray(lower, dtype=float)}
    return [
        line(x, lower, name, fill, 0) | shared | {"showlegend": False, "hoverinfo": "skip"},
        line(x, upper, name, fill, 0) | shared | top | {"hovertemplate": hover},
    ]
