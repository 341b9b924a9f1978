"""Bursts, steps and flat meters in a model that is in service."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.monitoring import check

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


def district(days=60, **more):
    return hourly(days=days, end="2025-07-20", **more).drop(columns="temperature")


def said(health):
    return {(finding.check, finding.alarm) for finding in health.findings} - {("unscored", False)}


@pytest.mark.one_quick_case
@pytest.mark.parametrize("clean", [True, False])
@pytest.mark.parametrize("step", ["15min", "1h", "D"])
def test_a_burst_alarms_within_three_readings_though_no_forecast_follows(step, clean):
    frame = district(120 if step == "D" else 45, step=step)
    frame.loc[len(frame) - 3 :, "load"] += 75
    model = fitted(frame[:-4], unit="L/s", clean=clean, horizon="7d", every="7d")[None]
    model.take_in(foreload.read(frame, unit="L/s").series[0])
    [alarm] = check(model).alarms
    assert alarm.check == ("step" if step == "D" else "event") and alarm.fields["unit"] == "L/s"
    assert alarm.fields["since"] == f"{frame['time'].iloc[-3]:%Y-%m-%d %H:%M}"
    assert not check(model, now=frame["time"].iloc[-3]).alarms


def test_a_lone_jump_is_mentioned_and_an_event_that_has_ended_is_news_for_two_days():
    frame = district()
    frame.loc[len(frame) - 120 : len(frame) - 109, "load"] += 75
    model, began = fitted(frame, unit="MW"), frame["time"].iloc[-120]
    assert said(check(model, now=began + HOUR)) - {("event", True)} <= {("suspect-reading", False)}
    assert said(check(model, now=began + HOUR))
    assert said(check(model, now=began + DAY)) == {("event", False)}
    assert said(check(model, now=began + 4 * DAY)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.3, 3])
def test_a_step_alarms_while_it_is_new_and_no_other_check_repeats_it(factor):
    frame = district(85)
    times = frame["time"].iloc[::24].tolist()
    frame.loc[frame["time"] >= times[64], "load"] *= factor
    model, found = fitted(frame, now=times[60], unit="MW")[None], {}
    for day in range(61, 85):
        model.issue(times[day])
        if day in (66, 69, 73, 78, 84):
            found[day] = check(model, now=times[day]).alarms
    [step] = found.pop(66)
    assert (step.check, step.fields["factor"]) == ("step", pytest.approx(factor, rel=0.15))
    assert not any(found.values())


@pytest.mark.one_quick_case
@pytest.mark.parametrize(("hours", "value"), [(4, 0), (30, 47.5), (24 * 20, 0), (24 * 20, 47.5)])
def test_a_flat_meter_alarms_for_as_long_as_it_is_flat(hours, value):
    frame = district(70)
    frame.loc[len(frame) - hours :, "load"] = value
    [alarm] = check(fitted(frame, unit="kW")).alarms
    assert (alarm.check, alarm.fields["value"]) == ("faulty", value)
    assert alarm.fields["since"] == f"{frame['time'].iloc[-hours]:%Y-%m-%d %H:%M}"


def test_a_leak_that_was_mended_weeks_ago_is_not_repeated():
    frame = district(110)
    frame["load"] = 20 + np.random.default_rng(0).normal(0, 0.5, len(frame))
    frame.loc[24 * 60 : 24 * 70, "load"] += 3
    model = fitted(frame, unit="L/s", models="naive")
    assert ("leak", True) in said(check(model, now=frame["time"][24 * 66]))
    assert ("leak", False) in said(check(model, now=frame["time"][24 * 73]))
    assert said(check(model)) == set()
