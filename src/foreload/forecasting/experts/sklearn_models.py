"""The families that are regressors on the feature rows, each on a bounded number of them."""

import warnings
from dataclasses import dataclass
from typing import Any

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

# The most rows to learn from, by what a row costs the family: more gain little, and take longer.
CHEAP_ROWS, ENSEMBLE_ROWS, GAME_ROWS, KERNEL_ROWS = 12_000, 8000, 6000, 4000
# These families learn what a linear correction leaves, which is mostly noise. So each is held
# smooth, by a penalty, large leaves, small samples or few steps; looser settings follow the noise.
RIDGE_PENALTY = 100.0
TREE = {"min_samples_leaf": 0.01, "max_leaf_nodes": 32}
BAGGING, BAGGED_TREE = {"n_estimators": 30, "max_samples": 0.2}, {"min_samples_leaf": 8}
FOREST = {"n_estimators": 60, "min_samples_leaf": 5, "max_features": 0.25, "max_samples": 0.3}
SUPPORT_VECTORS = {"C": 1.0, "epsilon": 0.2}
NETWORK = {"hidden_layer_sizes": (48,), "alpha": 1.0}
DESCENT = {"batch_size": 128, "learning_rate_init": 0.002, "max_iter": 30}
# Smaller searches than a table gets, since they are repeated at every refit.
GMDH: dict[str, Any] = {"n_models": 3, "survivors": 12, "max_layers": 4}
GAME: dict[str, Any] = {"n_models": 3, "generations": 4, "max_layers": 3, "polish_steps": 15}
GAME["wide"] = False  # Neighbouring intervals are too alike to cross-validate each other.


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
    return Regressor(Ridge(RIDGE_PENALTY))


def tree() -> Expert:
    return Regressor(DecisionTreeRegressor(**TREE), CHEAP_ROWS)


def bagged_trees() -> Expert:
    trees = BaggingRegressor(DecisionTreeRegressor(**BAGGED_TREE), **BAGGING)
    return Regressor(trees, ENSEMBLE_ROWS)


def forest() -> Expert:
    return Regressor(RandomForestRegressor(**FOREST), ENSEMBLE_ROWS)


def svr() -> Expert:
    return Regressor(SVR(**SUPPORT_VECTORS), KERNEL_ROWS)


def backprop() -> Expert:
    return _FixedEpochs(MLPRegressor(**NETWORK, **DESCENT), CHEAP_ROWS)


def rbf() -> Expert:
    return Regressor(RBFRegressor(), CHEAP_ROWS)


def crbm() -> Expert:
    return Regressor(CRBMRegressor())


def gmdh() -> Expert:
    return Inductive(GMDHRegressor(**GMDH), ENSEMBLE_ROWS)


def game() -> Expert:
    return Inductive(GAMERegressor(**GAME), GAME_ROWS)
