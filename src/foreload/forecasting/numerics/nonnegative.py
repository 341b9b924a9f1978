"""Small non-negative least squares. SciPy's takes a quarter of a daily update to import."""

import numpy as np

from foreload.arrays import Floats

# A coefficient is freed only if the slope at zero is beyond rounding, as a share of the moments.
TOLERANCE = 1e-9


def solve_nonnegative(gram: Floats, moments: Floats) -> Floats:
    """The w ≥ 0 that minimises ½ wᵀ gram w − momentsᵀ w, for a positive definite `gram`.

    This is Murty's (1974) pivoting, which visits no set of free coefficients twice.
    """
    free, least_slope = np.ones(len(gram), bool), TOLERANCE * np.abs(moments).max()
    for _ in range(2 ** len(gram)):
        solution = np.zeros(len(gram))
        solution[free] = np.linalg.solve(gram[free][:, free], moments[free])
        wrong = np.where(free, solution < 0, moments - gram @ solution > least_slope)
        if not wrong.any():
            break
        free[wrong.argmax()] ^= True
    return solution.clip(0)
