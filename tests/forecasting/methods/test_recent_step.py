"""A long-range forecast just after a step, which may yet pass."""

import numpy as np
import pandas as pd
import pytest

import foreload

pytestmark = pytest.mark.slow
TIME = pd.date_range("2024-02-01", periods=24 * 200, freq="h", tz="UTC")


def after_step(days, factor=1.4, **options):
    """The forecast of a load whose mean was 100 until so many `days` ago."""
    shape = 100 + 20 * np.sin(2 * np.pi * TIME.hour.to_numpy() / 24)
    load = shape + np.random.default_rng(0).normal(0, 2, len(TIME))
    load[-24 * days :] *= factor
    forecaster = foreload.Forecaster(horizon="2mo", effort="fast", **options)
    return forecaster.fit(pd.DataFrame({"time": TIME, "load": load})).predict()[None]


def last_week(forecast):
    return forecast.quantiles([0.1, 0.5, 0.9])[-168:].mean(axis=0)


def is_doubted(forecast):
    return "recent-step" in [note.code for note in forecast.notes]


def test_a_step_of_days_is_followed_at_first_and_later_both_levels_are_covered():
    forecast = after_step(4)
    low, _, high = last_week(forecast)
    assert forecast.quantiles([0.5])[:24].mean() == pytest.approx(140, rel=0.03)
    assert low < 100 and 140 < high < last_week(after_step(70))[2] * 1.05
    assert is_doubted(forecast) and "follows the new level" not in " ".join(forecast.notes)


@pytest.mark.parametrize("days", [30, 70])
def test_a_step_of_weeks_is_expected_to_stay(days):
    forecast = after_step(days)
    assert last_week(forecast)[1] == pytest.approx(140, rel=0.03)
    assert is_doubted(forecast) == (days == 30)


def test_a_change_of_unit_is_not_doubted():
    assert last_week(after_step(4, 1000)) == pytest.approx(100_000, rel=0.2)


def test_a_step_that_the_user_names_is_not_doubted():
    event = {"start": [TIME[-24 * 4]], "action": "scale", "value": 1.4}
    forecast = after_step(4, events=pd.DataFrame(event))
    assert last_week(forecast) == pytest.approx(140, rel=0.15) and not is_doubted(forecast)
