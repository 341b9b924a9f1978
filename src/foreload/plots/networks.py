"""Figures of a GMDH or GAME model: its network, its evolution and its ranking of features."""

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace, chart, plain, titled

_HIDDEN = {"visible": False}
# A unit that reads a wide table would otherwise make the figure metres tall.
MAX_HEIGHT = 900
# With more units than this their names overlap, and are shown on hovering instead.
MAX_NAMED_UNITS = 20


def network_chart(nodes: pd.DataFrame) -> Chart:
    """Inputs on the left and the output on the right, from `diagrams.network_diagram`."""
    layers = nodes.groupby("layer")
    x = nodes["layer"].tolist()
    # Layers sit at different heights, so that a link which skips one is not hidden by it.
    place = layers.cumcount() + 0.5 + 0.25 * np.sin(2.4 * nodes["layer"])
    y = (-place / layers["label"].transform("size")).tolist()
    links = [(source, node) for node, sources in enumerate(nodes["inputs"]) for source in sources]
    traces: list[Trace] = [
        {
            "x": [value for a, b in links for value in (x[a], x[b], None)],
            "y": [value for a, b in links for value in (y[a], y[b], None)],
            "mode": "lines",
            "line": {"color": theme.FAINT, "width": 1},
            "hoverinfo": "skip",
            "showlegend": False,
        }
    ]
    colours, crowded = iter(theme.PALETTE), (nodes["kind"] != "input").sum() > MAX_NAMED_UNITS
    for kind, group in nodes.reset_index(drop=True).groupby("kind", sort=False):
        is_input = kind == "input"
        traces.append(
            {
                "name": kind,
                "x": [x[node] for node in group.index],
                "y": [y[node] for node in group.index],
                "text": [plain(label) for label in group["label"]],
                "mode": "markers" if crowded and not is_input else "markers+text",
                "textposition": "middle left" if is_input else "top center",
                "marker": {"size": 8, "color": theme.INK}
                if is_input
                else {"size": 11 if crowded else 18, "color": next(colours)},
                "hoverinfo": "text+name",
                "cliponaxis": False,
            }
        )
    height = min(max(22 * int(layers.size().max()), 340), MAX_HEIGHT)
    label_room = 16 + 7 * min(int(nodes["label"].str.len().max()), 30)
    return chart(traces, height, xaxis=_HIDDEN, yaxis=_HIDDEN, margin={"l": label_room})


def diversity_chart(history: pd.DataFrame) -> Chart:
    """Median diversity by generation, a line a layer, from `diagrams.diversity_history`."""
    means = history.groupby(["layer", "generation"], as_index=False)["diversity"].median()
    traces = [
        {"name": f"Layer {layer}", "mode": "lines+markers"}
        | {"x": rows["generation"].tolist(), "y": rows["diversity"].tolist()}
        for layer, rows in means.groupby("layer")
    ]
    yaxis = titled("Diversity, as a share of the first", rangemode="tozero", tickformat=".0%")
    return chart(traces, xaxis=titled("Generation"), yaxis=yaxis)


def ranking_chart(ranking: pd.DataFrame, top: int = 20) -> Chart:
    """The best features' two shares, from a model's `feature_ranking`."""
    best = ranking.head(top)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": column.title(),
            "x": best[column].tolist(),
            "y": [plain(feature) for feature in best["feature"]],
            "marker": {"color": colour},
        }
        for column, colour in [("niches", theme.BLUE), ("structure", theme.ORANGE)]
    ]
    yaxis = {"type": "category", "autorange": "reversed", "showgrid": False}
    return chart(traces, 110 + 28 * len(best), xaxis=titled("Share", tickformat=".0%"), yaxis=yaxis)
