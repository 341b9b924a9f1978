import numpy as np
import pytest
from sklearn.linear_model import Ridge

from foreload.errors import UnsuitableError
from foreload.learners import boosting
from foreload.learners.ridge import ridge, solve_gram

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = X @ [1.0, -2.0, 0.0] + 0.1 * RNG.normal(size=300)


def test_ridge_agrees_with_scikit_learn():
    weights = np.linspace(0.1, 2, len(X))
    expected = Ridge(30.0, fit_intercept=False).fit(X, Y, weights).coef_
    assert ridge(X, Y, 30.0, weights) == pytest.approx(expected)
    rows = np.c_[X, Y] * np.sqrt(weights)[:, None]
    stacked = solve_gram(np.stack([rows.T @ rows] * 2), [30.0] * 3)
    assert stacked == pytest.approx(np.stack([expected] * 2))


def test_trees_are_reproducible_text():
    trees = boosting.train(X, Y, 60, seed=2**40)
    assert trees == boosting.train(X, Y, 60, seed=2**40)
    assert np.corrcoef(boosting.predict(trees, X), Y)[0, 1] > 0.95


def test_a_missing_openmp_is_a_named_error(lose_openmp):
    lose_openmp()
    with pytest.raises(UnsuitableError) as raised:
        boosting.train(X, Y, 5, seed=0)
    assert raised.value.code == "no-openmp"
