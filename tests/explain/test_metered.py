"""Explanations quote the load as metered, whatever the model learns it as."""

import numpy as np
import pytest
from loads import fitted, hidden, hourly

from foreload import explain


@pytest.mark.slow
def test_a_count_of_customers_changes_no_quoted_load():
    frame = hidden(hourly(days=200), 24)
    frame.loc[4000:4009, "load"] += 20
    plain = explain.explain(fitted(frame), ["parts", "responses", "unusual", "similar_days"])
    topics = ["parts", "responses", "unusual", "similar_days", "error_rules"]
    counted = explain.explain(fitted(frame.assign(customers=500), per="customers"), topics)
    assert not counted.missing and [note.code for note in counted.notes] == ["explained-load"]
    for topic, columns in {
        "parts": ["usual", "weather", "events"],
        "responses": ["effect"],
        "unusual": ["actual", "expected"],
        "similar_days": ["mean", "peak"],
    }.items():
        ours, right = (getattr(one, topic)[columns].to_numpy() for one in (counted, plain))
        assert len(right) and ours == pytest.approx(right, abs=0.5)


def test_an_event_under_way_is_a_part_of_its_own():
    frame = hourly(days=60).drop(columns="temperature")
    calm = explain.forecast_parts(fitted(frame))
    frame.loc[len(frame) - 12 :, "load"] += 75
    found = explain.explain(fitted(frame), ["parts"])
    assert found.parts["usual"].to_numpy() == pytest.approx(calm["usual"].to_numpy(), abs=0.5)
    assert found.parts["events"].between(35, 80).all() and found.parts["recent"].abs().max() < 8
    assert found.doubts[1].code == "event-under-way"


def test_a_step_is_an_unusual_period_and_a_leak_at_the_level_that_it_had():
    frame = hourly(days=130).drop(columns="temperature")
    frame["load"] = 20 + np.random.default_rng(0).normal(0, 0.5, len(frame))
    frame.loc[1500:1509, "load"] += 8
    frame.loc[2400:, "load"] *= 2
    model = fitted(frame, unit="L/s")
    periods = explain.unusual_periods(model).sort_values("start")
    assert periods["start"].tolist() == frame["time"][[1500, 2400]].tolist()
    assert periods[["actual", "expected"]].to_numpy().ravel() == pytest.approx(
        [28, 20, 40, 20], abs=2
    )
    assert explain.find_leaks(model).found["rise"].tolist() == pytest.approx([20], rel=0.15)
