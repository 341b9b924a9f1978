"""A running correction for experts that are fitted only now and then."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.experts.regression import RowExpert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.learners.ridge import solve_gram

# Errors are remembered for about so many days: fewer follows a change sooner, and noise too.
MEMORY_DAYS = 20
# The ridge penalty, in days of errors of the usual size.
PENALTY = 5.0
# Errors count up to this many times their usual size, so that an outage is not taken for a drift.
ERROR_LIMIT = 2.0


class BiasCorrected(RowExpert):
    """Regresses its latest errors on the level features, and adds the result to its forecast.

    A fit on the history cannot tell whether a new level will last. The errors since then can.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        super().fit(batch, rng)
        self.learned_until_ = int(batch.latest.last_observed[0])
        rows, times = self._error_rows(batch.last(3 * MEMORY_DAYS))
        days = batch.day_count(times)
        self.row_weight_ = days / max(len(times), 1)
        self.gram_ = self._gram(batch, rows, self.learned_until_ - times)

    def predict(self, batch: ForecastBatch) -> Floats:
        assert batch.new_outcomes is not None
        rows, times = self._error_rows(batch.new_outcomes)
        forecast, levels = super().predict(batch), _levels(batch)
        penalty = PENALTY * self.size_**2 + 1e-6
        for issue, now in enumerate(batch.last_observed.tolist()):
            if now > self.learned_until_:
                new = (times >= self.learned_until_) & (times < now)
                kept = _fading(batch, now - self.learned_until_)
                self.gram_ = kept * self.gram_ + self._gram(batch, rows[new], now - times[new])
                self.learned_until_ = now
            forecast[issue] += levels[issue] @ solve_gram(self.gram_, penalty)
        return forecast

    def _error_rows(self, batch: ForecastBatch) -> tuple[Floats, Ints]:
        """Rows of [level features, error] where the outcome is known, and their positions."""
        limit = ERROR_LIMIT * self.size_
        errors = np.clip(batch.outcomes - super().predict(batch), -limit, limit)
        known = ~np.isnan(errors)
        return np.c_[_levels(batch)[known], errors[known]], batch.targets[known]

    def _gram(self, batch: ForecastBatch, rows: Floats, age: Ints) -> Floats:
        return self.row_weight_ * (rows.T * _fading(batch, age)) @ rows


def _levels(batch: ForecastBatch) -> Floats:
    return batch.features.table(list(batch.features.levels))


def _fading(batch: ForecastBatch, steps: Ints | int) -> Floats:
    return np.exp(-np.asarray(steps) / (MEMORY_DAYS * batch.per_day))
