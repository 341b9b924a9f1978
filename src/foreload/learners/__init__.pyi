from .c45 import C45Classifier as C45Classifier
from .crbm import CRBMRegressor as CRBMRegressor
from .game import GAMEClassifier as GAMEClassifier
from .game import GAMERegressor as GAMERegressor
from .gmdh import GMDHClassifier as GMDHClassifier
from .gmdh import GMDHRegressor as GMDHRegressor
from .mlp import BayesianMLPRegressor as BayesianMLPRegressor
from .rbf import RBFRegressor as RBFRegressor
