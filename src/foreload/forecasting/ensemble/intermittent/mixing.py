"""Mixing the quantiles of an intermittent target with those of trees, and calibrating each level.

An error that is added to a forecast, with one shape for all intervals, suits such a target badly:
its whole distribution stretches with the size of the bursts.
"""

from dataclasses import dataclass, field

import numpy as np

from foreload import metrics
from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import DAY
from foreload.forecasting.ensemble.calibration import COVERAGE_DAYS
from foreload.forecasting.ensemble.intermittent.trees import BurstTrees, is_intermittent
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import training_batch, usable_positions
from foreload.forecasting.numerics.sampling import evenly_kept
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, weighted_quantile
from foreload.learners import boosting

# The trees' share is whichever of these did best lately. They do not know the latest reading.
SHARES = (0.0, 0.25, 0.5, 0.75)
CHECKED_LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
_CHECKED = np.searchsorted(GRID_LEVELS, CHECKED_LEVELS)
# Past forecasts kept: more steady the correction, and swell the model file.
KEPT_DAYS, ROWS_PER_DAY = 100, 48
# An issue is kept once this share of the time that its rows stand for has passed since the last.
LEAST_PAUSE = 0.9
# A level's correction is half believed once this many readings should have passed it...
DOUBT_MISSES = 3.0
MOST_STRETCH = 1.6  # ...and changes the quantile by at most this factor.
LEAST_ROWS = 50  # With fewer outcomes in a stage of the horizon, the blend stands alone.


@dataclass
class IntermittentQuantiles:
    """The trees, and rows of past forecasts: `quantiles` is rows × [blend, trees] × levels."""

    trees: BurstTrees | None = None
    learned_to: int | None = None  # The last day of the baseline model with which they were fitted.
    micros: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    positions: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    stages: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    quantiles: Floats = field(default_factory=lambda: np.empty((0, 2, len(_CHECKED))))

    def refined(self, batch: ForecastBatch, issue: int, quantile_grid: Floats) -> Floats:
        """One issue's quantiles from the blend's. Unchanged unless the target is intermittent."""
        self._refit(batch, issue)
        if self.trees is None or not boosting.is_available():
            return quantile_grid
        leads, quantile_grid = len(quantile_grid), quantile_grid.copy()
        of_trees = self.trees.quantile_grid(batch, issue)[:leads]
        both = np.stack([np.maximum(quantile_grid, 0), of_trees], axis=1)
        stages = batch.schedule.stage(np.arange(leads))
        now, cutoff = int(batch.issues.micros[issue]), int(batch.issues.cutoff[issue])
        self._keep((self.micros < now) & (self.micros > now - KEPT_DAYS * DAY))
        actual = batch.asof.load(self.positions, cutoff)
        if (actual < 0).any():  # Zero is no longer its floor.
            return quantile_grid
        weights = np.exp((self.positions - cutoff) / batch.asof.per_day / COVERAGE_DAYS)
        for stage in np.unique(stages):
            rows = (self.stages == stage) & ~np.isnan(actual)
            if rows.sum() >= LEAST_ROWS and (share := _share(self.quantiles[rows], actual[rows])):
                stretch = _stretch(_mixed(self.quantiles[rows], share), actual[rows], weights[rows])
                own = stages == stage
                quantile_grid[own] = np.sort(_mixed(both[own], share) * stretch)
        self._record(now, batch.targets[issue, :leads], stages, both[..., _CHECKED])
        return quantile_grid

    def _refit(self, batch: ForecastBatch, issue: int) -> None:
        last_day, settings = batch.baseline.model.calendar.last_day, batch.schedule.settings
        if last_day != self.learned_to and settings.effort != "fast" and not settings.models:
            self.trees, self.learned_to, own = None, last_day, batch.issues[issue : issue + 1]
            if is_intermittent(batch.asof, usable_positions(batch.asof, int(own.cutoff[0]))):
                self.trees = BurstTrees.fit(training_batch(batch.baseline, batch.schedule, own))

    def _keep(self, rows: np.ndarray) -> None:
        self.micros, self.positions = self.micros[rows], self.positions[rows]
        self.stages, self.quantiles = self.stages[rows], self.quantiles[rows]

    def _record(self, now: int, positions: Ints, stages: Ints, quantiles: Floats) -> None:
        kept = evenly_kept(len(positions), ROWS_PER_DAY / len(positions))
        pause = LEAST_PAUSE * min(kept.sum() / ROWS_PER_DAY, 1) * DAY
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
    """For each of `GRID_LEVELS`, the factor with which past `quantiles` would have held."""
    factors = np.ones(len(CHECKED_LEVELS))
    for index, (level, own) in enumerate(zip(CHECKED_LEVELS, quantiles.T, strict=True)):
        if (rows := own > 0).any():
            ratios, weight = actual[rows] / own[rows], weights[rows] + 1e-12
            needed = weighted_quantile(ratios, level, weight)
            misses = weight.sum() * min(level, 1 - level)
            belief = misses / (misses + DOUBT_MISSES)
            factors[index] = np.clip(needed, 1 / MOST_STRETCH, MOST_STRETCH) ** belief
    return np.interp(GRID_SCORES, GRID_SCORES[_CHECKED], factors)
