"""What every expert promises, checked through the public interface.

Each scenario runs once for a whole group of experts, and each test looks at one expert's column.
"""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.simulation import simulate_feeder
from foreload.forecasting.experts import registry
from foreload.forecasting.methods.short_range.method import WARM_UP_DAYS

# These loads have no solar or wind: test_generation.py holds that expert to the same contract.
# Nor do they come near zero: `size-trees` is tested in test_distribution_blend.py.
# Nor has anyone else forecast them: `vendor` is tested in test_vendor.py.
EXPERTS = [name for name in registry.EXPERTS if name not in ("generation", "size-trees", "vendor")]
# These need a year, and the second runs only without drivers.
LONG, BLIND = ("narx-deep",), ("autoregression",)
_STANDARD = [n for n in registry.BLENDS["standard"] if n in EXPERTS and n not in BLIND]
QUICK = ("naive", "arima", *_STANDARD, "narx-hybrid", "esn", "hmm")
FOUNDATION = ("chronos2",)
SLOW = tuple(name for name in EXPERTS if name not in QUICK + FOUNDATION + LONG + BLIND)

ZONE = "Europe/Berlin"
# The clocks go forward on 26 March.
ISSUES = pd.date_range("2023-03-23 10:00", periods=6, tz=ZONE)
FIRST_DAY, LAST_DAY = "2023-03-24", "2023-03-29"


def pytest_generate_tests(metafunc):
    """Every test runs for every entry of the registry."""

    def marks(name):
        if name in FOUNDATION:
            return pytest.mark.foundation
        return pytest.mark.slow if name not in QUICK or "horizon" in metafunc.fixturenames else ()

    metafunc.parametrize("name", [pytest.param(name, marks=marks(name)) for name in EXPERTS])


@pytest.fixture(autouse=True)
def short_warm_up():
    """The warm-up serves the blend and the intervals, which are not under test here."""
    with patch.dict(WARM_UP_DAYS, fast=1):
        yield


def group_of(name):
    return next(group for group in (QUICK, SLOW, FOUNDATION, LONG, BLIND) if name in group)


def forecaster(group, **options):
    schedule = {"horizon": "next-day", "issue_at": "10:00", "known": "temperature"}
    schedule |= {"known": None} if group == BLIND else {}
    return foreload.Forecaster(models=group, effort="fast", target="load", **schedule | options)


def feeder(group, scenario="gaps"):
    """Readings with a spike at 08:00 local, and gaps in both the load and its driver."""
    days, start = (449, "2022-01-05") if group in (LONG, BLIND) else (84, "2023-01-05")
    frame = simulate_feeder(days, start=start, solar_mw=0).frame.drop(columns="sunshine")
    time = frame["time"]
    frame["load"] += 5.0 * (time.dt.hour == 8)
    if scenario == "constant":
        frame["load"] = 7.0
    if scenario == "negative":
        frame["load"] -= 11
    if scenario == "other future":
        frame.loc[time >= ISSUES[2], "load"] *= 100
        frame.loc[time >= pd.Timestamp("2023-03-27", tz=ZONE), "temperature"] += 15
    rng = np.random.default_rng(0)
    frame.loc[rng.random(len(frame)) < 0.02, "load"] = np.nan
    frame.loc[rng.random(len(frame)) < 0.02, "temperature"] = np.nan
    frame.loc[time.between("2023-02-07", "2023-02-10"), "load"] = np.nan
    frame.loc[time.between("2023-03-24 03:00", "2023-03-24 11:00"), "load"] = np.nan
    return frame.drop(columns="temperature") if group == BLIND else frame


def known_at(group, issue):
    frame = feeder(group)
    return frame.assign(load=frame["load"].where(frame["time"] < issue))


@cache
def replayed(group, scenario):
    frame = feeder(group, scenario)
    return foreload.backtest(frame, forecaster(group), start=FIRST_DAY, end=LAST_DAY)[None]


@cache
def live(group, folder):
    """Forecasts by `fit` and daily `update`: in one process, and through a file every day."""
    model = forecaster(group).fit(known_at(group, ISSUES[0]), now=ISSUES[0])
    path = folder / f"{group[0]}.foreload"
    model.save(path)
    kept, reloaded = [model[None].latest], []
    for issue in ISSUES[1:4]:
        model.update(known_at(group, issue), now=issue)
        kept.append(model[None].latest)
        twin = foreload.load(path)
        twin.update(known_at(group, issue), now=issue)
        twin.save(path)
        reloaded.append(twin[None].latest)
    return kept, reloaded


