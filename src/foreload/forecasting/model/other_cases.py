"""Puts into a forecast what its method did not learn from: habits, and an event under way."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.data.cleaning import standing
from foreload.data.cleaning.habits import LEAST_JUMPS, MEMORY_DAYS
from foreload.data.cleaning.onsets import ABRUPT_HOURS
from foreload.data.cleaning.sizes import present_change
from foreload.data.repairs import STEPS, Change, Repair
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.results.distribution import GRID_SCORES, MEDIAN, mean_of
from foreload.forecasting.results.mixture import OtherCase, mixed_quantiles
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.wording import number, percent

# An event that has lasted a hours goes on for h more with the chance (a / (a + h)) to this power.
# Lower expects events to last longer.
ENDING = 0.4
SIZE_HOURS = 12  # Of an event's latest readings, which give its size.
SIZE_ERROR = 0.08  # The standard error of an event's size, as a share of it.
# A flat reading is most likely a dead meter at first, and is a shut site for certain in the end.
DEAD_HOURS, SHUT_HOURS = 12, 14 * 24
OPEN_CREDIBILITY = 0.3  # The factor on credibility while two explanations are open.
NEW_STEP_DAYS, NEW_STEP_CREDIBILITY = 7, 0.7  # The same just after a step, from where it recovers.
EVEN_RUNS = 6  # A habit's times of day are trusted against so many runs spread evenly.
FORGOTTEN_SPACINGS = 6  # A habit has ended after so many of its usual waits without a run.


def with_other_cases(
    forecast: SeriesForecast, series: JudgedSeries, settings: Settings
) -> SeriesForecast:
    """The forecast of the usual load, mixed with what the verdicts at its cutoff leave open."""
    repairs, per = standing(series.repairs, forecast.cutoff), settings.per
    if forecast.support is None:  # A load on a few levels has its jumps among them.
        forecast = _with_habit(forecast, repairs, per)
    read = np.flatnonzero(~np.isnan(series.measured[: forecast.cutoff]))
    if steps := [r for r in repairs if r.kind in STEPS]:
        forecast = _after_step(forecast, max(steps, key=lambda step: step.start), per)
    going = [r for r in repairs if r.kind == "under way"]
    flat = [r for r in repairs if r.kind in ("dead", "stuck") and r.change and len(read)]
    if flat and flat[-1].start <= read[-1] < flat[-1].stop:
        # A run that gaps have cut into pieces shares its verdict's time.
        start = min(r.start for r in flat if r.known_at == flat[-1].known_at)
        return _with_flat_run(forecast, replace(flat[-1], start=start), int(read[-1]) + 1)
    if not going:
        return forecast
    return _with_event(forecast, going[-1], series, int(read[-1]) + 1, settings)


def _with_event(
    forecast: SeriesForecast, event: Repair, series: JudgedSeries, end: int, settings: Settings
) -> SeriesForecast:
    assert event.usual is not None
    usual = event.usual[: end - event.start]
    load = series.measured[event.start : event.start + len(usual)].copy()
    for fault in standing(series.repairs, forecast.cutoff):
        if fault.kind in ("sentinel", "dead", "stuck") and fault.stop > event.start:
            load[max(fault.start - event.start, 0) : fault.stop - event.start] = np.nan
    known = np.flatnonzero(~np.isnan(load + usual))
    known = known[-max(forecast.grid.step.per_day * SIZE_HOURS // 24, 2) :]
    if not len(known):
        return forecast
    near = max(forecast.grid.step.per_day * ABRUPT_HOURS // 24, 1)
    change, since = present_change(load[known], usual[known], near), _shown(forecast, event.start)
    chance = _lasting(forecast, event.start, end)
    if settings.min is None and load[known].min() < 0:  # It may be the first export ever.
        forecast = replace(forecast, floor=None)
    text = (
        f"Since {since} the load has been {_worded(change, forecast, settings.per)}. The "
        f"forecast covers both cases: that this goes on ({percent(chance.mean())} likely) and "
        "that it ends."
    )
    note = Note("event-under-way", text, "warning", since=since, **vars(change))
    return _doubted(_mixed(forecast, change, chance), note, OPEN_CREDIBILITY)


def _with_flat_run(forecast: SeriesForecast, run: Repair, end: int) -> SeriesForecast:
    assert run.change is not None
    per_hour = 60 / forecast.grid.step.minutes
    hours, since = (end - run.start) / per_hour, _shown(forecast, run.start)
    if hours <= max(DEAD_HOURS, 1 / per_hour):
        return forecast
    value = number(run.change.offset, forecast.unit)
    chance: Floats
    if hours >= SHUT_HOURS:
        chance, credibility, meaning = np.ones(len(forecast.mean)), 1.0, "The site is taken as shut"
        forecast = replace(forecast, credibility=np.full(len(chance), OPEN_CREDIBILITY))
    else:
        chance = _lasting(forecast, run.start + DEAD_HOURS * per_hour, end)
        credibility, meaning = OPEN_CREDIBILITY, "The forecast covers a shut site and a dead meter"
    text = f"The meter has read {value} since {since}. {meaning}."
    note = Note("flat-readings", text, "warning", since=since, value=run.change.offset)
    return _doubted(_mixed(forecast, run.change, chance), note, credibility)


def _after_step(forecast: SeriesForecast, step: Repair, per: str | None) -> SeriesForecast:
    days = (forecast.cutoff - step.start) / forecast.grid.step.per_day
    if days >= NEW_STEP_DAYS:
        return forecast
    assert step.change is not None
    since = _shown(forecast, step.start)
    followed = all(note.code != "recent-step" for note in forecast.notes)
    what = "took a lasting step" if followed else "took a step"
    what = "went back to an earlier level" if step.kind == "return" else what
    text = f"At {since} the load {what}: it is {_worded(step.change, forecast, per)}."
    text += " The forecast follows the new level; `events` overrule this." * followed
    note = Note(step.kind, text, "note", since=since, **vars(step.change))
    trust = NEW_STEP_CREDIBILITY + (1 - NEW_STEP_CREDIBILITY) * days / NEW_STEP_DAYS
    credibility = np.round(forecast.credibility * trust, 3)
    return replace(forecast, notes=(*forecast.notes, note), credibility=credibility)


def _with_habit(forecast: SeriesForecast, repairs: list[Repair], per: str | None) -> SeriesForecast:
    grid, cutoff, per_day = forecast.grid, forecast.cutoff, forecast.grid.step.per_day
    since = cutoff - MEMORY_DAYS * per_day
    runs = [(r, r.change.offset) for r in repairs if r.kind == "habit" and r.change]
    runs = [(run, size) for run, size in runs if run.start >= since]
    runs = [(run, size) for run, size in runs if size * runs[-1][1] > 0]
    if len(runs) < LEAST_JUMPS:
        return forecast
    spacing = (runs[-1][0].start - runs[0][0].start) / (len(runs) - 1)
    if cutoff - runs[-1][0].start > FORGOTTEN_SPACINGS * spacing:
        return forecast
    days = (cutoff - max(runs[0][0].start - spacing, since)) / per_day
    positions = np.concatenate([np.arange(run.start, run.stop) for run, _ in runs])
    hours = np.bincount(grid.wall(positions).hour, minlength=24) / len(positions)
    hours = (np.roll(hours, -1) + 2 * hours + np.roll(hours, 1)) / 4
    hours = (hours * len(runs) + EVEN_RUNS / 24) / (len(runs) + EVEN_RUNS)
    chance = len(positions) / (days * per_day) * 24 * hours[grid.wall(forecast.positions).hour]
    length, sizes = len(positions) / len(runs), np.array([size for _, size in runs])
    for going in (r for r in repairs if r.kind == "habit under way"):
        chance = np.maximum(chance, np.clip(going.start + length - forecast.positions, 0, 1))
    size, run_hours = float(sizes.mean()), length * grid.step.minutes / 60
    text = (
        f"About every {spacing / per_day:.2g} days the load is "
        f"{_worded(Change(offset=size), forecast, per)} for some {run_hours:.2g} hours. The "
        "forecast has that as a chance, not at a fixed time."
    )
    note = Note("habit", text, size=size, hours=run_hours, days=spacing / per_day)
    error = float(sizes.std() / abs(size))
    mixed = _mixed(forecast, Change(offset=size), chance.clip(max=1), run_hours, error)
    return replace(mixed, notes=(*forecast.notes, note))


def _lasting(forecast: SeriesForecast, start: float, end: int) -> Floats:
    """For each interval, the chance that what has held from `start` up to `end` still holds."""
    return ((end - start) / (forecast.positions + 1 - start)) ** ENDING


def _mixed(
    forecast: SeriesForecast,
    change: Change,
    chance: Floats,
    hours: float | None = None,
    size_error: float = SIZE_ERROR,
) -> SeriesForecast:
    usual = forecast.quantile_grid
    other = change(usual)
    moved = other[:, MEDIAN] - usual[:, MEDIAN]
    if change.factor:
        sizes = np.minimum(np.abs(moved), np.abs(other[:, MEDIAN]))
        other = other + size_error * sizes[:, None] * GRID_SCORES
    other = forecast.bounded(other)
    added = chance * (mean_of(other) - forecast.mean)
    return replace(
        forecast,
        mean=forecast.mean + added,
        quantile_grid=mixed_quantiles(usual, other, chance),
        support=None,
        probabilities=None,
        other_cases=(*forecast.other_cases, OtherCase(chance * np.sign(moved), hours, added)),
    )


def _doubted(forecast: SeriesForecast, note: Note, credibility: float) -> SeriesForecast:
    """The note leads, and replaces the one on missing readings, which were only set aside."""
    notes = (note, *(other for other in forecast.notes if other.code != "late-readings"))
    return replace(
        forecast, notes=notes, credibility=np.round(forecast.credibility * credibility, 3)
    )


def _worded(change: Change, forecast: SeriesForecast, per: str | None) -> str:
    return change.worded(forecast.unit) + f" for each of {per}" * bool(per and change.offset)


def _shown(forecast: SeriesForecast, position: int) -> str:
    return f"{forecast.grid.stamps([position])[0]:%Y-%m-%d %H:%M}"
