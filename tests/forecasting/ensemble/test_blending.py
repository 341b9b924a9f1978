"""Weights and calibration against planted answers."""

import numpy as np
import pytest
from loads import hourly
from scipy import optimize, stats

import foreload
from foreload.forecasting.ensemble.calibration import PREDICTORS, Calibration
from foreload.forecasting.ensemble.weights import blend_weights
from foreload.forecasting.results.distribution import (
    GRID_LEVELS,
)

rng = np.random.default_rng


def test_blend_weights_are_close_to_the_best_convex_combination():
    common = rng(4).normal(size=(20_000, 1))
    errors = common * [1, 1, 2.5] + rng(5).normal(size=(20_000, 3)) * [1, 1.6, 1]
    best = optimize.minimize(
        lambda w: np.abs(errors @ w).mean(),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    np.testing.assert_allclose(blend_weights(errors, np.zeros(20_000), 24), best.x, atol=0.03)


def test_calibration_recovers_a_planted_scale_and_shape():
    predictors = rng(6).normal(size=(20_000, len(PREDICTORS)))
    scale = 3 * np.exp(0.5 * predictors[:, 0] + 0.2 * predictors[:, PREDICTORS.index("lead")])
    found = Calibration.fit(
        predictors, scale * rng(7).normal(size=20_000), np.zeros(20_000), days=5000
    )
    ninety = found.errors(predictors, np.ones(20_000))[:, GRID_LEVELS == 0.9][:, 0]
    assert np.abs(ninety / (scale * stats.norm.ppf(0.9)) - 1).mean() < 0.04


@pytest.mark.slow
def test_intervals_hold_and_the_forecast_nears_the_noise_floor():
    forecaster = foreload.Forecaster(horizon="24h", known="temperature", effort="fast")
    scores = foreload.backtest(hourly(240), forecaster, start="2025-02-01").scores().iloc[0]
    assert scores["coverage80"] == pytest.approx(0.8, abs=0.025)
    assert scores["coverage90"] == pytest.approx(0.9, abs=0.02)
    assert scores["rmse"] < 1.3 * 0.5
