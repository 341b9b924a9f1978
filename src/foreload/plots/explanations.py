"""Figures that explain a forecast and its history."""

from itertools import cycle

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, plain, titled
from foreload.plots.traces import line, time_chart

_PART_COLOURS = (theme.GREEN, theme.ORANGE, theme.PALETTE[3], theme.RED)
_TYPE_COLOURS = (*theme.PALETTE, *(theme.translucent(colour, 0.45) for colour in theme.PALETTE))
_MONTHS = ("Jan", "Mar", "May", "Jul", "Sep", "Nov")
CALENDAR_YEARS = 3


def parts_chart(
    times: pd.Series, usual: pd.Series, mean: pd.Series, added: pd.DataFrame, unit: str | None
) -> Chart:
    """The forecast and its usual level, above the columns of `added` that make the difference."""
    x = theme.clock_times(times)
    # Bars at one time are stacked, so the hour that comes twice in autumn is drawn as its mean.
    added = added.groupby(np.array(x)).mean()
    bars = [
        {"type": "bar", "x": added.index.tolist(), "y": values.to_numpy(), "name": plain(name)}
        | {"yaxis": "y2", "marker": {"color": colour, "line": {"width": 0}}}
        for (name, values), colour in zip(added.items(), cycle(_PART_COLOURS))
    ]
    lines = [line(x, usual, "Usual level", theme.MUTED), line(x, mean, "Forecast", theme.BLUE, 2.2)]
    chart = time_chart([*bars[::-1], *lines], unit, 440)
    layout = chart["layout"]
    layout["yaxis2"] = layout["yaxis"] | titled(f"Added, {unit}" if unit else "Added")
    layout["yaxis2"]["domain"], layout["yaxis"]["domain"] = [0, 0.44], [0.5, 1]
    layout["xaxis"]["anchor"] = "y2"
    layout |= {"barmode": "relative", "bargap": 0.15 * (len(x) < 100)}
    return chart


def effect_chart(curve: pd.DataFrame, driver: str, unit: str | None, credible: float) -> Chart:
    """`effect` over `value`, shaded and dotted where `credibility` is below `credible`."""
    x, doubtful = curve["value"].to_numpy(), (curve["credibility"] < credible).to_numpy()
    whole = line(x, curve["effect"], "Effect", theme.BLUE, 1.2, dash="dot")
    whole["customdata"] = curve["credibility"].to_numpy()
    whole["hovertemplate"] = (
        "%{y:+,.3~r} at %{x:,.3~r}<br>credibility %{customdata:.2f}<extra></extra>"
    )
    solid = line(x, curve["effect"].mask(doubtful), "Effect", theme.BLUE, 2.4)
    solid["hoverinfo"] = "skip"
    bounds = np.flatnonzero(np.diff(np.r_[False, doubtful, False])).reshape(-1, 2)
    shades = [_shade(x[max(a - 1, 0)], x[min(b, len(x) - 1)], theme.FAINT) for a, b in bounds]
    return theme.chart(
        [whole, solid],
        260,
        showlegend=False,
        shapes=shades,
        xaxis=titled(driver, zeroline=False, range=[x[0], x[-1]]),
        yaxis=titled(f"Effect, {unit}" if unit else "Effect"),
    )


def shares_chart(shares: pd.Series) -> Chart:
    """A bar for each share, the first on top, with its name above it so that a phone has room."""
    rows = list(range(len(shares)))
    bars = {"type": "bar", "orientation": "h", "x": shares.to_numpy(), "y": rows, "width": 0.28}
    bars |= {"hoverinfo": "skip"}
    names = [
        {"x": 0, "y": row - 0.12, "text": plain(f"{name}: {share:.0%}"), "showarrow": False}
        | {"xanchor": "left", "yanchor": "bottom", "font": {"color": theme.INK}}
        for row, (name, share) in enumerate(shares.items())
    ]
    return theme.chart(
        [bars],
        24 + 34 * len(shares),
        annotations=names,
        xaxis={"visible": False, "fixedrange": True},
        yaxis={"visible": False, "fixedrange": True, "range": [len(shares) - 0.6, -0.7]},
    )


def shapes_chart(shapes: pd.DataFrame, unit: str | None) -> Chart:
    """A line for each type of day (columns) over the hours (index)."""
    traces = [
        line(shapes.index.tolist(), load, str(name), colour, 2)
        for (name, load), colour in zip(shapes.items(), cycle(_TYPE_COLOURS))
    ]
    return theme.chart(
        traces,
        300,
        showlegend=False,
        hovermode="x unified",
        xaxis=titled("Hour of the day", dtick=3, zeroline=False),
        yaxis=titled(unit, hoverformat=",.4~r"),
    )


def type_colours(count: int) -> list[str]:
    """The colours that `shapes_chart` and `calendar_chart` give to the types, in order."""
    return [colour for _, colour in zip(range(count), cycle(_TYPE_COLOURS))]


def calendar_chart(calendar: pd.DataFrame) -> Chart:
    """The last years of `date` and categorical `type`: a column a week, and a row a weekday."""
    years = calendar["date"].dt.year
    days = calendar[years > years.max() - CALENDAR_YEARS]
    dates, count = days["date"].dt, len(days["type"].cat.categories)
    first = dates.year.min()
    block = (dates.year - first).to_numpy()
    cells = (8 * block + dates.day_of_week, (dates.day_of_year - dates.day_of_week + 5) // 7)
    shape = 8 * block.max() + 7, 54
    z, text = np.full(shape, None), np.full(shape, "", object)
    z[cells] = days["type"].cat.codes.tolist()
    text[cells] = dates.strftime("%a %d %b %Y: ") + days["type"].astype(str).map(plain)
    scale = [[(n + end) / count, c] for n, c in enumerate(type_colours(count)) for end in (0, 1)]
    heatmap = {"type": "heatmap", "z": z.tolist(), "text": text.tolist(), "hoverinfo": "text"}
    heatmap |= {"colorscale": scale, "zmin": -0.5, "zmax": count - 0.5, "showscale": False}
    heatmap |= {"xgap": 1, "ygap": 1, "hoverongaps": False}
    plain_axis = {"showgrid": False, "zeroline": False, "showline": False, "fixedrange": True}
    shown = np.arange(block.max() + 1)
    return theme.chart(
        [heatmap],
        40 + 96 * len(shown),
        xaxis=plain_axis | {"tickvals": 2 + 8.7 * np.arange(6), "ticktext": _MONTHS, "ticks": ""},
        yaxis=plain_axis
        | {"tickvals": 8 * shown + 3, "ticktext": (first + shown).astype(str).tolist()}
        | {"autorange": "reversed"},
    )


def night_flow_chart(flows: pd.Series, leaks: pd.DataFrame, unit: str | None) -> Chart:
    """Night flow by date, with each leak shaded from `start` to `end`."""
    chart = time_chart(
        [line(theme.clock_times(flows.index), flows, "Night flow", theme.INK, 1.2)], unit, 260
    )
    spans = zip(theme.clock_times(leaks["start"]), theme.clock_times(leaks["end"]), strict=True)
    chart["layout"]["shapes"] = [_shade(start, end, theme.RED) for start, end in spans]
    return chart


def _shade(start: object, end: object, colour: str) -> dict[str, object]:
    box = {"type": "rect", "x0": start, "x1": end, "y0": 0, "y1": 1, "yref": "paper"}
    box["layer"] = "below"
    return box | {"fillcolor": theme.translucent(colour, 0.3), "line": {"width": 0}}
