import numpy as np
import pytest
from scipy.optimize import nnls

from foreload.forecasting.numerics.nonnegative import solve_nonnegative


@pytest.mark.parametrize("columns", [1, 3, 8, 25])
@pytest.mark.parametrize("shared", [0, 30], ids=["apart", "alike"])
def test_it_equals_scipys_solution(columns, shared):
    rng = np.random.default_rng(0)
    for _ in range(20):
        X = rng.normal(size=(60, columns)) + shared * rng.normal(size=(60, 1))
        y = rng.normal(size=60) + X[:, 0]
        np.testing.assert_allclose(solve_nonnegative(X.T @ X, X.T @ y), nnls(X, y)[0], atol=1e-7)
