"""Ridge regression on standardised rows, as the last layer of other learners."""

import numpy as np

from foreload.arrays import Floats


def ridge(X: Floats, y: Floats, penalty: float, weights: Floats | None = None) -> Floats:
    """The slopes and then the intercept. `penalty` is per row, so it suits any number of them."""
    design = np.c_[X, np.ones(len(X))]
    weighted = design.T if weights is None else design.T * weights
    gram = weighted @ design + penalty * len(X) * np.diag(np.r_[np.ones(X.shape[1]), 1e-3])
    return np.linalg.solve(gram, weighted @ y)
