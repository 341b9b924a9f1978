import json

import numpy as np
import pandas as pd
import pytest

from foreload.errors import InputError
from foreload.learners import GMDHClassifier, GMDHRegressor
from foreload.learners.diagrams import diversity_history, network_diagram
from foreload.learners.interesting import interesting_curves, interesting_surfaces
from foreload.learners.responses import response_curve, response_surface
from foreload.plots.networks import diversity_chart, network_chart, ranking_chart
from foreload.plots.responses import curve_chart, regions_chart, surface_chart, with_rows
from foreload.plots.theme import to_plotly

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(0, 10, (400, 3)), columns=["flow", "<b>valve</b>", "head"])
VALVE = X.columns[1]
Y = (X.flow + X["head"]) * X[VALVE] + RNG.normal(0, 1, 400)


@pytest.fixture(scope="module")
def regressor():
    return GMDHRegressor("combi", n_models=4, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def classifier():
    labels = np.where(X.flow > X["head"], "open", "shut")
    return GMDHClassifier("modgmdh", n_models=3, max_layers=3, random_state=0).fit(X, labels)


def test_a_curve_follows_the_formula_and_loses_credibility_beyond_the_data(regressor):
    curve = response_curve(regressor, "flow", {VALVE: 4, "head": 2}, span=(0, 12), points=13)
    np.testing.assert_allclose(curve["mean"], (curve.x + 2) * 4, atol=1)
    assert (curve.low <= curve["mean"]).all() and (curve["mean"] <= curve.high).all()
    assert curve.credibility[12] < 0.1 < 0.8 < curve.credibility[5]


def test_surfaces_and_class_regions_follow_the_formula(regressor, classifier):
    surface = response_surface(regressor, "flow", VALVE, {"head": 3}, points=6)
    np.testing.assert_allclose(surface.prediction, (surface.x + 3) * surface.y, atol=1.5)
    regions = response_surface(classifier, "flow", "head", points=10).query("credibility > 0.8")
    assert len(regions) > 80
    regions = regions.query("abs(x - y) > 1")
    assert ((regions.prediction == "open") == (regions.x > regions.y)).all()


def test_the_search_opens_the_valve_that_makes_the_other_inputs_matter(regressor):
    views = interesting_curves(regressor, X, "flow")
    assert views[0].fixed[VALVE] > 7 and np.ptp(views[0].span) > 8
    assert views[0].fitness >= views[1].fitness and views[0].fixed != views[1].fixed
    assert interesting_surfaces(regressor, X, "flow", "head")[0].fixed[VALVE] > 9


def test_every_view_passes_through_a_row_of_the_table(regressor):
    views = interesting_curves(regressor, X, "flow")
    rows = X.drop(columns="flow").to_dict("records")
    assert len(views) == 3 and all(view.fixed in rows for view in views)


def test_an_unknown_input_is_named(regressor):
    with pytest.raises(InputError, match="'speed'"):
        response_curve(regressor, "speed")


def test_the_diagram_shows_the_units_of_the_equations(classifier):
    nodes = network_diagram(classifier, member=1)
    assigned = dict(
        line.split(" = ") for line in classifier.equations(member=1).text().splitlines()
    )
    for unit in nodes[nodes.kind != "input"].itertuples():
        assert unit.label in assigned
        assert unit.layer == nodes.layer[list(unit.inputs)].max() + 1


def test_charts_are_valid_plotly_and_keep_names_as_text(regressor, classifier):
    charts = [
        network_chart(network_diagram(regressor)),
        ranking_chart(regressor.feature_ranking()),
        diversity_chart(diversity_history(classifier)),
        curve_chart(response_curve(regressor, VALVE), VALVE, "power"),
        curve_chart(response_curve(classifier, VALVE), VALVE, "state"),
        surface_chart(response_surface(regressor, "flow", VALVE, points=5), "flow", VALVE, "power"),
        regions_chart(response_surface(classifier, "flow", "head", points=5), "flow", "head"),
    ]
    charts.append(with_rows(charts[-1], X.flow, X["head"]))
    for chart in charts:
        assert to_plotly(chart).data
        assert "<b>" not in json.dumps(chart, allow_nan=False)
