"""Figures of a plan: peaks by year, and the load duration curve."""

import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace
from foreload.plots.traces import band, line


def peaks_chart(
    past: pd.DataFrame, peaks: pd.DataFrame, marked: int, rating: pd.Series, unit: str | None
) -> Chart:
    """By year: the `measured` and `normal` peaks of the `past`, the planned `peaks` with the range
    of the one in `marked` years, and the `rating`."""
    own = peaks[peaks["one_in"] == marked]
    traces = band(own["year"].tolist(), own["low"], own["high"], "Range", 0.14)
    for one_in, rows in peaks.groupby("one_in"):
        width, dash = (
            (2.4, "solid")
            if one_in == marked
            else (1.4, "dash" if rows.index[0] < own.index[0] else "dot")
        )
        years = rows["year"].tolist()
        traces.append(line(years, rows["peak"], f"1 in {one_in}", theme.BLUE, width, dash=dash))
    years = past.index.tolist()
    measured = line(years, past["measured"], "Measured", theme.INK)
    traces.append(measured | {"mode": "markers", "marker": {"color": theme.INK, "size": 7}})
    traces.append(line(years, past["normal"], "Normal", theme.GREEN, 1.8))
    if rating.notna().any():
        traces.append(line(rating.index.tolist(), rating, "Rating", theme.RED, 1.8, shape="hv"))
    first, last = int(min(years, default=peaks["year"].min())), int(peaks["year"].max())
    ticks = {"tickformat": "d", "dtick": 1 + (last - first) // 6}
    return _chart(traces, unit, ticks | {"range": [first - 0.5, last + 0.5]})


def duration_chart(curves: pd.DataFrame, limits: list[float], unit: str | None) -> Chart:
    """The `load` against the `hours` for which it is passed, in the first and the last `year`."""
    traces: list[Trace] = []
    years = sorted({curves["year"].min(), curves["year"].max()}, reverse=True)
    for year, colour in zip(years, (theme.BLUE, theme.MUTED), strict=False):
        rows = curves[curves["year"] == year]
        hours = rows["hours"].to_numpy(float)
        if not traces:
            traces += band(hours, rows["low"], rows["high"], "80% range", 0.16)
        traces.append(line(hours, rows["load"], str(year), colour, 1.8))
    for limit in limits:
        rating = line(hours[[0, 0, -1]], [limit] * 3, "Rating", theme.RED, 1.8)
        traces.append(rating | {"showlegend": limit == limits[0]})
    axis = theme.titled("Hours a year above", hoverformat=",.0f")
    if (curves["load"] >= 0).all():  # The few highest hours matter. With export, the lowest do too.
        axis |= {"type": "log", "dtick": 1}
    return _chart(traces, unit, axis)


def _chart(traces: list[Trace], unit: str | None, xaxis: dict[str, object]) -> Chart:
    yaxis = theme.titled(unit, hoverformat=",.4~r", fixedrange=True)
    legend = {"traceorder": "normal"}
    return theme.chart(traces, hovermode="x unified", legend=legend, xaxis=xaxis, yaxis=yaxis)
