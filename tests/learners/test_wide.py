import json

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from foreload.learners import GAMEClassifier, GAMERegressor
from foreload.learners.kernels import kernel_matrix, solve_dual, spanning_rows
from foreload.learners.relevance import by_relevance

QUICK = {"n_models": 2, "generations": 2, "max_layers": 3, "polish_steps": 20, "random_state": 0}


def noise(rows, inputs):
    return np.random.default_rng(0).normal(size=(rows, inputs))


def test_a_few_strong_inputs_are_found_among_many_and_rank_first():
    X = noise(1200, 300)
    y = (X[:, 7] > 0.5) | (np.abs(X[:, 250]) < 0.5)
    model = GAMEClassifier(**QUICK).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9  # logistic regression gets 0.55
    assert set(model.feature_ranking().feature[:2]) == {"x7", "x250"}


def test_a_short_sum_is_found_among_many_inputs():
    X = noise(1080, 400)
    y = X[:, [3, 100, 399]].sum(axis=1) + 0.3 * np.random.default_rng(1).normal(size=len(X))
    assert GAMERegressor(**QUICK).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9  # at best 0.97


@pytest.mark.parametrize("kind", ["spread", pytest.param("mean", marks=pytest.mark.slow)])
def test_many_weak_inputs_are_all_read_and_export_exactly(kind):
    y = np.arange(1120) % 2
    if kind == "spread":  # No line divides these classes.
        X = noise(len(y), 24) * (1 + y[:, None])
    else:
        X = noise(len(y), 250) + 0.3 * y[:, None]
    model = GAMEClassifier(**QUICK).fit(X[:120], y[:120])
    assert model.score(X[120:], y[120:]) > 0.92

    restored = GAMEClassifier.from_state(json.loads(json.dumps(model.to_state())))
    np.testing.assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
    equations, namespace = model.equations(), {}
    exec(equations.python(), namespace)
    exported = [namespace["predict"](dict(zip(model.input_names_, x, strict=True))) for x in X[-9:]]
    assert [p[1] for p in exported] == pytest.approx(model.predict_proba(X[-9:])[:, 1])
    assert equations.spreadsheet().iloc[0].str.len().max() < 8192
    assert "Distance" not in equations.latex()


def test_labels_of_pure_noise_get_timid_probabilities():
    X, y = noise(600, 500), np.arange(600) % 2
    probabilities = GAMEClassifier(**QUICK | {"n_models": 6}).fit(X[:100], y[:100]).predict_proba(X)
    assert np.abs(probabilities[100:] - 0.5).mean() < 0.15


@pytest.mark.parametrize("estimator", [GAMEClassifier, GAMERegressor])
def test_one_odd_row_and_flags_that_are_set_once_do_no_harm(estimator):
    X, y = np.eye(30), (np.arange(30) == 0).astype(int)
    assert np.isfinite(estimator(**QUICK).fit(X, y).predict_members(X)).all()


def test_trends_bends_and_products_come_before_noise():
    X = noise(300, 100)
    y = X[:, 10] + np.abs(X[:, 20]) * 1.5 + X[:, 30] * X[:, 40]
    assert set(by_relevance(X.T, y)[:4]) == {10, 20, 30, 40}


def test_kernel_ridge_agrees_with_scikit_learn():
    X = noise(50, 4)
    y = np.sin(X[:40, 0])
    kernel = kernel_matrix(X, 40, sharpness=2)
    gamma = 1 / X[:40].var(axis=0).sum()
    expected = KernelRidge(0.1, kernel="rbf", gamma=gamma).fit(X[:40], y).predict(X[40:])
    np.testing.assert_allclose(kernel[40:] @ solve_dual(kernel[:40], 0.1, y), expected, atol=1e-6)


def test_the_row_behind_a_function_spans_it_and_copies_are_passed_over():
    kernel = kernel_matrix(np.tile(noise(6, 3), (2, 1)), 12, sharpness=2)
    rows = spanning_rows(kernel, kernel[4], most=10)
    assert rows[0] % 6 == 4 and sorted(row % 6 for row in rows) == list(range(6))
