"""Explanations of a simulated feeder, against the parts that it was built from."""

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload import explain
from foreload.data.examples import simulate_feeder
from foreload.errors import InputError

OPTIONS = {"country": "DE", "unit": "MW", "effort": "fast"}
EXCESS = pd.Timestamp("2023-09-12 08:00", tz="Europe/Berlin")
SHORTFALL = pd.Timestamp("2024-01-16 00:00", tz="Europe/Berlin")


def during(frame, start, hours):
    return frame["time"].between(start, start + pd.Timedelta(hours=hours), inclusive="left")


@pytest.fixture(scope="module")
def feeder():
    return simulate_feeder(days=400, future_hours=48)


@pytest.fixture(scope="module")
def model(feeder):
    frame = feeder.frame.assign(noise=np.random.default_rng(0).normal(size=len(feeder.frame)))
    return foreload.Forecaster(**OPTIONS).fit(frame)


def test_the_parts_add_up_and_match_the_true_ones(feeder, model):
    parts, truth = explain.forecast_parts(model), feeder.truth
    added = parts[["usual", "calendar", "weather", "recent", "events"]].sum(axis=1)
    assert added.to_numpy() == pytest.approx(model.predict()[None].mean)
    true = {
        "weather": truth[["heating", "cooling", "solar"]].sum(axis=1),
        "calendar": truth["base"] + truth["holiday"],
    }
    for name, values in true.items():
        usual = values[-30 * 24 : -48].to_numpy().reshape(28, 24).mean(axis=0)
        added = values[-48:].to_numpy() - np.tile(usual, 2)
        assert np.abs(parts[name] - added).mean() < 0.2 < np.abs(added).mean()


def test_an_event_is_a_part_of_its_own(feeder, tmp_path):
    (tmp_path / "events.csv").write_text("start,end,action,value\n2024-02-04,2024-02-04,add,3\n")
    model = foreload.Forecaster(**OPTIONS, events=str(tmp_path / "events.csv"))
    parts = explain.forecast_parts(model.fit(feeder.frame[["time", "load"]][-40 * 24 :]))
    assert parts["events"].to_numpy() == pytest.approx(np.repeat([0, 3], 24))
    assert not parts["weather"].any() and parts["recent"].abs().max() < 1.5


def test_responses_have_the_true_slopes_and_no_credibility_beyond_the_data(feeder, model):
    curves = dict(list(explain.driver_responses(model).groupby("driver")))

    def slope(driver, low, high):
        ends = np.interp([low, high], curves[driver]["value"], curves[driver]["effect"])
        return (ends[1] - ends[0]) / (high - low)

    assert slope("temperature", 0, 10) == pytest.approx(-0.2, rel=0.2)
    assert slope("sunshine", 100, 600) == pytest.approx(-0.0025, rel=0.25)
    curve, seen = curves["temperature"], feeder.frame["temperature"]
    assert not curve["credibility"][~curve["value"].between(seen.min(), seen.max())].any()
    assert curve["credibility"][curve["value"].between(2, 20)].min() > 0.8
    assert curves["sunshine"]["value"].min() == pytest.approx(0, abs=0.01)


def test_a_noise_column_is_listed_as_dropped(model):
    kept = explain.kept_inputs(model).set_index("driver")["kept"].to_dict()
    assert kept == {"temperature": True, "sunshine": True, "noise": False}


@pytest.mark.slow
def test_planted_periods_rank_first_with_their_size(feeder):
    frame = feeder.frame.copy()
    frame["load"] += 2.0 * during(frame, EXCESS, 10) - 1.5 * during(frame, SHORTFALL, 72)
    model = foreload.Forecaster(**OPTIONS).fit(frame)
    periods = explain.unusual_periods(model)
    excess, shortfall = periods[:2].sort_values("start").itertuples()
    assert abs(excess.start - EXCESS) <= pd.Timedelta(hours=1)
    assert (excess.amount, excess.amount_unit) == (pytest.approx(20, rel=0.2), "MWh")
    assert shortfall.amount == pytest.approx(-108, rel=0.2)
    assert len(periods) <= 4 and not periods["ongoing"].any()
    assert explain.unusual_periods(model, days=30)["start"].min() > EXCESS


def test_unusual_periods_use_no_later_reading(feeder):
    frame, now = feeder.frame[-70 * 24 :].copy(), SHORTFALL + pd.Timedelta(hours=12)
    frame["load"] -= 2.0 * during(frame, SHORTFALL, 72)
    changed = frame.assign(load=frame["load"].mask(frame["time"] >= now, 3 * frame["load"]))
    one, other = (
        explain.unusual_periods(foreload.Forecaster(**OPTIONS).fit(rows), now=now)
        for rows in (frame, changed)
    )
    pd.testing.assert_frame_equal(one, other)
    assert one["ongoing"][0] and one["excess"][0] == pytest.approx(-2, rel=0.25)


