import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import BayesianRidge

from foreload.learners.levenberg import levenberg_marquardt, normal_equations


def linear_problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 15))
    y = X @ rng.normal(0, 0.3, 15) + rng.normal(size=40)
    return X, y, (lambda w: y - X @ w, lambda w, e: normal_equations([(X, e)]), np.ones(15))


def test_evidence_on_a_linear_model_matches_bayesian_ridge():
    X, y, problem = linear_problem()
    fit = levenberg_marquardt(*problem, tolerance=0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(fit.weights, ridge.coef_, atol=1e-4)
    assert 2 * fit.alpha == pytest.approx(ridge.lambda_, rel=1e-3)
    assert 2 * fit.beta == pytest.approx(ridge.alpha_, rel=1e-3)


def test_plain_training_matches_scipy_on_a_curve():
    t = np.linspace(0, 3, 50)
    y = 2 * np.exp(-1.3 * t) + np.random.default_rng(0).normal(0, 0.02, 50)

    def residuals(w):
        return y - w[0] * np.exp(w[1] * t)

    def equations(w, errors):
        jacobian = np.exp(w[1] * t)[:, None] * np.c_[np.ones(50), w[0] * t]
        return normal_equations([(jacobian, errors)])

    fit = levenberg_marquardt(residuals, equations, np.ones(2), bayesian=False)
    np.testing.assert_allclose(fit.weights, least_squares(residuals, [1, -1]).x, atol=1e-4)
    assert fit.alpha == 0
