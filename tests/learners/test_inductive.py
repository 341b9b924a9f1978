import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

from foreload.errors import InputError, LimitError, ModelFileError
from foreload.learners import GAMEClassifier, GAMERegressor, GMDHClassifier, GMDHRegressor

SMALL = {"population": 6, "generations": 1, "max_layers": 2, "polish_steps": 6, "random_state": 0}
GAMES = [GAMERegressor(2, **SMALL), GAMEClassifier(2, **SMALL)]
MODELS = GAMES + [
    learner(algorithm, max_layers=3, random_state=0)
    for learner in (GMDHRegressor, GMDHClassifier)
    for algorithm in ("mia", "combi", "modgmdh")
]
each_model = pytest.mark.parametrize(
    "model", MODELS, ids=lambda model: type(model).__name__ + getattr(model, "algorithm", "")
)


def table(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns))


def fit(model, X):
    y = np.resize([0.0, 1.0, 2.0], len(X)) + X[:, 0] / (np.abs(X[:, 0]).max() or 1)
    y = np.argsort(y).argsort() * 3 // len(y) if is_classifier(model) else y
    return clone(model).fit(X, y), y


@pytest.mark.slow
@parametrize_with_checks(MODELS)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@each_model
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "X",
    [
        pytest.param(table(10, 3), id="ten rows"),
        pytest.param(table(2, 2), id="two rows"),
        pytest.param(table(12, 300), id="more columns than rows"),
        pytest.param(table(30, 3) * [1, 0, 1] + 7, id="a constant column"),
        pytest.param(np.ones((30, 2)), id="only constant columns"),
        pytest.param(np.repeat(table(30, 1), 3, axis=1), id="copied columns"),
        pytest.param(table(30, 3) * [1e140, 1e-200, 1], id="extreme sizes"),
    ],
)
def test_awkward_tables_give_bounded_answers_anywhere(model, X):
    model, y = fit(model, X)
    far = np.vstack([X, X * -1e6, np.full_like(X, 1e305)])
    assert (np.abs(model.predict(far) - y.mean()) <= 1.25 * np.ptp(y)).all()
    assert ((model.credibility(far) >= 0) & (model.credibility(far) <= 1)).all()
    json.dumps(model.to_state(), allow_nan=False)


@each_model
def test_saved_state_gives_the_same_answers(model):
    X = table(60, 3)
    model, _ = fit(model, X)
    copy = type(model).from_state(json.loads(json.dumps(model.to_state())))
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    np.testing.assert_array_equal(copy.credibility(2 * X), model.credibility(2 * X))
    assert copy.get_params() == model.get_params()
    pd.testing.assert_frame_equal(copy.feature_ranking(), model.feature_ranking())


def test_damaged_state_is_refused():
    state = fit(GMDHRegressor(), table(30, 3))[0].to_state()
    state["ensemble"]["graphs"][0][0]["units"][0]["inputs"] = [0, 99]
    with pytest.raises(ModelFileError, match="damaged"):
        GMDHRegressor.from_state(state)


@pytest.mark.parametrize("members", [1, 6])
def test_error_bars_cover_their_share_on_average_over_tables(members):
    covered = []
    for seed in range(12):
        X, y = make_friedman1(1300, 5, noise=1, random_state=seed)
        model = GMDHRegressor(max_layers=3, n_models=members, random_state=0).fit(X[:300], y[:300])
        errors = np.abs(model.predict(X[300:]) - y[300:])
        covered.append([errors <= model.predict_error(X[300:], level) for level in (0.5, 0.9)])
    assert np.mean(covered, axis=(0, 2)) == pytest.approx([0.5, 0.9], abs=0.03)


def test_a_constant_target_is_predicted():
    model = clone(GAMES[0]).fit(table(20, 2), np.full(20, 7.0))
    np.testing.assert_allclose(model.predict(table(5, 2) * 100), 7)


def test_a_class_of_two_rows_is_learned():
    X, y = table(60, 2), np.array(["rare"] * 2 + ["common"] * 58)
    X[:2] += 8
    assert (GAMEClassifier(3, **SMALL).fit(X, y).predict(X) == y).all()


def test_a_weighted_ensemble_favours_members_with_low_errors():
    model, _ = fit(GMDHRegressor(n_models=5, ensemble="weighted", random_state=0), table(90, 3))
    weights = model.ensemble_.weights
    assert weights.argmax() == model.member_errors_.argmin() != weights.argmin()
    X = table(5, 3)
    np.testing.assert_allclose(model.predict(X), weights @ model.predict_members(X))


@pytest.mark.parametrize(
    ("column", "message"),
    [(list("abab"), "'tariff' is not numeric"), ([1, None, 2, 3], "'tariff' has missing")],
)
def test_an_unusable_column_is_named(column, message):
    with pytest.raises(InputError, match=message):
        GAMERegressor().fit(pd.DataFrame({"size": [1, 2, 3, 4], "tariff": column}), [1, 2, 3, 4])


@pytest.mark.parametrize(
    "model",
    [
        GAMERegressor(0),
        GAMERegressor(units=["linear", "cubic"]),
        GAMERegressor(optimiser=[]),
        GAMERegressor(population=2.5),
        GMDHRegressor("ria"),
    ],
    ids=str,
)
def test_a_bad_setting_is_refused(model):
    with pytest.raises(InputError, match="must be"):
        model.fit(table(10, 2), np.arange(10))


def test_unusable_classes_are_refused():
    with pytest.raises(InputError, match="only one class"):
        GAMEClassifier().fit(table(10, 2), np.zeros(10))
    with pytest.raises(LimitError, match="150 classes"):
        GAMEClassifier().fit(table(600, 2), np.arange(600) // 4)
