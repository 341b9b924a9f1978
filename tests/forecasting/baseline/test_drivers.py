"""Which drivers the baseline takes, and how it smooths them."""

import numpy as np
import pandas as pd
import pytest
from loads import hourly

import foreload
from foreload.forecasting.baseline.driver_terms import exponential_mean

rng = np.random.default_rng


def test_running_means_of_many_paths_equal_a_loop():
    paths, before = rng(2).normal(size=(4, 30)), rng(3).normal(size=4)
    level, expected = before, []
    for column in paths.T:
        level = level + (1 - np.exp(-1 / 5)) * (column - level)
        expected.append(level)
    np.testing.assert_allclose(exponential_mean(paths, 5, before), np.array(expected).T)


def test_selection_averages_stations_and_drops_noise():
    frame = hourly(200)
    truth, noise = frame.pop("temperature").to_numpy(), rng(8).normal(size=(len(frame), 8))
    stations = pd.DataFrame(truth[:, None] + 1.5 * noise[:, :3]).add_prefix("station")
    frame = pd.concat([frame, stations, pd.DataFrame(noise[:, 3:]).add_prefix("noise")], axis=1)
    model = foreload.Forecaster(target="load", known=list(frame)[2:], effort="fast").fit(frame)
    baseline = model[None].method.baseline_model
    assert set(baseline.inputs[0].weights) == set(stations)
    assert not [item.name for item in baseline.inputs if item.name.startswith("noise")]
    assert baseline.reasons["noise0"].startswith("dropped")


@pytest.mark.slow
def test_one_target_uses_the_past_of_another():
    frame = hourly(150, zone="UTC")[["time", "load"]]
    daily = rng(9).normal(0, 4, 151).repeat(24)
    frame = frame.assign(load=frame["load"] + daily[:-24], orders=100 + daily[24:])
    frame["orders"] += rng(10).normal(0, 0.1, len(frame))

    def error(data, targets):
        forecaster = foreload.Forecaster(target=targets, horizon="24h", effort="fast")
        return foreload.backtest(data, forecaster, start="2025-05-01")["load"].scores()["mae"][0]

    assert error(frame, ["load", "orders"]) < 0.75 * error(frame[["time", "load"]], ["load"])
