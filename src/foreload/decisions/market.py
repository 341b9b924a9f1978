"""Market periods, which follow the local clock and need not match the data's step."""

import numpy as np
import pandas as pd

from foreload.arrays import Bools
from foreload.data.grid import MINUTES_PER_DAY, from_wall, to_wall
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.forecasting.config.durations import Duration
from foreload.forecasting.results.period_totals import Periods
from foreload.notes import Note

_CALENDAR = {Duration(1, "d"): "day", Duration(1, "w"): "week", Duration(1, "mo"): "month"}


def market_periods(window: Window, length: str | None) -> tuple[Periods, Bools]:
    """Periods over the window, and which of them to decide on: the whole ones that start before
    the next forecast takes over."""
    periods = _periods(window, length)
    takeover = window.grid.times([window.superseded])[0]
    return periods, periods.complete & (periods.edges[:-1] < takeover)


def period_notes(window: Window, length: str | None) -> list[Note]:
    """How the periods relate to the forecast. Refuses a length that leaves no whole period."""
    periods, step = _periods(window, length), window.grid.step
    if not periods.complete.any():
        raise InputError(
            f"No whole period of {length} lies in {window.covered}. Shorten `period`, or forecast "
            "with a longer `horizon`."
        )
    text = "Periods that the forecast covers only in part are left out."
    notes = [] if periods.complete.all() else [Note("partial-periods", text)]
    if not periods.edges.isin(window.edges).all():
        text = f"The load is taken to be even within each step of {step}."
        notes.append(Note("even-within-step", text, step=str(step)))
    return notes


def period_columns(window: Window, periods: Periods) -> dict[str, object]:
    """The columns that every table by market period starts with."""
    edges = window.grid.shown(periods.edges)
    return {"issued": window.issued, "time": edges[:-1], "end": edges[1:]}


def settled_rows(tables: list[pd.DataFrame], length: str | None) -> pd.DataFrame:
    """A replay's tables as one. Refuses it if no period in it has an `actual`."""
    tables = [table for table in tables if len(table)]
    if not any(table["actual"].notna().any() for table in tables):
        raise InputError(
            f"No whole period of {length} has both a forecast and all its readings. "
            "Shorten `period`, or forecast with a longer `horizon`."
        )
    return pd.concat(tables, ignore_index=True)


def _periods(window: Window, length: str | None) -> Periods:
    grid, edges = window.grid, window.edges
    if length is None:
        return Periods(grid, window.positions, edges, np.ones(len(edges) - 1, bool))
    duration = Duration.parse(length, "period")
    minutes = duration.minutes
    if duration in _CALENDAR and minutes >= grid.step.minutes:
        return Periods.over(grid, window.positions, _CALENDAR[duration])
    if grid.step.minutes > MINUTES_PER_DAY:
        message = f"`period` {length} does not suit a step of {grid.step}. Leave it out."
        raise InputError(message, {"period": None})
    if not minutes or MINUTES_PER_DAY % minutes:
        raise InputError(
            f"`period` {length} is no market period. Use a length that divides a day, such as "
            "15min, 1h or 4h, or else 1d, 1w or 1mo."
        )
    begin, end = to_wall(edges[[0, -1]], grid.zone)
    spacing = pd.Timedelta(minutes=minutes)
    if 60 % minutes == 0:  # Such periods run on through a change of the clock...
        marks = pd.date_range(edges[0] - (begin - begin.floor(spacing)), edges[-1], freq=spacing)
    else:  # ...whereas a longer block gains or loses the hour.
        marks = from_wall(
            pd.date_range(begin.floor(spacing), end, freq=spacing), grid.zone
        ).unique()
    inner = marks[(marks > edges[0]) & (marks < edges[-1])].as_unit("us")
    edges = edges[:1].append([inner, edges[-1:]])
    aligned = edges.isin(marks)
    return Periods(grid, window.positions, edges, aligned[:-1] & aligned[1:])
