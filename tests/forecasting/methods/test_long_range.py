"""Horizons of weeks to years, and weekly and monthly data."""

from copy import copy

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.errors import InputError, LimitError, ShortHistoryError
from foreload.forecasting.evaluation.out_of_sample import out_of_sample
from foreload.forecasting.methods.long_range.gaussian_process import Part, Process, fading

SPLIT = 1461


def heated(days=SPLIT + 365, growth=0.0):
    """Daily load that rises by 2 for each degree below 15."""
    rng, day = np.random.default_rng(3), np.arange(days)
    spells = pd.Series(rng.normal(size=days)).ewm(alpha=0.3, adjust=False).mean().to_numpy()
    temperature = 10 - 9 * np.cos(2 * np.pi * (day - 20) / 365.25) + 7 * spells
    load = (100 + 2 * np.maximum(15 - temperature, 0)) * (1 + growth) ** (day / 365.25)
    time = pd.date_range("2018-01-01", periods=days)
    return pd.DataFrame(
        {"time": time, "load": load + rng.normal(size=days), "temperature": temperature}
    )


def fitted(frame, horizon="1y", **options):
    options = {"effort": "fast", "unit": "MW", "target": "load"} | options
    return foreload.Forecaster(horizon=horizon, **options).fit(frame)


def coverage(rows, actual):
    return np.mean((rows["q0.1"].to_numpy() <= actual) & (actual <= rows["q0.9"].to_numpy()))


@pytest.fixture(scope="module")
def model():
    return fitted(heated()[:SPLIT])


def test_a_year_ahead_holds_and_is_widest_where_weather_matters(model):
    rows = model.predict().to_frame()
    width = (rows["q0.9"] - rows["q0.1"]).groupby(rows["time"].dt.month).mean()
    assert 0.72 < coverage(rows, heated()["load"][SPLIT:].to_numpy()) < 0.92
    assert width[2] > 2 * width[7]
    assert "No forecast of temperature from 2022-01-01" in " ".join(model.assumptions())


def test_a_weather_forecast_is_used_as_far_as_it_goes():
    frame = heated()[: SPLIT + 7]
    actual = frame["load"][SPLIT:].to_numpy()
    model = fitted(frame.assign(load=frame["load"][:SPLIT]), "2mo")
    rows = model.predict().to_frame()
    width = rows["q0.9"] - rows["q0.1"]
    assert np.abs(rows["mean"][:7] - actual).mean() < 2
    assert width[:7].mean() < 0.4 * width[14:].mean()
    # The replayed errors must not be flattered by weather that no live forecast would have had.
    past = out_of_sample(model[None])
    late = past[past["time"] - past["issued"] > pd.Timedelta(days=14)]
    assert (late["mean"] - late["actual"]).abs().mean() > 2


@pytest.mark.parametrize("columns", [["load"], ["load", "temperature"]])
def test_a_trend_is_carried_on(columns):
    frame = heated(growth=0.05)[["time", *columns]]
    forecast = fitted(frame[:SPLIT]).predict()[None]
    assert forecast.mean.mean() == pytest.approx(frame["load"][SPLIT:].mean(), rel=0.02)


def test_unseen_seasons_get_wide_intervals_less_credibility_and_a_note(model):
    short = fitted(heated()[SPLIT - 90 : SPLIT])
    rows, full = short.predict().to_frame(), model.predict().to_frame()
    assert (rows["q0.9"] - rows["q0.1"])[180] > 3 * (full["q0.9"] - full["q0.1"])[180]
    assert rows["credibility"][180] < 0.3 < full["credibility"][180]
    assert "Only 90 days of history" in " ".join(short.assumptions())
    with pytest.raises(ShortHistoryError, match="needs 14"):
        fitted(heated()[:10])


def test_the_weather_of_a_season_not_yet_seen_follows_from_the_others():
    frame = heated()[SPLIT - 300 : SPLIT + 31]  # From March to September, then into winter.
    forecast = fitted(frame[:-122], "4mo").predict()[None]
    assert forecast.mean[-60:].mean() == pytest.approx(frame["load"][-60:].mean(), rel=0.04)


