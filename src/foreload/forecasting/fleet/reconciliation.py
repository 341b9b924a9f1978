"""Forecasts of a hierarchy that add up, by what the past errors of each series say about it."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import DAY
from foreload.forecasting.asof.event_adjustments import Adjustments
from foreload.forecasting.config.hierarchy import Totals, families, members
from foreload.forecasting.evaluation.out_of_sample import out_of_sample, scored_rows
from foreload.forecasting.experts.narx_fleet.fitted import FleetNetwork
from foreload.forecasting.model.new_meters import ALONE
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.distribution import HIGH, LOW
from foreload.forecasting.results.mint import Sums, shrunk_covariance
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.wording import listed, quoted

# The errors of so many days count, and of at least so many issues.
ERROR_DAYS, LEAST_ISSUES = 90, 12
# Of those, no more rows than this, which bounds the time of one issue.
MOST_ROWS, LEAST_ROWS = 10_000, 10
# An error counts as at most this many times the size that one in ten reaches: more is a fault.
LARGEST_ERROR = 3.0
# A total whose readings are further than this from the sum of its parts holds something else too.
UNMETERED_SHARE = 0.02
# The error of a load that is guessed from its last weeks, as a share of it.
GUESS_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class EventsInForce:
    """Over the intervals of one forecast."""

    factor: Floats  # Up to 1.
    guessed: Floats  # What they add of other series' loads, by the last weeks of those.

    @classmethod
    def of(cls, adjustments: Adjustments, forecast: SeriesForecast) -> "EventsInForce":
        terms = adjustments.terms(positions := forecast.positions)
        guessed = adjustments.at(positions, forecast.cutoff)[1] - terms.addition
        return cls(terms.factor.clip(max=1), guessed)


@dataclass(frozen=True, eq=False)
class ErrorHistory:
    """A series' own forecasts, and how earlier ones did. Times are microseconds since 1970."""

    forecasts: list[SeriesForecast]
    events: list[EventsInForce]
    issued: Ints
    time: Ints
    actual: Floats
    error: Floats


def latest_errors(model: SeriesModel) -> ErrorHistory:
    assert model.latest is not None
    own = model.latest.without_adjustments()
    return _error_history(model, [own], out_of_sample(model, hindsight=False))


def replayed_errors(
    model: SeriesModel, forecasts: list[SeriesForecast], networks: Sequence[FleetNetwork]
) -> ErrorHistory:
    """The track of a replay: the errors of its first fit's warm-up, then its own."""
    micros = forecasts[0].issued.value // 1000
    network = next((n for n in reversed(networks) if n.training.time <= micros), None)
    twin, grid = copy(model), model.series.grid
    twin.method, twin.latest, twin.network = None, forecasts[0], network
    positions = np.concatenate([forecast.positions for forecast in forecasts])
    issued = pd.DatetimeIndex([forecast.issued for forecast in forecasts])
    rows = {
        "issued": grid.shown(issued).repeat([len(forecast.mean) for forecast in forecasts]),
        "time": grid.stamps(positions),
        "q0.5": np.concatenate([f.experts.get(ALONE, f.quantiles([0.5])[:, 0]) for f in forecasts]),
    }
    # As in a live run, a total is not blamed for an event's guess of another series' load.
    own = model.adjustments
    guessed = np.concatenate([own.at(f.positions, f.cutoff)[1] for f in forecasts])
    rows["q0.5"] += own.at(positions)[1] - guessed
    later = scored_rows(model, pd.DataFrame(rows), positions, hindsight=False)
    earlier = out_of_sample(twin, with_later_readings=True, hindsight=False)
    return _error_history(model, forecasts, earlier, later[later["scored"]])


def reconcile(
    family: Totals, tracks: Mapping[str, ErrorHistory]
) -> dict[str, list[SeriesForecast]]:
    """The forecasts of `tracks`, made to add up issue by issue from what was known at each.

    A total that cannot take part keeps its own forecast, with a note that says why.
    """
    errors = _Errors.of(tracks)
    issues: dict[pd.Timestamp, dict[str, SeriesForecast]] = {}
    events: dict[pd.Timestamp, dict[str, EventsInForce]] = {}
    for name, track in tracks.items():
        for forecast, in_force in zip(track.forecasts, track.events, strict=True):
            issues.setdefault(forecast.issued, {})[name] = forecast
            events.setdefault(forecast.issued, {})[name] = in_force
    for issued, forecasts in issues.items():
        past, sound = errors.known_at(next(iter(forecasts.values()))), {}
        for total, parts in family.items():
            if total in forecasts and (cause := _obstacle(total, parts, forecasts, past)):
                text = f"Did without reconciling {quoted(total)}: {cause}."
                note = Note("not-reconciled", text, "warning", total=total)
                forecasts[total] = replace(forecasts[total], notes=(*forecasts[total].notes, note))
            elif total in forecasts:
                sound[total] = parts
        for totals in families(sound):
            forecasts |= _reconciled(totals, forecasts, events[issued], past)
    return {name: [issues[f.issued][name] for f in t.forecasts] for name, t in tracks.items()}


