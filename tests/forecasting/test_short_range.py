"""The short-range method on histories that once led it astray."""

import re

import numpy as np
import pandas as pd
import pytest

import foreload


def hourly(days, seed=0):
    time = pd.date_range("2024-01-01", periods=24 * days, freq="h")
    noise = np.random.default_rng(seed).normal(0, 2, len(time))
    return pd.DataFrame({"time": time, "load": 100 + 20 * np.sin(time.hour * np.pi / 12) + noise})


def test_the_mean_stays_near_the_load_of_a_meter_that_read_zero_until_lately():
    frame = hourly(120)
    frame.loc[: 24 * 108 - 1, "load"] = 0.0
    forecast = foreload.Forecaster(effort="fast").fit(frame).predict()[None]
    assert forecast.knots.max() < 300
    assert forecast.mean.mean() == pytest.approx(100, rel=0.25)  # The errors still lean upward.


def test_arima_follows_a_driver_with_three_values():
    frame = hourly(100)
    sky = np.random.default_rng(1).choice(["sun", "rain", "fog"], 100).repeat(24)
    truth = frame["load"] + 30 * (sky == "fog")
    frame = frame.assign(sky=sky, load=truth.where(frame.index < 24 * 98))
    forecast = foreload.Forecaster(effort="fast", models="arima").fit(frame).predict()[None]
    assert np.abs(forecast.experts["arima"] - truth[-48:]).mean() < 3


def test_the_days_that_an_expert_asks_for_are_enough():
    def notes(days):
        model = foreload.Forecaster(models="gaussian-process").fit(hourly(days))
        return " ".join(model.predict()[None].notes)

    asked = int(re.search(r"needs about (\d+) days", notes(23))[1])
    assert asked > 23
    assert "Did without gaussian-process" not in notes(asked)
