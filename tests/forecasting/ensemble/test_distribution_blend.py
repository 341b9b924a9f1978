"""Experts that forecast whole distributions, and their blend."""

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload import metrics

LEVELS = np.array([0.5, 0.9, 0.975])


def bursty(days):
    """Exponential bursts in half of the hours, whose size follows a driver's ramp."""
    rng = np.random.default_rng(1)
    wind = rng.normal(size=24 * days + 1)
    size = 100 * np.exp(0.6 * np.diff(wind))
    load = size * rng.exponential(size=len(size)) * (rng.random(len(size)) < 0.5)
    time = pd.date_range("2024-01-01", periods=len(size), freq="h")
    return pd.DataFrame({"time": time, "load": load, "wind": wind[:-1]}), size


@pytest.mark.slow
def test_bursts_come_near_their_true_quantiles_and_a_backtest_is_the_live_path(tmp_path):
    frame, size = bursty(200)
    options = foreload.Forecaster(target="load", known="wind", horizon="24h", quantiles=LEVELS)
    replayed = foreload.backtest(frame, options, start="2024-05-30")[None]
    rows = replayed.to_frame()
    truth = -size[-len(rows) :, None] * np.log(2 * (1 - LEVELS))
    ours = metrics.pinball(rows["actual"], rows.filter(regex="^q0").to_numpy(), LEVELS)
    assert ours < 1.15 * metrics.pinball(rows["actual"], truth, LEVELS)
    assert (rows["actual"] > rows["q0.9"]).mean() == pytest.approx(0.1, abs=0.025)

    def until(day):
        return frame.assign(load=frame["load"].where(frame["time"] < day))

    options.fit(until("2024-05-30")).save(tmp_path / "model")
    live = foreload.load(tmp_path / "model").update(until("2024-05-31"))[None]
    assert live.quantile_grid == pytest.approx(
        replayed.forecasts[1].quantile_grid, rel=1e-3, abs=0.01
    )
