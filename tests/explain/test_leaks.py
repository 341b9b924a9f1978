"""Leaks added to simulated districts, and to a measured one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.examples import example
from foreload.explain import find_leaks, is_water
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model.series_model import SeriesModel

TIME = pd.date_range("2024-01-01", periods=24 * 200, freq="h", tz="Europe/Rome")
START = pd.Timestamp("2024-06-03", tz=TIME.tz)


def district(seed, leak=0.0, days=100, extra=0.0):
    shape = 20 - 8 * np.cos(2 * np.pi * (TIME.hour - 3) / 24) + 3 * (TIME.day_of_week >= 5)
    leaking = (TIME >= START) & (START + pd.Timedelta(days=days) > TIME)
    load = shape + np.random.default_rng(seed).normal(0, 0.5, len(TIME)) + leak * leaking + extra
    return pd.DataFrame({"time": TIME, "series": f"d{seed}", "load": load})


def models(*frames):
    return [SeriesModel(s, Settings()) for s in foreload.read(pd.concat(frames), unit="L/s")]


def test_a_leak_is_flagged_on_its_third_day_and_followed_to_its_repair():
    leaky = models(district(0, leak=2, days=10))
    assert find_leaks(leaky, now="2024-06-05T23:00").found.empty
    [early] = find_leaks(leaky, now="2024-06-06T00:00").found.itertuples()
    assert (early.start, early.status) == (START, "ongoing")
    [leak] = find_leaks(leaky).found.itertuples()
    assert (leak.flagged, leak.rise) == (early.flagged, pytest.approx(early.rise))
    assert (leak.status, leak.end) == ("ended", START + pd.Timedelta(days=10))
    assert (leak.amount, leak.amount_unit) == (pytest.approx(2 * 86.4 * 10, rel=0.1), "m³")


def test_the_smallest_detectable_leak_is_as_told():
    quiet = find_leaks(models(district(0)), now=START)
    size = quiet.districts["smallest_leak"].item()
    assert quiet.found.empty and 0.02 < quiet.districts["smallest_share"].item() < 0.08
    assert len(find_leaks(models(district(0, 1.5 * size))).found) == 1
    assert find_leaks(models(district(0, 0.5 * size))).found.empty


def test_more_use_by_day_is_no_leak():
    by_day = 4.0 * ((TIME >= START) & (TIME.hour >= 7))
    assert find_leaks(models(district(0, extra=by_day))).found.empty


def test_other_districts_tell_a_shared_rise_from_a_leak():
    spells = np.random.default_rng(9).normal(0, 1.2, 50).repeat(4 * 24)
    frames = [district(seed, leak=2.0 * (seed == 0), extra=spells) for seed in range(5)]
    together, alone = find_leaks(models(*frames), days=60), find_leaks(models(frames[1]), days=60)
    assert together.districts["smallest_leak"][1] < 0.6 * alone.districts["smallest_leak"][0]
    assert together.found["series"].tolist() == ["d0"]


def test_a_short_district_is_skipped_and_the_others_go_on():
    leaks = find_leaks(models(district(0), district(1)[-240:]))
    assert leaks.districts["series"].tolist() == ["d0"]
    assert "needs 28 days" in leaks.skipped["d1"]


def test_a_tenth_of_the_flow_shows_in_a_measured_district():
    frame = example("water")[["time", "load"]].assign(series="a")
    frame.loc[frame["time"] >= "2022-11-07 00:00+01:00", "load"] += 0.1 * frame["load"].mean()
    [leak] = find_leaks(models(frame)).found.itertuples()
    assert f"{leak.flagged:%F}" == "2022-11-10" and leak.share == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("name", "unit", "water"),
    [
        ("load", "L/s", True),
        ("north", "m3", True),
        ("DMA_A", None, True),
        ("gas use", "m3", False),
        ("chilled water", "kW", False),
        ("hot_water", None, False),
        ("Hotel water", None, True),
        ("Grandma", None, False),
    ],
)
def test_water_is_told_by_unit_and_name(name, unit, water):
    [series] = foreload.read(district(0)[:48])
    assert is_water(replace(series, name=name, unit=unit)) == water
