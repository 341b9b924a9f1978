"""Experts that regress on the feature rows, and the adapter for any scikit-learn regressor."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.learners.ridge import ridge

# Targets are clipped at this many standard deviations, so that a few wild days do not rule.
TARGET_LIMIT = 4.0


class RowExpert(Expert):
    """Learns what a linear correction of the anchor leaves, from standardised feature rows.

    Inputs are clipped to their training range, so only the linear part extrapolates. The level
    features are left out: they would teach it to undo a lasting change.
    """

    most_rows = 20_000
    least_days = 21

    @abstractmethod
    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def predict_rows(self, X: Floats) -> Floats: ...

    def columns(self, batch: ForecastBatch) -> list[str]:
        """Names of the features to use."""
        features = batch.features
        return [*features.state, *features.weather, *features.calendar]

    def table(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × inputs, before scaling."""
        return batch.features.table(self.columns(batch))

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        usable = training_rows(batch, self.least_days, self.most_rows)
        days = batch.asof.clock.day(batch.targets[usable])
        self.rows_per_day_ = len(days) / len(np.unique(days))
        missed = (batch.outcomes - batch.features.anchor)[usable]
        state = self._linear_inputs(batch)[usable].astype(float)
        self.linear_ = ridge(state, missed, 0.01 * len(state) * missed.var() + 1e-6)
        missed = missed - state @ self.linear_
        X = self.table(batch)[usable]
        self.low_, self.high_ = np.quantile(X, [0.0005, 0.9995], axis=0).astype(np.float32)
        self.centre_, self.spread_ = X.mean(axis=0), X.std(axis=0) + np.float32(1e-3)
        self.size_ = float(missed.std()) + 1e-12
        self.fit_rows(
            self.scaled(X), np.clip(missed / self.size_, -TARGET_LIMIT, TARGET_LIMIT), rng
        )

    def predict(self, batch: ForecastBatch) -> Floats:
        X = self.scaled(self.table(batch))
        learned = self.predict_rows(X.reshape(-1, X.shape[-1])).reshape(X.shape[:-1])
        return (
            batch.features.anchor + self._linear_inputs(batch) @ self.linear_ + self.size_ * learned
        )

    def scaled(self, X: Floats) -> Floats:
        return (np.clip(X, self.low_, self.high_) - self.centre_) / self.spread_

    def _linear_inputs(self, batch: ForecastBatch) -> Floats:
        features = batch.features
        effects = [name for name in features.weather if name.startswith("weather")]
        return features.table([*features.state, *effects])


@dataclass
class Regressor(RowExpert):
    """Any scikit-learn regressor. It is fitted again after a model is loaded, never unpickled."""

    estimator: Any
    most_rows: int = RowExpert.most_rows

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        from sklearn.base import clone

        self.fitted = clone(self.estimator)
        unseeded = [
            name
            for name, value in self.fitted.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self.fitted.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
        self.fitted.fit(X, y)

    def predict_rows(self, X: Floats) -> Floats:
        return np.asarray(self.fitted.predict(X), dtype=float)

    def state(self) -> None:
        return None
