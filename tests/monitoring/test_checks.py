"""Faults put into the feed of a model in service."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.forecasting.config.events import Event
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model.series_model import SeriesModel
from foreload.monitoring import check

FRAME = hourly(days=101, end="2025-07-20")
TIMES = FRAME["time"].iloc[::24].tolist()
NOW = TIMES[100]


@pytest.fixture(scope="module")
def service():
    """It has issued a forecast each midnight for two weeks."""
    model = fitted(FRAME, now=TIMES[86], known="temperature", unit="MW")
    for now in TIMES[87:]:
        model[None].issue(now)
    return model


def changed(service, first, change, column="load"):
    """The model with its stored values changed from the day `first` on; its forecasts stay."""
    model, values = service[None].branch(), FRAME[column].to_numpy().copy()
    values[int(24 * first) :] = change(values[int(24 * first) :])
    fields = {"readings": values} if column == "load" else {"drivers": {column: values}}
    model.series = replace(model.series, **fields)
    return model


def raised(model, now=NOW):
    document = json.loads(json.dumps(check(model, now=now).to_dict(), allow_nan=False))
    return {alarm["check"] for alarm in document["alarms"]}


def test_the_scores_are_those_of_the_issued_forecasts(service):
    health = check(service, now=NOW)
    rows = service.issued().merge(FRAME.assign(naive=FRAME["load"].shift(168)), on="time")
    rows = rows[rows["time"] < NOW]
    expected = {
        "days": 14,
        "mae": (rows["mean"] - rows["load"]).abs().mean(),
        "naive_mae": (rows["naive"] - rows["load"]).abs().mean(),
        "bias": (rows["mean"] - rows["load"]).mean(),
        "coverage80": rows["load"].between(rows["q0.1"], rows["q0.9"]).mean(),
    }
    [row] = health.to_dict()["rows"]
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert 0.4 < row["backtest_mae"] < 0.8  # The noise alone gives 0.4.
    assert not health.alarms
    assert repr(health).startswith("<Health: 0 alarms") and "coverage80" in health._repr_html_()


def test_a_shift_alarms_on_its_third_day_and_later_readings_play_no_part(service):
    model = changed(service, 97, lambda load: load - 2)
    assert raised(model, TIMES[99]) == set()
    [alarm] = check(model, now=NOW).alarms
    assert alarm.check == "bias"
    assert "MW below the forecasts" in alarm.message
    assert (alarm.code, alarm.severity, str(alarm)) == ("bias", "alarm", f"load: {alarm.message}")
    assert alarm.fields["by"] == pytest.approx(-2, abs=0.5)
    assert pickle.loads(pickle.dumps(alarm)).to_dict() == alarm.to_dict()


def test_larger_errors_without_a_shift_alarm(service):
    noise = np.random.default_rng(1).normal(0, 3, 24 * 15)
    assert {"error", "coverage"} <= raised(changed(service, 86, lambda load: load + noise))


def test_losing_to_the_naive_forecast_alarms(service):
    def slowly_higher(load):
        return load + np.minimum(np.arange(len(load)) / 24, 30) / 2

    assert "naive" in raised(changed(service, 55, slowly_higher))


def test_a_sentinel_or_an_ignored_period_is_not_scored(service):
    assert (
        check(changed(service, 95, lambda load: np.r_[-9999, load[1:]]), now=NOW).table["mae"][0]
        < 1
    )
    model = changed(service, 96, lambda load: load - 20)
    model.set_events((Event(TIMES[96].isoformat(), None, "ignore"),))
    assert raised(model) == set()


def test_readings_are_late_only_once_an_update_should_have_brought_them(service):
    model = changed(service, 100, lambda load: np.nan)
    assert raised(model, NOW + pd.Timedelta(hours=20)) == set()
    assert raised(model, NOW + pd.Timedelta(hours=30)) == {"late"}
    [alarm] = check(model, now=NOW + pd.Timedelta(days=400)).alarms
    assert "due 400 days ago" in alarm.message
    assert raised(changed(service, 99.75, lambda load: np.nan)) == {"late"}


def test_a_stated_latency_is_not_late_and_a_missed_update_is_stale():
    model = fitted(FRAME.iloc[: 24 * 30], latency="2d")
    assert raised(model, TIMES[32]) == set()
    model[None].take_in(foreload.read(FRAME.iloc[: 24 * 33]).series[0])
    assert raised(model, TIMES[34]) == {"stale"}


def test_a_dead_meter_alarms(service):
    assert "faulty" in raised(changed(service, 98, lambda load: 0))


@pytest.mark.parametrize("change", [lambda celsius: 1.8 * celsius + 32, lambda celsius: np.nan])
def test_a_driver_in_another_unit_or_without_values_has_drifted(service, change):
    assert "drift" in raised(changed(service, 97, change, "temperature"))


def test_a_missing_weather_forecast_alarms(service):
    assert raised(changed(service, 100, lambda celsius: np.nan, "temperature")) == {"weather"}


def test_a_surge_has_one_alarm(service):
    assert raised(changed(service, 99.5, lambda load: load + 12)) == {"event"}


def test_a_departure_is_an_alarm_however_slowly_it_builds(service):
    ramp = changed(service, 98, lambda load: load + np.linspace(0, 15, len(load)))
    assert raised(ramp) & {"event", "step", "unusual"}


def test_a_leak_alarms_in_its_district_alone():
    def districts():
        for seed in range(3):
            frame = hourly(days=70, seed=seed).drop(columns="temperature")
            frame["load"] = 20 + np.random.default_rng(seed).normal(0, 0.5, len(frame))
            frame.loc[len(frame) - 72 :, "load"] += 3 * (seed == 2)
            [series] = foreload.read(frame.assign(series=f"d{seed}"), unit="L/s")
            yield SeriesModel(series, Settings(effort="fast", models=("naive",))).fit()

    health = check(districts())
    assert {(one.subject, one.check) for one in health.alarms} == {("d2", "step"), ("d2", "leak")}
    assert "L/s" in health.alarms[-1].message
    assert health.table["name"].tolist() == ["d2", "d0", "d1"]


@pytest.mark.parametrize(("step", "horizon"), [("D", "7d"), ("D", "3mo"), ("MS", "1y")])
def test_coarse_steps_and_long_horizons_are_scored(step, horizon):
    time = pd.date_range("2018-01-01", periods=400 if step == "D" else 84, freq=step)
    load = 100 + np.random.default_rng(0).normal(size=len(time))
    frame = pd.DataFrame({"time": time, "load": load})
    health = check(fitted(frame, now=time[-6], horizon=horizon), now=time[-1])
    assert health.table["days"][0] == 5
    assert 0 < health.table["mae"][0] < 2
    assert {alarm.check for alarm in health.alarms} <= {"stale"}


def test_the_command_ends_with_3_on_an_alarm_and_changes_nothing(service, cli, tmp_path):
    service.save("m")
    before = (tmp_path / "m").read_bytes()
    assert cli("monitor", "m", "--now", NOW.isoformat()).stdout.splitlines()[1].endswith("ok")
    by_the_clock = json.loads(cli("monitor", "m", "--json", status=3).stdout)
    assert [alarm["check"] for alarm in by_the_clock["alarms"]] == ["late"]
    assert by_the_clock["rows"][0]["mae"] is None
    assert "foreload update" in cli("monitor", "m", "new.csv", status=2).stderr
    assert "not a time" in cli("monitor", "m", "--now", "soon", status=2).stderr
    assert (tmp_path / "m").read_bytes() == before


def test_a_meter_that_has_never_been_forecast_is_not_called_ok():
    old, new = FRAME.iloc[: 24 * 20], FRAME.iloc[24 * 19 : 24 * 20]
    model = fitted(pd.concat([old.assign(series="old"), new.assign(series="new")]), models="naive")
    assert check(model).table.set_index("name")["status"]["new"] == "stale"
