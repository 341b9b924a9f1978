"""Figures of decisions and their replays, from one series' rows."""

from typing import Any

import numpy as np
import pandas as pd

from foreload.plots import theme
from foreload.plots.theme import Chart, Trace
from foreload.plots.traces import band, line, time_chart

SMALL = 240


def reserve_chart(rows: pd.DataFrame) -> Chart:
    """Reserve on either side of zero, with the errors that it met if there is an `actual`."""
    traces = [
        _steps(rows, -rows["down"], "Downward", theme.ORANGE, fill=True),
        _steps(rows, rows["up"], "Upward", theme.BLUE, fill=True),
    ]
    if "actual" in rows:
        error = rows["actual"] - rows["forecast"]
        short = (error > rows["up"]) | (-error > rows["down"])
        traces.append(line(_times(rows), error, "Needed", theme.INK, 0.8))
        traces.append(_dots(_times(rows[short]), error[short], "Not covered", theme.RED))
    return time_chart(traces, _unit(rows))


def bid_chart(rows: pd.DataFrame) -> Chart:
    traces = [_steps(rows, rows["median"], "Median forecast", theme.MUTED, dash="dot")]
    if rows["bought"].any():
        traces.append(_steps(rows, rows["bought"], "Already bought", theme.GREEN, fill=True))
    traces.append(_steps(rows, rows["position"], "To hold", theme.BLUE))
    return time_chart(traces, _unit(rows))


def running_cost_chart(rows: pd.DataFrame) -> Chart:
    times = _times(rows)
    traces = [
        line(times, rows["median_cost"].fillna(0).cumsum(), "Buying the median", theme.ORANGE),
        line(times, rows["cost"].fillna(0).cumsum(), "Foreload", theme.BLUE, 2.2),
    ]
    return time_chart(traces, "Imbalance cost so far")


def limits_chart(rows: pd.DataFrame) -> Chart:
    times = _times(rows)
    traces = band(times, rows["q0.05"], rows["q0.95"], "90% range")
    for side, colour in (("lower", theme.ORANGE), ("upper", theme.RED)):
        if side in rows:
            traces.append(line(times, rows[side], f"{side.title()} limit", colour, dash="dash"))
    traces.append(line(times, rows["mean"], "Forecast", theme.BLUE, 2.2))
    return time_chart(traces, _unit(rows))


def chance_chart(rows: pd.DataFrame) -> Chart:
    names = {"lower": ("Below the lower", theme.ORANGE), "upper": ("Above the upper", theme.RED)}
    traces = [
        line(_times(rows), 100 * rows[f"{side}_chance"], f"{name} limit", colour)
        | {"fill": "tozeroy", "fillcolor": theme.translucent(colour, 0.15), "showlegend": True}
        for side, (name, colour) in names.items()
        if side in rows
    ]
    return _percent(time_chart(traces, "Chance (%)", SMALL))


def warnings_chart(rows: pd.DataFrame) -> Chart:
    """One event's chance by day, coloured by what came of it."""
    happened = rows["happened"].fillna(False).astype(bool)
    kinds = {
        "Quiet": (~happened & ~rows["warned"], theme.FAINT),
        "False alarm": (~happened & rows["warned"], theme.ORANGE),
        "Miss": (happened & ~rows["warned"], theme.RED),
        "Hit": (happened & rows["warned"], theme.GREEN),
    }
    settled = rows["happened"].notna()
    traces = [
        _dots(_times(rows[own & settled]), 100 * rows["chance"][own & settled], name, colour, 9)
        for name, (own, colour) in kinds.items()
    ]
    return _percent(time_chart(traces, "Chance given (%)", SMALL + 40))


def level_chart(rows: pd.DataFrame, least: float, capacity: float) -> Chart:
    """A store's level at the end of each interval, between its limits."""
    times = theme.clock_times(rows["end"])
    traces = [
        line(times, np.full(len(rows), limit), name, colour, 1, dash="dash")
        for name, limit, colour in (("Full", capacity, theme.MUTED), ("Minimum", least, theme.RED))
    ]
    planned = "level_q0.05" in rows
    if planned:
        traces += band(times, rows["level_q0.05"], rows["level_q0.95"], "90% range")
    else:
        traces.append(line(times, rows["perfect_level"], "Perfect foresight", theme.GREEN, 1))
    traces.append(line(times, rows["level"], "Planned" if planned else "Foreload", theme.BLUE, 2))
    return time_chart(traces, f"Level ({rows['level_unit'].iloc[0]})", 320)


def runs_chart(runs: pd.DataFrame, rows: pd.DataFrame) -> Chart:
    """A line for each `pump`, drawn from each `on` to its `off`, over the span of `rows`."""
    pumps, traces = runs.groupby("pump", sort=False), []
    for place, (name, own) in enumerate(pumps):
        times = np.column_stack([theme.clock_times(own[end]) for end in ("on", "off", "off")])
        places = np.tile([place, place, np.nan], len(own))
        trace = line(times.ravel().tolist(), places, str(name), theme.BLUE, 16)
        traces.append(trace | {"hoverinfo": "x", "showlegend": False})
    chart = time_chart(traces, None, 70 + 30 * len(traces))
    chart["layout"]["hovermode"] = "closest"
    chart["layout"]["xaxis"]["range"] = [_times(rows)[0], theme.clock_times(rows["end"])[-1]]
    chart["layout"]["yaxis"] |= {
        "tickvals": list(range(len(traces))),
        "ticktext": [trace["name"] for trace in traces],
        "range": [len(traces) - 0.5, -0.5],
        "zeroline": False,
    }
    return chart


def flow_chart(rows: pd.DataFrame) -> Chart:
    traces = [
        _steps(rows, rows["load"], "Load", theme.INK),
        _steps(rows, rows["flow"], "Into the store", theme.BLUE, fill=True),
    ]
    if rows["draw_unit"].iloc[0] == _unit(rows):
        traces.insert(1, _steps(rows, rows["draw"], "From the grid", theme.GREEN))
    return time_chart(traces, _unit(rows), 280)


def price_chart(rows: pd.DataFrame) -> Chart:
    return time_chart([_steps(rows, rows["price"], "Price", theme.ORANGE)], "Price", 170)


def _steps(
    rows: pd.DataFrame, values: Any, name: str, colour: str, fill: bool = False, dash: str = "solid"
) -> Trace:
    """Values that hold from each `time` to its `end`."""
    times = _times(rows) + theme.clock_times(rows["end"].iloc[-1:])
    trace = line(times, np.r_[values, values.iloc[-1]], name, colour, shape="hv", dash=dash)
    area = {"fill": "tozeroy", "fillcolor": theme.translucent(colour, 0.15)}
    return trace | area if fill else trace


def _dots(times: list[str], values: Any, name: str, colour: str, size: int = 6) -> Trace:
    marker = {"color": colour, "size": size}
    return line(times, values, name, colour) | {"mode": "markers", "marker": marker}


def _percent(chart: Chart) -> Chart:
    chart["layout"]["yaxis"] |= {"rangemode": "tozero", "hoverformat": ".1f"}
    return chart


def _times(rows: pd.DataFrame) -> list[str]:
    return theme.clock_times(rows["time"])


def _unit(rows: pd.DataFrame) -> str | None:
    unit = rows["unit"].iloc[0]
    return None if pd.isna(unit) else str(unit)
