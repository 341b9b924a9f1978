"""The one judgement of odd readings: a fault, a habit, an event, a lasting step or a return."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from foreload.data.cleaning.causes import Causes, local_days, without_calendar
from foreload.data.cleaning.closures import MARGIN_HOURS, may_be_closed
from foreload.data.cleaning.fading import with_idle_start, without_faded
from foreload.data.cleaning.habits import Jump, largest, with_habits
from foreload.data.cleaning.incidents import find_incidents
from foreload.data.cleaning.new_meters import with_new_units
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.runs import find_runs
from foreload.data.cleaning.spikes import SPIKE_HOURS, find_spikes
from foreload.data.cleaning.usual import Context
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.repairs import STEPS, Repair

# Loads answer to the temperature of the last hours, and of the last day or two.
TEMPERATURE_HOURS = (3, 30)


def judge_load(
    readings: Readings, grid: Grid, causes: Causes, faults_only: bool = False
) -> list[Repair]:
    """The verdicts on readings that hold no sentinel. `faults_only` looks for no event or step."""
    closed = partial(may_be_closed, grid, causes.country, causes.special_days)
    runs = list(find_runs(readings, closed))
    # Hiding a reading that was not masked on arrival would tell the search of later ones.
    arrivals = [
        (max(run.start, run.known_at - 1), min(run.stop, (run.withdrawn_at or run.stop + 1) - 1))
        for run in runs
    ]
    shut = readings.values == 0
    if shut.any():
        margin, zeros = readings.count(MARGIN_HOURS, at_least=0), readings.positions[shut]
        shut[shut] = closed(zeros) | closed(zeros - margin) | closed(zeros + margin)
    live = readings.without(readings.within(arrivals) | shut)
    if not len(live):
        return runs
    incidents = []
    if grid.step.minutes <= MINUTES_PER_DAY and not faults_only:
        found = find_incidents(live, _context(live, grid, causes), partial(causes.explain, grid))
        brief = live.count(SPIKE_HOURS)  # What is over so soon is for the search for spikes.
        kept = [each for each in found if not each.passed or each.stop - each.start > brief]
        kept = without_faded(with_new_units(kept, live), live)
        incidents = with_idle_start(list(without_calendar(kept, grid, causes)), live)
    spikes = list(_spikes(live, [each for each in incidents if each.kind in STEPS]))
    jumps = [jump for _, jump in spikes if jump]
    for event in incidents:
        if event.passed and event.usual is not None:
            departures = live.at(event.start, event.stop) - event.usual
            jumps.append(Jump(event, event.known_at, largest(departures)))
    return runs + with_habits([*(spike for spike, _ in spikes), *incidents], jumps, live)


def _spikes(readings: Readings, steps: list[Repair]) -> Iterator[tuple[Repair, Jump | None]]:
    """They are searched for with each step taken out from the time at which it was known."""
    values, factors = readings.values.copy(), np.ones(len(readings))
    for step in reversed(steps):
        assert step.change is not None
        later = slice(int(np.searchsorted(readings.positions, step.known_at)), None)
        values[later] = step.change.inverse(values[later])
        factors[later] *= step.change.factor
    for first, stop, known_at, withdrawn_at, size in find_spikes(replace(readings, values=values)):
        ended_at = int(readings.positions[stop]) + 1 if stop < len(readings) else None
        for step in steps:  # Until a step is known, its ordinary swings look like jumps.
            if step.start <= readings.positions[first] < step.known_at:
                withdrawn_at = min(withdrawn_at or step.known_at, step.known_at)
                ended_at = ended_at if ended_at and ended_at < step.known_at else None
        before, after = readings.values[first - 1 : first + 1]
        detail = f"jumps from {before:.6g} to {after:.6g}"
        for start, end in readings.spans(first, stop):
            spike = Repair("spike", start, end, known_at, None, withdrawn_at, detail=detail)
            over = ended_at is not None and spike.holds_at(ended_at := max(ended_at, known_at))
            if spike.holds_at(known_at):
                yield spike, Jump(spike, ended_at or 0, size * factors[first]) if over else None


def _context(readings: Readings, grid: Grid, causes: Causes) -> Context:
    days = local_days(grid, readings.positions[:1]) - readings.day[0] + np.arange(readings.n_days)
    weather = np.empty((len(readings), 0))
    if causes.temperature is not None:
        per_hour, degrees = 60 / grid.step.minutes, pd.Series(causes.temperature)
        means = [degrees.ewm(com=hours * per_hour).mean() for hours in TEMPERATURE_HOURS]
        weather = np.array(means).T[readings.positions]
    return Context(int(days[0]), causes.is_holiday(days), weather)