def _error_history(
    model: SeriesModel, forecasts: list[SeriesForecast], *past: pd.DataFrame
) -> ErrorHistory:
    def joined(column: str) -> Ints:
        stamps = [pd.to_datetime(rows[column], utc=True).dt.as_unit("us") for rows in past]
        return np.concatenate([pd.DatetimeIndex(times).asi8 for times in stamps])

    actual, median = (
        np.concatenate([rows[column].to_numpy(float) for rows in past])
        for column in ("actual", "q0.5")
    )
    events = list(map(partial(EventsInForce.of, model.adjustments), forecasts))
    return ErrorHistory(
        forecasts, events, joined("issued"), joined("time"), actual, actual - median
    )


@dataclass(frozen=True, eq=False)
class _Errors:
    """Series × rows, where the rows are sorted by issue and time; NaN where a series has none."""

    row_of: dict[str, int]
    issued: Ints
    time: Ints
    actual: Floats
    error: Floats

    @classmethod
    def of(cls, tracks: Mapping[str, ErrorHistory]) -> "_Errors":
        # A complex number sorts as the pair does, and holds microseconds exactly.
        own, keys = (t.issued + 1j * t.time for t in tracks.values()), np.empty(0, complex)
        for more in own:
            keys = keys if np.array_equal(keys, more) else np.union1d(keys, more)
        actual, error = np.full((2, len(tracks), len(keys)), np.nan, np.float32)
        for row, track in enumerate(tracks.values()):
            at = np.searchsorted(keys, track.issued + 1j * track.time)
            actual[row, at], error[row, at] = track.actual, track.error
        row_of = {name: row for row, name in enumerate(tracks)}
        return cls(row_of, keys.real.astype(np.int64), keys.imag.astype(np.int64), actual, error)

    def known_at(self, forecast: SeriesForecast) -> "_Errors":
        now = forecast.issued.value // 1000
        known = (self.issued < now) & (self.time < forecast.grid.times([forecast.cutoff]).asi8[0])
        oldest = np.unique(self.issued[known])[-LEAST_ISSUES:].min(initial=now)
        known &= self.issued >= min(oldest, now - ERROR_DAYS * DAY)
        at = np.flatnonzero(known)[-MOST_ROWS:]
        return _Errors(
            self.row_of, self.issued[at], self.time[at], self.actual[:, at], self.error[:, at]
        )

    def rows(self, names: Sequence[str]) -> list[int]:
        return [self.row_of[name] for name in names]


def _obstacle(
    total: str, parts: tuple[str, ...], forecasts: Mapping[str, SeriesForecast], past: _Errors
) -> str | None:
    if absent := [name for name in parts if name not in forecasts]:
        return f"there is no forecast of {listed(absent, 3)}"
    if odd := [name for name in parts if _period(forecasts[name]) != _period(forecasts[total])]:
        return f"{listed(odd, 3)} has other intervals or another unit; see `resample`"
    own = past.actual[past.row_of[total]]
    gap = own - past.actual[past.rows(parts)].sum(axis=0, dtype=float)
    if (whole := ~np.isnan(gap)).any() and (size := np.abs(own[whole]).mean()) > 0:
        share = float(np.median(gap[whole])) / size
        if abs(share) > UNMETERED_SHARE:
            return (
                f"its readings are {abs(share):.0%} {'above' if share > 0 else 'below'} the sum of "
                "its parts. Add the difference as a series, or leave the total's own rows out"
            )
    return None


def _period(forecast: SeriesForecast) -> tuple[object, ...]:
    start = forecast.grid.times([forecast.first])[0]
    return forecast.grid.step, start, len(forecast.mean), forecast.unit


