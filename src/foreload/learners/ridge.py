"""Ridge regression: the one solve behind every penalised least-squares fit."""

import numpy as np
from numpy.typing import ArrayLike

from foreload.arrays import Floats

# The share of the penalty that an intercept bears: just enough to keep the system regular.
INTERCEPT_SHARE = 1e-3


def solve_ridge(gram: Floats, moments: Floats, penalty: ArrayLike) -> Floats:
    """Coefficients from XᵀX (… × terms × terms) and Xᵀy (… × terms), for any stack of problems.

    `penalty` is added to the diagonal: one number, or one for each term.
    """
    system = gram + np.eye(gram.shape[-1]) * np.asarray(penalty)
    return np.linalg.solve(system, moments[..., None])[..., 0]


def solve_gram(gram: Floats, penalty: ArrayLike) -> Floats:
    """The same from the Gram matrix of [X, y], whose last row and column are the target's."""
    return solve_ridge(gram[..., :-1, :-1], gram[..., :-1, -1], penalty)


def ridge(X: Floats, y: Floats, penalty: ArrayLike, weights: Floats | None = None) -> Floats:
    """The same from rows × terms, with optional row `weights`. No intercept is added."""
    weighted = X.T if weights is None else X.T * weights
    return solve_ridge(weighted @ X, weighted @ y, penalty)


def ridge_layer(X: Floats, y: Floats, penalty: float, weights: Floats | None = None) -> Floats:
    """A learner's output layer: the slopes and then the intercept. `penalty` is per row."""
    shares = np.r_[np.ones(X.shape[1]), INTERCEPT_SHARE]
    return ridge(np.c_[X, np.ones(len(X))], y, penalty * len(X) * shares, weights)
