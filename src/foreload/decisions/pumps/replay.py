"""Pumps run through a past period: as planned, on the median, by level switches, with foresight."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Bools, Floats
from foreload.decisions import phrases
from foreload.decisions.outcome import OURS, PERFECT, SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.pumps.plan import describe, names_on, switching_times
from foreload.decisions.pumps.scheduling import reliable_schedule
from foreload.decisions.pumps.station import Station, volumes
from foreload.decisions.settings import StorageSettings
from foreload.decisions.storage_policy import sample_paths
from foreload.decisions.storage_replay import MEDIAN, check_gapless, compared, replay_rows
from foreload.decisions.stores import Run
from foreload.decisions.window import Window
from foreload.notes import Note

SWITCHES = "level switches"
# Perfect foresight plans so many hours at once, which bounds memory, and keeps the first so many.
FORESIGHT_HOURS, KEPT_HOURS = 35 * 24, 28 * 24
# The level switches start their pumps between these shares of the volume above the minimum.
SWITCH_LEVELS = (0.6, 0.3)
_BASIS = Note(
    "pump-replay-basis",
    "Prices are known ahead. Each plan starts from the true level and the state of the pumps, and "
    f"is followed until the next. Perfect foresight sees {FORESIGHT_HOURS // 24} days at a "
    "time. What is left in the tank at the end counts at the mean price. Where a reading is "
    "missing, the median stands in.",
)


def replay(
    windows: Sequence[Window], settings: StorageSettings, profiles: Profiles
) -> SeriesDecision:
    """Every rule carries its own level, pumps' state and monthly peak from one plan to the next."""
    check_gapless(windows)
    first, planned = windows[0], [switching_times(window, settings) for window in windows]
    stops = [*(edges[0] for edges in planned[1:]), first.grid.times([windows[-1].superseded])[0]]
    acted = [edges[edges < stop] for edges, stop in zip(planned, stops, strict=True)]
    edges = acted[0].append([*acted[1:], pd.DatetimeIndex(stops[-1:])])
    station = Station.over(first, edges, settings, profiles)
    site = station.site
    begins = np.cumsum([0, *map(len, acted)])
    ends = edges.searchsorted([times[-1] for times in planned], "right") - 1
    spans = [slice(*pair) for pair in zip(begins[:-1], ends, strict=True)]
    own = [edges[span.start : span.stop + 1] for span in spans]
    load = np.hstack(
        [_demand(w, times)[: len(part)] for w, times, part in zip(windows, own, acted, strict=True)]
    )

    def sampled(at: int) -> Floats:
        return volumes(windows[at], sample_paths(windows[at], site, settings.reliability), own[at])

    def median(at: int) -> Floats:
        return volumes(windows[at], windows[at].quantiles([0.5]), own[at])

    seen = _foresight_spans(station)
    plans = {
        OURS: (spans, sampled),
        MEDIAN: (spans, median),
        PERFECT: (seen, lambda at: load[None, seen[at]]),
    }
    schedules = {
        rule: _followed(rule, station, load, *plan, settings.reliability)
        for rule, plan in plans.items()
    }
    schedules[SWITCHES] = _switched(station, load)
    order = (OURS, MEDIAN, SWITCHES, PERFECT)
    ran = {rule: station.run(schedules[rule], load[None]) for rule in order}
    runs = {rule: Run(*np.vstack(run)) for rule, run in ran.items()}
    summary, advice = compared(site, runs, load, station.peak_so_far, "The schedules", SWITCHES)
    full = {r: station.tank.hours[station.held_back(schedules[r], runs[r])].sum() for r in order}
    starts = {rule: station.starts(schedules[rule]).sum() for rule in order}
    summary = summary.assign(
        hours_full=summary["rule"].map(full), starts=summary["rule"].map(starts)
    )
    if full[OURS]:
        advice += (
            f" A full tank held the scheduled pumps back in {phrases.figure(full[OURS], 'h')}."
        )
    rows = replay_rows(site, station.edges, runs, load, switch_level=runs[SWITCHES].level)
    rows["pumps"] = names_on(station, schedules[OURS])
    notes = [*site.notes, *describe(station), _BASIS]
    details = {"runs": station.runs(schedules[OURS])}
    return SeriesDecision(first.name, advice, rows, summary, notes, details=details)


def _demand(window: Window, edges: pd.DatetimeIndex) -> Floats:
    actual = window.actual()[None]
    return volumes(window, np.where(np.isnan(actual), window.quantiles([0.5]), actual), edges)[0]


def _foresight_spans(station: Station) -> list[slice]:
    elapsed = station.elapsed
    hours = np.arange(0, max(elapsed[-1] - FORESIGHT_HOURS, 0) + KEPT_HOURS - 1e-6, KEPT_HOURS)
    begins = np.unique(elapsed.searchsorted(hours - 1e-6))
    ends = np.r_[elapsed.searchsorted(elapsed[begins[:-1]] + FORESIGHT_HOURS), len(elapsed)]
    return [slice(b, min(e, len(elapsed) - 1)) for b, e in zip(begins, ends, strict=True)]


def _followed(
    rule: str,
    station: Station,
    load: Floats,
    spans: list[slice],
    expected: Callable[[int], Floats],
    reliability: float,
) -> Bools:
    """Plan over each span on the paths that are `expected` for it, and act until the next one."""
    schedule = np.zeros((len(station.pumps), len(load)), bool)
    now, takeovers = station, [*(span.start for span in spans[1:]), len(load)]
    for at, (span, stop) in enumerate(zip(spans, takeovers, strict=True)):
        progress.report(f"Replaying {rule}", at / len(spans))
        part = now.part(span)
        acted = reliable_schedule(part, expected(at), reliability)[:, : stop - span.start]
        schedule[:, span.start : stop] = acted
        ended = part.after(acted, part.run(acted, load[None, span.start : stop]))
        now = replace(
            ended, site=replace(station.site, level=ended.site.level), edges=station.edges
        )
    progress.report(f"Replaying {rule}", 1)
    return schedule


def _switched(station: Station, load: Floats) -> Bools:
    """Whatever the price, each pump starts at its own level, the most efficient first. All stop
    when the tank is about to be full."""
    tank, level = station.tank, station.site.level
    ranks = np.argsort(np.argsort(station.powers / station.flows, kind="stable"))
    shares = np.linspace(*SWITCH_LEVELS, len(ranks))[ranks]
    marks = tank.min_level + shares * (tank.capacity - tank.min_level)
    on, schedule = np.array([pump.on_for is not None for pump in station.pumps]), []
    for hours, demand in zip(tank.hours, load, strict=True):
        on = on | (level < marks)
        on = on & (level + station.flows @ on * hours <= tank.capacity or level < marks)
        level = np.clip(level + station.flows @ on * hours - demand, 0, tank.capacity)
        schedule.append(on)
    return np.transpose(schedule)