@cache
def from_few_days(group, days):
    frame = known_at(group, ISSUES[0])
    frame = frame[frame["time"] >= ISSUES[0] - pd.Timedelta(days=days)]
    return forecaster(group).fit(frame, now=ISSUES[0])[None].latest


@cache
def of_other_schedule(group, step_minutes, horizon):
    days = 400 if step_minutes == 1440 or group in (LONG, BLIND) else 70
    frame = simulate_feeder(days, step_minutes).frame[["time", "load"]]
    model = forecaster(group, horizon=horizon, issue_at=None, known=None)
    return model.fit(frame)[None].latest


def values(forecasts, name):
    for forecast in forecasts:
        assert name in forecast.experts, forecast.notes
    return np.concatenate([forecast.experts[name] for forecast in forecasts])


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.getbasetemp()


def test_every_interval_gets_a_finite_value_despite_gaps(name):
    forecasts = replayed(group_of(name), "gaps").forecasts
    assert [len(forecast.experts[name]) for forecast in forecasts] == [24, 24, 23, 24, 24, 24]
    assert np.isfinite(values(forecasts, name)).all()


def test_what_comes_after_an_issue_cannot_change_it(name):
    plain, changed = (replayed(group_of(name), s).forecasts for s in ("gaps", "other future"))
    np.testing.assert_array_equal(values(changed[:3], name), values(plain[:3], name))
    assert not np.allclose(values(changed[3:], name), values(plain[3:], name)) or name == "naive"


def test_the_same_seed_gives_the_same_result(name, folder):
    """Two separate fits; only the size of the batch that is then forecast differs."""
    first = replayed(group_of(name), "gaps").forecasts[:1]
    second = live(group_of(name), folder)[0][:1]
    np.testing.assert_allclose(values(second, name), values(first, name), rtol=1e-5)


def test_a_batch_equals_its_issues_one_by_one(name, folder):
    one_by_one = live(group_of(name), folder)[0]
    batch = replayed(group_of(name), "gaps").forecasts[: len(one_by_one)]
    np.testing.assert_allclose(values(one_by_one, name), values(batch, name), rtol=1e-4)


def test_state_survives_the_model_file(name, folder):
    kept, reloaded = live(group_of(name), folder)
    np.testing.assert_allclose(values(reloaded, name), values(kept[1:], name), rtol=1e-5)


@pytest.mark.parametrize("days", [4, 25])
def test_a_short_history_is_served_or_declined_with_a_reason(name, days):
    forecast = from_few_days(group_of(name), days)
    refusals = [note for note in forecast.notes if f" {name}," in note or f" {name}:" in note]
    if name in forecast.experts:
        assert np.isfinite(forecast.experts[name]).all()
        assert days > 4 or name.startswith(("naive", "adaptive", "tracker", "chronos"))
    else:
        assert len(refusals) == 1
        assert ": it needs" in refusals[0]
    assert np.isfinite(forecast.mean).all()


def test_a_spike_stays_at_its_local_hour_after_a_clock_change(name):
    rows = replayed(group_of(name), "gaps").rows()
    peaks = rows.loc[rows.groupby("issued")[name].idxmax(), "time"]
    assert peaks.dt.hour.tolist() == [8] * 6


def test_a_constant_load_stays_constant(name):
    np.testing.assert_allclose(
        values(replayed(group_of(name), "constant").forecasts, name), 7, 1e-3
    )


def test_negative_loads_are_forecast(name):
    rows = replayed(group_of(name), "negative").rows().dropna(subset="actual")
    if name == "similar-times":  # Made for homes, it mixes working days into a weekend.
        rows = rows[rows["time"].dt.day_of_week < 5]
    assert (rows.loc[rows["actual"] < -1.5, name] < 0).all()
    assert (rows["actual"] < -1.5).sum() > 20


def test_it_beats_seasonal_naive_on_a_load_that_follows_the_weather(name):
    """One that reads no weather need only keep up with it."""
    rows = replayed(group_of(name), "gaps").rows()
    errors = {own: (rows[own] - rows["actual"]).abs().mean() for own in (name, "naive")}
    blind = name in (*registry.WEATHER_BLIND, *BLIND)
    assert errors[name] < (1.05 if blind else 0.8) * errors["naive"]


@pytest.mark.parametrize(
    ("step_minutes", "horizon", "steps"), [(1440, "14d", 14), (30, "3h", 6), (60, "7d", 168)]
)
def test_other_steps_and_horizons_need_no_drivers(name, step_minutes, horizon, steps):
    forecast = values([of_other_schedule(group_of(name), step_minutes, horizon)], name)
    assert forecast.shape == (steps,)
    assert ((forecast > 3) & (forecast < 16)).all()
