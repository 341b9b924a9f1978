import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from foreload.learners import GAMEClassifier, GAMERegressor
from foreload.learners.diagrams import diversity_history
from foreload.learners.units import UNIT_TYPES

QUICK = {"generations": 3, "max_layers": 4, "polish_steps": 20, "random_state": 0}


def formula(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4400, 6))
    y = formula(X) + rng.normal(0, 0.1, len(X))
    model = GAMERegressor(random_state=0, max_layers=5, closing_nodes=6, polish_steps=25)
    return model.fit(X[:400], y[:400]), X[400:], y[400:]


def test_a_formula_is_recovered_and_its_irrelevant_inputs_rank_last(fitted):
    model, X, _ = fitted
    inside = X[(np.abs(X) < 2).all(axis=1)]
    assert np.std(model.predict(inside) - formula(inside)) < 0.06  # the noise is 0.1
    ranking = model.feature_ranking().set_index("feature")
    for measure in ranking:
        assert set(ranking[measure].nsmallest(3).index) == {"x3", "x4", "x5"}


def test_credibility_falls_outside_the_training_region(fitted):
    model, *_ = fitted
    credibility = model.credibility(np.outer([0.2, 4, 1e6, 1e300], np.ones(6)))
    assert credibility[0] > 0.8 and credibility[1] < 0.1 and (credibility[2:] < 1e-6).all()


def test_the_least_credible_tenth_has_larger_errors(fitted):
    model, X, y = fitted
    errors = np.abs(model.predict(X) - y)[model.credibility(X).argsort()]
    assert errors[:400].mean() > 1.5 * errors[400:].mean()


def test_the_error_bar_covers_nine_in_ten_new_rows(fitted):
    model, X, y = fitted
    covered = np.abs(model.predict(X) - y) <= model.predict_error(X)
    assert covered.mean() == pytest.approx(0.9, abs=0.04)  # two standard errors at 240 rows


def test_two_spirals_are_fitted_without_the_external_criterion():
    turn = np.arange(97)
    arm = (
        6.5 * (104 - turn) / 104 * np.array([np.sin(turn * np.pi / 16), np.cos(turn * np.pi / 16)])
    )
    X, y = np.vstack([arm.T, -arm.T]), np.repeat([0, 1], 97)
    assert GAMEClassifier(1, criterion="none", random_state=0).fit(X, y).score(X, y) == 1


def test_a_curved_boundary_is_learned_and_doubted_where_it_runs():
    X = np.random.default_rng(0).uniform(-1, 1, (1300, 3))
    y = np.where(np.hypot(X[:, 0], X[:, 1]) < 0.7, "in", "out")
    model = GAMEClassifier(3, **QUICK).fit(X[:300], y[:300])
    right, credibility = model.predict(X[300:]) == y[300:], model.credibility(X[300:])
    assert right.mean() > 0.95
    assert credibility[~right].mean() < credibility[right].mean() - 0.2
    assert model.credibility([[9, 9, 9]]) < 0.01


def test_crowding_keeps_more_diversity_than_a_plain_genetic_algorithm():
    X, y = make_friedman1(200, random_state=0)

    def last_diversity(niching):
        settings = {"units": "linear", "generations": 20, "max_layers": 2, "polish_steps": 0}
        history = diversity_history(
            GAMERegressor(niching=niching, random_state=0, **settings).fit(X, y)
        )
        return history.groupby(["member", "layer"]).diversity.last().mean()

    assert last_diversity("both") > 1.2 * last_diversity("none")


@pytest.mark.parametrize("unit", UNIT_TYPES)
def test_each_unit_type_can_build_a_model_alone(unit):
    X = np.random.default_rng(0).uniform(size=(100, 2))
    y = X[:, 0] + 0.5 * X[:, 1]
    model = GAMERegressor(1, units=unit, closing_nodes=0, **QUICK).fit(X, y)
    assert {u.form.name for u in model.ensemble_.graphs[0][0].units} == {unit}
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize(
    "setting",
    [
        {"optimiser": ["LM", "PSO"]},
        {"criterion": "all-rows"},
        {"criterion": "none"},
        {"penalty": "noise"},
    ],
    ids=str,
)
def test_other_settings_learn_too(setting):
    X = np.random.default_rng(0).uniform(size=(80, 2))
    y = X[:, 0] * X[:, 1]
    assert GAMERegressor(1, **QUICK | {"generations": 1}, **setting).fit(X, y).score(X, y) > 0.98


def test_the_penalty_shortens_polynomials():
    X, y = make_friedman1(150, noise=3, random_state=0)

    def terms(penalty):
        model = GAMERegressor(units="polynomial", penalty=penalty, polish_steps=0, random_state=0)
        graphs = model.set_params(max_layers=4).fit(X, y).ensemble_.graphs
        return sum(len(unit.form.terms) for (graph,) in graphs for unit in graph.units)

    assert terms("complexity") < terms("none")
