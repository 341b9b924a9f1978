"""A decision's tables as people read them: the key column first, and units in the headings."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foreload.wording import day, time_of_day

_HEADINGS = {
    "cvar": "CVaR",
    "median_cvar": "CVaR on the median",
    "median_expected_cost": "Expected cost on the median",
    "cost_without": "Without storage",
    "peak_without": "Peak without",
    "share": "Share of perfect",
    "short": "Periods short",
    "excess": "Excess if passed",
    "excess_q0.9": "Excess, 1 in 10",
    "peak_q0.95": "Peak, 1 in 20",
    "level_q0.05": "Low level",
    "level_q0.95": "High level",
    "q0.05": "Low (5%)",
    "q0.5": "Median",
    "q0.95": "High (95%)",
    "kwh": "Energy, kWh",
    "full_chance": "Chance of a full tank",
    "hours_below_min": "Hours below minimum",
}
_SHARES = re.compile(r"(.*_)?(share|chance)|short(_up|_down)?|quantile|reliability")
# The columns whose unit each column names; the first that fits counts. Money has none.
_UNITS = {
    "level_unit": re.compile(r"(.*_)?level(_q.*)?"),
    "draw_unit": re.compile(r"draw|peak(_without)?"),
    "rate_unit": re.compile(r".*_rate"),
    "price_per": re.compile(r"(.*_)?price|(shortfall|surplus)_cost"),
    "unit": re.compile(
        r"(mean_)?(up|down)|forecast|actual|mean|most|(worst_)?shortfall|surplus|buy|sell|bought"
        r"|position|(above_)?median|limit|upper|lower|(excess|peak)(_q.*)?|q0\..*"
        r"|month_peak_so_far|flow|load|volume"
    ),
}
# A phone shows the first few columns: what a row is about, then what to do.
_FIRST = re.compile(r"series|event|rule|side|direction|pump|time|on|off")
_SECOND = re.compile(r"buy|up|down|flow|saving|hits|misses|false_alarms|((upper|lower)_)?chance")


def presented(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """A table of a decision with headings for people, and the formats of its columns."""
    marks = ("expired", "doubtful", "extrapolated", "already_on")
    unset = [name for name in marks if name in frame and not frame[name].any()]
    unsaid = ["issued", "from", "to", "doubts", "complete"]  # A part of a day shows its hours.
    frame = frame.drop(columns=[*unsaid, *unset], errors="ignore")
    frame = frame.dropna(axis=1, how="all")
    columns = {name: _shown(column) for name, column in frame.items()}
    headings = {n: _HEADINGS.get(n, n.replace("_", " ").capitalize()) for n in frame}
    if {"time", "end"} <= columns.keys():
        columns["time"], headings["time"] = list(map(_span, frame["time"], frame["end"])), "Period"
        del columns["end"]
    if {"hours", "excess"} <= columns.keys():
        headings["hours"] = "Hours if passed"
    free = set(columns)
    for holder, pattern in _UNITS.items():
        if holder in frame:
            own = set(filter(pattern.fullmatch, free))
            free -= own
            if own and frame[holder].nunique(dropna=False) == 1:
                unit = "per " * (holder == "price_per") + frame[holder].iloc[0]
                headings |= {name: f"{headings[name]}, {unit}" for name in own}
                del columns[holder]
    formats = {headings[name]: "z.1%" for name in columns if _SHARES.fullmatch(name)}
    if "starts" in frame:  # A rule without pumps has none, which makes the column one of floats.
        formats["Starts"] = ",.0f"
    if "reliability" in frame and frame["reliability"].between(0.999, 1, "neither").any():
        formats["Reliability"] = ".4%"
    order = sorted(columns, key=lambda n: (not _FIRST.fullmatch(n), not _SECOND.fullmatch(n)))
    return pd.DataFrame({headings[name]: columns[name] for name in order}, frame.index), formats


def brief_time(time: pd.Timestamp) -> str:
    return f"{day(time, with_year=False)} {time_of_day(time)}"


def _span(start: pd.Timestamp, end: pd.Timestamp) -> str:
    within_day = (end - pd.Timedelta(seconds=1)).date() == start.date()
    until = time_of_day(end) if within_day else brief_time(end)
    if start == start.normalize() and end == end.normalize():
        last = "" if within_day else f" to {day(end - pd.Timedelta(seconds=1))}"
        return day(start, with_year=not within_day) + last
    return f"{brief_time(start)}–{until}"


def _shown(column: pd.Series) -> ArrayLike | list[str | None]:
    if column.dtype.kind == "M":
        return [None if pd.isna(time) else brief_time(time) for time in column]
    if column.dtype.kind == "f":  # Rounding noise is no figure.
        return np.where(np.abs(column.to_numpy()) < 1e-9, 0, column.to_numpy())
    return column.array
