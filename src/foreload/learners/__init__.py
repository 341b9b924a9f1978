"""scikit-learn estimators that know nothing of time."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foreload.learners.c45 import C45Classifier as C45Classifier
    from foreload.learners.crbm import CRBMRegressor as CRBMRegressor
    from foreload.learners.game import GAMEClassifier as GAMEClassifier
    from foreload.learners.game import GAMERegressor as GAMERegressor
    from foreload.learners.gmdh import GMDHClassifier as GMDHClassifier
    from foreload.learners.gmdh import GMDHRegressor as GMDHRegressor
    from foreload.learners.mlp import BayesianMLPRegressor as BayesianMLPRegressor
    from foreload.learners.rbf import RBFRegressor as RBFRegressor

# Resolved on first use: a forecast needs `levenberg` but should not pay for scikit-learn.
_HOMES = {
    "BayesianMLPRegressor": "mlp",
    "C45Classifier": "c45",
    "CRBMRegressor": "crbm",
    "GAMEClassifier": "game",
    "GAMERegressor": "game",
    "GMDHClassifier": "gmdh",
    "GMDHRegressor": "gmdh",
    "RBFRegressor": "rbf",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreload.learners' has no attribute {name!r}")
    return getattr(import_module(f"foreload.learners.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
