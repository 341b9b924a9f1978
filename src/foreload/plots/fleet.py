"""Several series side by side."""

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace

MOST_BARS, NAME_LENGTH = 10, 22


def series_bars(
    values: pd.DataFrame,
    title: str | None,
    ranges: pd.DataFrame | None = None,
    shares: bool = False,
) -> Chart:
    """A bar for each column of `values`, for the first series of its index.

    The two columns of `ranges` are the ends of a whisker on the first column's bars. `shares` are
    shown as percentages.
    """
    values = values.head(MOST_BARS)
    rows, colours = list(range(len(values))), (theme.BLUE, theme.ORANGE, theme.FAINT)
    traces: list[Trace] = [
        {"type": "bar", "orientation": "h", "x": column.to_numpy(float), "y": rows}
        | {"name": theme.plain(name), "marker": {"color": colour}}
        for (name, column), colour in zip(values.items(), colours, strict=False)
    ]
    if ranges is not None:
        low, high = ranges.head(MOST_BARS).to_numpy(float).T
        middle = traces[0]["x"]
        whisker = {"array": np.fmax(high - middle, 0), "arrayminus": np.fmax(middle - low, 0)}
        traces[0]["error_x"] = whisker | {"color": theme.INK, "thickness": 1.2, "width": 3}
        traces[0]["marker"]["color"] = theme.translucent(theme.BLUE, 0.5)  # The whisker must show.
    names = [theme.plain(_shortened(str(name))) for name in values.index]
    formats = {"tickformat": ".1~%", "hoverformat": ".1%"} if shares else {"hoverformat": ",.4~r"}
    return theme.chart(
        traces,
        90 + max(26 * len(rows), 110),
        hovermode="y unified",
        bargap=0.35,
        showlegend=len(traces) > 1,
        xaxis=theme.titled(title, showgrid=True, fixedrange=True, **formats),
        yaxis={"tickvals": rows, "ticktext": names, "range": [len(rows) - 0.5, -0.5]}
        | {"showgrid": False, "zeroline": False, "fixedrange": True},
    )


def _shortened(name: str) -> str:
    """Names in a fleet tend to differ at one end or the other."""
    half = NAME_LENGTH // 2
    return name if len(name) <= NAME_LENGTH else f"{name[:half]}…{name[1 - half :]}"
