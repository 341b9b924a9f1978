"""How past forecasts and predictions did."""

import pandas as pd

from foreload.arrays import Floats
from foreload.plots import theme
from foreload.plots.theme import Chart
from foreload.plots.traces import band, line, time_chart

_COLOURS = (theme.BLUE, theme.ORANGE, theme.MUTED, theme.GREEN)
MAX_POINTS = 2000


def replay(rows: pd.DataFrame, unit: str | None) -> Chart:
    """`actual` and `mean` over `time`, with the range from `q0.1` to `q0.9` if they are there."""
    times = theme.clock_times(rows["time"])
    traces = band(times, rows["q0.1"], rows["q0.9"], "80% range", 0.2) if "q0.1" in rows else []
    traces.append(line(times, rows["mean"], "Forecast", theme.BLUE, 1.6))
    traces.append(line(times, rows["actual"], "Measured", theme.INK, 1.1))
    return time_chart(traces, unit, 320)


def error_over_time(errors: pd.DataFrame, unit: str | None) -> Chart:
    """A line for each column, over an index of times. The first is drawn strongest."""
    figure = time_chart(_lines(theme.clock_times(errors.index), errors), unit, 280)
    figure["layout"]["yaxis"]["rangemode"] = "tozero"
    figure["layout"]["xaxis"]["hoverformat"] = "From %a %-d %b %Y"
    return figure


def error_by_lead(errors: pd.DataFrame, unit: str | None) -> Chart:
    """A line for each column, over an index of labels. The first is drawn strongest."""
    traces = _lines([theme.plain(label) for label in errors.index], errors)
    return theme.chart(
        [trace | {"mode": "lines+markers"} for trace in traces],
        280,
        hovermode="x unified",
        legend={"traceorder": "reversed"},
        xaxis={"type": "category", "fixedrange": True},
        yaxis=theme.titled(unit, rangemode="tozero", hoverformat=",.3~r", fixedrange=True),
    )


def against_actual(actual: Floats, predicted: Floats) -> Chart:
    """A dot for each row, and the line on which perfect predictions would lie."""
    shown, ends = slice(None, None, -(-len(actual) // MAX_POINTS)), [actual.min(), actual.max()]
    perfect = {"x": ends, "y": ends, "mode": "lines", "line": {"color": theme.FAINT}}
    points = {"x": actual[shown], "y": predicted[shown], "mode": "markers", "name": ""}
    points["marker"] = {"color": theme.translucent(theme.BLUE, 0.55), "size": 6}
    axes = {"xaxis": theme.titled("Actual"), "yaxis": theme.titled("Predicted")}
    return theme.chart([perfect | {"hoverinfo": "skip"}, points], 340, showlegend=False, **axes)


def _lines(x: list[str], errors: pd.DataFrame) -> list[theme.Trace]:
    return [
        line(x, errors[name], name, colour, 2.4 if colour == theme.BLUE else 1.4)
        for name, colour in zip(errors, _COLOURS, strict=False)
    ][::-1]
