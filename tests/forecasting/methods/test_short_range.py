"""The short-range method on histories that once led it astray."""

import re
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import foreload
from foreload.data.simulation import simulate_feeder
from foreload.forecasting.asof import data as asof_data
from foreload.forecasting.experts.boosted_trees import LightGBM
from foreload.forecasting.experts.gaussian_process import posterior_mean
from foreload.forecasting.methods.short_range import refits
from foreload.forecasting.numerics import blocks


def hourly(days, seed=0):
    time = pd.date_range("2024-01-01", periods=24 * days, freq="h")
    noise = np.random.default_rng(seed).normal(0, 2, len(time))
    return pd.DataFrame({"time": time, "load": 100 + 20 * np.sin(time.hour * np.pi / 12) + noise})


def test_the_mean_stays_near_the_load_of_a_meter_that_read_zero_until_lately():
    frame = hourly(120)
    frame.loc[: 24 * 108 - 1, "load"] = 0.0
    forecast = foreload.Forecaster(effort="fast").fit(frame).predict()[None]
    assert forecast.quantile_grid.max() < 300
    assert forecast.mean.mean() == pytest.approx(100, rel=0.25)  # The errors still lean upward.


@pytest.mark.parametrize("hours_back", [6, 24])
def test_intervals_keep_their_width_on_the_first_day_after_a_long_gap(hours_back):
    frame = hourly(120)
    frame.loc[24 * 70 : len(frame) - hours_back - 1, "load"] = np.nan
    rows = foreload.Forecaster(effort="fast").fit(frame).predict().to_frame()
    true_width = 2 * 1.28 * 2
    assert (rows["q0.9"] - rows["q0.1"]).mean() == pytest.approx(true_width, rel=0.4)


def test_arima_follows_a_driver_with_three_values():
    frame = hourly(100)
    sky = np.random.default_rng(0).choice(["sun", "rain", "fog"], 100).repeat(24)
    frame["temperature"] = np.random.default_rng(5).normal(0, 3, len(frame))
    truth = frame["load"] + 30 * (sky == "fog") + 2 * frame["temperature"]
    frame = frame.assign(sky=sky, load=truth.where(frame.index < 24 * 98))
    forecast = foreload.Forecaster(effort="fast", models="arima").fit(frame).predict()[None]
    assert np.abs(forecast.experts["arima"] - truth[-48:]).mean() < 6


def test_the_days_that_an_expert_asks_for_are_enough():
    def notes(days):
        model = foreload.Forecaster(models="gaussian-process").fit(hourly(days))
        return " ".join(model.predict()[None].notes)

    asked = int(re.search(r"needs about (\d+) days", notes(23))[1])
    assert asked > 23
    assert "Did without gaussian-process" not in notes(asked)


def test_days_that_never_have_readings_get_wide_and_doubtful_forecasts():
    frame = simulate_feeder(68, start="2024-01-01", solar_mw=0).frame[["time", "load"]]
    frame.loc[frame["time"].dt.day_of_week >= 5, "load"] = np.nan
    model = foreload.Forecaster(effort="fast", horizon="72h").fit(frame, now="2024-03-08")
    forecast = model[None].latest
    width, weekend = np.ptp(forecast.quantiles([0.1, 0.9]), axis=1), forecast.times.day_of_week >= 5
    assert width[weekend].mean() > 2 * width[~weekend].mean()
    assert forecast.credibility[weekend].max() < 0.5 < forecast.credibility[~weekend].mean()
    assert any(note.startswith("For 48 of the intervals") for note in forecast.notes)


def test_a_raced_expert_that_fails_leaves_a_note(monkeypatch):
    def broken(*arguments):
        raise OSError("no OpenMP")

    monkeypatch.setattr(LightGBM, "fit", broken)
    model = foreload.Forecaster().fit(simulate_feeder(20).frame[["time", "load"]])
    assert "Did without lightgbm: it failed (OSError: no OpenMP)." in model[None].latest.notes


@pytest.mark.slow
def test_refits_made_ahead_in_threads_give_the_same_forecasts(monkeypatch):
    frame, threads, fit_baseline = simulate_feeder(100, solar_mw=0).frame, [], refits.fit_baseline
    own = foreload.Forecaster(regressors={"ridge": Ridge()})

    def watched(*arguments):
        threads.append(threading.current_thread())
        return fit_baseline(*arguments)

    def replayed(spare_core):
        threads.clear()
        monkeypatch.setattr(refits, "has_spare_core", lambda: spare_core)
        return foreload.backtest(frame, own)[None].rows()

    monkeypatch.setattr(refits, "fit_baseline", watched)
    in_turn = replayed(spare_core=False)
    assert set(threads) == {threading.current_thread()}
    pd.testing.assert_frame_equal(replayed(spare_core=True), in_turn, check_exact=True)
    others = [thread for thread in threads if thread is not threading.current_thread()]
    assert len(others) >= 3
    assert not any(thread.is_alive() for thread in others)


@pytest.mark.slow
def test_the_bounds_on_memory_leave_a_forecast_as_it_is(monkeypatch):
    def forecast():
        model = foreload.Forecaster(models="adaptive-slow,gaussian-process,arima,generation")
        return model.fit(simulate_feeder(45).frame).predict()[None].quantile_grid

    at_once = forecast()
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 10_000)
    monkeypatch.setattr(posterior_mean, "CHUNK", 16)
    monkeypatch.setattr(asof_data, "READY_DRIVERS", 1)
    np.testing.assert_allclose(forecast(), at_once, atol=1e-3 * np.ptp(at_once))
