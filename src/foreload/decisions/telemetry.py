"""A store's level and its pumps' state when a plan starts, from the site's own log."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload import wording
from foreload.data.units import parse_unit
from foreload.decisions import phrases
from foreload.decisions.profiles import Profile, Profiles, amount_factor
from foreload.decisions.pumps.pump import Pump
from foreload.decisions.settings import StorageSettings
from foreload.decisions.window import Window
from foreload.errors import InputError

# A reading that is older than this when the plan starts no longer gives the state.
OLDEST_MINUTES = 30
# A gauge may read this share of the capacity beyond empty or full.
GAUGE_ERROR = 0.02


def logged_level(
    window: Window, start: pd.Timestamp, settings: StorageSettings, profiles: Profiles
) -> float:
    """At `start`, in the load's amount."""
    levels, profile = _log(window, start, profiles, "level")
    amount, capacity = window.known_unit("Storage").amount_name, settings.capacity or 0.0
    level = _amount_factor(profile, amount, capacity) * float(levels.iloc[-1])
    if not -GAUGE_ERROR <= level / capacity <= 1 + GAUGE_ERROR:
        raise InputError(
            f"`telemetry` has a level of {phrases.figure(level, amount)}, which is not from 0 to "
            f"`capacity` {capacity:g}."
        )
    if settings.pumps:
        level += _net_inflow(window, levels.index[-1], start, settings, profiles)
    return float(np.clip(level, 0, capacity))


def _amount_factor(level: Profile, amount: str, capacity: float) -> float:
    """How much of the load's `amount` one unit of a logged level is."""
    if re.search("%|percent|pct", level.header, re.IGNORECASE):
        return capacity / 100
    if level.unit:
        return amount_factor(parse_unit(level.unit).name, amount, "`telemetry`")
    if level.header.strip().casefold() != "level":
        raise InputError(
            f"`telemetry` has the column {wording.quoted(level.header)}, which is neither an "
            f"amount nor a percentage of `capacity`. Convert it to {amount}."
        )
    return 1.0


def _net_inflow(
    window: Window,
    read_at: pd.Timestamp,
    start: pd.Timestamp,
    settings: StorageSettings,
    profiles: Profiles,
) -> float:
    """Since the level was read: what the logged pumps gave, less the plan's opening demand."""
    unit, minutes = window.known_unit("Storage"), pd.date_range(read_at, start, freq="min")[:-1]
    demand = unit.to_amount(window.quantiles([0.5])[0, 0], window.hours[0]) / window.hours[0]
    flow = sum(
        pump.flow * (_log(window, start, profiles, pump.name)[0].asof(minutes) > 0).sum()
        for pump in settings.station
    )
    return float(flow * parse_unit(unit.rate_name).factor - demand * len(minutes)) / 60


def pumps_at(
    window: Window, start: pd.Timestamp, settings: StorageSettings, profiles: Profiles
) -> list[Pump]:
    """The pumps in their state at `start`: as logged, or else as typed."""
    if settings.telemetry is None:
        return list(settings.station)
    return [_logged_pump(window, start, pump, profiles) for pump in settings.station]


def _logged_pump(window: Window, start: pd.Timestamp, pump: Pump, profiles: Profiles) -> Pump:
    """The pump in the state that its column shows. It runs where that is above zero."""
    on = _log(window, start, profiles, pump.name)[0] > 0
    starts = pd.DatetimeIndex(on.index[on & ~on.shift(fill_value=True)])
    began = starts[-1] if len(starts) else on.index[0]
    days = window.grid.shown(pd.DatetimeIndex([*starts, start])).date
    on_for = max((start - began) / pd.Timedelta(hours=1), 0) if on.iloc[-1] else None
    return replace(pump, on_for=on_for, starts=int((days[:-1] == days[-1]).sum()))


def _log(
    window: Window, start: pd.Timestamp, profiles: Profiles, column: str
) -> tuple[pd.Series, Profile]:
    """A column's readings up to the plan's start, by UTC time, and the whole column."""
    profile = profiles.get("telemetry", window.name, window.grid, column)
    if profile is None or profile.grid is None:
        raise InputError("`telemetry` needs a date and a time in each row.")
    times = profile.grid.times(np.arange(len(profile.values)))
    log = pd.Series(profile.values, times).dropna().loc[:start]
    if log.empty or start - log.index[-1] > pd.Timedelta(minutes=OLDEST_MINUTES):
        shown = wording.moment(window.grid.shown(pd.DatetimeIndex([start]))[0])
        raise InputError(
            f"`telemetry` has no reading of {wording.quoted(column)} in the {OLDEST_MINUTES} "
            f"minutes up to {shown}, when the plan starts. Give a newer log, or `level`.",
            code="old-telemetry",
        )
    return log, profile
