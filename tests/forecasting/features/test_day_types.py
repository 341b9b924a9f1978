"""Day types, on loads whose types were planted."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import foreload
from foreload.data.day_labels import parse_labels
from foreload.errors import InputError, UnsuitableError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.day_types import DayTypes, TypeClassifier
from foreload.forecasting.features.day_types.names import DayFacts, type_names

DATES = pd.date_range("2024-01-01", periods=240)
SHUTDOWNS = pd.to_datetime(["2024-02-13", "2024-03-21", "2024-04-17", "2024-06-03", "2024-07-12"])


def bump(centre):
    return np.exp(-0.5 * ((np.arange(24) - centre) / 2.5) ** 2)


SHAPES = {
    "workday": 10 + 4 * bump(12),
    "cold workday": 10 + 4 * bump(12) + 3 * bump(6) + 3 * bump(19),
    "Saturday": 9 + 2 * bump(20),
    "Sunday": 8 + 2 * bump(9),
}


def planted(kinds=None, shutdowns=()):
    """The hourly frame, and each day's true type."""
    rng = np.random.default_rng(0)
    cold = rng.random(len(DATES)) < 0.35
    weekday = DATES.day_of_week
    if kinds is None:
        choices = ["Saturday", "Sunday", "cold workday"]
        kinds = np.select([weekday == 5, weekday == 6, cold], choices, "workday")
    load = np.array([SHAPES[kind] for kind in kinds])
    load[DATES.isin(shutdowns)] = SHAPES["Sunday"]
    frame = pd.DataFrame(
        {
            "time": pd.date_range(DATES[0], periods=load.size, freq="h"),
            "load": (load * rng.normal(1, 0.015, load.shape)).ravel(),
            "temperature": np.repeat(np.where(cold, 2, 15) + rng.normal(0, 1.5, len(cold)), 24),
        }
    )
    return frame, np.asarray(kinds)


def forecaster(**options):
    schedule = {"horizon": "next-day", "issue_at": "10:00", "known": "temperature"}
    return foreload.Forecaster(**{"effort": "fast", "models": "naive"} | schedule | options)


def history(frame, **options):
    """The batch of a daily issue over the whole frame, with its outcomes."""
    model = forecaster(**options).fit(frame)[None]
    issues = model.schedule.training_issues(24 * 7, model.latest.issued)
    asof = AsOfData(model.series, model.settings, model.known, 0, len(frame) + 24 * 7)
    baseline = BaselineComponents(model.learned().baseline_model, asof)
    return ForecastBatch(baseline, model.schedule, issues, issues.targets(), len(frame))


@pytest.fixture(scope="module")
def mined():
    frame, kinds = planted()
    batch = history(frame)
    return batch, DayTypes.mine(batch.latest), kinds


def test_the_planted_types_are_found_and_named(mined):
    _, types, kinds = mined
    assert adjusted_rand_score(kinds, types.types) > 0.97
    assert {"cold workday", "Saturday", "Sunday"} < set(types.names)
    assert types.names[0].endswith(" workday")
    np.testing.assert_allclose(types.shapes()["Sunday"], SHAPES["Sunday"], rtol=0.02)


def test_days_that_are_all_alike_are_one_type():
    frame, _ = planted(["workday"] * len(DATES))
    assert DayTypes.mine(history(frame).latest).names == ("ordinary day",)


def test_similar_days_share_the_type(mined):
    _, types, _ = mined
    found = types.similar_days("2024-03-02")
    assert (found["type"] == "Saturday").all()
    assert found["distance"].is_monotonic_increasing
    assert pd.Timestamp("2024-03-02") not in set(found["date"])
    morning = pd.Series(SHAPES["Sunday"][:12], pd.date_range("2025-01-01", periods=12, freq="h"))
    assert types.similar_days(morning, 3)["type"].tolist() == ["Sunday"] * 3
    with pytest.raises(InputError, match="too few readings"):
        types.similar_days("1999-01-01")


