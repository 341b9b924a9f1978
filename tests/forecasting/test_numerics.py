"""The numerical pieces against slow, obvious answers."""

import numpy as np
import pandas as pd
import pytest
from loads import hourly
from scipy import optimize, stats

import foreload
from foreload.forecasting.baseline.driver_terms import exponential_mean
from foreload.forecasting.ensemble import weights as blend
from foreload.forecasting.ensemble.calibration import PREDICTORS, Calibration
from foreload.forecasting.numerics.ridge import grouped_gram, solve_slots
from foreload.forecasting.results.distribution import (
    GRID_LEVELS,
    at_scores,
    mean_of,
    normal_scores,
    weighted_quantile,
)

rng = np.random.default_rng


def test_slot_regressions_equal_separate_least_squares():
    rows, groups, weights = rng(0).normal(size=(300, 4)), np.arange(300) % 3, rng(1).random(300)
    solved = solve_slots(grouped_gram(rows, weights, groups, 3), ((np.inf, 5.0), (0.0, 1e-9)))
    for slot in range(3):
        own = (rows * np.sqrt(weights)[:, None])[groups == slot]
        np.testing.assert_allclose(solved[slot], np.linalg.lstsq(own[:, :-1], own[:, -1])[0])


def test_running_means_of_many_paths_equal_a_loop():
    paths, before = rng(2).normal(size=(4, 30)), rng(3).normal(size=4)
    level, expected = before, []
    for column in paths.T:
        level = level + (1 - np.exp(-1 / 5)) * (column - level)
        expected.append(level)
    np.testing.assert_allclose(exponential_mean(paths, 5, before), np.array(expected).T)


def test_blend_weights_are_close_to_the_best_convex_combination():
    common = rng(4).normal(size=(20_000, 1))
    errors = common * [1, 1, 2.5] + rng(5).normal(size=(20_000, 3)) * [1, 1.6, 1]
    best = optimize.minimize(
        lambda w: np.abs(errors @ w).mean(),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    np.testing.assert_allclose(blend.blend_weights(errors, np.zeros(20_000), 24), best.x, atol=0.03)


def test_calibration_recovers_a_planted_scale_and_shape():
    predictors = rng(6).normal(size=(20_000, len(PREDICTORS)))
    scale = 3 * np.exp(0.5 * predictors[:, 0] + 0.2 * predictors[:, PREDICTORS.index("lead")])
    found = Calibration.fit(
        predictors, scale * rng(7).normal(size=20_000), np.zeros(20_000), days=5000
    )
    ninety = found.scale(predictors) * found.shape[GRID_LEVELS == 0.9]
    assert np.abs(ninety / (scale * stats.norm.ppf(0.9)) - 1).mean() < 0.04


def test_the_quantile_grid_gives_any_level_and_the_mean():
    law, levels = stats.lognorm(0.3), [0.0002, 0.033, 0.62, 0.937]
    quantile_grid = law.ppf(GRID_LEVELS)[None]
    np.testing.assert_allclose(
        at_scores(quantile_grid, normal_scores(levels))[0], law.ppf(levels), 0.01
    )
    assert mean_of(quantile_grid)[0] == pytest.approx(law.mean(), rel=0.003)


def test_intervals_hold_and_the_forecast_nears_the_noise_floor():
    forecaster = foreload.Forecaster(horizon="24h", known="temperature", effort="fast")
    scores = foreload.backtest(hourly(240), forecaster, start="2025-02-01").scores().iloc[0]
    assert scores["coverage80"] == pytest.approx(0.8, abs=0.025)
    assert scores["coverage90"] == pytest.approx(0.9, abs=0.02)
    assert scores["rmse"] < 1.3 * 0.5


def test_selection_averages_stations_and_drops_noise():
    frame = hourly(200)
    truth, noise = frame.pop("temperature").to_numpy(), rng(8).normal(size=(len(frame), 8))
    stations = pd.DataFrame(truth[:, None] + 1.5 * noise[:, :3]).add_prefix("station")
    frame = pd.concat([frame, stations, pd.DataFrame(noise[:, 3:]).add_prefix("noise")], axis=1)
    model = foreload.Forecaster(target="load", known=list(frame)[2:], effort="fast").fit(frame)
    structure = model[None].method.baseline_model
    assert set(structure.inputs[0].weights) == set(stations)
    assert not [item.name for item in structure.inputs if item.name.startswith("noise")]
    assert structure.reasons["noise0"].startswith("dropped")


def test_one_target_uses_the_past_of_another():
    frame = hourly(150, zone="UTC")[["time", "load"]]
    daily = rng(9).normal(0, 4, 151).repeat(24)
    frame = frame.assign(load=frame["load"] + daily[:-24], orders=100 + daily[24:])
    frame["orders"] += rng(10).normal(0, 0.1, len(frame))

    def error(data, targets):
        forecaster = foreload.Forecaster(target=targets, horizon="24h", effort="fast")
        return foreload.backtest(data, forecaster, start="2025-05-01")["load"].scores()["mae"][0]

    assert error(frame, ["load", "orders"]) < 0.75 * error(frame[["time", "load"]], ["load"])


def test_weighted_quantiles_agree_with_numpy():
    values, weights = rng(8).normal(size=500), rng(9).random(500)
    expected = np.quantile(values, GRID_LEVELS, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(weighted_quantile(values, GRID_LEVELS, weights), expected)
