"""Loads that break common assumptions."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, quantiles, rows_of, said

import foreload
from foreload.errors import ShortHistoryError


@pytest.mark.parametrize("effort", ["fast", "standard"])
@pytest.mark.parametrize("value", [7.0, 0.0])
def test_a_constant_load_is_forecast_exactly(value, effort):
    model = fitted(hidden(hourly(35).assign(load=value), 24), effort=effort)
    np.testing.assert_allclose(quantiles(model.predict().to_frame()), value, atol=1e-6)
    assert f"Every reading is {value:g}" in said(model)


def test_a_constant_driver_is_noted():
    assert "never changes" in said(fitted(hidden(hourly().assign(temperature=5.0), 24)))


def test_quantiles_stay_ordered_on_few_noisy_rows_and_extreme_inputs():
    frame = hidden(hourly(6, noise=20), 24)
    frame.loc[len(frame) - 12 :, "temperature"] = 45.0
    levels = [1e-6, 0.0005, 0.3, 0.4999999, 0.5, 0.5000001, 0.9, 0.9000001, 1 - 1e-6]
    values = quantiles(rows_of(frame, quantiles=levels))
    assert np.isfinite(values).all()
    assert (np.diff(values, axis=1) >= 0).all()


def test_a_level_does_not_depend_on_the_others_asked_for():
    forecast = fitted(hourly()).predict()
    alone, among = forecast.to_frame([0.937]), forecast.to_frame([0.1, 0.937, 0.99])
    assert alone["q0.937"].equals(among["q0.937"])


def test_net_load_goes_negative_with_finite_scores():
    frame = hourly().assign(load=lambda f: ((f["load"] - 50) / 4).round())
    result = foreload.backtest(frame, foreload.Forecaster(effort="fast"), start="2025-05-26")
    assert result.to_frame()["mean"].min() < -1
    assert np.isfinite(result.scores().loc[0, ["mae", "rmse", "mase", "pinball"]].tolist()).all()


def test_a_load_that_was_never_negative_stops_at_zero_unless_told_otherwise():
    frame = hourly(noise=3).assign(load=lambda f: (f["load"] - 45).clip(lower=0))
    model = fitted(frame)
    assert quantiles(model.predict().to_frame()).min() == 0
    assert "stop at zero" in said(model)
    bounded = quantiles(rows_of(frame, min=-0.02, max=10))
    assert (bounded.min(), bounded.max()) == (-0.02, 10)


@pytest.mark.slow
def test_the_first_sunny_day_deepens_the_dip_with_less_credibility():
    frame = hourly(90, end="2025-03-01")
    daylight = np.maximum(np.sin(np.pi * (frame["time"].dt.hour - 8) / 8), 0) * (
        frame["time"].dt.hour.between(8, 16)
    )
    peaks = np.random.default_rng(4).uniform(20, 250, 90)

    def noon(peak):
        sun = daylight * np.r_[peaks[:-1], peak].repeat(24)
        net = frame.assign(sunshine=sun, load=frame["load"] - 10 - 0.1 * sun)
        assert net["load"].iloc[:-24].min() > 0
        return rows_of(hidden(net, 24)).iloc[12]

    seen, unseen = noon(240), noon(480)
    assert unseen["mean"] == pytest.approx(seen["mean"] - 24, abs=5)
    assert unseen["q0.05"] < 0
    assert unseen["credibility"] < 0.5 * seen["credibility"]


@pytest.mark.slow
def test_short_meters_do_not_disturb_a_long_one():
    long = hourly(56)
    meters = {"long": long, "days": long.iloc[-72:], "rows": long.iloc[-3:]}
    model = fitted(pd.concat(part.assign(series=name) for name, part in meters.items()))
    rows = model.predict().to_frame()
    alone = rows_of(long.assign(series="long"))
    np.testing.assert_array_equal(rows.loc[rows["series"] == "long", "mean"], alone["mean"])
    assert "Short history" in said(model, "days")
    assert "needs 72" in model.failures["rows"]
    with pytest.raises(ShortHistoryError, match="3 days"):
        fitted(long.iloc[-30:])


@pytest.mark.slow
def test_an_unseen_category_lowers_credibility():
    frame = hourly(60)
    frame["tariff"] = np.random.default_rng(5).choice(["flat", "peak"], 60).repeat(24)
    frame["load"] -= 8 * (frame["tariff"] == "peak")

    def tomorrow(code):
        return rows_of(hidden(frame.assign(tariff=[*frame["tariff"][:-24], *[code] * 24]), 24))

    flat, peak, new = map(tomorrow, ["flat", "peak", "dynamic"])
    assert (flat["mean"] - peak["mean"]).mean() == pytest.approx(8, abs=1.5)
    assert new["credibility"].max() <= 0.5 < flat["credibility"].mean()


@pytest.mark.parametrize("day", ["01-01", "06-17"])
def test_a_dip_that_recurs_each_year_is_forecast_without_a_calendar(day):
    frame = hourly(1098, end=pd.Timestamp(f"2025-{day}") + pd.Timedelta(days=1))
    frame["load"] -= 15 * (frame["time"].dt.strftime("%m-%d") == day)
    rows = rows_of(hidden(frame, 24))
    assert (rows["mean"] - frame["load"].to_numpy()[-24:]).abs().mean() < 4


def test_the_users_special_days_are_learned(tmp_path):
    frame, days = hourly(90), ["2025-03-19", "2025-04-10", "2025-05-06", "2025-06-01"]
    frame["load"] -= 15 * frame["time"].dt.strftime("%Y-%m-%d").isin(days)
    (tmp_path / "days.csv").write_text("date,name\n" + "".join(f"{day},fair\n" for day in days))
    rows = rows_of(hidden(frame, 24), holidays=tmp_path / "days.csv")
    assert (rows["mean"] - frame["load"].to_numpy()[-24:]).abs().mean() < 4


def test_a_record_heat_wave_is_kept_and_learned_from():
    frame = hourly(60)
    for start in (40 * 24, 59 * 24):
        frame.loc[start : start + 47, "temperature"] += 14
    frame["load"] += 2.5 * np.maximum(frame["temperature"] - 24, 0) + 0.8 * (
        frame["temperature"] - hourly(60)["temperature"]
    )
    model = fitted(hidden(frame, 24))
    assert not [r for r in model[None].repairs() if r.masks and r.withdrawn_at is None]
    peak = model.predict().to_frame()["mean"].max()
    assert peak == pytest.approx(frame["load"].iloc[-24:].max(), rel=0.1)


@pytest.mark.parametrize("value", [0.0, 47.0, -9999.0])
def test_a_dead_week_does_not_drag_later_forecasts(value):
    frame = hourly(60)
    broken = frame.copy()
    broken.loc[len(frame) - 216 : len(frame) - 49, "load"] = value
    rows = rows_of(hidden(broken, 24))
    assert (rows["mean"] - frame["load"].to_numpy()[-24:]).abs().mean() < 1


def test_habitual_zeros_are_forecast():
    frame = hourly()
    frame["load"] = frame["load"].where(frame["time"].dt.hour.isin([7, 19]), 0.0)
    median = rows_of(frame)["q0.5"]
    assert median[[7, 19]].min() > 30
    assert median.drop([7, 19]).max() < 2


def test_a_driver_that_may_be_a_measurement_or_a_forecast_is_pointed_out():
    frame = hourly().assign(dispatch=lambda f: f["load"] + np.sin(f.index))
    notes = said(fitted(hidden(frame, 24)))
    assert "dispatch nearly equals the load" in notes
    assert "`ignore`" in notes and "issued_at" in notes


@pytest.mark.one_quick_case
@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_a_lasting_drop_is_tracked_within_two_weeks(effort):
    frame = hourly(90)
    frame.loc[frame["time"] >= "2025-05-12", "load"] *= 0.8
    forecaster = foreload.Forecaster(horizon="24h", known="temperature", effort=effort)
    rows = foreload.backtest(frame, forecaster, start="2025-05-12").to_frame()
    errors = (rows["mean"] / rows["actual"] - 1).abs()
    assert errors[14 * 24 :].mean() < 0.025
    assert errors.max() < 0.35
