"""A conditional restricted Boltzmann machine (Taylor, Hinton and Roweis) for regression."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from foreload.arrays import Floats
from foreload.learners.checks import generator, validated
from foreload.threads import one_thread

BATCH_ROWS = 128
MOMENTUM = 0.9
MEAN_FIELD_STEPS = 15
# Longer gradients are cut to this norm: a batch of extreme rows would otherwise start a runaway.
LONGEST_GRADIENT = 1.0
# Up to this norm of the couplings the target has one mode, which mean field is sure to find.
STRONGEST_COUPLING = 2.0


@dataclass(eq=False, repr=False)
class CRBMRegressor(RegressorMixin, BaseEstimator):
    """The target is a Gaussian visible unit, and the inputs shift the biases of every unit.

    With u the inputs and a constant, the energy is (v − aᵀu)²/2 − hᵀ(wv + Bu). Training is
    one-step contrastive divergence. Standardise the inputs first.

    Args:
        hidden: binary hidden units.
        steps: minibatch updates, however many rows there are.
        learning_rate: at the first step; it falls to zero.
        decay: weight decay.
        random_state: seed.

    Examples:
        `make_pipeline(StandardScaler(), CRBMRegressor()).fit(X, y).predict(new)`
    """

    hidden: int = 32
    steps: int = 3000
    learning_rate: float = 0.02
    decay: float = 1e-3
    random_state: Any = None

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the distribution of the target given the inputs."""
        rows, target = validated(self, X, y=y, y_numeric=True)
        rng = generator(self.random_state)
        self.centre_, self.spread_ = float(target.mean()), float(target.std()) or 1.0
        rows, target = np.c_[rows, np.ones(len(rows))], (target - self.centre_) / self.spread_
        self.direct_ = np.zeros(rows.shape[1])
        self.coupling_ = rng.normal(0, 0.1, self.hidden)
        self.shifts_ = rng.normal(0, rows.shape[1] ** -0.5, (rows.shape[1], self.hidden))
        weights = (self.direct_, self.coupling_, self.shifts_)
        velocities = [np.zeros_like(own) for own in weights]
        # The direct weights are a linear regression, which diverges beyond this rate.
        fastest = min(self.learning_rate, len(rows) / np.linalg.norm(rows, 2) ** 2)
        for rate in np.linspace(fastest, 0, self.steps, endpoint=False):
            batch = rng.integers(len(rows), size=BATCH_ROWS)
            gradients = self._contrast(rows[batch], target[batch], rng)
            for own, velocity, gradient in zip(weights, velocities, gradients, strict=True):
                length = max(BATCH_ROWS, float(np.linalg.norm(gradient)) / LONGEST_GRADIENT)
                velocity *= MOMENTUM
                velocity += rate * (gradient / length - self.decay * own)
                own += velocity
            self.coupling_ /= max(1.0, float(np.linalg.norm(self.coupling_)) / STRONGEST_COUPLING)
        return self

    @one_thread()
    def predict(self, X: ArrayLike) -> Floats:
        """The visible unit's value at which it and the hidden ones agree (mean field)."""
        check_is_fitted(self)
        rows = validated(self, X, reset=False)
        rows = np.c_[rows, np.ones(len(rows))]
        bias, shifts, visible = rows @ self.direct_, rows @ self.shifts_, np.zeros(len(rows))
        for _ in range(MEAN_FIELD_STEPS):
            visible = bias + expit(shifts + np.outer(visible, self.coupling_)) @ self.coupling_
        return self.centre_ + self.spread_ * visible

    def _contrast(
        self, rows: Floats, visible: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Statistics of the data less those of its reconstruction, for each set of weights."""
        shifts = rows @ self.shifts_
        hidden = expit(shifts + np.outer(visible, self.coupling_))
        rebuilt = rows @ self.direct_ + (rng.random(hidden.shape) < hidden) @ self.coupling_
        rebuilt += rng.standard_normal(len(rebuilt))
        hidden_again = expit(shifts + np.outer(rebuilt, self.coupling_))
        return (
            rows.T @ (visible - rebuilt),
            visible @ hidden - rebuilt @ hidden_again,
            rows.T @ (hidden - hidden_again),
        )
