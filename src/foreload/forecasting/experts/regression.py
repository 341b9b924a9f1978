"""Experts that regress on the feature rows, and the adapter for any scikit-learn regressor."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.forecasting.experts.base import LEAST_DAYS, Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.learners.ridge import ridge

# Targets are clipped at this many standard deviations, so that a few wild days do not rule.
TARGET_LIMIT = 4.0
# The linear part's ridge penalty, per row and unit of variance: higher leaves more to the rest.
LINEAR_PENALTY = 0.01
# Inputs are clipped to these quantiles of training, and a near-constant one keeps this spread.
INPUT_RANGE, LEAST_SPREAD = (0.0005, 0.9995), 1e-3


class RowExpert(Expert):
    """An expert that is a regression on the feature rows. Implement `fit_rows` and `predict_rows`.

    A linear correction of the anchor comes first, and the regression learns what that leaves.
    Inputs are clipped to their training range, so only the linear part extrapolates. The level
    features are left out: from them it would learn to undo a lasting change.

    Attributes:
        most_rows: A longer history is thinned to this many rows.
        least_days: With fewer days of outcomes, the expert sits out.

    Examples:
        ```python
        class LeastSquares(RowExpert):
            def fit_rows(self, X, y, rng):
                self.slopes_ = np.linalg.lstsq(X, y)[0]

            def predict_rows(self, X):
                return X @ self.slopes_
        ```
    """

    most_rows = 20_000
    least_days = LEAST_DAYS

    @abstractmethod
    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        """Learn the standardised `y` from `X`, which is rows × standardised `columns`."""

    @abstractmethod
    def predict_rows(self, X: Floats) -> Floats:
        """One value for each row of `X`, on the scale of `y`."""

    def columns(self, batch: ForecastBatch) -> list[str]:
        """Names of the features to use."""
        features = batch.features
        return [*features.state, *features.weather, *features.calendar]

    def table(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × inputs, before scaling."""
        return batch.features.table(self.columns(batch))

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        usable = training_rows(batch, self.least_days, self.most_rows)
        self.rows_per_day_ = int(usable.sum()) / batch.day_count(batch.targets[usable])
        errors = (batch.outcomes - batch.features.anchor)[usable]
        state = self._linear_inputs(batch)[usable].astype(float)
        self.linear_ = ridge(state, errors, LINEAR_PENALTY * len(state) * errors.var() + 1e-6)
        errors = errors - state @ self.linear_
        X = self.table(batch)[usable]
        self.low_, self.high_ = np.quantile(X, INPUT_RANGE, axis=0).astype(np.float32)
        self.centre_, self.spread_ = X.mean(axis=0), X.std(axis=0) + np.float32(LEAST_SPREAD)
        self.size_ = float(errors.std()) + 1e-12
        y = np.clip(errors / self.size_, -TARGET_LIMIT, TARGET_LIMIT)
        self.fit_rows(self.scaled(X), y, rng)

    def predict(self, batch: ForecastBatch) -> Floats:
        X = self.scaled(self.table(batch))
        learned = self.predict_rows(X.reshape(-1, X.shape[-1])).reshape(X.shape[:-1])
        linear = self._linear_inputs(batch) @ self.linear_
        return batch.features.anchor + linear + self.size_ * learned

    def scaled(self, X: Floats) -> Floats:
        return (np.clip(X, self.low_, self.high_) - self.centre_) / self.spread_

    def gates(self, X: Floats, count: int) -> Floats:
        """The probabilities that a subclass put in the last `count` columns, from `scaled` rows."""
        gates = np.maximum(X[:, -count:] * self.spread_[-count:] + self.centre_[-count:], 1e-9)
        return gates / gates.sum(axis=1, keepdims=True)

    def _linear_inputs(self, batch: ForecastBatch) -> Floats:
        return batch.features.table([*batch.features.state, *batch.features.effects])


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


class UserRegressor(Regressor):
    """A user's own regressor. It gets the rows as a DataFrame, so it can pick columns by name."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        self.names = self.columns(batch)
        super().fit(batch, rng)

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        super().fit_rows(pd.DataFrame(X, columns=self.names), y, rng)

    def predict_rows(self, X: Floats) -> Floats:
        return super().predict_rows(pd.DataFrame(X, columns=self.names))
