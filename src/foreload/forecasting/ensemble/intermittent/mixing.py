"""Mixing the quantiles of a bursty target with the trees', and holding each to its level.

An error that is added to a forecast, with one shape for all intervals, suits such a target badly:
its whole distribution stretches with the size of the bursts.
"""

from dataclasses import dataclass, field

import numpy as np

from foreload import metrics
from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import DAY
from foreload.forecasting.ensemble.intermittent.trees import BurstTrees, is_bursty
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import training_batch, usable_positions
from foreload.forecasting.numerics.subsampling import evenly_kept
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES

# The trees' share is whichever of these did best lately. They do not know the latest reading.
SHARES = (0.0, 0.25, 0.5, 0.75)
CHECKED_LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
_CHECKED = np.searchsorted(GRID_LEVELS, CHECKED_LEVELS)
# Past forecasts are kept for so many days, at most so many rows of each, and fade over the third.
KEPT_DAYS, ROWS_PER_DAY, MEMORY_DAYS = 100, 48, 45.0
# A level's correction is half believed once this many readings should have passed it.
DOUBT_MISSES, MOST_STRETCH = 3.0, 1.6
LEAST_ROWS = 50


@dataclass
class IntermittentQuantiles:
    """The trees, and rows of past forecasts: `quantiles` is rows × [blend, trees] × levels."""

    trees: BurstTrees | None = None
    learned_to: int | None = None  # The last day of the structure beside which they were fitted.
    micros: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    positions: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    stages: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    quantiles: Floats = field(default_factory=lambda: np.empty((0, 2, len(_CHECKED))))

    def refined(self, batch: ForecastBatch, issue: int, quantile_grid: Floats) -> Floats:
        """The blend's `quantile_grid` (leads × knots) for one issue; as they are for any other
        target."""
        self._refit(batch, issue)
        if self.trees is None:
            return quantile_grid
        both = np.stack(
            [
                np.maximum(quantile_grid, 0),
                self.trees.quantile_grid(batch, issue)[: len(quantile_grid)],
            ],
            axis=1,
        )
        stages, quantile_grid = (
            batch.schedule.stage(np.arange(len(quantile_grid))),
            quantile_grid.copy(),
        )
        now, cutoff = int(batch.issues.micros[issue]), int(batch.issues.cutoff[issue])
        self._keep((self.micros < now) & (self.micros > now - KEPT_DAYS * DAY))
        actual = batch.asof.load(self.positions, cutoff)
        if (actual < 0).any():  # Zero is no longer its floor.
            return quantile_grid
        weights = np.exp((self.positions - cutoff) / batch.asof.per_day / MEMORY_DAYS)
        for stage in np.unique(stages):
            rows = (self.stages == stage) & ~np.isnan(actual)
            if rows.sum() >= LEAST_ROWS and (share := _share(self.quantiles[rows], actual[rows])):
                stretch = _stretch(_mixed(self.quantiles[rows], share), actual[rows], weights[rows])
                quantile_grid[stages == stage] = np.sort(
                    _mixed(both[stages == stage], share) * stretch
                )
        self._record(now, batch.targets[issue, : len(quantile_grid)], stages, both[..., _CHECKED])
        return quantile_grid

    def _refit(self, batch: ForecastBatch, issue: int) -> None:
        last_day, settings = batch.baseline.model.calendar.last_day, batch.schedule.settings
        if last_day != self.learned_to and settings.effort != "fast" and not settings.models:
            self.trees, self.learned_to, own = None, last_day, batch.issues[issue : issue + 1]
            if is_bursty(batch.asof, usable_positions(batch.asof, int(own.cutoff[0]))):
                self.trees = BurstTrees.fit(training_batch(batch.baseline, batch.schedule, own))

    def _keep(self, rows: np.ndarray) -> None:
        self.micros, self.positions = self.micros[rows], self.positions[rows]
        self.stages, self.quantiles = self.stages[rows], self.quantiles[rows]

    def _record(self, now: int, positions: Ints, stages: Ints, quantiles: Floats) -> None:
        kept = evenly_kept(len(positions), ROWS_PER_DAY / len(positions))
        pause = 0.9 * min(kept.sum() / ROWS_PER_DAY, 1) * DAY
        if not len(self.micros) or now - self.micros[-1] >= pause:
            self.micros = np.r_[self.micros, np.full(kept.sum(), now)]
            self.positions = np.r_[self.positions, positions[kept]]
            self.stages = np.r_[self.stages, stages[kept]]
            self.quantiles = np.r_[self.quantiles, quantiles[kept]]


def _mixed(both: Floats, share: float) -> Floats:
    return (1 - share) * both[:, 0] + share * both[:, 1]


def _share(both: Floats, actual: Floats) -> float:
    return min(SHARES, key=lambda s: metrics.pinball(actual, _mixed(both, s), CHECKED_LEVELS))


def _stretch(quantiles: Floats, actual: Floats, weights: Floats) -> Floats:
    """For each knot, the factor with which the past `quantiles` would have held their levels."""
    factors = np.ones(len(CHECKED_LEVELS))
    for index, (level, own) in enumerate(zip(CHECKED_LEVELS, quantiles.T, strict=True)):
        if (rows := own > 0).any():
            ratios, weight = actual[rows] / own[rows], weights[rows] + 1e-12
            needed = np.quantile(ratios, level, weights=weight, method="inverted_cdf")
            misses = weight.sum() * min(level, 1 - level)
            belief = misses / (misses + DOUBT_MISSES)
            factors[index] = np.clip(needed, 1 / MOST_STRETCH, MOST_STRETCH) ** belief
    return np.interp(GRID_SCORES, GRID_SCORES[_CHECKED], factors)
