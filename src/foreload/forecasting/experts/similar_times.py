"""Quantiles of the readings at like times of recent days: skewed and bounded as the load is."""

import numpy as np

from foreload import metrics
from foreload.arrays import Floats
from foreload.forecasting.experts.base import DistributionExpert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.forecasting.results.distribution import GRID_LEVELS

DAYS, LEAST_DAYS = 56, 14  # Looked back on, and needed.
NEARBY_HOURS, MOST_NEARBY = 2, 3  # Readings are taken so far to each side, at most so many.
# Two kernels, each a half-life in days and a width in hours. The short one follows a change of
# habits, and the long one knows the times of day apart.
KERNELS = ((3.0, 1.0), (30.0, 0.35))
# The short kernel's share is whichever of these did best on the last so many days and issues.
SHORT_SHARES, CHOICE_DAYS, CHOICE_ISSUES = (0.2, 0.55, 0.9), 60, 60
OTHER_KIND = 0.3  # The weight of a rest day for a working day, and the reverse.
# A day counts less the more the day before it differed from the latest, as when nobody is at home.
LIKENESS = 1.5
OUTERMOST = 0.025  # So few readings say nothing of the levels beyond.

_TOLD = (GRID_LEVELS >= OUTERMOST) & (GRID_LEVELS <= 1 - OUTERMOST)


class SimilarTimes(DistributionExpert):
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, LEAST_DAYS)
        recent = batch.last(CHOICE_DAYS, CHOICE_ISSUES)
        actual = batch.baseline.model.scale.inverse(recent.outcomes)
        tried = _quantiles(recent, SHORT_SHARES)
        rows = ~np.isnan(actual + tried[0, ..., 0])
        losses = [metrics.pinball(actual[rows], own[rows], GRID_LEVELS[_TOLD]) for own in tried]
        self.short_share_ = SHORT_SHARES[int(np.argmin(losses))]

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        grid = np.full((*batch.targets.shape, len(GRID_LEVELS)), np.nan)
        grid[..., _TOLD] = _quantiles(batch, (self.short_share_,))[0]
        return grid


def _quantiles(batch: ForecastBatch, short_shares: tuple[float, ...]) -> Floats:
    """Shares × issues × leads × the levels that it tells."""
    reach = int(NEARBY_HOURS * batch.asof.per_hour)
    offsets = np.unique(np.linspace(-reach, reach, 2 * MOST_NEARBY + 1).round().astype(int))
    blocks = []
    for issues in row_blocks(len(batch.targets), batch.targets.shape[1] * DAYS * len(offsets)):
        load, (short, long) = _weighted_readings(batch.take(issues), offsets)
        order = np.argsort(load)
        order += np.arange(0, load.size, load.shape[-1]).reshape(*load.shape[:-1], 1)
        load, short, long = (own.take(order) for own in (load, short, long))
        blocks.append([_read_off(load, s * short + (1 - s) * long) for s in short_shares])
    return np.concatenate(blocks, axis=1)


def _weighted_readings(batch: ForecastBatch, offsets: np.ndarray) -> tuple[Floats, list[Floats]]:
    """Issues × leads × readings, and each kernel's weights of them, which sum to one."""
    asof, targets, ends = batch.asof, batch.targets, batch.last_observed[:, None]
    back = ((targets - ends) // batch.per_day + 1)[..., None] + np.arange(DAYS)
    same_time = batch.clock.days_before(targets[..., None], back)
    load = asof.load(same_time[..., None] + offsets, batch.cutoffs[:, None, None, None])
    kind = np.abs(batch.workday_weight(same_time) - batch.workday_weight(targets)[..., None])
    likeness = _likeness(batch, int(back.max()))[np.arange(len(back))[:, None, None], back]
    alike = (OTHER_KIND**kind * likeness)[..., None] * ~np.isnan(load)
    weights = []
    for days, hours in KERNELS:
        near = np.exp(-np.abs(offsets) / asof.per_hour / hours)
        own = (alike * np.outer(0.5 ** (np.arange(DAYS) / days), near)).reshape(*targets.shape, -1)
        weights.append(own / (own.sum(axis=-1, keepdims=True) + 1e-300))
    return load.reshape(*targets.shape, -1), weights


def _likeness(batch: ForecastBatch, days: int) -> Floats:
    """Issues × days back: how like the last day's readings, in rising order, those then were."""
    hours = np.arange(0, batch.per_day, -(-batch.per_day // 48))
    back = np.arange(days + 1)[:, None] * batch.per_day + hours
    load = batch.asof.load(
        batch.last_observed[:, None, None] - 1 - back, batch.cutoffs[:, None, None]
    )
    recent = np.s_[:, : DAYS + 1]  # `days` depends on the batch's other issues, so no scale may.
    lowest = np.fmin.reduce(load[recent], axis=(1, 2), keepdims=True)
    # The root keeps the day's few peaks from deciding.
    roots = np.sort(np.sqrt(np.maximum(load - lowest, 0)))
    apart = np.abs(roots - roots[:, :1])
    known = ~np.isnan(apart).any(axis=-1)
    apart = np.where(known, apart.mean(axis=-1), 0)
    usual = (apart[recent].sum(axis=1) / known[recent].sum(axis=1).clip(1))[:, None]
    return np.exp(-LIKENESS * np.where(known, apart / (usual + 1e-300), 1))


def _read_off(rising: Floats, weights: Floats) -> Floats:
    """The weighted quantiles along the last axis."""
    count = rising.shape[-1]
    rows = np.arange(rising.size // count)[:, None]
    # Each row's weights sum to one or none, so with two between rows one search serves them all.
    below = np.cumsum(weights, axis=-1).reshape(-1, count) + 2 * rows
    found = np.searchsorted(below.ravel(), GRID_LEVELS[_TOLD] + 2 * rows)
    return rising.ravel()[np.minimum(found, (rows + 1) * count - 1)].reshape(*rising.shape[:-1], -1)
