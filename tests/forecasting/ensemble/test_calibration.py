"""Distributions that respect a load's limits, and that odd days do not deform."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, quantiles, width

import foreload
from foreload.forecasting.ensemble.calibration import relevance_of


def plain(days, **options):
    return hourly(days, **options)[["time", "load"]]


@pytest.mark.slow
def test_less_sun_does_not_lift_net_load_above_gross_load():
    frame, rng = plain(90, step="30min", zone="UTC"), np.random.default_rng(1)
    hour = frame["time"].dt.hour + frame["time"].dt.minute / 60
    gross = 15 + 3 * np.sin(np.pi * (hour - 12) / 12) + rng.normal(0, 0.3, len(frame))
    sky = np.clip(rng.uniform(0.1, 1, 90).repeat(48) + rng.normal(0, 0.2, len(frame)), 0.02, 1)
    sun = 70 * np.maximum(np.sin(np.pi * (hour - 6) / 12), 0) * sky
    forecast = fitted(frame.assign(load=gross - sun), horizon="7d").predict()
    assert (forecast[None].scenarios(1000).max(axis=1) > 1.25 * gross.max()).mean() < 0.05
    usual_peak = (gross - sun).to_numpy().reshape(90, 48).max(axis=1).mean()
    assert forecast.peaks("day")["mean"].mean() == pytest.approx(usual_peak, rel=0.04)


def test_a_load_that_keeps_setting_records_is_not_held_to_them():
    frame = plain(100)
    frame["load"] += 0.5 * np.arange(len(frame)) / 24
    rows = foreload.backtest(frame, foreload.Forecaster(effort="fast"), start="2025-05-01")
    rows = rows.to_frame()
    assert (rows["actual"] > rows["q0.95"]).mean() < 0.1


@pytest.mark.one_quick_case
@pytest.mark.parametrize("seed", range(3))
def test_a_home_with_rare_large_peaks_has_an_unbiased_mean_and_possible_peaks(seed):
    frame, rng = plain(130, zone="UTC"), np.random.default_rng(seed)
    evening = frame["time"].dt.hour.between(17, 21)
    load = 0.2 + rng.exponential(np.where(evening, 1.2, 0.05))
    load += 7 * (rng.random(len(frame)) < 0.008)
    forecaster = foreload.Forecaster(effort="fast", clean=False, quantiles=[0.5, 0.999])
    rows = foreload.backtest(frame.assign(load=load), forecaster, start="2025-04-01").to_frame()
    assert rows["mean"].mean() == pytest.approx(rows["actual"].mean(), rel=0.12)
    assert rows["q0.999"].max() < 1.6 * load.max()


@pytest.mark.parametrize("days", [10, 11, 12, 13])
def test_a_few_errors_do_not_move_the_forecast_far_from_its_experts(days):
    frame = plain(22, seed=days - 8)[: 24 * days]
    frame = frame.assign(load=frame["load"] * np.where(frame["time"].dt.day_of_week < 5, 1, 0.7))
    names = ["adaptive-slow", "tracker"]
    rows = fitted(frame, models=names, effort="standard", clean=False)[None].method.out_of_sample()
    among = rows["q0.5"].clip(rows[names].min(axis=1), rows[names].max(axis=1))
    assert (rows["q0.5"] - among).abs().max() < 0.04 * frame["load"].mean()


def test_intervals_recover_from_an_incident_that_cleaning_did_not_catch():
    calm = hourly(100)
    wild = calm.copy()
    wild.loc[24 * 84 : 24 * 88 - 1, "load"] *= np.random.default_rng(0).lognormal(0, 0.4, 96)
    before, after = (
        fitted(hidden(frame, 24), clean=False).predict().to_frame([0.01, 0.1, 0.9, 0.99])
        for frame in (calm, wild)
    )
    assert width(after).mean() < 2 * width(before).mean()
    assert (after["mean"] - before["mean"]).abs().mean() < 0.02 * before["mean"].mean()


def test_an_incident_counts_in_full_until_it_is_over():
    age = np.arange(30 * 24) / 24
    assert relevance_of(np.where(age < 3, 50.0, 1.0), age).min() == 1
    over = (age >= 3) & (age < 6)
    relevance = relevance_of(np.where(over, 50.0, 1.0), age)
    assert relevance[over].max() < 0.01
    assert relevance[~over].min() == 1
    assert relevance_of(np.where(age == 5, 50.0, 1.0), age).min() == 1  # One peak is no incident.


@pytest.mark.one_quick_case
@pytest.mark.parametrize("days", [35, 120])
def test_weekends_that_are_always_zero_are_forecast_as_zero(days):
    frame = plain(days, end="2025-05-30", noise=2)
    shut = frame.assign(load=frame["load"].mask(frame["time"].dt.day_of_week >= 5, 0))
    usual, rows = (fitted(own, horizon="7d").predict().to_frame() for own in (frame, shut))
    weekend = rows["time"].dt.day_of_week >= 5
    assert not quantiles(rows[weekend]).any()
    assert not rows.loc[weekend, "mean"].any()
    assert width(rows[~weekend]).mean() < 1.1 * width(usual[~weekend]).mean()


def test_a_weekend_that_was_worked_leaves_a_chance_of_another():
    frame = plain(120, end="2025-05-31")
    worked = frame["time"].between("2025-04-12 08:00+02:00", "2025-04-12 12:00+02:00")
    frame["load"] = frame["load"].mask((frame["time"].dt.day_of_week >= 5) & ~worked, 0)
    rows = fitted(frame, clean=False).predict().to_frame([0.9, 0.999])
    assert not rows["q0.9"].any()
    assert rows["q0.999"].max() > 0


def test_a_driver_overrules_weeks_of_zeros():
    frame = plain(120, zone="UTC")
    running = np.random.default_rng(0).random(120) < 0.5
    running[119 - 7 * np.arange(1, 6)], running[119] = False, True
    frame = frame.assign(running=1.0 * running.repeat(24))
    frame["load"] *= frame["running"]
    rows = fitted(hidden(frame, 24), clean=False).predict().to_frame()
    assert rows["mean"].mean() == pytest.approx(frame["load"][-24:].mean(), rel=0.25)


def test_nights_that_never_have_a_reading_are_flagged():
    frame = plain(60)
    forecast = fitted(frame.assign(load=frame["load"].mask(frame["time"].dt.hour < 6))).predict()
    rows = forecast.to_frame()
    night = pd.DatetimeIndex(rows["time"]).hour < 6
    assert rows.loc[night, "credibility"].max() < 0.5 < rows.loc[~night, "credibility"].min()
    assert width(rows[night]).mean() > 2 * width(rows[~night]).mean()
    assert [n.severity for n in forecast.notes if n.code == "no-similar-day"] == ["warning"]
