"""The look of every figure.

A `Chart` is a Plotly figure as plain data. Reports use it as it is, which spares them the quarter
of a second that Plotly's validators take to load; `to_plotly` makes the interactive object.
"""

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Trace: TypeAlias = dict[str, Any]
Chart: TypeAlias = dict[str, Any]

INK = "#1c2733"
MUTED = "#5f6d7b"
FAINT = "#b4bec8"
GRID = "#e8ecf0"
BLUE = "#1763b8"
ORANGE = "#d9730d"
GREEN = "#1a8a6a"
RED = "#c2403a"
PAPER = "#ffffff"
PALETTE = (BLUE, ORANGE, GREEN, "#8a5cc2", RED, "#2aa3c4", "#9a7b2f", MUTED)
# What each colour becomes in a dark page, also where it is `translucent`.
DARK = {
    INK: "#e4eaf0",
    MUTED: "#a3b0bd",
    FAINT: "#5d6b79",
    GRID: "#2b3540",
    PAPER: "#1a222b",
    BLUE: "#6cb0f7",
    ORANGE: "#f2a04d",
    GREEN: "#4cc7a3",
    RED: "#f2837d",
    PALETTE[3]: "#b896e8",
    PALETTE[6]: "#cfb061",
}

_FONT = "system-ui, -apple-system, Segoe UI, Roboto, Liberation Sans, sans-serif"
_AXIS = {
    "gridcolor": GRID,
    "linecolor": FAINT,
    "zerolinecolor": FAINT,
    "automargin": True,
    "title": {"standoff": 8},
    "separatethousands": True,
    "exponentformat": "none",
}
TEMPLATE = {
    "layout": {
        "font": {"family": _FONT, "size": 12, "color": MUTED},
        "colorway": PALETTE,
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "margin": {"l": 8, "r": 12, "t": 16, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": FAINT, "font": {"color": INK}},
        "xaxis": _AXIS | {"showgrid": False, "showline": True, "ticks": "outside"},
        "yaxis": _AXIS | {"ticklabelstandoff": 6},
    }
}


def chart(traces: Sequence[Trace], height: int = 360, **layout: Any) -> Chart:
    """A themed figure. Spell nested settings out: `yaxis={"title": {"text": "MW"}}`."""
    return {"data": list(traces), "layout": {"template": TEMPLATE, "height": height, **layout}}


def to_plotly(figure: Chart) -> "Figure":
    """The chart as a Plotly figure, to show or change."""
    from plotly.graph_objects import Figure

    return Figure(figure)


def plain(text: object) -> str:
    """A user's text as Plotly must get it: it reads tags, `%{fields}` and `$formulas$`."""
    return html.escape(str(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def titled(text: object | None, **axis: Any) -> dict[str, Any]:
    """An axis with `text` as its title, if there is any."""
    return {"title": {"text": plain(text or "")}, **axis}


def translucent(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour that lets the background through."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def clock_times(times: Any) -> list[str]:
    """Times as the local clock shows them, since Plotly knows no zones."""
    wall = pd.DatetimeIndex(times).tz_localize(None).to_numpy()
    return np.datetime_as_string(wall, unit="m").tolist()
