"""What sets single experts apart, the race among them, and the leaderboard."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import foreload
from foreload.data.simulation import simulate_feeder
from foreload.forecasting.ensemble import selection
from foreload.forecasting.experts import chronos as foundation
from foreload.forecasting.experts.hmm import fit_chain
from foreload.forecasting.experts.registry import BLENDS, CHALLENGERS
from foreload.forecasting.leaderboard import leaderboard, ranking
from foreload.forecasting.methods.short_range.method import WARM_UP_DAYS

SCHEDULE = {"horizon": "next-day", "issue_at": "00:00", "target": "load"}


def test_the_registry_loads_no_heavy_library():
    code = "import sys, foreload.forecasting.experts.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "foreload.forecasting.experts.registry" in loaded.split()
    assert not {"sklearn", "statsmodels", "lightgbm", "torch"} & set(loaded.split())


def test_a_planted_markov_chain_is_recovered():
    rng, transitions = np.random.default_rng(0), np.array([[0.95, 0.05], [0.2, 0.8]])
    states = [0]
    for _ in range(1500):
        states.append(rng.choice(2, p=transitions[states[-1]]))
    values = rng.normal(np.array([1.0, 4.0])[states], np.array([0.5, 1.0])[states])
    found, means, spreads = fit_chain(values, 2)
    np.testing.assert_allclose(found, transitions, atol=0.04)
    np.testing.assert_allclose([*means, *spreads], [1, 4, 0.5, 1], atol=0.12)


@pytest.mark.slow
def test_tuning_finds_a_planted_delay(monkeypatch):
    """Each hour follows a chaotic map of itself three days before, which no linear model sees."""
    monkeypatch.setitem(WARM_UP_DAYS, "fast", 20)
    rng = np.random.default_rng(0)
    days = list(rng.uniform(-0.9, 0.9, (3, 24)))
    while len(days) < 200:
        days.append(1 - 1.99 * days[-3] ** 2)
    time = pd.date_range("2024-01-01", periods=200 * 24, freq="h")
    frame = pd.DataFrame({"time": time, "load": 100 + 5 * np.ravel(days)})
    model = foreload.Forecaster(horizon="24h", models="narx,narx-tuned", effort="fast").fit(frame)
    errors = leaderboard(model[None]).set_index("model")["mae"]
    assert "day_3" in model[None].learned().expert_set.experts["narx-tuned"].chosen_["feedback"]
    assert errors["narx-tuned"] < 0.6 * errors["narx"]


def test_the_race_admits_what_helps_the_blend_not_what_is_best_alone():
    common, own, other = np.random.default_rng(0).standard_normal((3, 2400))
    errors = {
        "member": common + own,
        "twin": 1.001 * (common + own),
        "worse": 3 * common + 3 * own,
        "different": common + 1.3 * other,
        "failed": np.full(2400, np.nan),
    }
    days, challengers = np.arange(2400) // 24, list(errors)[1:]
    assert selection.winners(errors, days, ["member"], challengers) == ["different"]
    assert selection.winners(errors, days // 10, ["member"], challengers) == []


@pytest.mark.slow
def test_thorough_races_every_family_and_keeps_its_verdict_in_the_file(tmp_path):
    frame = simulate_feeder(130).frame
    options = SCHEDULE | {"known": "temperature,sunshine", "effort": "thorough"}
    model = foreload.Forecaster(**options).fit(frame, now="2023-05-05")
    board = leaderboard(model[None]).set_index("model")
    # These need a vendor, a fleet, more solar, or a year.
    unsuited = {"vendor", "narx-fleet", "generation", "autoregression", "narx-deep"}
    experts = {"naive", "arima", *BLENDS["thorough"], *CHALLENGERS["thorough"]}
    assert set(board.index) == {"foreload", *experts - unsuited}
    assert (board["seconds"].drop("foreload") > 0).all()
    blended = board["weight"].dropna()
    assert blended.sum() == pytest.approx(1)
    assert len(blended) <= len(BLENDS["thorough"]) + selection.MOST_WINNERS

    model.save(tmp_path / "model.foreload")
    later = [
        m.update(now="2023-05-06") for m in (model, foreload.load(tmp_path / "model.foreload"))
    ]
    np.testing.assert_allclose(later[0].to_frame()["mean"], later[1].to_frame()["mean"], rtol=1e-5)
    assert set(model[None].latest.experts) == {"naive", "arima", *blended.index}


def test_the_leaderboard_tests_each_model_against_arima():
    time = pd.date_range("2024-01-01", periods=24 * 100, freq="h", tz="UTC")
    noise = np.random.default_rng(0).standard_normal((4, len(time)))
    rows = pd.DataFrame({"time": time, "issued": time.normalize(), "actual": 0.0, "scored": True})
    rows = rows.assign(mean=0.5 * noise[0], arima=noise[1], narx=noise[2], naive=2 * noise[3])
    rows.loc[: 24 * 40 - 1, "naive"] = np.nan
    board = ranking(rows).set_index("model")
    assert board.index[[0, -1]].tolist() == ["foreload", "naive"]
    assert board.loc[["foreload", "naive"], "days"].tolist() == [100, 60]
    np.testing.assert_allclose(board.loc[["foreload", "naive"], "vs_arima"], [0.5, 2], rtol=0.08)
    assert board.at["foreload", "dm"] < -5 < 5 < board.at["naive", "dm"]
    assert board.at["narx", "p_value"] > 0.05


@pytest.mark.parametrize(
    ("folder", "reason"), [("", "foreload[foundation]"), ("no-such-folder", "is not a folder")]
)
def test_the_rest_go_on_when_chronos_cannot_run(monkeypatch, folder, reason):
    monkeypatch.setitem(sys.modules, "chronos", None)
    monkeypatch.setenv(foundation.MODEL_VARIABLE, folder)
    foundation._pipeline.cache_clear()
    model = foreload.Forecaster(models="chronos2,adaptive", effort="fast", **SCHEDULE)
    forecast = model.fit(simulate_feeder(20).frame)[None].latest
    assert set(forecast.experts) == {"adaptive", "naive"}
    assert any("Did without chronos2" in note and reason in note for note in forecast.notes)


@pytest.mark.foundation
def test_chronos_runs_from_a_local_folder(monkeypatch, tmp_path):
    from chronos import Chronos2Pipeline

    def forecast():
        model = foreload.Forecaster(models="chronos2", effort="fast", **SCHEDULE)
        return model.fit(simulate_feeder(10).frame)[None].latest.experts["chronos2"]

    from_hub = forecast()
    Chronos2Pipeline.from_pretrained(foundation.MODEL).save_pretrained(tmp_path)
    monkeypatch.setenv(foundation.MODEL_VARIABLE, str(tmp_path))
    np.testing.assert_allclose(forecast(), from_hub, rtol=1e-5)


def test_a_users_regressor_can_pick_its_columns_by_name():
    chosen = make_column_transformer(("passthrough", ["week_ago", "hour_sin", "working"]))
    own = {"picky": make_pipeline(chosen, Ridge())}
    model = foreload.Forecaster(effort="fast", regressors=own, **SCHEDULE)
    forecast = model.fit(simulate_feeder(45).frame[["time", "load"]])[None].latest
    assert np.isfinite(forecast.experts["picky"]).all()


@pytest.mark.slow
@pytest.mark.parametrize(("days", "raced"), [(60, True), (290, False)])
def test_quantile_experts_are_not_fitted_beside_settled_generation(days, raced):
    model = foreload.Forecaster().fit(simulate_feeder(days, start="2024-05-01").frame)
    fitted = set(leaderboard(model)["model"])
    assert "generation" in fitted
    assert ("similar-times" in fitted) == raced


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "noise", "raced"), [(60, 0.02, True), (290, 0.02, False), (290, 0.3, True)]
)
def test_trees_and_networks_race_unless_a_long_history_is_smooth(days, noise, raced):
    readings = simulate_feeder(days, solar_mw=0, noise=noise).frame
    fitted = set(leaderboard(foreload.Forecaster().fit(readings))["model"])
    assert ({"lightgbm", "narx"} & fitted) == ({"lightgbm", "narx"} if raced else set())
