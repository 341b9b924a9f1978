"""An average of tanh networks trained by Bayesian-regularised Levenberg-Marquardt."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from foreload.arrays import Floats
from foreload.errors import LimitError
from foreload.learners.checks import generator, require_counts, validated
from foreload.learners.levenberg import Fit, posterior_factor
from foreload.learners.network import BLOCK_ROWS, Network, train_network
from foreload.learners.scaling import bounds
from foreload.threads import one_thread

# Each step factorises a weights × weights matrix: past this it takes seconds and 100s of MB.
MAX_WEIGHTS = 4000
_PLAIN_STATE = (
    *("n_features_in_", "input_mean_", "input_std_", "input_range_", "posteriors_"),
    *("target_mean_", "target_std_", "target_range_", "effective_parameters_", "noise_std_"),
)


@dataclass(eq=False, repr=False)
class BayesianMLPRegressor(RegressorMixin, BaseEstimator):
    """A multilayer perceptron that sets its own weight decay, so it needs no validation rows.

    Args:
        hidden: sizes of one to three tanh layers.
        skip: add a linear term from the inputs to the output.
        restarts: networks trained from different random weights, and averaged.
        max_iter: most Levenberg-Marquardt steps for each network.
        tol: stop once steps lower the objective by less than this share.
        random_state: seed of the first weights.

    Attributes:
        fits_: each network's weights, alpha and beta, on standardised data.
        effective_parameters_: how many weights the data determine, averaged over the networks.
        noise_std_: the estimated noise, in the target's units.

    Examples:
        `mean, std = BayesianMLPRegressor((8,)).fit(X, y).predict(new, return_std=True)`
    """

    hidden: tuple[int, ...] = (12,)
    skip: bool = False
    restarts: int = 4
    max_iter: int = 100
    tol: float = 1e-4
    random_state: Any = None

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Standardise the data and train the networks."""
        rows, target = validated(self, X, y=y, y_numeric=True)
        require_counts(self, restarts=1)
        self.network_ = Network(rows.shape[1], tuple(np.atleast_1d(self.hidden)), self.skip)
        if self.network_.size > MAX_WEIGHTS:
            raise LimitError(
                f"The network would have {self.network_.size:,} weights, and the limit is "
                f"{MAX_WEIGHTS:,}. Use fewer inputs or smaller hidden layers."
            )
        self.input_mean_ = rows.mean(axis=0)
        self.input_std_ = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1.0)
        self.input_range_, self.target_range_ = bounds(rows.T), bounds(target.astype(float))
        self.target_mean_, self.target_std_ = float(target.mean()), float(target.std())
        rows = (rows - self.input_mean_) / self.input_std_
        target = (target - self.target_mean_) / (self.target_std_ or 1.0)

        rng = generator(self.random_state)
        self.fits_ = [
            train_network(
                self.network_, rows, target, iterations=self.max_iter, rng=rng, tolerance=self.tol
            )
            for _ in range(self.restarts)
        ]
        self.posteriors_ = [
            posterior_factor(
                self.network_.equations(fit.weights, rows, target)[0], fit.alpha / fit.beta
            )
            for fit in self.fits_
        ]
        self.n_iter_ = max(fit.iterations for fit in self.fits_)
        self.effective_parameters_ = float(np.mean([f.effective_parameters for f in self.fits_]))
        noise_variance = np.mean([0.5 / fit.beta for fit in self.fits_])
        self.noise_std_ = self.target_std_ * float(np.sqrt(noise_variance))
        return self

    @one_thread()
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The networks' mean and, if asked, the standard deviation of a new observation.

        That combines the noise, each network's uncertainty about its weights and their
        disagreement. Inputs and predictions are held near their training range.
        """
        check_is_fitted(self)
        rows = validated(self, X, reset=False)
        rows = (np.clip(rows, *self.input_range_) - self.input_mean_) / self.input_std_
        outputs = np.array([self.network_.forward(fit.weights, rows) for fit in self.fits_])
        mean = self.target_mean_ + self.target_std_ * outputs.mean(axis=0)
        mean = np.clip(mean, *self.target_range_)
        if not return_std:
            return mean
        blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
        variance = np.concatenate([self._variance(block) for block in blocks])
        return mean, self.target_std_ * np.sqrt(variance + outputs.var(axis=0))

    def to_state(self) -> dict[str, Any]:
        """The fitted estimator as JSON values and arrays."""
        check_is_fitted(self)
        state = {name: getattr(self, name) for name in _PLAIN_STATE}
        return state | {
            "hidden": self.network_.hidden,
            "skip": self.network_.skip,
            "fits": [asdict(fit) for fit in self.fits_],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `to_state`, for prediction: it does not keep the training settings."""
        model = cls(tuple(state["hidden"]), state["skip"], len(state["fits"]))
        for name in _PLAIN_STATE:
            setattr(model, name, state[name])
        model.network_ = Network(model.n_features_in_, model.hidden, model.skip)
        model.fits_ = [Fit(**fit) for fit in state["fits"]]
        return model

    def _variance(self, rows: Floats) -> Floats:
        """(1 + jᵀ(JᵀJ + alpha/beta·I)⁻¹j) / 2·beta for each row's j, averaged over networks."""
        variances = [
            (1 + np.square(self.network_.jacobian(fit.weights, rows) @ factor.T).sum(axis=1))
            / (2 * fit.beta)
            for fit, factor in zip(self.fits_, self.posteriors_, strict=True)
        ]
        return np.mean(variances, axis=0)