@pytest.mark.parametrize(
    ("shares", "lasting"),
    [([0.5, 0.4, 0.7, 0.9, 1], 1), ([0.6], 1 - 0.4 / 8), ([0.8] * 6, 1 - 0.2 * 6 / 8)],
)
def test_an_outage_before_the_issue_passes_and_a_steady_step_may_last(shares, lasting):
    frame = heated()[: SPLIT - 100]  # Away from the year's end, whose days have terms of their own.
    usual = fitted(frame, "1mo").predict()[None].mean
    frame.loc[len(frame) - len(shares) :, "load"] *= shares
    mean = fitted(frame, "1mo", clean=False).predict()[None].mean
    assert mean[10:].mean() / usual[10:].mean() == pytest.approx(lasting, abs=0.03)


@pytest.mark.parametrize("frequency", ["MS", "W-MON"])
def test_weekly_and_monthly_amounts(frequency):
    groups = heated(growth=0.04).set_index("time").resample(frequency, label="left", closed="left")
    frame = groups.agg({"load": "sum", "temperature": "mean"})[:-1].reset_index()
    past, coming = frame[frame["time"] < "2021-12"], frame[frame["time"] >= "2021-12"]
    model = fitted(past, None, unit="MWh")
    rows = model.predict().to_frame()
    actual = coming["load"].to_numpy()[: len(rows)]
    assert rows["time"].tolist() == coming["time"].tolist()[: len(rows)]
    assert np.abs(rows["mean"] / actual - 1).mean() < 0.03
    assert coverage(rows, actual) > 0.6
    assert out_of_sample(model[None])["issued"].nunique() > 6


@pytest.mark.parametrize("frequency", ["D", "MS"])
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_load_that_never_changes(frequency, value):
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=60, freq=frequency), "load": value})
    assert fitted(frame).predict()[None].quantiles([0.01, 0.99]) == pytest.approx(value, abs=1e-3)


def test_a_backtest_is_the_live_path_and_cannot_see_ahead(tmp_path):
    frame = heated(800)
    options = foreload.Forecaster(horizon="1mo", effort="fast", target="load")
    replayed = foreload.backtest(frame, options, start="2020-01-01", end="2020-02-29")[None]
    options.fit(frame[frame["time"] < "2020-01-01"]).save(tmp_path / "model")
    live = foreload.load(tmp_path / "model").update(frame[frame["time"] < "2020-02-01"])
    assert len(replayed.forecasts) == 2
    assert replayed.forecasts[0].quantile_grid == pytest.approx(
        options.predict()[None].quantile_grid, rel=1e-5
    )
    assert replayed.forecasts[1].quantile_grid == pytest.approx(live[None].quantile_grid, rel=1e-5)


def test_a_replay_too_large_to_hold_is_refused():
    with pytest.raises(LimitError, match="`every`"):
        foreload.backtest(heated(), foreload.Forecaster(horizon="10y", every="1h", target="load"))


def test_the_process_equals_scikit_learns():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    rng = np.random.default_rng(0)
    past, values, coming = np.arange(-30.0, 0), rng.normal(size=30), np.array([1.0, 5, 40])
    ours = Process.fit([Part(fading(10), 2.0), Part(fading(1e-3), 0.5)], past, values, rounds=0)
    theirs = GaussianProcessRegressor(2 * Matern(10, nu=0.5), alpha=0.5, optimizer=None)
    mean, sd = theirs.fit(past[:, None], values).predict(coming[:, None], return_std=True)
    assert ours.mean(coming, [0, 1]) == pytest.approx(mean, abs=1e-6)
    assert ours.departures(coming, 20_000, rng, [0]).std(axis=0) == pytest.approx(sd, rel=0.03)


