"""When to switch each pump on and off, and how sure the tank's level then is."""

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Bools, Floats
from foreload.decisions import phrases
from foreload.decisions.market import market_periods
from foreload.decisions.outcome import SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.pumps.scheduling import reliable_schedule
from foreload.decisions.pumps.station import Station, volumes
from foreload.decisions.settings import PUMP_PERIOD, StorageSettings
from foreload.decisions.storage import costs_of, peak_so_far, plan_rows, saving_phrase
from foreload.decisions.storage_policy import MOST_INTERVALS, sample_paths
from foreload.decisions.tank_checks import assurance, shortage_of
from foreload.decisions.window import Window
from foreload.errors import InputError, LimitError
from foreload.notes import Note


def decide(window: Window, settings: StorageSettings, profiles: Profiles) -> SeriesDecision:
    edges = switching_times(window, settings)
    station = Station.over(window, edges, settings, profiles)
    site, (so_far, notes) = station.site, peak_so_far(window, station.site, settings)
    median = volumes(window, window.quantiles([0.5]), edges)
    paths = volumes(window, sample_paths(window, site, settings.reliability), edges)
    shortage = shortage_of(window, site, station.edges, median, "pumps")
    # On an ordinary day it means a wrong setting. During a burst, the operator needs a plan.
    if shortage and not window.doubtful:
        raise shortage
    shortage = shortage or _shortage_within_limits(station, median)
    schedule = reliable_schedule(station, paths, settings.reliability)
    runs, table = station.run(schedule, np.vstack([median, paths])), station.runs(schedule)
    rows = plan_rows(window, site, station.edges, runs, median).assign(
        pumps=names_on(station, schedule)
    )
    summary = costs_of(site, runs, paths, so_far, shortage)
    safest = station.run(station.safest, paths)
    figures, sentence, warnings = assurance(window, site, settings, runs, safest, shortage)
    full = np.logical_or.accumulate(station.held_back(schedule, runs)[1:], axis=1).mean(axis=0)
    summary |= figures | {"full_chance": full[-1], "starts": station.starts(schedule).sum()}
    warnings += _overfilling(station, full, settings.reliability)
    advice = _advice(station, table) + ("" if shortage else saving_phrase(site, summary["saving"]))
    text = (
        f"The plan starts {wording.moment(station.edges[0])}. Its times are fixed, and its levels "
        f"are those on the median demand, taken to be even within each step of {window.grid.step}. "
        "Flows add up, whatever the level."
    )
    notes += [Note("plan-basis", text, start=station.edges[0].isoformat())]
    return SeriesDecision(
        window.name,
        f"{shortage} " * bool(shortage) + f"{advice} {sentence}",
        rows,
        pd.DataFrame([summary]),
        [*site.notes, *describe(station), *notes],
        warnings,
        {"runs": table},
    )


def switching_times(window: Window, settings: StorageSettings) -> pd.DatetimeIndex:
    """UTC edges of the periods, from the minute of the decision on."""
    if window.grid.step.minutes > 60:
        raise InputError(
            f"`pumps` need the demand by the hour or finer, not in steps of {window.grid.step}: "
            "the level could pass its minimum unseen within a step."
        )
    marks = market_periods(window, settings.period or PUMP_PERIOD)[0].edges
    start = marks[0] if window.now is None else max(marks[0], window.now.floor("min"))
    takeover = window.grid.times([window.superseded])
    edges = marks[marks > start].union(takeover).insert(0, start)
    if len(edges) - 1 > MOST_INTERVALS:
        raise LimitError(
            f"Pumps are planned for at most {MOST_INTERVALS:,} periods at once. Lengthen `period`, "
            "or plan to an earlier `end`.",
            {"end": window.grid.shown(edges)[MOST_INTERVALS].isoformat()},
        )
    return edges


def names_on(station: Station, schedule: Bools) -> list[str]:
    """The pumps that run in each period."""
    names = np.array([pump.name for pump in station.pumps])
    return [" + ".join(names[on]) for on in schedule.T]


def describe(station: Station) -> list[Note]:
    notes = []
    for pump in station.pumps:
        state = "off" if pump.on_for is None else f"on for {phrases.figure(pump.on_for, 'h')}"
        starts = wording.counted(pump.max_starts, "start")
        text = (
            f"{pump.name} gives {phrases.setting(pump.flow, station.site.rate.name)} for "
            f"{phrases.setting(pump.power, 'kW')}, runs for at least "
            f"{phrases.figure(pump.min_run, 'h')} and has {starts} a day. It has been {state}, "
            f"with {pump.starts} of them used."
        )
        notes.append(Note("pump", text, **vars(pump)))
    return notes


def _shortage_within_limits(station: Station, median: Floats) -> InputError | None:
    """How the pumps' limits alone let the tank fail on the median demand, if they do."""
    run = station.run(station.safest, median)
    low = run.lack[0] > max(station.tank.min_level - station.site.level, 0)
    if not low.any():
        return None
    when = wording.moment(station.edges[int(low.argmax())])
    held = [
        pump.name for pump, on in zip(station.pumps, station.safest[:, 0], strict=True) if not on
    ]
    return InputError(
        f"The tank falls below its minimum at {when}, because "
        f"{wording.listed(held)} may not start in time: see `max_starts`, and `min_run`, "
        "which must fit within the plan.",
        code="demand-not-met",
    )


def _advice(station: Station, runs: pd.DataFrame) -> str:
    """Each pump's next run. The table has them all."""
    going_on = set(runs["pump"][runs["already_on"].astype(bool)])
    running = [pump.name for pump in station.pumps if pump.on_for is not None]
    orders = [f"stop {name} at the start" for name in running if name not in going_on]
    coming = runs.drop_duplicates("pump")
    for run in coming.itertuples():
        on, off = (
            f"{wording.day(t, with_year=False)} {wording.time_of_day(t)}" for t in (run.on, run.off)
        )
        off = wording.time_of_day(run.off) if run.on.date() == run.off.date() else off
        keep, start = f"keep {run.pump} on until {off}", f"run {run.pump} from {on} to {off}"
        orders.append(keep if run.already_on else start)
    if later := len(runs) - len(coming):
        orders.append(f"and {wording.counted(later, 'later run')}")
    text = "; ".join(orders) or "rest the pumps throughout"
    return f"{text[0].upper()}{text[1:]}."


def _overfilling(station: Station, chances: Floats, reliability: float) -> list[Note]:
    """From the chance, by period, that a full tank has held back a pump by then."""
    likely = chances > 1 - reliability + 1e-9
    if not likely.any():
        return []
    time = station.edges[int(likely.argmax())]
    text = (
        f"From {wording.moment(time)} the tank may be full while a pump is to run (a chance of "
        f"{phrases.chance(chances[-1])} by the end). The plan relies on a high-level switch from "
        "then on: plan again before that."
    )
    return [Note("tank-may-fill", text, "warning", time=time.isoformat(), chance=chances[-1])]
