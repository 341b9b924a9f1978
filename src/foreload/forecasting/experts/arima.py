"""The reference model: regression on drivers and holidays with seasonal ARIMA errors."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import UnsuitableError
from foreload.forecasting.experts.base import LEAST_DAYS, Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.learners.ridge import ridge

# The history that is fitted: longer is steadier and slower.
WINDOW_DAYS, MOST_ROWS = 730, 40_000
# A holiday has an effect for each of so many parts of the day.
HOLIDAY_PARTS = 4
# Where the main driver's effect bends, in standard deviations from its mean.
KNOTS = (-0.7, 0.0, 0.8)
# Weekly autoregressive terms; several stand in for a seasonal moving average.
WEEKS = 3
# Just enough to keep rounding from setting the slopes of regressors that repeat each other, as the
# degrees of a driver with two or three values do.
RIDGE = 1e-8


class SeasonalArima(Expert):
    """Load and regressors are differenced over a local week, and what the regression leaves is an
    autoregression on the last steps, days and weeks. Both stages are least squares."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, LEAST_DAYS)
        latest, day = batch.latest, batch.per_day
        cutoff = int(latest.last_observed[0])
        start = max(cutoff - min(WINDOW_DAYS * day, MOST_ROWS), batch.asof.origin + 7 * day)
        change, regressors = self._differences(latest, np.arange(start, cutoff)[None])
        change, regressors = change[0], regressors[0]
        present = ~np.isnan(change)
        weeks = min(WEEKS, int(present.sum()) // (LEAST_DAYS * day))
        seasons = [day, 2 * day, 3 * day, *(7 * day * np.arange(1, weeks + 1))]
        self.lags_ = np.unique([1, 2, 3, *np.add.outer(seasons, [-1, 0, 1, 2]).ravel()])
        self.lags_ = self.lags_[self.lags_ > 0]
        rows = np.flatnonzero(present)
        rows = rows[rows >= self.lags_[-1]]
        if len(rows) < 3 * len(self.lags_):
            raise UnsuitableError("it needs more complete weeks")
        known = regressors[present].astype(float)
        self.slopes_ = ridge(known, change[present], RIDGE * len(known))
        errors = np.nan_to_num(change - regressors @ self.slopes_)
        self.weights_ = np.linalg.lstsq(errors[rows[:, None] - self.lags_], errors[rows])[0]

    def predict(self, batch: ForecastBatch) -> Floats:
        clock, back = batch.clock, int(self.lags_[-1]) + 8 * batch.per_day
        positions = batch.cutoffs[:, None] + np.arange(-back, batch.window.shape[1])
        change, effect = np.empty((2, *positions.shape))
        for issues in row_blocks(*positions.shape):
            change[issues], regressors = self._differences(batch.take(issues), positions[issues])
            effect[issues] = regressors @ self.slopes_
        errors, load = change - effect, batch.load(positions)
        usual = batch.baseline.calendar_effect(positions)
        issue = np.arange(len(positions))
        week_ago = clock.days_before(positions, 7) - positions[:, :1]
        # Gaps among the readings are bridged by the same recursion that makes the forecast.
        for step in np.flatnonzero(np.isnan(errors).any(axis=0)):
            guess = np.zeros(len(issue))
            if step >= self.lags_[-1]:
                guess = (errors[:, step - self.lags_] * self.weights_).sum(axis=1)
            errors[:, step] = np.where(np.isnan(errors[:, step]), guess, errors[:, step])
            before = load[issue, np.clip(week_ago[:, step], 0, step)] + effect[:, step]
            filled = np.where(np.isnan(before), usual[:, step], before + errors[:, step])
            load[:, step] = np.where(np.isnan(load[:, step]), filled, load[:, step])
        return batch.at_targets(load[:, back:])

    def _differences(self, batch: ForecastBatch, positions: Ints) -> tuple[Floats, Floats]:
        before = batch.clock.days_before(positions, 7)
        regressors = self._regressors(batch, positions) - self._regressors(batch, before)
        return batch.load(positions) - batch.load(before), regressors

    def _regressors(self, batch: ForecastBatch, positions: Ints) -> Floats:
        """Holidays by part of the day, heating and cooling degrees, and the other drivers."""
        baseline, clock = batch.baseline, batch.clock
        day, part = clock.day(positions), clock.slot(positions) * HOLIDAY_PARTS // clock.slots
        lost = baseline.day_columns["holiday"] * baseline.model.calendar.workday_weight(clock.days)
        columns = [lost[day] * (part == own) for own in range(HOLIDAY_PARTS)]
        for rank in range(len(batch.drivers)):
            values = batch.driver(rank, positions)[0]
            columns.append(values)
            if rank == 0:
                columns += [np.maximum(values - knot, 0) for knot in KNOTS]
        return np.stack(columns, axis=-1, dtype=np.float32)