def test_a_coming_type_is_predicted_from_calendar_and_weather(mined):
    batch, types, _ = mined
    classifier = TypeClassifier.fit(batch, types)
    probabilities = classifier.probabilities(batch)
    np.testing.assert_allclose(probabilities.sum(axis=-1), 1)
    assert np.mean(probabilities[:-1, 0].argmax(axis=1) == types.types[8:]) > 0.95


def test_a_type_that_nothing_foretells_is_not_leaked_to_training():
    frame, _ = planted(np.random.default_rng(1).choice(["workday", "Sunday"], len(DATES)))
    batch = history(frame)
    types = DayTypes.mine(batch.latest)
    probabilities = TypeClassifier.fit(batch, types).probabilities(batch)[:-1, 0]
    assert len(types.names) == 2
    assert probabilities[np.arange(len(probabilities)), types.types[8:]].mean() < 0.56


def test_a_label_spreads_to_like_days_but_not_to_the_sundays_they_resemble():
    frame, _ = planted(shutdowns=SHUTDOWNS)
    labels = ["2024-02-13=shutdown", "2024-04-17=Shutdown"]
    calendar = DayTypes.mine(history(frame, day_labels=labels).latest).calendar()
    labelled = calendar[calendar["type"] == "shutdown"]
    assert labelled["date"].tolist() == SHUTDOWNS.tolist()
    assert labelled["given"].tolist() == [True, False, True, False, False]


def test_a_label_on_an_ordinary_day_does_not_spread():
    frame, _ = planted()
    calendar = DayTypes.mine(history(frame, day_labels="2024-03-02=fair").latest).calendar()
    assert (calendar["type"] == "fair").sum() == 1


@pytest.mark.slow
def test_a_labelled_coming_day_is_forecast_like_the_past_ones():
    frame, _ = planted(shutdowns=SHUTDOWNS)
    labels = [f"{day}=shutdown" for day in ("2024-02-13", "2024-04-17", "2024-08-21")]
    noons = []
    for given in (labels[:2], labels):
        model = forecaster(day_labels=given, models=(), effort="standard")
        noons.append(model.fit(frame, now="2024-08-20 10:00")[None].latest.mean[12])
    assert noons[0] == pytest.approx(SHAPES["workday"][12], rel=0.05)
    assert noons[1] == pytest.approx(SHAPES["Sunday"][12], rel=0.2)


def test_too_few_days_are_refused():
    with pytest.raises(UnsuitableError, match="28 complete days"):
        DayTypes.mine(history(planted()[0].head(24 * 20)).latest)


@pytest.mark.parametrize(
    "entry", ["shutdown", "2025-08-04", "2025-08-04= ", "04/08/2025=x", "2025-02-30=x"]
)
def test_a_malformed_label_is_refused_at_once(entry):
    with pytest.raises(InputError, match="such as 2025-08-04=shutdown"):
        foreload.Forecaster(day_labels=[entry])


def test_a_day_takes_one_label():
    assert parse_labels([" 1970-01-02 = match  day", "1970-01-02=Match day"]) == {1: "match day"}
    with pytest.raises(InputError, match="two labels"):
        parse_labels(["2025-08-04=a", "2025-08-04=b"])


def test_a_name_claims_no_more_than_its_days_bear_out():
    dates = np.arange(4, 4 + 140)  # From a Monday.
    saturday, sunday = dates % 7 == 2, dates % 7 == 3
    saturday[[1, 8, 15, 22]] = True  # Four Tuesdays that look like one.
    working = 1.0 * ~np.isin(dates % 7, (2, 3))
    facts = DayFacts(dates, working, np.zeros(140), {}, np.ones((140, 24)))
    names = type_names(facts, [~saturday & ~sunday, saturday, sunday])
    assert names == ["workday", "Saturday-like day", "Sunday"]