def test_warmer_and_growth_have_their_known_effects(model):
    before = model.predict().to_frame()
    warmer = foreload.what_if(model, warmer=3)
    change = warmer.case[None].mean - warmer.base[None].mean
    assert change[10:50].mean() == pytest.approx(-6, abs=0.7)
    grown = foreload.what_if(model, growth=5).summary("year")["mean"]
    assert grown[2] / grown[0] == pytest.approx(1.05)
    pd.testing.assert_frame_equal(model.predict().to_frame(), before)


def home_with_a_car(kw_per_degree=0.08):
    """Heated below 15 degrees, with 7 kW more for three hours on some evenings."""
    rng = np.random.default_rng(0)
    time = pd.date_range(end="2024-01-10 23:00", periods=24 * 400, freq="h", tz="UTC")
    season = 9 - 8 * np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 20) / 365)
    temperature = season + np.repeat(rng.normal(0, 3, 400), 24)
    load = 0.7 + rng.gamma(1.5, 0.1, len(time)) + kw_per_degree * np.maximum(15 - temperature, 0)
    for day in np.flatnonzero(rng.random(400) < 0.35):
        load[24 * day + rng.integers(17, 22) :][:3] += 7
    return pd.DataFrame({"time": time, "load": load, "temperature": temperature})


@pytest.mark.slow
def test_a_months_peak_has_a_cars_charging_at_its_true_size():
    frame = home_with_a_car()
    year_before = frame.set_index("time").loc["2023-01-11":"2023-02-10", "load"].max()
    peak = fitted(frame, "1mo", unit="kW").predict().peaks("horizon")["mean"][0]
    assert peak == pytest.approx(year_before, rel=0.2)


@pytest.mark.slow
def test_warmer_weather_leaves_a_cars_charging_as_it_is():
    """The winter stays below 15 degrees, so each hour, and with them the peak, falls alike."""
    kw_per_degree = 0.08
    result = foreload.what_if(fitted(home_with_a_car(kw_per_degree), "2d", unit="kW"), warmer=3)
    rows = result.summary("horizon", ["average", "peak"]).set_index(["case", "statistic"])
    change = rows.loc["what-if", "mean"] - rows.loc["base", "mean"]
    assert change["average"] == pytest.approx(-3 * kw_per_degree, rel=0.2)
    assert change["peak"] == pytest.approx(-3 * kw_per_degree, abs=0.2)
    base, case = (np.ptp(f[None].quantiles([0.1, 0.9]), axis=1) for f in (result.base, result.case))
    assert case.mean() == pytest.approx(base.mean(), rel=0.05)


@pytest.mark.parametrize("change", [{"warmer": -20}, {"growth": 60}])
def test_credibility_falls_where_a_case_leaves_the_data(model, change):
    result = foreload.what_if(model, **change)
    assert result.case[None].credibility[20] < 0.6 * result.base[None].credibility[20]


def test_a_rarer_winter_is_colder_and_leaves_summer_alone(model):
    base, ten, hundred = (
        foreload.what_if(model, cold_winter=years).case[None].mean for years in (2, 10, 100)
    )
    assert base[:50].mean() < ten[:50].mean() < hundred[:50].mean()
    ratio = (hundred - base)[:50].mean() / (ten - base)[:50].mean()
    assert ratio == pytest.approx(2.326 / 1.282, rel=0.1)
    assert ten[150:250] == pytest.approx(base[150:250])
    with pytest.raises(InputError, match="outside the horizon"):
        foreload.what_if(fitted(heated()[:SPLIT], "1mo"), hot_summer=10)


def test_a_rare_winter_says_that_its_peak_is_not_the_rare_peak(model):
    result = foreload.what_if(model, cold_winter=20)
    assert "mean temperature" in result.description
    assert [n.fields for n in result.case.notes if n.code == "season-mean"] == [{"years": 20}]
    assert "season-mean" not in [note.code for note in result.base.notes]


