"""Inputs for the next hours: the latest readings, and how earlier days went on from that time."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.features.issue_data import IssueData
from foreload.forecasting.numerics.circular import circular_mean

SINGLE_READINGS = 4  # So many of the last readings are inputs of their own...
MEAN_HOURS = (2, 6, 24)  # ...and the earlier ones are averaged over these spans.
# Days looked back on, and the memories in days of the means over them.
DAYS, MEMORY_DAYS = 28, (3.0, 14.0)
OTHER_KIND = 0.15  # The weight of a working day as a guide to a rest day, and the other way round.
# A load follows its weather more smoothly than the baseline does, so the drivers' effect is also
# averaged over so many hours on either side.
WEATHER_HOURS = (1, 3)
JITTER_HOURS = (1, 4, 24)  # The spans of the mean size of first and second differences.
LEAST_SCATTER = 0.1  # A share of the day's jitter, added to each scatter so that none is zero.
MOST_GROWTH = 3.0  # A surprise grows with the scatter of the time of day by at most this factor.


@dataclass(frozen=True, eq=False)
class LatestReadings:
    """Issues × leads × any columns, on the scale of the outcomes. What is unknown is zero."""

    last: Floats  # The last reading.
    changes: Floats  # Columns to regress the change from `last` to the target on.
    scatters: Floats  # Mean absolute sizes; the first is that of this change on earlier days.


def latest_readings(batch: IssueData) -> LatestReadings:
    recent = batch.last_observed[:, None] - 1 - np.arange(max(batch.per_day, SINGLE_READINGS) + 1)
    load, residuals = batch.load(recent).astype(np.float32), batch.residuals(recent)
    last, columns = load[:, :1], [residuals[:, :1], *_baseline_changes(batch)]
    for values in (load - last, residuals - residuals[:, :1]):
        columns += [values[:, [back]] for back in range(1, SINGLE_READINGS)]
        columns += [_mean_of_last(batch, values, hours) for hours in MEAN_HOURS]
    bends, moves = np.abs(np.diff(load, 2)), np.abs(np.diff(load))
    jitter = [_mean_of_last(batch, own, hours) for own in (bends, moves) for hours in JITTER_HOURS]
    floor = LEAST_SCATTER * np.nan_to_num(jitter[-1]) + 1e-4

    # Issues × (the reading before the last, the last, the targets) × the days before each.
    times = np.c_[recent[:, 1::-1], batch.targets]
    before, now, ahead = np.s_[:, :1], np.s_[:, 1:2], np.s_[:, 2:]
    earlier = batch.clock.days_before(times[..., None], 1 + np.arange(DAYS))
    unlike = np.abs(batch.workday_weight(earlier) - batch.workday_weight(times)[..., None])
    likeness = 1 - (1 - OTHER_KIND) * unlike
    quick, slow = (likeness * np.exp(-np.arange(DAYS, dtype=np.float32) / d) for d in MEMORY_DAYS)
    past_load, past = batch.load(earlier).astype(np.float32), batch.residuals(earlier)
    usual_load, usual = _mean(past_load, slow), _mean(past, slow)
    for values, mean in ((past_load, usual_load), (past, usual)):
        for then in (values[..., 0], values[..., 6], _mean(values, quick), mean):
            columns += [then[ahead] - then[now], then[before] - then[now]]

    # A cloud that takes a little at dawn takes much at noon.
    apart = past - usual[..., None]
    scatter = np.nan_to_num(_mean(np.abs(apart), slow)) + floor
    growth = np.minimum(scatter[ahead] / scatter[now], MOST_GROWTH)
    surprise, of_hour = (own - usual[now] for own in (columns[0], _mean_of_last(batch, residuals)))
    columns += [surprise, surprise * growth, of_hour * growth]
    columns += [usual_load[ahead] - last, apart[now][..., 0]]
    sizes = [_mean(np.abs(apart[own] - apart[now]), slow[own]) for own in (ahead, before)]
    sizes += [scatter[ahead], scatter[now], moves[:, :1], *jitter]
    return LatestReadings(np.nan_to_num(last), _table(columns), _table(sizes) + floor[..., None])


def _baseline_changes(batch: IssueData) -> list[Floats]:
    """How each part of the baseline changes from the last reading to the targets."""
    baseline, last = batch.baseline, batch.last_observed[:, None] - 1
    calendar = baseline.calendar_effect(batch.targets) - baseline.calendar_effect(last)
    columns: list[Floats] = [calendar]
    if baseline.model.generation:
        generated = batch.generated.total / baseline.model.scale.spread
        columns.append(generated - baseline.generation.take(last, mode="clip"))
    if batch.drivers:
        reaches = [max(1, round(hours * batch.asof.per_hour)) for hours in WEATHER_HOURS]
        back, at_last = max(reaches), baseline.weather.take(last, mode="clip")
        past = baseline.weather.take(batch.cutoffs[:, None] + np.arange(-back - 1, 0), mode="clip")
        coming = baseline.weather_effect(batch.window_smoothed, batch.window)
        # Past the end of an issue's horizon, the last value that it knows goes on.
        ends = (batch.issues.stop - 1 - batch.cutoffs)[:, None]
        known = np.minimum(np.arange(coming.shape[1] + back), ends)
        path = np.c_[past, np.take_along_axis(coming, known, axis=1)] - at_last
        columns.append(batch.weather - at_last)
        for reach in reaches:
            smooth = circular_mean(path, reach)[:, back:]
            columns += [batch.at_targets(smooth[:, 1:]), smooth[:, :1]]
    return columns


def _mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Over the last axis, of the values that are present; NaN if none is."""
    present = ~np.isnan(values)
    weights = present * np.asarray(weights, np.float32)
    with np.errstate(invalid="ignore"):
        return np.einsum("...k,...k", np.where(present, values, 0), weights) / weights.sum(axis=-1)


def _mean_of_last(batch: IssueData, newest_first: Floats, hours: float = 1) -> Floats:
    return _mean(newest_first[:, None, : max(1, round(hours * batch.asof.per_hour))])


def _table(columns: list[Floats]) -> Floats:
    return np.nan_to_num(np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32))
