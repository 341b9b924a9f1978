from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from foreload import Forecaster
from foreload.decisions import decide_peak
from foreload.decisions.month_peak import month_peak_chances
from foreload.decisions.window import Window, readings_of
from foreload.errors import InputError


def test_chances_match_the_distribution(normal):
    mean = np.array([-8, 0, 9, 10])
    rows = decide_peak(normal(mean, 2), upper=11, lower=-7).to_frame()
    assert rows["upper_chance"].to_numpy() == pytest.approx(norm.sf(11, mean, 2), abs=1e-5)
    assert rows["lower_chance"].to_numpy() == pytest.approx(norm.cdf(-7, mean, 2), abs=1e-5)


def test_the_chance_over_a_day_depends_on_how_errors_move_together(normal):
    noise = np.random.default_rng(0).standard_normal((1000, 12))
    apart, together = (
        decide_peak(normal(np.zeros(12), 1, error_paths=paths), upper=norm.ppf(0.95)).summary()
        for paths in (noise, noise[:, :1].repeat(12, axis=1))
    )
    assert apart["chance"][0] == pytest.approx(1 - 0.95**12, abs=0.05)
    assert together["chance"][0] == pytest.approx(0.05, abs=0.02)


def test_when_how_long_and_how_far(normal):
    forecast = normal([0, -5, -8, -6, 0, 3], 1e-6, minutes=30, unit="kWh")
    risk = decide_peak(forecast, upper=20, lower=-11).summary().iloc[0]
    assert (risk["side"], risk["chance"], risk["unit"]) == ("lower", 1, "kW")
    assert [f"{risk[n]:%H:%M}" for n in ("from", "likeliest", "to")] == ["01:00", "01:00", "02:00"]
    assert [risk["hours"], risk["excess"]] == pytest.approx([1, 5], abs=1e-4)


def test_a_fleet_is_ranked_and_the_rest_listed(normal, tmp_path):
    fleet = [normal([10], 1, name=name) for name in ("007", "b", "c", "d")]
    (tmp_path / "limits.csv").write_text("series,Upper [kW]\n7,12000\nb,9000\nd,\ngone,1\n")
    decision = decide_peak(fleet, limits=tmp_path / "limits.csv")
    assert decision.summary()[["series", "limit"]].values.tolist() == [["b", 9], ["007", 12]]
    assert sorted(decision.unassessed) == ["c", "d", "gone"]
    filled = decide_peak(fleet, limits={"b": {"upper": 9}}, upper=20)
    assert filled.summary()["limit"].tolist() == [9, 20, 20, 20]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("series,size\nfeeder,3\n", "needs the columns"),
        ("series,upper\nfeeder,3\nfeeder,4\n", "two rows"),
        ("series,upper,lower\nfeeder,3,4\n", "not below"),
        ("series,upper\nfeeder,large\n", "not a number"),
    ],
)
def test_a_bad_table_of_limits_is_named(normal, tmp_path, text, message):
    (tmp_path / "limits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        decide_peak(normal([10], 1), limits=tmp_path / "limits.csv")


@pytest.mark.slow
def test_the_chances_of_a_months_peak_add_up_to_one_a_month():
    """The load has spells, and each day's forecast has its true distribution."""
    rng, days = np.random.default_rng(1), 6 * 365
    load = 100 + lfilter([1], [1, -0.9], rng.normal(size=days))
    frame = pd.DataFrame({"time": pd.date_range("2018", periods=days), "load": load})
    model = Forecaster(horizon="1d", effort="fast").fit(frame)[None]
    history, total, first = readings_of(model, days), 0, days - 730
    for day in range(first, days):
        forecast = replace(model.latest, cutoff=day, first=day)
        window = Window(forecast, day, day + 1, day + 1, None, history, day)
        paths = rng.normal(100 + 0.9 * (load[day - 1] - 100), size=(100, 1))
        total += month_peak_chances(window, paths)["chance"].sum()
    assert total == pytest.approx(24, rel=0.25)


def test_the_months_peak_must_beat_the_days_before_and_after(forecaster, readings):
    def chance(rise):
        model = copy(forecaster[None])
        model.latest = replace(model.latest, quantile_grid=model.latest.quantile_grid + rise)
        return decide_peak(model).details()["days"].iloc[0]

    so_far = readings["load"][readings["time"].dt.month == 4].max()
    ordinary = chance(0)
    assert ordinary["month_peak_so_far"] == pytest.approx(so_far)
    assert chance(-10)["month_peak_chance"] == 0
    assert chance(20)["month_peak_chance"] == 1
    # An even chance of beating the past leaves less than that with three weeks to come.
    assert chance(so_far - ordinary["peak"])["month_peak_chance"] < 0.45