def _reconciled(
    totals: Totals,
    forecasts: Mapping[str, SeriesForecast],
    events: Mapping[str, EventsInForce],
    past: _Errors,
) -> dict[str, SeriesForecast]:
    sums = Sums.of(totals)
    own = [forecasts[name] for name in members(totals)]
    errors = past.error[past.rows(sums.names)].astype(float)
    gain, paths = _gain(sums, own, errors), None
    moved = _means(sums, own, [events[name] for name in sums.names], gain, errors)
    if len(whole := _whole_issues(past, own[0])) >= LEAST_ISSUES:
        errors = np.nan_to_num(errors)
        paths = (errors - gain @ sums.gaps(errors))[:, whole].astype(np.float32)
    note = Note("reconciled", "Reconciled, so that the means of each total and its parts add up.")
    result = {}
    for row, (forecast, mean) in enumerate(zip(own, moved, strict=True)):
        if parts := [forecasts[name] for name in totals.get(forecast.name, ())]:
            forecast = _within_parts(forecast, parts, events[forecast.name].guessed)
        levels_lost: dict[str, Any] = (
            {"support": None, "probabilities": None} if row < sums.totals else {}
        )
        result[forecast.name] = replace(
            forecast,
            mean=mean,
            quantile_grid=forecast.bounded(
                forecast.quantile_grid + (mean - forecast.mean)[:, None]
            ),
            error_paths=forecast.error_paths if paths is None else paths[row],
            error_keys=forecast.error_keys if paths is None else None,
            notes=(*forecast.notes, note),
            family=sums.names[0],
            parts=totals.get(forecast.name, ()),
            shift=mean - forecast.mean,
            **levels_lost,
        )
    return result


def _means(
    sums: Sums,
    forecasts: list[SeriesForecast],
    events: list[EventsInForce],
    gain: Floats,
    errors: Floats,
) -> Floats:
    """Series × intervals that add up.

    A part that an event scales down gives way so much less, and in an outage not at all. A gap
    counts less as far as an event's guess may have caused it.
    """

    means, give = np.array([f.mean for f in forecasts]), np.array([one.factor for one in events])
    give /= give.max(axis=0).clip(1e-9)
    usual = (np.nan_to_num(sums.gaps(errors)) ** 2).sum(axis=1) / max(errors.shape[1], 1) + 1e-300
    doubt = (GUESS_ERROR * sums.gaps(np.array([one.guessed for one in events]))) ** 2
    moved = means - gain @ (sums.gaps(means) * (usual[:, None] / (usual[:, None] + doubt))) * give
    bounded = [forecast.bounded(own) for forecast, own in zip(forecasts, moved, strict=True)]
    return sums.from_bottom(np.array(bounded))


def _within_parts(
    total: SeriesForecast, parts: list[SeriesForecast], guessed: Floats
) -> SeriesForecast:
    """Where events have cut a total, its range is no wider than those of its parts together."""
    if not guessed.any():
        return total
    floor = total.floor
    if floor is None and all(part.floor is not None for part in parts):
        floor = sum(part.floor or 0 for part in parts)
    own, *theirs = (f.quantile_grid[:, HIGH] - f.quantile_grid[:, LOW] for f in (total, *parts))
    kept = np.where(guessed, np.minimum(np.sum(theirs, axis=0) / own.clip(1e-300), 1), 1)
    grid = total.mean[:, None] + (total.quantile_grid - total.mean[:, None]) * kept[:, None]
    return replace(total, quantile_grid=grid, floor=floor)


def _gain(sums: Sums, forecasts: list[SeriesForecast], errors: Floats) -> Floats:
    """A series with too few errors is judged by its intervals. One on discrete levels stays."""
    known = ~np.isnan(errors)
    tried = known.sum(axis=1) >= LEAST_ROWS
    free = np.array([f.support is None or row < sums.totals for row, f in enumerate(forecasts)])
    widths = np.array(
        [((f.quantile_grid[:, HIGH] - f.quantile_grid[:, LOW]) ** 2).mean() for f in forecasts]
    )
    guessed = widths / 2.56**2 * (free & ~tried)
    if not tried.any():
        return sums.gain(guessed)
    usable = np.zeros(errors.shape)
    for row in np.flatnonzero(tried & free):
        values = errors[row, known[row]]
        limit = LARGEST_ERROR * np.quantile(np.abs(values), 0.9) or np.inf
        usable[row, known[row]] = np.clip(values, -limit, limit) / np.sqrt(known[row].mean())
    variances, factors = shrunk_covariance(usable)
    return sums.gain(variances + guessed, factors)


def _whole_issues(past: _Errors, forecast: SeriesForecast) -> Ints:
    """Issues × leads of the rows of those past issues that are as long as `forecast`."""
    _, first, count = np.unique(past.issued, return_index=True, return_counts=True)
    leads = min(len(forecast.mean), int(np.median(count))) if len(count) else 0
    return first[count >= leads, None] + np.arange(leads)
