"""Kernel ridge regression, with a linear or a Gaussian kernel."""

import numpy as np
from scipy.linalg import lapack

from foreload.arrays import Floats
from foreload.learners.distances import squared_distances

# Smaller values of a kernel would multiply to float32 denormals, which are very slow.
LEAST_EXPONENT = -20.0
# A row of which the rows before it leave less than this unexplained is as good as a copy.
LEAST_PIVOT = 1e-6


def kernel_matrix(X: Floats, known: int, sharpness: float) -> Floats:
    """Between all rows of `X` and the first `known`, whose total variance v sets the scale.

    It is exp(−sharpness·distance²/2v), or for a sharpness of 0 the centred inner product over v.
    """
    X = X - X[:known].mean(axis=0)
    variance = float(np.square(X[:known]).sum()) / known or 1.0
    if not sharpness:
        return X @ X[:known].T / variance
    exponents = squared_distances(X, X[:known]) * (-sharpness / (2 * variance))
    return np.exp(np.maximum(exponents, LEAST_EXPONENT))


def solve_dual(kernel: Floats, ridge: float, target: Floats) -> Floats:
    """Each known row's weight, for a centred target; zeros if rounding leaves no solution."""
    system = kernel.copy()
    system.flat[:: len(system) + 1] += ridge
    solve = lapack.get_lapack_funcs("posv", (system,))
    _, weights, failed = solve(system.T, target, lower=1, overwrite_a=1)
    return np.zeros_like(weights) if failed else weights


def spanning_rows(kernel: Floats, values: Floats, most: int) -> list[int]:
    """The rows whose kernels best span a function with these `values`, by pivoted Cholesky."""
    basis, unexplained = np.zeros((most, len(kernel))), kernel.diagonal().copy()
    kept: list[int] = []
    while len(kept) < most and (new := unexplained > LEAST_PIVOT).any():
        row = int(np.where(new, values**2 / np.maximum(unexplained, LEAST_PIVOT), -1).argmax())
        basis[len(kept)] = added = (kernel[row] - basis[:, row] @ basis) / unexplained[row] ** 0.5
        values = values - values[row] / added[row] * added
        unexplained -= added**2
        kept.append(row)
    return kept
