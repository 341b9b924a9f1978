"""Experts that forecast whole distributions, and their blend."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly
from scipy import stats

import foreload
from foreload import metrics
from foreload.forecasting.ensemble.distribution_blend import (
    KEPT_LEVELS,
    DistributionBlend,
    with_tails,
)
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES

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
    assert "size-trees" in replayed.forecasts[-1].experts
    assert (rows["actual"] > rows["q0.9"]).mean() == pytest.approx(0.1, abs=0.025)

    def until(day):
        return frame.assign(load=frame["load"].where(frame["time"] < day))

    options.fit(until("2024-05-30")).save(tmp_path / "model")
    live = foreload.load(tmp_path / "model").update(until("2024-05-31"))[None]
    assert live.quantile_grid == pytest.approx(
        replayed.forecasts[1].quantile_grid, rel=1e-3, abs=0.01
    )


def home(days):
    """A standby load, and appliances whose chance and size differ by hour."""
    rng = np.random.default_rng(2)
    time = pd.date_range("2024-01-01", periods=24 * days, freq="h")
    chance = np.select([time.hour < 6, time.hour < 17], [0.03, 0.3], 0.8)
    use = (rng.random(len(time)) < chance) * rng.gamma(2, 0.2 + 0.4 * chance)
    return pd.DataFrame({"time": time, "load": 0.1 + 0.02 * rng.random(len(time)) + use})


@pytest.mark.slow
def test_a_homes_means_totals_and_peaks_are_unbiased_and_its_nights_are_narrow():
    forecasts = foreload.backtest(home(200), foreload.Forecaster(horizon="24h"), start="2024-05-20")
    paths = np.concatenate([forecast.scenarios(50) for forecast in forecasts[None].forecasts])
    truth = home(4000)["load"].to_numpy().reshape(-1, 24)
    rows = forecasts.to_frame()
    assert rows["mean"].mean() == pytest.approx(truth.mean(), rel=0.06)
    assert paths.sum(axis=1).mean() == pytest.approx(truth.sum(axis=1).mean(), rel=0.06)
    assert paths.max(axis=1).mean() == pytest.approx(truth.max(axis=1).mean(), rel=0.1)
    night = rows[rows["time"].dt.hour.between(1, 4)]
    assert night["q0.1"].mean() > 0.08
    assert night["q0.9"].mean() < 0.3


def blend_of(sources, actual):
    count = len(actual)
    past = np.broadcast_to(sources, (count, *np.shape(sources)))
    days, stages = np.full(count, 1 / 24), np.zeros(count, int)
    return DistributionBlend.fit(past, actual, days, stages, 1, np.ones(len(sources), bool))


def test_the_true_distribution_gets_most_of_the_weight():
    actual = np.random.default_rng(0).exponential(size=5000)
    blend = blend_of([1 + stats.norm.ppf(KEPT_LEVELS), stats.expon.ppf(KEPT_LEVELS)], actual)
    assert blend.shares[0, 1] > 0.85
    assert blend.shares.sum() == pytest.approx(1)


def test_a_few_outcomes_leave_the_calibrated_blend_in_charge():
    actual = np.random.default_rng(0).exponential(size=48)
    assert blend_of([9 + KEPT_LEVELS, stats.expon.ppf(KEPT_LEVELS)], actual).shares[0, 0] > 0.9


def test_a_tail_that_was_passed_too_often_is_stretched_to_where_it_holds():
    actual = np.random.default_rng(0).normal(size=50_000)
    narrow = stats.norm.ppf(KEPT_LEVELS) * [1, 1, 1, 1, 0.8]
    assert blend_of([narrow, narrow], actual).stretch[0] == pytest.approx([1, 1, 1, 1, 1.25], 0.03)


def test_outer_levels_that_an_expert_leaves_out_rise_as_the_blends_do():
    inner = np.where(np.abs(GRID_LEVELS - 0.5) < 0.45, GRID_SCORES + 5, np.nan)
    assert with_tails(np.array([[GRID_SCORES, inner]]))[0, 1] == pytest.approx(GRID_SCORES + 5)


class Exact(foreload.DistributionExpert):
    def fit(self, batch, rng):
        pass

    def quantile_grid(self, batch):
        return np.broadcast_to(
            stats.expon.ppf(self.levels), (*batch.targets.shape, len(self.levels))
        )


def test_a_users_own_distribution_is_blended_and_survives_the_model_file(tmp_path):
    frame = home(120).assign(load=np.random.default_rng(0).exponential(size=24 * 120))
    model = fitted(frame[:-24], regressors={"exact": Exact()})
    model.save(tmp_path / "model")
    forecast = model.update(frame[-24:])[None]
    assert model[None].learned().weights["exact"] > 0.5
    assert forecast.quantiles([0.1, 0.9]).mean(axis=0) == pytest.approx([0.105, 2.3], rel=0.25)
    reloaded = foreload.load(tmp_path / "model", regressors={"exact": Exact()})
    assert reloaded.update(frame[-24:])[None].quantile_grid == pytest.approx(forecast.quantile_grid)


def test_trees_for_bursts_decline_a_load_that_stays_far_from_zero():
    notes = fitted(hourly(35), models=["size-trees", "tracker"]).predict()[None].notes
    assert [note.fields["experts"] for note in notes if note.code == "experts-dropped"] == [
        ["size-trees"]
    ]


@pytest.mark.slow
def test_a_model_with_trees_still_forecasts_on_a_machine_without_openmp(lose_openmp):
    frame = bursty(70)[0]
    model = fitted(frame[:-24], models=["size-trees", "tracker"])
    assert "size-trees" in model[None].learned().experts
    lose_openmp()
    assert 50 < model.update(frame[-24:]).to_frame()["q0.9"].mean() < 400
