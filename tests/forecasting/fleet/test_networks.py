"""One network for all the series of a model."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from fleets import before, meters

import foreload
from foreload.forecasting.fleet import updating
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.address import locate
from foreload.jobs.forecasting import run_forecast, run_update

OPTIONS = {"models": "narx-fleet", "horizon": "24h", "known": "temperature", "issue_at": "00:00"}


@pytest.fixture(scope="module")
def rows():
    frame = meters("abcd", 24)
    frame.loc[np.random.default_rng(0).random(len(frame)) < 0.03, "load"] = np.nan
    return frame


@pytest.fixture(scope="module")
def days(rows):
    """The last six midnights that a day of readings follows."""
    end = rows.dropna()["time"].max().normalize()
    return [f"{day:%Y-%m-%d}" for day in pd.date_range(end=end, periods=6)]


@pytest.fixture(scope="module")
def model(rows, days):
    return alone(before(rows, days[0]), days[0])


def alone(frame, now, **options):
    return foreload.Forecaster(**OPTIONS | options).fit(frame, now=now)


def grids(forecaster):
    return np.array([one.latest.quantile_grid for one in forecaster])


@pytest.fixture(scope="module")
def replayed(rows, days):
    made = foreload.backtest(rows, foreload.Forecaster(**OPTIONS), start=days[0], end=days[-1])
    return made.to_frame()


def test_it_beats_yesterday_on_meters_of_any_size(replayed):
    for _, own in replayed.groupby("series"):
        assert (own["mean"] - own["actual"])[24:].abs().mean() < own["actual"].diff(24).abs().mean()
    assert 0.6 < replayed.dropna().eval("`q0.1` <= actual <= `q0.9`").mean() < 0.97


def test_it_is_scored_beside_the_week_before(rows, days, model):
    own = rows[rows["series"] == "a"].set_index("time")["load"]
    latest = model["a"].latest
    week_before = own.reindex(latest.grid.stamps(latest.positions - 7 * 24)).to_numpy()
    read = ~np.isnan(week_before)
    np.testing.assert_allclose(latest.experts["naive"][read], week_before[read])


@pytest.mark.parametrize("factor", [0.2, 3])
def test_a_lasting_step_is_doubted_at_once_and_soon_followed(model, factor):
    frame = meters("a", 70).dropna()
    start = frame["time"].max().normalize() - pd.Timedelta(days=8)
    frame.loc[frame["time"] >= start, "load"] *= factor
    [series], networks = foreload.read(frame), [model["a"].network]
    networks = [replace(one, training=replace(one.training, time=0)) for one in networks]
    stepped, at = SeriesModel(series, model.settings), int((frame["time"] < start).sum())
    made = stepped.replay(at, at + 7 * 24, networks)
    assert [f.cutoff for f in made] == list(range(at, at + 7 * 24, 24))
    assert made[0].credibility.min() > 0.8
    assert made[2].notes[0].code == "unusual-level" and made[2].credibility.max() <= 0.5
    for forecast in made[4:]:
        actual = series.readings[forecast.positions]
        assert forecast.mean.mean() == pytest.approx(actual.mean(), rel=0.1)
    for forecast in made:  # With no later reading to see.
        [known] = foreload.read(before(frame, f"{series.grid.wall([forecast.cutoff])[0]}"))
        live = SeriesModel(known, model.settings).fit(forecast.issued, networks=networks).latest
        np.testing.assert_allclose(live.quantile_grid, forecast.quantile_grid, rtol=1e-5)


@pytest.mark.slow
def test_a_backtest_refits_after_the_oldest_meter_has_left(rows, days):
    frame = rows[(rows["series"] != "a") | (rows["time"] < days[1])]
    made = foreload.backtest(frame, foreload.Forecaster(**OPTIONS), start=days[0])["b"].to_frame()
    live = alone(before(frame, days[0]), days[0])
    for day in days[1:]:
        live.update(before(frame, day), now=day)
    np.testing.assert_allclose(made["mean"], live.issued().query("series == 'b'")["mean"], 1e-5)


def test_later_readings_and_weather_change_nothing(rows, days, model):
    later = rows["time"] >= days[0]
    spoiled = rows.assign(load=rows["load"].mask(later, rows["load"] * 50))
    spoiled.loc[rows["time"] >= days[1], "temperature"] += 4
    np.testing.assert_allclose(grids(alone(spoiled, days[0])), grids(model))


@pytest.mark.slow
def test_a_backtest_is_a_fit_and_daily_updates_through_a_refit(
    rows, days, model, replayed, tmp_path
):
    model.save(tmp_path / "model.foreload")
    live = foreload.load(tmp_path / "model.foreload")
    for day in days[1:]:
        live.update(before(rows, day), now=day)
    assert live["a"].network.training.time > model["a"].network.training.time
    for column in ("mean", "q0.1", "credibility"):
        np.testing.assert_allclose(replayed[column], live.issued()[column], rtol=1e-5)


@pytest.mark.parametrize("place", ["model.foreload", "ops.db#fleet"])
def test_a_saved_model_forecasts_alike_and_holds_one_network(rows, days, model, tmp_path, place):
    model.save(f"{tmp_path}/{place}")
    again = foreload.load(f"{tmp_path}/{place}").predict(now=days[1]).to_frame()
    pd.testing.assert_frame_equal(again, model.predict(now=days[1]).to_frame())
    if "#" in place:
        assert networks_in(tmp_path / "ops.db") == 1
    else:
        assert zipfile.ZipFile(tmp_path / place).read("manifest.json").count(b"shared/") == 1


def networks_in(store):
    engine = sa.create_engine(f"sqlite:///{store}", poolclass=sa.NullPool)
    with engine.connect() as db:
        return db.scalar(sa.text("SELECT count(DISTINCT part) FROM foreload_shared_blocks"))


@pytest.mark.slow
def test_the_commands_give_the_same_as_python_and_drop_the_old_network(rows, days, model, tmp_path):
    store, first = locate(f"{tmp_path}/ops.db#fleet"), before(rows, days[0])
    forecaster = foreload.Forecaster(**OPTIONS)
    run_forecast(first, tmp_path, forecaster, now=days[0], store=store, report=False, jobs=1)
    run_update(store, before(rows, days[-1]), tmp_path, now=days[-1], report=False, jobs=1)
    model.save(tmp_path / "model.foreload")
    expected = foreload.load(tmp_path / "model.foreload").update(
        before(rows, days[-1]), now=days[-1]
    )
    written = pd.read_csv(tmp_path / "forecast.csv")
    np.testing.assert_allclose(written["q0.9"], expected.to_frame()["q0.9"])
    assert networks_in(tmp_path / "ops.db") == 1


def test_a_code_counts_as_a_gap(rows, days, model):
    last = (rows["time"] == pd.Timestamp(days[1], tz=rows["time"].dt.tz) - pd.Timedelta("2h")) & (
        rows["series"] == "a"
    )
    made = []
    for value in (-9999, np.nan):
        frame = before(rows, days[1])
        copy = foreload.Forecaster(**OPTIONS)
        vars(copy).update(vars(model))
        made.append(copy.update(frame.assign(load=frame["load"].mask(last, value)), now=days[1]))
    np.testing.assert_allclose(made[0]["a"].quantile_grid, made[1]["a"].quantile_grid, rtol=1e-3)


def test_a_meter_that_has_only_weather_so_far_is_no_failure(rows, days, model, tmp_path):
    model.save(tmp_path / "model.foreload")
    live, new = foreload.load(tmp_path / "model.foreload"), before(rows, days[1])
    live.update(pd.concat([new, new.tail(48).assign(series="e", load=np.nan)]), now=days[1])
    assert not live.failures and [own.name for own in live] == list("abcd")


def test_a_stalled_feed_gets_a_warning_and_less_credibility(days, model):
    forecast = model.predict(now=days[2])["a"]
    assert "late-readings" in [note.code for note in forecast.notes]
    assert forecast.credibility.mean() < 0.8 * model["a"].latest.credibility.mean()


@pytest.mark.slow
def test_undoing_a_delivery_that_it_learned_from_trains_it_again(rows, days, model, tmp_path):
    model.save(tmp_path / "model.foreload")
    spoiled, clean = (foreload.load(tmp_path / "model.foreload") for _ in range(2))
    new = before(rows, days[-1])[rows["time"] >= days[0]]
    spoiled.update(new.assign(load=new["load"] * 3), now=days[-1])
    spoiled.undo(2)
    for forecaster in (spoiled, clean):
        forecaster.update(now=days[-1])
    np.testing.assert_allclose(grids(spoiled), grids(clean))


def test_it_says_why_its_forecast_has_no_parts(model):
    from foreload import explain

    with pytest.raises(foreload.errors.UnsuitableError, match="fleet's network"):
        explain.forecast_parts(model["a"])


def test_decisions_and_monitoring_work_on_its_forecasts(model):
    from foreload import decisions, monitoring

    bid = decisions.decide_bid(model, ratio=9)["a"].rows["buy_rate"]
    np.testing.assert_allclose(bid, model["a"].latest.quantiles([0.9])[:, 0], rtol=0.01)
    assert set(monitoring.check(model).table["name"]) == set("abcd")


@pytest.mark.slow
def test_it_races_in_the_default_blend_of_a_fleet_and_not_of_one_series():
    frame = meters("abcd", 45)
    fleet = foreload.Forecaster(horizon="24h").fit(frame)
    assert "narx-fleet" in set(foreload.leaderboard(fleet["a"])["model"])
    single = foreload.Forecaster(horizon="24h").fit(frame[frame["series"] == "a"])
    assert "narx-fleet" not in set(foreload.leaderboard(single["a"])["model"])
    assert single["a"].network is None and "narx-fleet" not in " ".join(single.assumptions())


@pytest.mark.slow
@pytest.mark.parametrize(("step", "horizon"), [("15min", "6h"), ("1D", "14d")])
def test_other_steps_and_a_hierarchy(step, horizon):
    frame = meters("ab", 20 if step == "15min" else 120).set_index("time")
    frame = frame.groupby("series").resample(step).mean().interpolate().reset_index()
    options = {"horizon": horizon, "known": (), "hierarchy": {"both": ["a", "b"]}}
    made = alone(frame, None, **options).predict()
    np.testing.assert_allclose(made["a"].mean + made["b"].mean, made["both"].mean)
    assert made["a"].mean.mean() == pytest.approx(frame.query("series == 'a'")["load"].mean(), 0.2)


@pytest.mark.slow
def test_workers_and_brief_output_write_what_one_process_with_a_report_does(
    rows, days, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(updating, "BATCH", 1)
    new = before(rows, days[1])[rows["time"] >= days[0]]
    for out, options in {"brief": {"report": False, "jobs": 2}, "full": {"jobs": 1}}.items():
        model.save(store := f"{tmp_path}/{out}.db#fleet")
        run_update(locate(store), new, tmp_path / out, now=days[1], **options)
        assert foreload.load(store).deliveries()["series"].iloc[-1] == 4
    for name in ("forecast.csv", "forecast_peaks.csv", "repairs.csv"):
        assert (tmp_path / "brief" / name).read_text() == (tmp_path / "full" / name).read_text()
