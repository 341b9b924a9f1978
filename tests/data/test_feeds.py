"""Drivers whose feed changes its unit or goes wrong, and real weather that only looks so."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import loads
import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.cleaning import driver_repairs, repaired, vintage_repairs
from foreload.data.examples import example
from foreload.data.repairs import WRONG_FEEDS

DAY = 24


def weather(days=120, mean=8.0, seed=0):
    """Hourly weather with spells of some days, and a load that heats below 15 degrees."""
    rng, hours = np.random.default_rng(seed), np.arange(days * DAY)

    def spells(size):
        return np.interp(hours, 48 * np.arange(days), rng.normal(0, size, days))

    wave = np.sin(2 * np.pi * (hours - 9) / DAY)
    temperature = mean + spells(3) + 3 * wave + rng.normal(0, 0.3, len(hours))
    return pd.DataFrame(
        {
            "time": pd.date_range("2023-01-02", periods=len(hours), freq="h", tz="UTC"),
            "load": 50 + 8 * wave + 2 * (15 - temperature).clip(0) + rng.normal(0, 0.5, len(hours)),
            "temperature": temperature,
            "wind_speed": np.exp(1.3 + spells(0.25) + rng.normal(0, 0.1, len(hours))),
            "humidity": 70 + spells(6) - 8 * wave,
            "radiation": 600 * wave.clip(0) * np.exp(spells(0.1)),
        }
    )


def changed(frame, name, change, start, stop=None):
    frame = frame.copy()
    rows = frame.index[start:stop]
    frame.loc[rows, name] = change(frame.loc[rows, name])
    return frame


def judged(frame, name):
    (series,) = foreload.read(frame, target="load")
    repairs = driver_repairs(series, name)
    return repaired(series.drivers[name], repairs), repairs


def fahrenheit(celsius):
    return 1.8 * celsius + 32


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("mean", "change"),
    [
        (5, fahrenheit),
        (-10, fahrenheit),
        (25, fahrenheit),
        (50, lambda degrees: (degrees - 32) / 1.8),
        (5, lambda celsius: celsius + 273.15),
        (280, lambda kelvin: kelvin - 273.15),
        (18, lambda celsius: 10 * celsius),
        (22, lambda celsius: celsius / 10),
        (18, np.negative),
    ],
)
def test_a_temperature_is_converted_from_its_second_value_until_it_changes_back(mean, change, seed):
    frame = weather(mean=mean, seed=seed)
    start, stop = np.sort(np.random.default_rng(seed).integers(20 * DAY, 110 * DAY, 2))
    values, _ = judged(changed(frame, "temperature", change, start, stop), "temperature")
    expected = frame["temperature"].mask(frame.index == start)
    np.testing.assert_allclose(values, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "factor", "days"),
    [
        ("wind_speed", 3.6, 5),
        ("wind_speed", 1 / 3.6, 7),
        ("wind_speed", 1000, 1),
        ("humidity", 0.01, 1),
        ("humidity", 100, 1),
        ("radiation", 0.36, 10),
        ("radiation", 1 / 0.36, 5),
        ("radiation", 3600, 2),
    ],
)
def test_other_weather_is_converted_within_days_and_back_again(name, factor, days):
    frame, start, stop = weather(), 70 * DAY + 13, 100 * DAY + 5
    values, _ = judged(changed(frame, name, lambda own: factor * own, start, stop), name)
    settled = np.r_[:start, start + days * DAY : stop, stop + 4 * DAY : len(frame)]
    np.testing.assert_allclose(values[settled], frame[name][settled])


def test_a_unit_that_changes_during_a_gap_is_converted():
    frame = weather()
    feed = changed(frame, "temperature", fahrenheit, 60 * DAY)
    feed = changed(feed, "temperature", lambda own: np.nan, 57 * DAY, 60 * DAY)
    values, _ = judged(feed, "temperature")
    np.testing.assert_allclose(values[60 * DAY + 1 :], frame["temperature"][60 * DAY + 1 :])


@pytest.mark.parametrize("change", [lambda own: 0 * own, lambda own: own + 75])
def test_a_temperature_that_no_unit_explains_is_left_out_while_it_lasts(change):
    frame, during = weather(mean=16), slice(60 * DAY + 7, 70 * DAY)
    values, _ = judged(
        changed(frame, "temperature", change, during.start, during.stop), "temperature"
    )
    expected = frame["temperature"].to_numpy(copy=True)
    expected[during] = np.nan
    np.testing.assert_allclose(values, expected)


def test_days_without_any_wind_are_left_out():
    values, _ = judged(
        changed(weather(), "wind_speed", lambda own: 0 * own, 60 * DAY), "wind_speed"
    )
    assert np.isnan(values[62 * DAY :]).all()


def test_a_cold_wave_and_a_storm_are_left_alone():
    frame = weather()
    spell = np.interp(frame.index, np.array([80, 80.5, 85, 87]) * DAY, [0, 1, 1, 0])
    storm = np.interp(frame.index, np.array([80, 81, 82, 83]) * DAY, [0, 1, 1, 0])
    frame["temperature"] -= 20 * spell
    frame["wind_speed"] *= 1 + 2.5 * storm
    assert judged(frame, "temperature")[1] == judged(frame, "wind_speed")[1] == []


@pytest.mark.parametrize("name", ["temperature", "wind_speed"])
def test_no_later_value_changes_a_verdict(name):
    feed = changed(weather(), name, lambda own: 10 * own, 70 * DAY + 3, 80 * DAY)
    whole, _ = judged(feed, name)
    for stop in 70 * DAY + np.array([4, 5, 30, 100, 241, 270, 400]):
        np.testing.assert_array_equal(judged(feed[:stop], name)[0], whole[:stop])


def forecasts(frame, name, first_day=40):
    """Each midnight's forecast of the next two days."""
    parts = [
        frame[at : at + 2 * DAY][["time", name]].assign(issued_at=frame["time"][at])
        for at in range(first_day * DAY, len(frame), DAY)
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("by", ["issued_at", "time"])
@pytest.mark.parametrize(
    ("name", "mean", "change", "days"),
    [
        ("temperature", 8, fahrenheit, 0),
        ("temperature", -10, fahrenheit, 0),
        ("humidity", 8, lambda percent: percent / 100, 0),
        ("wind_speed", 8, lambda speed: 3.6 * speed, 6),
    ],
)
def test_vintages_in_another_unit_are_converted(name, mean, change, days, by):
    frame = weather(mean=mean)[["time", "load", name]]
    moment, right = frame["time"][80 * DAY + 9], forecasts(frame, name)
    wrong = right.assign(**{name: right[name].mask(right[by] >= moment, change(right[name]))})
    (expected,), (series,) = (
        foreload.read(frame, target="load", weather=w) for w in (right, wrong)
    )
    values, repairs = vintage_repairs(series, name)
    apart = np.abs(series.vintages.issued - moment.value // 1000) / 86_400e6
    settled = apart >= days
    np.testing.assert_allclose(values[settled], expected.vintages.values[name][settled], atol=1e-4)
    assert {repair.kind for repair in repairs} == {"unit"}
    assert vintage_repairs(expected, name)[1] == []


def test_a_change_within_the_horizon_is_converted_said_listed_and_alarmed():
    frame = loads.hidden(weather(60)[["time", "load", "temperature"]], DAY)
    feed = changed(frame, "temperature", fahrenheit, -18)
    model = loads.fitted(feed)
    np.testing.assert_allclose(
        model.predict().to_frame()["mean"], loads.rows_of(frame)["mean"], 0.02
    )
    (note,) = (note for note in model.assumptions() if note.code == "driver-unit")
    assert (note.severity, note.fields["driver"]) == ("warning", "temperature")
    listed = foreload.inspect(feed, target="load").repairs.set_index("kind")
    assert listed.loc["unit", ["action", "detail"]].tolist() == ["converted", "°F in place of °C"]
    alarms = foreload.monitoring.check(model).alarms
    assert [alarm.fields["cause"] for alarm in alarms] == ["driver-unit"]


@pytest.mark.slow
def test_another_places_weather_is_left_out_alike_in_a_backtest_and_live():
    frame = weather(400)[["time", "load", "temperature"]]
    share = np.interp(frame.index, [380 * DAY, 380 * DAY + 12], [0, 1])
    elsewhere = weather(400, mean=10, seed=1)["temperature"]
    feed = frame.assign(temperature=(1 - share) * frame["temperature"] + share * elsewhere)
    assert judged(frame, "temperature")[1] == []
    (repair,) = (r for r in judged(feed, "temperature")[1] if r.kind in WRONG_FEEDS)
    assert repair.kind == "contradicted" and 380 * DAY < repair.start <= 394 * DAY
    options = {"effort": "fast", "target": "load", "horizon": "24h", "known": "temperature"}
    first, last = repair.start - 2 * DAY, repair.start + 2 * DAY
    days = [str(feed["time"][at].date()) for at in (first, last)]
    forecaster = foreload.Forecaster(issue_at="00:00", **options)
    replayed = foreload.backtest(feed, forecaster, start=days[0], end=days[1]).to_frame()
    live, said = [], []
    for at in range(first, last + 1, DAY):
        rows = loads.hidden(feed[: at + DAY], DAY)
        forecast = forecaster.fit(rows).predict() if at == first else forecaster.update(rows)
        live.append(forecast.to_frame()["mean"])
        said.append("driver-left-out" in [note.code for note in forecaster.assumptions()])
    np.testing.assert_allclose(np.concatenate(live), replayed["mean"], rtol=1e-4)
    assert said == [False, False, True, True, True]


LOAD_FAULTS = {  # The hours that each lasts, and what it does.
    "dead": (7 * DAY, lambda load: 0),
    "long dead": (40 * DAY, lambda load: 0),
    "stuck": (40 * DAY, lambda load: load[0]),
    "error code": (2 * DAY, lambda load: -9999),
    "outage": (5 * DAY, lambda load: 0.3 * load),
    "spike": (1, lambda load: 1000 * load),
    "step down": (999 * DAY, lambda load: 0.2 * load),
    "step up": (999 * DAY, lambda load: 3 * load),
    "added load": (999 * DAY, lambda load: load + 2 * np.nanmean(load)),
}


@cache
def two_years():
    return foreload.read(example("power")).series[0]


def with_fault(fault, start):
    (hours, change), readings = LOAD_FAULTS[fault], two_years().readings.copy()
    readings[start : start + hours] = change(readings[start : start + hours])
    return replace(two_years(), readings=readings)


def contradicted(series):
    return [r for r in driver_repairs(series, "temperature") if r.kind == "contradicted"]


@pytest.mark.one_quick_case
@pytest.mark.parametrize("fault", LOAD_FAULTS)
def test_a_fault_of_the_load_is_not_held_against_the_temperature(fault):
    for start in (30, 5000, 340 * DAY, 400 * DAY):
        assert contradicted(with_fault(fault, start)) == []


@pytest.mark.one_quick_case
@pytest.mark.parametrize("fault", [fault for fault in LOAD_FAULTS if "step" not in fault])
def test_a_wrong_feed_is_found_after_a_fault_and_by_earlier_readings_alone(fault):
    series, start = with_fault(fault, 5000), 390 * DAY
    temperature = series.drivers["temperature"].copy()
    temperature[start:] = np.roll(temperature, 364 * DAY)[start:]
    series = replace(series, drivers={"temperature": temperature})
    found = contradicted(series)[0].known_at
    assert start < found < start + 60 * DAY
    for cutoff in (found - 1, found):
        readings = np.where(np.arange(len(temperature)) < cutoff, series.readings, np.nan)
        known = [r.known_at for r in contradicted(replace(series, readings=readings))]
        assert known == [found] * (cutoff == found)


@pytest.mark.skipif(not os.environ.get("FORELOAD_DATA"), reason="needs the public data sets")
@pytest.mark.parametrize("name", ["victoria", "great_britain", "spain"])
def test_years_of_real_weather_are_left_alone(name):
    (series,) = foreload.read(
        Path(os.environ["FORELOAD_DATA"], "load", f"{name}.parquet"), target="load"
    )
    kinds = {repair.kind for driver in series.drivers for repair in driver_repairs(series, driver)}
    assert kinds.isdisjoint(WRONG_FEEDS)