def test_habitual_bursts_are_not_unusual_but_a_larger_one_is():
    rng = np.random.default_rng(0)
    idle = _series("h", (rng.random(24 * 90) < 0.05) * rng.random(24 * 90))
    assert len(explain.unusual_periods(foreload.Forecaster(effort="fast").fit(idle))) <= 2
    idle.loc[2000:2002, "load"] = [2.8, 3.1, 2.9]
    periods = explain.unusual_periods(foreload.Forecaster(effort="fast", clean=False).fit(idle))
    assert periods["start"][0].tz_localize(None) == idle["time"][2000] and len(periods[1:]) <= 2


def test_a_peak_has_no_chance_in_weather_far_from_any_seen(model):
    peaks = explain.peak_network(model)
    assert peaks.chance(temperature=-5) == peaks.chance(temperature="very low")
    with pytest.raises(InputError, match="far from the daily means seen"):
        peaks.chance(temperature=45)


def test_the_equation_as_written_has_the_stated_error(model):
    found, scope = explain.load_equation(model), {}
    exec(found.equations.python(), scope)
    written = found.checked.apply(scope["predict"], axis=1)
    assert (written - found.checked["actual"]).abs().mean() == pytest.approx(found.mae, rel=1e-3)
    assert found.mae < found.naive_mae and len(found.equations.steps) < 25
    assert found.checked["time"].min() > EXCESS


def test_a_weekend_is_most_like_past_rest_days(model):
    similar = explain.similar_days(model)
    assert similar["forecast_day"].dt.day_name().unique().tolist() == ["Saturday", "Sunday"]
    assert (similar["date"].dt.day_of_week >= 5).mean() > 0.6


@pytest.mark.one_quick_case
@pytest.mark.parametrize("blended", ["narx", None])
def test_the_network_relies_on_what_only_it_can_learn(blended):
    rng, time = np.random.default_rng(0), pd.date_range("2024-01-01", periods=24 * 90, freq="h")
    a, b = rng.normal(size=(2, len(time)))
    load = 50 + 2 * a + 2 * b + 3 * a * b + rng.normal(0, 0.3, len(time))
    frame = pd.DataFrame({"time": time, "load": load, "a": a, "b": b})
    model = foreload.Forecaster(effort="fast", models=blended, known="a,b", clean=False).fit(frame)
    network = explain.network_reliance(model)
    assert network.expert == blended
    assert set(network.inputs["input"][:2]) == {"a", "b"}
    assert 0 < network.effective_weights < network.weights


def _series(step, load):
    return pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=len(load), freq=step), "load": load}
    )


_WAVE = 50 + 5 * np.sin(np.arange(24 * 60) * np.pi / 12) + np.random.default_rng(0).random(24 * 60)


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("frame", "horizon", "told", "topic", "code"),
    [
        (_series("h", _WAVE[:120]), "24h", "parts", "unusual", "short-history"),
        (_series("h", _WAVE), "30d", "day_types", "parts", "no-baseline"),
        (_series("h", _WAVE.round(-1)), "24h", "day_types", "parts", "no-baseline"),
        (_series("D", np.zeros(200)), "7d", "unusual", "peaks", "no-peak-days"),
        (_series("7D", _WAVE[:120]), "8w", None, "unusual", "step-too-long"),
    ],
    ids=["short", "long range", "levels", "zeros", "weekly"],
)
def test_a_model_explains_what_it_can_and_says_what_it_cannot(frame, horizon, told, topic, code):
    found = explain.explain(foreload.Forecaster(effort="fast", horizon=horizon).fit(frame))
    assert found.missing[topic].code == code and getattr(found, topic) is None
    assert len(repr(found)) < 60 and topic in found._repr_html_()
    assert told is None or getattr(found, told) is not None


def test_an_unknown_topic_is_refused(model):
    with pytest.raises(InputError, match="no topic 'weather'"):
        explain.explain(model, ["parts", "weather"])


def test_stations_that_nearly_agree_share_one_curve_of_their_whole_effect():
    frame = simulate_feeder(days=200, future_hours=48, solar_mw=0).frame.drop(columns="sunshine")
    apart = np.random.default_rng(1).normal(0, 1.5, len(frame))
    # By itself the second station would show the load rising with warmth.
    frame = frame.assign(temperature_hill=frame["temperature"] + apart)
    frame["load"] += 0.3 * apart
    curve = explain.driver_responses(foreload.Forecaster(**OPTIONS).fit(frame))
    [name] = curve["driver"].unique()
    assert "together with temperature" in name
    cold, mild = np.interp([0, 10], curve["value"], curve["effect"])
    assert (mild - cold) / 10 == pytest.approx(-0.2, rel=0.25)
