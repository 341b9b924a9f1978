"""Training the fleet's network on what was known of some series at one time."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Bools, Floats, Ints
from foreload.data.timing.instants import DAY, as_micros
from foreload.errors import ShortHistoryError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.experts.narx_fleet.fitted import (
    Drivers,
    FleetNetwork,
    Training,
    in_parts,
    mean_quantiles,
)
from foreload.forecasting.experts.narx_fleet.inputs import input_rows
from foreload.forecasting.experts.narx_fleet.shared_weather import weather_of
from foreload.forecasting.experts.narx_fleet.windows import WINDOW_DAYS, Conditions, Windows
from foreload.forecasting.experts.quantile_network import (
    BATCH_ROWS,
    Weights,
    initial_weights,
    trained,
)
from foreload.forecasting.numerics.sampling import series_seed
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, MEDIAN
from foreload.threads import one_thread

MEMBERS, HIDDEN = 3, (96, 48)  # A third narrower takes two thirds of the time, and loses 1%.
# Passes over the rows, within limits in steps. More fit the past better and the future worse.
EPOCHS, LEAST_STEPS, MOST_STEPS = 3.6, 150, 4000
# The weight decay times the number of steps. Less lets a small fleet's dates be learned by heart.
DECAY, MOST_DECAY = 900, 1.5
# Rows of all series together, at about 500 bytes each, and of one series.
MOST_ROWS, MOST_OWN_ROWS = 480_000, 16_000
LEAST_LEADS = 8  # Of an issue. Neighbouring leads are alike, so more issues teach more.
MOST_LAGS = 150_000_000  # Values in all windows, which bounds the time on fine grids.
LEARNED_DAYS, LEAST_DAYS = 3 * 365, 2
MOST_DRIVERS, RANKED_ON = 3, 30  # They are ranked on so many series.
# Shares of the issues that are made to look like a new meter's, and like a stalled feed's.
NEW_SHARE, STALLED_SHARE, STALLED_DAYS = 0.3, 0.04, 10
NO_YEAR_AGO_SHARE = 0.1
TURNS = 6  # A small fleet's issues are used up to so many times, each varied anew.
# A row counts as its scale, as a share of the level, to this power. At 1 the loss is that of the
# scores; less keeps a few rough series from deciding.
IMPORTANCE_POWER, IMPORTANCE_RANGE = 0.75, (0.02, 0.4)
# The days that the earlier networks have not seen: all that a blend warms up on.
HELD_OUT_DAYS, HELD_OUT_SHARE = {"fast": 56, "standard": 91, "thorough": 182}, 0.6
WIDENING_RANGE = (1.05, 1.6)  # Calm held-out weeks are no reason to narrow the next ones.
WIDENED_TO = 0.025  # Levels further out are widened as this one is.
# It is trained again once the history has grown by this share, within limits in days.
REFIT_GROWTH, REFIT_DAYS = 0.25, (3, 92)


@dataclass(frozen=True, eq=False)
class Source:
    """A series to learn from."""

    series: JudgedSeries
    schedule: IssueSchedule
    known: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Examples:
    inputs: Floats
    targets: Floats
    importance: Floats
    times: Ints  # When each target was known.
    issued: Ints  # 0 for an issue that was made to look otherwise.
    lead_hours: Floats


@one_thread()
def train(sources: Sequence[Callable[[], Source | None]], time: pd.Timestamp) -> FleetNetwork:
    """The network as of `time`. Series are read one at a time; one that gives None is left out."""
    ranked_on = [read() for read in sources[:RANKED_ON]]
    drivers = _drivers(list(filter(None, ranked_on)), time)
    parts: list[_Examples] = []
    count, settings = 0, None
    for done, read in enumerate(sources):
        progress.report("Reading for the fleet's network", done / len(sources))
        source = ranked_on[done] if done < RANKED_ON else read()
        if source and (own := list(_examples(source, time, drivers, len(sources)))):
            parts, count, settings = parts + own, count + 1, source.schedule.settings
    if settings is None:
        raise ShortHistoryError(
            f"The fleet's network needs a series with {LEAST_DAYS + 1} days of readings."
        )
    rows, now = _joined(parts), time.value // 1000
    first, last = int(rows.times.min()), int(rows.times.max())
    days = HELD_OUT_DAYS[settings.effort] + 1
    since = last - int(min(days * DAY, HELD_OUT_SHARE * (last - first)))
    rng = np.random.default_rng(settings.seed % 2**32)
    earlier = _members(rows, rows.times <= since, rng)
    members = _members(rows, rows.times <= last, rng)
    widening = _widening(earlier, rows, rows.issued >= since)
    learned = [*(part for member in members + earlier for part in member), widening]
    digest = hashlib.sha256(b"".join(part.tobytes() for part in learned)).hexdigest()
    wait = np.clip(REFIT_GROWTH * (last - first) // DAY, *REFIT_DAYS)
    # Short of whole days, or a change of the clock would put it off by one.
    training = Training(now, now + int(wait) * DAY - DAY // 8)
    longest = float(rows.lead_hours.max())
    return FleetNetwork(digest, training, count, drivers, members, earlier, widening, longest)


def _joined(parts: list[_Examples]) -> _Examples:
    """`parts` is used up, so that the rows are never held twice."""
    names = [name for name in vars(parts[0]) if name != "inputs"]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    at = len(columns["targets"])
    inputs = np.empty((at, parts[0].inputs.shape[1]), np.float32)
    while parts:
        own = parts.pop().inputs
        inputs[at - len(own) : at] = own
        at -= len(own)
    return _Examples(inputs, **columns)


def _members(rows: _Examples, chosen: Bools, rng: np.random.Generator) -> list[Weights]:
    among = np.flatnonzero(chosen)
    steps = int(np.clip(EPOCHS * len(among) / BATCH_ROWS, LEAST_STEPS, MOST_STEPS))
    data, members = (rows.inputs, rows.targets, rows.importance / rows.importance.mean()), []
    decay = min(DECAY / steps, MOST_DECAY)
    for done in range(MEMBERS):
        progress.report("Training the fleet's network", done / MEMBERS)
        weights = initial_weights(rows.inputs.shape[1], HIDDEN, rng)
        members.append(trained(weights, *data, steps, rng, decay=decay, among=among))
    progress.report("Training the fleet's network", 1)
    return members


def _widening(members: list[Weights], rows: _Examples, held_out: Bools) -> Floats:
    """The factors with which each central range held its share of the `held_out` rows."""
    among = np.flatnonzero(held_out)
    if not len(among):
        return np.ones(len(GRID_LEVELS))
    made = mean_quantiles(members, rows.inputs[among])
    errors, reach = rows.targets[among] - made[:, MEDIAN], np.abs(made - made[:, MEDIAN, None])
    levels = np.flatnonzero((GRID_LEVELS >= WIDENED_TO) & (GRID_LEVELS <= 0.25))
    factors = [
        np.quantile(
            np.abs(errors) / (np.where(errors < 0, reach[:, at], reach[:, -1 - at]) + 1e-6),
            1 - 2 * GRID_LEVELS[at],
        )
        for at in levels
    ]
    return np.interp(-np.abs(GRID_SCORES), GRID_SCORES[levels], factors).clip(*WIDENING_RANGE)


def _examples(
    source: Source, time: pd.Timestamp, drivers: Drivers, fleet: int
) -> Iterator[_Examples]:
    series, schedule, per_day = source.series, source.schedule, source.series.grid.step.per_day
    cutoff = _cutoff(source, time)
    read = np.flatnonzero(~np.isnan(series.measured[:cutoff]))
    if len(read) <= LEAST_DAYS * per_day:
        return
    first = max(read[LEAST_DAYS * per_day - 1] + 1, read[-1] - LEARNED_DAYS * per_day)
    issues = schedule.training_issues(int(first), min(time, schedule.arrival(int(read[-1]))))
    if not len(issues):
        return
    rng = np.random.default_rng(series_seed(schedule.settings.seed, series.name))
    budget = min(MOST_ROWS // fleet, MOST_OWN_ROWS)
    most = max(min(budget // LEAST_LEADS, MOST_LAGS // (fleet * WINDOW_DAYS * per_day)), 1)
    issues = issues[np.sort(rng.permutation(len(issues))[:most])]
    leads = min(budget // len(issues), schedule.steps)
    turns = int(
        np.clip(LEAST_STEPS * BATCH_ROWS / EPOCHS / (fleet * len(issues) * leads), 1, TURNS)
    )
    issues = issues[np.arange(len(issues)).repeat(turns)]
    widths = issues.stop - issues.first
    spread = (np.arange(leads) + rng.random((len(issues), 1))) / leads
    targets = issues.first[:, None] + (spread * widths[:, None]).astype(int)
    stop = cutoff + (schedule.reach_days + 2) * per_day
    asof = AsOfData(series, schedule.settings, (), 0, stop)
    known = tuple(name for name in drivers.names if name in source.known)
    weather = weather_of(series, schedule.settings, known, stop)
    latency = schedule.latency.minutes * 60_000_000
    for part in in_parts(issues, per_day, leads):
        own, aimed = issues[part], targets[part]
        windows, is_changed = _varied(asof, weather, own, aimed, drivers, rng)
        rows = input_rows(windows, drivers.means, drivers.spreads)
        load = asof.load(aimed, cutoff)
        kept = ~np.isnan(load) & (rows.level > 0)[:, None]
        if not kept.any():
            continue
        issue, scale = np.nonzero(kept)[0], rows.scale[kept]
        importance = np.clip(scale / rows.level[issue], *IMPORTANCE_RANGE) ** IMPORTANCE_POWER
        yield _Examples(
            rows.inputs[kept].astype(np.float16),
            ((load - rows.usual)[kept] / scale).astype(np.float32),
            importance.astype(np.float32),
            as_micros(series.grid.times(aimed[kept] + 1)) + latency,
            np.where(is_changed, 0, own.micros)[issue],
            windows.lead_hours[kept],
        )


def _varied(
    asof: AsOfData,
    weather: AsOfData,
    issues: IssueTimes,
    targets: Ints,
    drivers: Drivers,
    rng: np.random.Generator,
) -> tuple[Windows, Bools]:
    """The windows, some of them with a short history or late readings; and which those are."""
    is_new, is_stalled, is_young = (
        rng.random(len(issues)) < share for share in (NEW_SHARE, STALLED_SHARE, NO_YEAR_AGO_SHARE)
    )
    late = is_stalled * (STALLED_DAYS * asof.per_day) ** rng.random(len(issues))
    issues = replace(issues, cutoff=np.maximum(issues.cutoff - late.astype(int), asof.per_day))
    ends = asof.last_observed(issues.cutoff)
    windows = Conditions.of(weather, issues, ends, targets, drivers.names).with_load(asof)
    days = LEAST_DAYS * (WINDOW_DAYS / LEAST_DAYS) ** rng.random(len(issues))
    windows.load[is_new[:, None] & (np.arange(WINDOW_DAYS) >= days[:, None])] = np.nan
    windows.year_ago[is_new | is_young] = np.nan
    return windows, is_new | is_stalled


def _cutoff(source: Source, time: pd.Timestamp) -> int:
    return max(int(source.schedule.issues(pd.DatetimeIndex([time])).cutoff[0]), 0)


def _drivers(sources: list[Source], time: pd.Timestamp) -> Drivers:
    """Those that follow the loads most closely from one week to the next."""
    strengths: dict[str, float] = {}
    seen: dict[str, list[Floats]] = {}
    for source in sources:
        series, cutoff = source.series, _cutoff(source, time)
        per_day, load = series.grid.step.per_day, series.learnable(cutoff)
        lag = per_day * (7 if len(load) > 21 * per_day else 1)
        names = tuple(name for name in source.known if name not in series.categories)
        for name in names if len(load) > lag else ():
            weather = weather_of(series, source.schedule.settings, names, len(load))
            values = np.where(*weather.observed(name)[::-1], np.nan)
            change, own = values[lag:] - values[:-lag], load[lag:] - load[:-lag]
            both = ~np.isnan(change + own)
            if both.any() and np.ptp(change[both]) and np.ptp(own[both]):
                strength = np.corrcoef(change[both], own[both])[0, 1] ** 2
                strengths[name] = strengths.get(name, 0) + float(strength)
                seen.setdefault(name, []).append(values[~np.isnan(values)])
    ranked = tuple(sorted(strengths, key=lambda name: (-strengths[name], name))[:MOST_DRIVERS])
    pooled = [np.concatenate(seen[name]) for name in ranked]
    figures = (np.mean, np.std, np.min, np.max)
    return Drivers(ranked, *(np.array(list(map(f, pooled)), np.float32) for f in figures))
