"""Doubts and incidents lead the report and the ranking of a fleet."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

from foreload.forecasting.results.doubts import doubts
from foreload.report.digest import forecast_digest
from foreload.report.fleet import Run, SeriesStatus, ranked
from foreload.report.forecast import forecast_page


def calm(days=60, **more):
    return hourly(days=days, **more).drop(columns="temperature")


def statuses(forecaster):
    return ranked([SeriesStatus.of(model, forecast_digest(model)) for model in forecaster])


@pytest.fixture(scope="module")
def burst():
    frame = calm()
    frame.loc[len(frame) - 12 :, "load"] += 75
    return fitted(frame, unit="L/s")


def test_python_results_lead_with_the_doubt_and_its_cause(burst):
    forecast = burst.predict()
    for notes in (forecast.doubts, forecast.notes, burst.assumptions()):
        assert [note.code for note in notes[:2]] == ["low-credibility", "event-under-way"]
    assert "Credibility is low" in repr(forecast)
    assert not fitted(calm()).predict().doubts


def test_the_page_leads_with_the_doubt_and_marks_the_event(burst):
    digest = forecast_digest(burst[None])
    page = forecast_page(Run(statuses(burst), [digest], [], (), {}), burst.__getitem__)
    heading, _, body = page.partition("<body>")[2].partition("</header>")
    assert heading.index("Credibility is low") < heading.index("is expected to")
    assert "L/s was expected" in body and '"x0":"2025-06-01T12:00"' in body
    assert digest.history["actual"].tail(12).min() > 100


@pytest.mark.slow
def test_a_dead_meter_and_one_that_tripled_are_ranked_first_with_the_cause():
    frames = {name: calm(170, seed=seed) for seed, name in enumerate(["calm", "zero", "tripled"])}
    frames["zero"].loc[24 * 59 :, "load"] = 0
    frames["tripled"].loc[24 * 156 :, "load"] *= 3
    fleet = pd.concat(frame.assign(series=name) for name, frame in frames.items())
    zero, tripled, last = statuses(fitted(fleet, unit="kW"))
    assert any(text.startswith("reads 0") and "Feb 2025" in text for text in zero.concerns)
    assert any(text.startswith("stepped") and "19 May" in text for text in tripled.concerns)
    assert (last.series, last.concerns) == ("calm", ())


def test_a_net_load_is_judged_by_its_range():
    frame = calm(70)
    hour, clouds = frame["time"].dt.hour, np.random.default_rng(0).normal(0, 1, len(frame))
    frame["load"] = 10 * (hour == 18) - 10 * (hour == 12) + clouds
    model = fitted(frame, unit="MW")
    [status], accuracy = statuses(model), forecast_digest(model[None]).accuracy
    assert accuracy.mae > 0.3 * frame["load"].abs().mean()
    assert status.error == pytest.approx(accuracy.mae / 21, rel=0.1) and not status.concerns


@pytest.mark.parametrize(
    ("days", "options", "cause"),
    [(4, {}, "short-history"), (400, {"horizon": "3y"}, "far-ahead")],
)
def test_low_credibility_has_its_cause_named(days, options, cause):
    assert cause in fitted(calm(days), **options).predict().doubts[0].fields["causes"]


def test_experts_far_apart_are_named_as_the_cause():
    forecast = fitted(calm()).predict()[None]
    experts = {"one": forecast.mean, "other": forecast.mean + 30}
    _, cause = doubts(replace(forecast, credibility=forecast.credibility / 4, experts=experts))
    assert cause.code == "experts-disagree"
    assert cause.fields["high"] - cause.fields["low"] == pytest.approx(30)


def test_inspect_lists_a_step_before_any_number_of_faults(cli):
    frame = calm()
    frame.loc[24 * 15 : 24 * 49 : 23, "load"] = -9999
    frame.loc[24 * 52 :, "load"] *= 2
    frame.to_csv("meter.csv", index=False)
    assert "times the usual from here on" in cli("inspect", "meter.csv").stdout


@pytest.mark.one_quick_case
@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_the_commands_output_leads_with_the_doubt(cli, names):
    frame = pd.concat([calm().assign(series=name) for name in names], ignore_index=True)
    frame.loc[len(frame) - 12 :, "load"] += 75
    frame.to_csv("meter.csv", index=False)
    said = cli("forecast", "meter.csv", "--effort", "fast", "--no-report", "--out", "out").stdout
    assert said.startswith("Credibility is low") and "since" in said.lower()
