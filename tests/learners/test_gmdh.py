import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.datasets import load_iris, make_friedman1
from sklearn.model_selection import cross_val_score

from foreload.learners import GMDHClassifier, GMDHRegressor


def test_combi_recovers_a_formula_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(10, 30, (1500, 5)), columns=[*"abcde"])
    y = 40 + 2 * X.a - 0.5 * X.b * X.c + rng.normal(0, 0.5, len(X))
    model = GMDHRegressor("combi", random_state=0).fit(X, y)
    a, b, c = sympy.symbols("a b c")
    formula = model.equations().expanded()
    assert formula.free_symbols == {a, b, c}
    terms = formula.as_coefficients_dict()
    assert [terms[a], terms[b * c], terms[1]] == pytest.approx([2, -0.5, 40], rel=0.02)
    assert set(model.feature_ranking().feature[-2:]) == {"d", "e"}


def test_combi_finds_six_inputs_among_thirty_five():
    rng = np.random.default_rng(0)
    X, used = rng.normal(size=(3000, 35)), [0, 7, 8, 20, 33, 34]
    model = GMDHRegressor("combi", degree=1, random_state=0)
    model.fit(X, X[:, used].sum(axis=1) + rng.normal(0, 0.3, len(X)))
    assert model.equations().columns == used


def test_combi_takes_no_power_of_a_flag():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 6)) < 0.3).astype(float)
    model = GMDHRegressor("combi", degree=3, random_state=0)
    model.fit(X, X.sum(axis=1) + rng.normal(0, 0.1, 300))
    assert not model.equations().expanded().atoms(sympy.Pow)


def test_one_layer_of_mia_is_the_best_pairs_least_squares_fit():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 4))
    u, v = X[:, 1], X[:, 3]
    y = u * v - v**2 + u + rng.normal(0, 0.05, 300)
    design = np.column_stack([u**0, u, v, u * v, u**2, v**2])
    ours = GMDHRegressor(max_layers=1, random_state=0).fit(X, y).predict(X)
    np.testing.assert_allclose(ours, design @ np.linalg.lstsq(design, y)[0], atol=1e-5)


@pytest.mark.parametrize("algorithm", ["mia", "combi", "modgmdh"])
def test_each_algorithm_learns_numbers_and_classes(algorithm):
    X, y = make_friedman1(900, 6, noise=0.5, random_state=0)
    model = GMDHRegressor(algorithm, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.85  # a linear model reaches 0.75
    classifier = GMDHClassifier(algorithm, random_state=0)
    assert cross_val_score(classifier, *load_iris(return_X_y=True), cv=3).mean() > 0.92
