"""New rows against those that a table model learned from."""

import json

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from foreload.tables import learn
from foreload.tables.drift import check_rows, stability


@pytest.fixture(scope="module")
def model(buildings):
    return learn(buildings(400), "use", models="linear")


def raised(model, frame):
    return {(alarm.subject, alarm.check) for alarm in check_rows(model, frame).alarms}


def test_the_chance_is_that_of_a_g_test():
    old, new = np.array([30, 50, 20]), np.array([10, 8, 12])
    expected = chi2_contingency([old, new], lambda_="log-likelihood").pvalue
    assert stability(old, new)[1] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [3, 15, 40, 3000])
def test_rows_like_the_training_ones_raise_nothing(model, buildings, rows):
    assert not any(raised(model, buildings(rows, seed)) for seed in range(1, 5))


def test_each_kind_of_drift_is_named(model, buildings):
    new = buildings(100, seed=1)
    inputs = new.drop(columns="use")
    assert raised(model, inputs.assign(area=new["area"] + 50)) == {("area", "drift")}
    assert raised(model, inputs.replace("shop", "mall")) == {("kind", "drift")}
    assert raised(model, inputs.assign(area=new["area"].iloc[:50])) == {("area", "drift")}
    assert raised(model, inputs.assign(noise=new["noise"] + 3)) == set()
    assert raised(model, new.assign(use=new["use"] + 20)) == {("use", "error")}


def test_the_command_checks_a_table_model_on_new_rows(model, buildings, cli):
    model.save("m")
    buildings(100, seed=1).to_csv("same.csv", index=False)
    buildings(100, seed=1).assign(temperature=40).to_csv("hot.csv", index=False)
    assert not json.loads(cli("monitor", "m", "same.csv", "--json").stdout)["alarm"]
    assert "ALARM temperature" in cli("monitor", "m", "hot.csv", status=3).stdout
    assert "new rows" in cli("monitor", "m", status=2).stderr
