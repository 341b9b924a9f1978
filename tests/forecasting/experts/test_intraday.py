"""Short leads, against autoregressions whose best forecasts are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

import foreload
from foreload import metrics
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts import registry

LEVELS = np.arange(1, 10) / 10
TIME = pd.date_range("2024-01-01", periods=96 * 120, freq="15min")
PATTERN = 100 + 15 * np.sin(2 * np.pi * np.arange(len(TIME)) / 96)
# Departures from the pattern have momentum, so the last reading alone is not enough.
FIRST, SECOND = 1.4, -0.48
START = "2024-04-16"


def readings(size=1.0):
    shocks = size * np.random.default_rng(0).normal(size=len(TIME))
    return pd.DataFrame(
        {"time": TIME, "load": PATTERN + lfilter([1], [1, -FIRST, -SECOND], shocks)}
    )


def routine(**options):
    usual = {"every": "1h", "horizon": "2h", "effort": "fast", "quantiles": LEVELS}
    return foreload.Forecaster(**usual | options)


def deciles(rows):
    return rows.filter(regex="^q0").to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("latency", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_each_lead_comes_near_the_best_possible_loss(latency):
    frame = readings()
    rows = foreload.backtest(frame, routine(latency=f"{15 * latency}min"), start=START).to_frame()
    departures = frame["load"].to_numpy() - PATTERN
    impulse = lfilter([1], [1, -FIRST, -SECOND], np.eye(12)[0])
    for ahead, own in rows.groupby(rows["time"] - rows["issued"]):
        lead, at = ahead // pd.Timedelta("15min") + 1 + latency, TIME.get_indexer(own["time"])
        best = PATTERN[at] + impulse[lead] * departures[at - lead]
        best += SECOND * impulse[lead - 1] * departures[at - lead - 1]
        truth = best[:, None] + np.linalg.norm(impulse[:lead]) * norm.ppf(LEVELS)
        ours, least = (metrics.pinball(own["actual"], q, LEVELS) for q in (deciles(own), truth))
        assert 0.97 < ours / least < 1.08
        covered = metrics.coverage(own["actual"], own["q0.1"], own["q0.9"])
        assert covered == pytest.approx(0.8, abs=0.08)


@pytest.mark.slow
def test_the_next_interval_is_wider_while_the_load_is_rough():
    rough = np.repeat(np.random.default_rng(1).random(len(TIME) // 48) < 0.5, 48)
    rows = foreload.backtest(readings(np.where(rough, 1, 0.25)), routine(), start=START).to_frame()
    rows = rows[(rows["time"] == rows["issued"]) & (rows["time"].dt.hour % 12 >= 4)]
    widths = (rows["q0.9"] - rows["q0.1"]).groupby(rough[TIME.get_indexer(rows["time"])]).mean()
    assert widths[True] == pytest.approx(2 * norm.ppf(0.9), rel=0.25)
    assert widths[True] > 2.5 * widths[False]


@pytest.mark.slow
def test_an_hourly_backtest_is_the_live_path(tmp_path):
    frame = readings()[: 96 * 40].assign(temperature=lambda own: np.sin(own.index / 70))
    frame["load"] += 9 * frame["temperature"]
    frame.loc[frame["time"].between("2024-02-08 00:30", "2024-02-08 01:00"), "load"] = np.nan
    model = routine(known="temperature", target="load", issue_at="00:00")
    replayed = foreload.backtest(frame, model, start="2024-02-08", end="2024-02-08")[None].forecasts

    def until(now):
        return frame.assign(load=frame["load"].where(frame["time"] < now.tz_localize(None)))

    model.fit(until(replayed[0].issued), now=replayed[0].issued)
    for expected in replayed[1:5]:
        model.save(tmp_path / "model")
        model = foreload.load(tmp_path / "model")
        live = model.update(until(expected.issued), now=expected.issued)[None]
        assert "intraday" in live.experts
        np.testing.assert_allclose(live.quantile_grid, expected.quantile_grid, rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "blended"),
    [
        ({"every": "15min"}, True),
        ({"horizon": "6h"}, True),
        ({}, False),
        ({"horizon": "24h", "every": "1d"}, False),
        ({"horizon": "next-day", "every": "6h"}, False),
    ],
)
def test_only_routines_within_the_day_blend_it(options, blended):
    assert ("intraday" in registry.members(Settings(**options), {})) == blended
