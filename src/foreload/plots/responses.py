"""Figures of a model's answers, shaded where the members of its ensemble disagree."""

from itertools import cycle

import pandas as pd

from foreload.plots.theme import INK, PALETTE, Chart, Trace, chart, plain, titled, translucent

# From no credibility to full: a grey veil that clears.
_VEIL = [[0, "rgba(150,156,163,0.92)"], [0.8, "rgba(150,156,163,0)"], [1, "rgba(150,156,163,0)"]]


def curve_chart(curve: pd.DataFrame, feature: str, target: str) -> Chart:
    """The mean within the members' envelope, from `responses.response_curve`."""
    groups = curve.groupby("class", sort=False) if "class" in curve else [(target, curve)]
    traces: list[Trace] = []
    for (label, rows), colour in zip(groups, cycle(PALETTE)):
        x, name = rows["x"].tolist(), plain(label)
        envelope = {
            "x": x + x[::-1],
            "y": rows["high"].tolist() + rows["low"].tolist()[::-1],
            "mode": "none",
            "fill": "toself",
            "fillcolor": translucent(colour, 0.18),
            "hoverinfo": "skip",
            "legendgroup": name,
            "showlegend": False,
        }
        mean = {
            "x": x,
            "y": rows["mean"].tolist(),
            "customdata": rows["credibility"].tolist(),
            "name": name,
            "legendgroup": name,
            "mode": "lines",
            "line": {"color": colour},
            "hovertemplate": "%{y:.4g} at %{x:.4g}<br>credibility %{customdata:.2f}",
        }
        traces += [envelope, mean]
    return chart(traces, xaxis=titled(feature), yaxis=titled(target), showlegend="class" in curve)


def surface_chart(surface: pd.DataFrame, x: str, y: str, target: str) -> Chart:
    """A regressor's contours, from `responses.response_surface`."""
    contours = _grid(surface, "prediction") | {
        "type": "contour",
        "colorscale": "Viridis",
        "line": {"width": 0.5},
        "colorbar": {"title": {"text": plain(target), "side": "right"}, "thickness": 12},
        "hovertemplate": "%{z:.4g} at (%{x:.4g}, %{y:.4g})<extra></extra>",
    }
    return _veiled([contours], surface, x, y)


def regions_chart(surface: pd.DataFrame, x: str, y: str) -> Chart:
    """A classifier's regions, from `responses.response_surface`."""
    traces: list[Trace] = []
    for label, colour in zip(sorted(surface["prediction"].unique()), cycle(PALETTE)):
        inside = surface.assign(inside=surface["prediction"].eq(label).map({True: 1.0}))
        style = {
            "type": "heatmap",
            "name": plain(label),
            "colorscale": [[0, colour], [1, colour]],
            "showscale": False,
            "showlegend": True,
            "hoverinfo": "name+x+y",
            "hoverongaps": False,
        }
        traces.append(_grid(inside, "inside") | style)
    return _veiled(traces, surface, x, y)


def with_rows(figure: Chart, x: pd.Series, y: pd.Series) -> Chart:
    """A surface or regions chart with a dot for each row: members may agree where no row is."""
    marker = {"size": 4, "color": "white", "line": {"color": INK, "width": 0.5}}
    dots = {"x": x.tolist(), "y": y.tolist(), "mode": "markers", "marker": marker, "zorder": 2}
    return figure | {"data": [*figure["data"], dots | {"hoverinfo": "skip", "showlegend": False}]}


def _veiled(traces: list[Trace], surface: pd.DataFrame, x: str, y: str) -> Chart:
    style = {"colorscale": _VEIL, "zmin": 0, "zmax": 1, "zsmooth": "best", "showscale": False}
    style |= {"type": "heatmap", "hoverinfo": "skip", "zorder": 1}
    axes = {
        f"{axis}axis": titled(name, range=surface[axis].agg(["min", "max"]).tolist())
        for axis, name in (("x", x), ("y", y))
    }
    return chart([*traces, _grid(surface, "credibility") | style], 420, **axes)


def _grid(surface: pd.DataFrame, column: str) -> Trace:
    table = surface.pivot(index="y", columns="x", values=column)
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()  # JSON has no NaN
    return {"x": table.columns.tolist(), "y": table.index.tolist(), "z": cells}