@pytest.mark.parametrize("horizon", ["7d", "2mo"])
def test_the_users_own_weather_and_a_change_without_any(horizon):
    model = fitted(heated()[:SPLIT], horizon)
    cold = pd.DataFrame({"time": pd.date_range("2022-01-01", periods=60), "temperature": -3.0})
    assert foreload.what_if(model, weather=cold).case[None].mean[3:] == pytest.approx(136, abs=3)
    warmer = foreload.what_if(model, warmer=2)
    assert (warmer.case[None].mean - warmer.base[None].mean).mean() == pytest.approx(-4, abs=1)
    with pytest.raises(InputError, match="no value"):
        foreload.what_if(model, weather=cold.assign(time=cold["time"] - pd.Timedelta(days=90)))


def test_a_case_that_cannot_be_made(model):
    with pytest.raises(InputError, match="Name a case"):
        foreload.what_if(model)
    with pytest.raises(InputError, match="`growth`"):
        foreload.what_if(model, growth=float("nan"))
    with pytest.raises(InputError, match="uses no temperature"):
        foreload.what_if(fitted(heated()[["time", "load"]][:100], "1mo"), warmer=3)


def test_the_commands(model, cli, open_report):
    model.save("m.foreload")
    assert "MWh" in cli("totals", "m.foreload", "--out", "totals.csv").stdout
    assert len(pd.read_csv("totals.csv")) == 24
    cli("scenarios", "m.foreload", "--paths", 5, "--out", "paths.csv")
    assert pd.read_csv("paths.csv").shape == (365, 7)
    assert "(+5.0%)" in cli("whatif", "m.foreload", "--growth", 5, "--out", "out").stdout
    assert set(pd.read_csv("out/whatif.csv")["case"]) == {"base", "what-if"}
    assert "5% more load" in open_report("out/whatif.html").inner_text("h1")
    assert "--by" in cli("totals", "m.foreload", "--by", "hour", status=2).stderr


def test_its_baseline_is_the_one_that_is_explained(model):
    assert foreload.explain.kept_inputs(model).query("kept")["driver"].tolist() == ["temperature"]
    curve = foreload.explain.driver_responses(model)
    cold, mild = np.interp([0, 10], curve["value"], curve["effect"])
    assert cold - mild == pytest.approx(20, rel=0.15)


def test_its_drivers_are_checked_for_drift(model):
    def alarms(new_rows):
        later = copy(model)
        later.update(new_rows)
        return {alarm.code for alarm in foreload.monitoring.check(later).alarms}

    week = heated()[SPLIT : SPLIT + 7]
    assert "drift" not in alarms(week)
    assert "drift" in alarms(week.assign(temperature=week["temperature"] * 1.8 + 32))


def cooled(years):
    """Hourly load that rises with the heat, with scatter from hour to hour."""
    rng, time = np.random.default_rng(0), pd.date_range("2018", periods=years * 8760, freq="h")
    day = np.arange(len(time)) / 24
    spells = pd.Series(rng.normal(size=len(time))).ewm(alpha=0.02).mean().to_numpy()
    temperature = 15 - 9 * np.cos(2 * np.pi * day / 365.25) - 4 * np.cos(2 * np.pi * day)
    temperature += np.clip(30 * spells, -4, 4)
    load = (100 + 5 * np.maximum(temperature - 18, 0)) * rng.uniform(0.88, 1.12, len(time))
    return pd.DataFrame({"time": time, "load": load, "temperature": temperature})


def test_a_years_peak_is_like_those_of_earlier_years():
    frame = cooled(4)
    usual = frame.groupby(frame["time"].dt.year)["load"].max().mean()
    [peak] = fitted(frame).predict().peaks("horizon", n=400).to_dict("records")
    assert peak["q0.1"] < usual < peak["q0.9"]
    assert peak["q0.5"] == pytest.approx(usual, rel=0.04)


def test_series_in_the_same_weather_have_paths_that_move_together():
    frame = heated()[:SPLIT].drop(columns="temperature")
    both = pd.concat([frame.assign(series="a"), frame.assign(series="b", load=2 * frame["load"])])
    first, second = (forecast.scenarios()[:, 20] for forecast in fitted(both, "2mo").predict())
    assert np.corrcoef(first, second)[0, 1] > 0.5
