"""Association rules and the Bayesian network, on days whose truth is known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import foreload
from foreload.errors import InputError
from foreload.explain import error_rules, peak_network, peak_rules
from foreload.explain.bayesian import BayesianNetwork
from foreload.explain.rules import Item, mine_rules

DAYS = 730


def days(seed, memory=0.0):
    rng, time = np.random.default_rng(seed), pd.date_range("2022-01-01", periods=DAYS)
    temperature, wind, noise = lfilter([1], [1, -memory], rng.normal(size=(3, DAYS)))
    columns = {"load": 100 + noise, "temperature": 12 + 6 * temperature, "wind": 5 + wind}
    return pd.DataFrame({"time": time, **columns})


def fitted(frame):
    known = list(frame.columns[2:])
    return foreload.Forecaster(effort="fast", horizon="1d", known=known, clean=False).fit(frame)


@pytest.fixture(scope="module")
def planted():
    """Peaks come on hot weekend days, and nowhere else."""
    frame = days(0)
    frame["load"] += 8 * ((frame["temperature"] > 15) & (frame["time"].dt.day_of_week >= 5))
    return frame, fitted(frame)


def test_a_planted_rule_is_found_with_the_figures_of_the_later_days(planted):
    frame, model = planted
    [rule] = peak_rules(model).itertuples()
    assert rule.conditions == "it is a weekend and temperature is above 15"
    later = frame[DAYS // 2 :]
    peak = later["load"] > later["load"].quantile(0.9)
    holds = (later["temperature"] > 15) & (later["time"].dt.day_of_week >= 5)
    assert (rule.days, rule.support) == (holds.sum(), pytest.approx((holds & peak).mean()))
    assert rule.confidence == pytest.approx(peak[holds].mean())
    assert rule.lift == pytest.approx(peak[holds].mean() / peak.mean())


def test_a_rule_that_stops_holding_is_dropped():
    frame = days(1)
    frame["load"] += 8 * ((frame["temperature"] > 19) & (frame.index < DAYS // 2))
    assert peak_rules(fitted(frame)).empty


@pytest.mark.slow
def test_large_errors_are_traced_to_a_text_driver():
    frame, rng = days(2)[:420], np.random.default_rng(2)
    frame["event"] = rng.choice(["none", "match"], len(frame), p=[0.9, 0.1])
    frame["load"] += (frame["event"] == "match") * rng.normal(0, 10, len(frame))
    assert error_rules(fitted(frame))["conditions"].tolist() == ["event is match"]


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_yields_no_rule(seed):
    assert peak_rules(fitted(days(10 + seed))).empty


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_unrelated_spells_rarely_pass_for_a_rule(memory):
    found = 0
    for seed in range(40):
        noise = lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=(4, DAYS)))
        outcome = 1.0 * (noise[0] > np.quantile(noise[0], 0.9))
        items = [
            Item(str(n), "", side * values > np.quantile(side * values, level))
            for n, values in enumerate(noise[1:])
            for side, level in itertools.product((1, -1), (0.3, 0.7, 0.9))
        ]
        found += len(mine_rules(items, outcome, np.arange(DAYS) >= DAYS // 2)) > 0
    assert found <= 1


def test_the_network_finds_a_known_graph_and_answers_as_counting_does():
    rng = np.random.default_rng(0)
    a, idle = rng.random((2, 20_000)) < 0.4
    b = rng.random(len(a)) < np.where(a, 0.8, 0.1)
    c = rng.random(len(a)) < np.where(b, 0.7, 0.05)
    rows = pd.DataFrame({"a": a, "idle": idle, "b": b, "c": c}).astype(str).astype("category")
    network = BayesianNetwork.learn(rows)
    assert network.parents == {"a": (), "idle": (), "b": ("a",), "c": ("b",)}
    assert network.posterior("c", {"a": "True"})[1] == pytest.approx(c[a].mean(), abs=0.01)
    assert network.posterior("a", {"c": "True"})[1] == pytest.approx(a[c].mean(), abs=0.01)


def test_the_chance_of_a_peak_follows_the_planted_rule(planted):
    peaks = peak_network(planted[1])
    assert peaks.chance() == pytest.approx(0.1, abs=0.02)
    assert peaks.chance(temperature=25, day="weekend") > 0.8
    assert peaks.chance({" Temperature": "Very High", "day": "weekday"}) < 0.1
    assert peaks.chance(temperature=0, day="weekend", peak_the_day_before=False) < 0.15
    assert peaks.skill > 0.5
    with pytest.raises(InputError, match="The conditions are: season, day, temperature"):
        peaks.chance(humidity=3)
    with pytest.raises(InputError, match="or a number"):
        peaks.chance(temperature="nan")
