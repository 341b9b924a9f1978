"""scikit-learn estimators that know nothing of time."""

from typing import TYPE_CHECKING

from foreload import lazy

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
__getattr__, __dir__ = lazy.exports(__name__, _HOMES)
