"""Sample paths, and the totals and peaks taken from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly
from scipy.stats import norm

from foreload.data.grid import Grid, Step
from foreload.errors import InputError, LimitError
from foreload.forecasting.results.distribution import GRID_SCORES
from foreload.forecasting.results.forecast import Forecast
from foreload.forecasting.results.series_forecast import SeriesForecast


def normal_forecast(count=24, mean=10.0, sd=1.0, unit="MW", step=None, start="2025-01-06", **more):
    first = pd.Timestamp(start, tz="Europe/Berlin").tz_convert("UTC").as_unit("us")
    grid = Grid(first, step or Step(60), "Europe/Berlin")
    quantile_grid = np.tile(mean + sd * GRID_SCORES, (count, 1))
    return SeriesForecast(
        "load", grid, unit, first, 0, 0, np.full(count, mean), quantile_grid, np.ones(count), **more
    )


def equicorrelated(correlation, paths=180):
    rng = np.random.default_rng(1)
    shared, own = rng.normal(size=(paths, 1)), rng.normal(size=(paths, 24))
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * own


@pytest.mark.parametrize(
    "errors", [None, equicorrelated(0.5, 2), equicorrelated(0.5), np.full((9, 24), np.nan)]
)
def test_paths_agree_with_the_quantiles(errors):
    paths = normal_forecast(error_paths=errors).scenarios(1000)
    levels = [0.01, 0.1, 0.5, 0.9, 0.99]
    assert paths.shape == (1000, 24)
    assert np.abs(np.quantile(paths, levels, axis=0).T - norm.ppf(levels, 10)).max() < 0.03


@pytest.mark.parametrize("correlation", [0.05, 0.8])
def test_a_total_has_the_spread_that_the_errors_correlation_implies(correlation):
    paths = normal_forecast(error_paths=equicorrelated(correlation)).scenarios(2000)
    assert paths.sum(axis=1).std() == pytest.approx((24 + 24 * 23 * correlation) ** 0.5, rel=0.15)


def test_a_longer_day_than_any_past_one_and_unfinished_paths_are_bridged():
    errors = equicorrelated(0.8)
    errors[-1, 5:] = errors[3, 0] = np.nan
    paths = normal_forecast(25, error_paths=errors).scenarios(500)
    assert np.corrcoef(paths[:, 23], paths[:, 24])[0, 1] > 0.9


def test_a_seed_fixes_the_paths_and_one_path_is_no_median():
    forecast = normal_forecast()
    assert (forecast.scenarios(3, seed=4) == forecast.scenarios(3, seed=4)).all()
    assert np.std([forecast.scenarios(1, seed)[0, 0] for seed in range(20)]) > 0.5


@pytest.mark.parametrize(
    ("unit", "value", "total", "amount", "peak", "rate"),
    [
        ("MW", 4, 96, "MWh", 4, "MW"),
        ("L/s", 1, 86.4, "m³", 1, "L/s"),
        ("kWh", 2, 192, "kWh", 8, "kW"),
    ],
)
def test_totals_are_amounts_and_peaks_are_rates(unit, value, total, amount, peak, rate):
    table = Forecast((normal_forecast(96, value, 0, unit, Step(15)),)).summary("day")
    assert table["mean"].tolist() == pytest.approx([total, peak])
    assert table["unit"].tolist() == [amount, rate]


def test_days_follow_the_clock_and_a_part_of_one_is_marked():
    table = Forecast((normal_forecast(30, 1, 0, start="2025-03-30"),)).totals("day")
    assert table["mean"].tolist() == pytest.approx([23, 7])
    assert table["complete"].tolist() == [True, False]


def test_a_week_that_straddles_two_months_is_shared():
    weeks = Forecast((normal_forecast(2, 70, 0, "MWh", Step(1, "week"), "2025-01-26"),))
    assert weeks.totals("month")["mean"].tolist() == pytest.approx([60, 80])
    assert weeks.totals("week")["mean"].tolist() == pytest.approx([70, 70])
    with pytest.raises(InputError, match="shorter than the data's step"):
        weeks.totals("day")


def test_refusals():
    forecast = Forecast((normal_forecast(unit=None),))
    with pytest.raises(InputError, match="`unit`"):
        forecast.totals()
    with pytest.raises(InputError, match="`by` 'hour'"):
        forecast.peaks("hour")
    with pytest.raises(InputError, match="whole number"):
        forecast.scenarios(0)
    with pytest.raises(LimitError):
        forecast.scenarios(10**9)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0.0, 0.8])
def test_summed_paths_of_several_series_have_the_spread_of_their_sum(shared, cli):
    frame, rng = hourly(100)[["time"]], np.random.default_rng(0)
    common = shared**0.5 * rng.normal(size=len(frame))
    noises = [common + (1 - shared) ** 0.5 * rng.normal(size=len(frame)) for _ in range(4)]
    meters = [frame.assign(series=f"m{k}", load=50 + noise) for k, noise in enumerate(noises)]
    meters[0] = meters[0][24 * 10 :]
    model = fitted(pd.concat(meters))
    model.save("model.foreload")
    cli("scenarios", "model.foreload", "--paths", 1000, "--out", "paths.csv")
    for rows in (model.predict().scenarios(), pd.read_csv("paths.csv")):
        paths = rows.filter(like="path").to_numpy().reshape(4, 24, 1000)
        ratio = paths.sum(axis=0).std(axis=1).mean() / paths.std(axis=2).mean()
        assert ratio == pytest.approx((4 + 12 * shared) ** 0.5, rel=0.12)


def test_past_paths_are_matched_by_their_time():
    errors, times = equicorrelated(0.5), np.arange(180)
    one = normal_forecast(error_paths=errors[:170], error_keys=times[:170])
    other = replace(one, name="other", error_paths=errors[5:], error_keys=times[5:])
    assert np.corrcoef(one.scenarios().sum(axis=1), other.scenarios().sum(axis=1))[0, 1] > 0.8
