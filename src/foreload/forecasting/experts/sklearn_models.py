"""The families that are regressors on the feature rows, each on a bounded number of them."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.experts.regression import Regressor, RowExpert
from foreload.learners.crbm import CRBMRegressor
from foreload.learners.game import GAMERegressor
from foreload.learners.gmdh import GMDHRegressor
from foreload.learners.inductive import InductiveRegressor
from foreload.learners.rbf import RBFRegressor


class _FixedEpochs(Regressor):
    """For a network that is stopped on purpose, before it can learn the noise."""

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            super().fit_rows(X, y, rng)


@dataclass
class Inductive(Regressor):
    """GMDH or GAME, whose fitted form is plain data and goes into the model file."""

    estimator: InductiveRegressor

    def state(self) -> dict[str, object]:  # type: ignore[override]
        return {**(RowExpert.state(self) or {}), "model": self.fitted.to_state()}

    def restore(self, state: dict) -> None:
        super().restore({name: value for name, value in state.items() if name != "model"})
        self.fitted = type(self.estimator).from_state(state["model"])


def linear() -> Expert:
    return Regressor(Ridge(100.0))


def tree() -> Expert:
    return Regressor(DecisionTreeRegressor(min_samples_leaf=0.01, max_leaf_nodes=32), 12_000)


def bagged_trees() -> Expert:
    trees = BaggingRegressor(DecisionTreeRegressor(min_samples_leaf=8), 30, max_samples=0.2)
    return Regressor(trees, 8000)


def forest() -> Expert:
    trees = RandomForestRegressor(60, min_samples_leaf=5, max_features=0.25, max_samples=0.3)
    return Regressor(trees, 8000)


def svr() -> Expert:
    return Regressor(SVR(C=1.0, epsilon=0.2), 4000)


def backprop() -> Expert:
    network = MLPRegressor(
        hidden_layer_sizes=(48,), alpha=1.0, batch_size=128, learning_rate_init=0.002, max_iter=30
    )
    return _FixedEpochs(network, 12_000)


def rbf() -> Expert:
    return Regressor(RBFRegressor(), 12_000)


def crbm() -> Expert:
    return Regressor(CRBMRegressor())


def gmdh() -> Expert:
    return Inductive(GMDHRegressor(survivors=12, max_layers=4, n_models=3), 8000)


def game() -> Expert:
    return Inductive(GAMERegressor(3, generations=4, max_layers=3, polish_steps=15), 6000)
