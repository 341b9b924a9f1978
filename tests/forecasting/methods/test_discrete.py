"""Targets that keep to a few levels."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import foreload
from foreload.forecasting.evaluation.out_of_sample import out_of_sample

LEVELS = [400, 500, 700]


def requirement(days=70):
    """700 in strong wind; else 500 by day, and at night 500 one time in five and otherwise 400."""
    rng, time = np.random.default_rng(0), pd.date_range("2025-01-01", periods=24 * days, freq="h")
    wind = np.repeat(rng.uniform(0, 10, len(time) // 4), 4)
    calm = np.where((time.hour >= 8) | (rng.random(len(time)) < 0.2), 500, 400)
    return pd.DataFrame({"time": time, "need": np.where(wind > 7, 700, calm), "wind": wind})


def forecaster(**options):
    return foreload.Forecaster(target="need", known="wind", horizon="24h", effort="fast", **options)


def without_last_day(frame):
    return frame.assign(need=frame["need"][:-24])


def test_each_level_gets_its_true_probability():
    frame = requirement()
    frame.loc[len(frame) - 24 :, "wind"] = np.repeat([2.0, 5, 9, 3, 8, 1], 4)
    model = forecaster().fit(without_last_day(frame))
    forecast, wind = model.predict(), frame["wind"][-24:].to_numpy()
    table = forecast.probabilities().pivot(index="time", columns="level", values="probability")
    night = (table.index.hour < 8) & (wind < 6.5)
    assert table.columns.tolist() == LEVELS
    assert table.sum(axis=1).to_numpy() == pytest.approx(1)
    assert table[700][wind > 7.5].min() > 0.85
    assert table[400][night].mean() == pytest.approx(0.8, abs=0.15)
    assert np.isin(forecast[None].quantiles([0.013, 0.37, 0.5, 0.937]), LEVELS).all()
    shares = (forecast[None].scenarios(1000) == 500).mean(axis=0)
    assert shares == pytest.approx(table[500].to_numpy(), abs=0.002)
    past = out_of_sample(model[None])
    errors = past[["q0.5", "naive"]].sub(past["actual"], axis=0).abs().mean()
    assert errors["q0.5"] < 0.3 * errors["naive"]


def test_a_backtest_is_the_live_path(tmp_path):
    frame = requirement(40)
    replayed = foreload.backtest(frame, forecaster(), start="2025-02-08")[None].forecasts
    forecaster().fit(without_last_day(frame[:-24])).save(tmp_path / "model")
    live = foreload.load(tmp_path / "model").update(without_last_day(frame))
    assert live[None].probabilities == pytest.approx(replayed[1].probabilities)


@pytest.mark.parametrize("options", [{"models": "adaptive"}, {"horizon": "1mo"}])
def test_another_methods_forecast_is_snapped_to_the_levels(options):
    model = foreload.Forecaster(target="need", effort="fast", **options).fit(requirement(30))
    assert model[None].method_name != "discrete"
    assert np.isin(model.predict()[None].quantiles(norm.cdf(np.arange(-3, 4))), LEVELS).all()


def test_a_target_that_leaves_its_levels_is_forecast_freely_again():
    frame = requirement(30).astype({"need": float})
    model = forecaster().fit(without_last_day(frame[:-48]))
    frame.loc[len(frame) - 72 :, "need"] += np.random.default_rng(1).normal(size=72)
    assert model.predict()[None].support is not None
    assert model.update(without_last_day(frame))[None].support is None


@pytest.mark.parametrize("trained_elsewhere", [False, True])
def test_without_openmp_similar_days_vote(lose_openmp, trained_elsewhere):
    frame = requirement(40)
    if not trained_elsewhere:
        lose_openmp()
    model = forecaster().fit(without_last_day(frame[:-24]))
    lose_openmp()
    forecast = model.update(without_last_day(frame))
    assert {"discrete-levels", "no-openmp"} <= {note.code for note in forecast.notes}
    assert (forecast.to_frame()["q0.5"] == frame["need"][-24:].to_numpy()).mean() > 0.6
