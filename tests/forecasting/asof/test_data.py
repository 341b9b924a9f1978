"""Nothing after an issue time may reach its forecast, and drivers line up with their intervals."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, rows_of, said, width

import foreload


def replayed(frame, weather=None, start="2025-05-20", **options):
    forecaster = foreload.Forecaster(target="load", horizon="24h", effort="fast", **options)
    return foreload.backtest(frame, forecaster, start=start, weather=weather).to_frame()


def test_a_past_only_copy_of_a_noise_target_gives_no_skill():
    frame = hourly(60).assign(load=lambda f: np.random.default_rng(1).normal(size=len(f)))
    rows = replayed(frame.assign(temperature=frame["load"], copy=frame["load"]))
    assert (rows["actual"] - rows["mean"]).std() > 0.98 * rows["actual"].std()


def test_readings_and_past_only_drivers_after_the_issue_time_do_not_matter():
    frame, now = hourly(), "2025-05-25T10:00+02:00"
    later = np.where(frame["time"] >= now, 100, 1)
    spoiled = frame.assign(load=frame["load"] * later, temperature=frame["temperature"] * later)
    pd.testing.assert_frame_equal(rows_of(frame, now=now), rows_of(spoiled, now=now))


@pytest.mark.one_quick_case
@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_a_warmer_step_raises_that_step_and_no_earlier_one(effort):
    frame = hourly(60)
    frame["temperature"] += np.random.default_rng(2).normal(0, 1.5, len(frame))
    frame["load"] = 2 * frame["temperature"]
    warmer = frame.copy()
    warmer.loc[len(frame) - 24 + 4, "temperature"] += 3
    base, warm = (rows_of(hidden(f, 24), effort=effort)["mean"] for f in (frame, warmer))
    assert (warm - base)[4] == pytest.approx(6, abs=0.8)
    assert (warm - base)[:4].abs().max() < 0.3


def test_blank_driver_values_give_a_finite_forecast_and_a_note():
    frame = hidden(hourly(), 24)
    frame.loc[[100, len(frame) - 5], "temperature"] = np.nan
    model = fitted(frame)
    assert np.isfinite(model.predict().to_frame()["mean"]).all()
    assert "temperature is missing for 1 of" in said(model)


def test_where_the_weather_ends_early_intervals_are_wider():
    frame = hidden(hourly(), 48)
    full, half = rows_of(frame, horizon="48h"), fitted(frame.iloc[:-24], horizon="48h")
    rows = half.predict().to_frame()
    assert width(rows)[30:].mean() > 2 * width(full)[30:].mean()
    assert width(rows)[:12] == pytest.approx(width(full)[:12], rel=0.15)
    assert rows["credibility"][30:].mean() < full["credibility"][30:].mean()
    assert "missing for 24" in said(half)


def vintages(frame, errors):
    """For each day, a forecast issued so many hours before it and so many degrees too warm."""
    day = frame["time"].dt.normalize()
    return pd.concat(
        frame[["time"]].assign(
            issued_at=day - pd.Timedelta(hours=hours), temperature=frame["temperature"] + error
        )
        for hours, error in errors.items()
    )


@pytest.mark.slow
def test_a_backtest_uses_the_latest_vintage_before_each_issue():
    frame = hourly(60)
    daily_error = np.random.default_rng(3).normal(0, 3, 60).repeat(24)
    expected = replayed(frame, vintages(frame, {6: daily_error}))
    # An older vintage is superseded, and a perfect one comes an hour too late.
    rows = replayed(frame, vintages(frame, {30: 9.0, 6: daily_error, -1: 0.0}))
    np.testing.assert_allclose(rows["mean"], expected["mean"], rtol=0.01)
    perfect = replayed(frame, known=["temperature"])
    errors = [(f["actual"] - f["mean"]).abs().mean() for f in (rows, perfect)]
    assert errors[0] > 2 * errors[1]
    assert width(rows).mean() > 2 * width(perfect).mean()


def test_estimated_readings_are_neither_learned_from_nor_scored():
    frame = hourly().assign(quality="A")
    marked = frame["time"].dt.day == 28
    frame.loc[marked, ["load", "quality"]] = [55.0, "E"]
    forecaster = foreload.Forecaster(horizon="24h", effort="fast", estimated="quality=E")
    result = foreload.backtest(frame, forecaster, start="2025-05-28", end="2025-05-29")
    blank = frame.assign(load=frame["load"].mask(marked)).drop(columns="quality")
    expected = replayed(blank, start="2025-05-28").iloc[:48]
    np.testing.assert_allclose(result.to_frame()["mean"], expected["mean"])
    assert result.scores()["rows"][0] == 24


def test_another_target_that_ends_later_is_not_known_ahead():
    frame = hourly().assign(heat=lambda f: 100 - f["load"])
    model = fitted(hidden(frame, 24), target="load,heat")
    assert model["load"].known == ("temperature",)


def test_a_driver_becomes_known_with_a_forecast_and_not_with_a_stalled_feed():
    frame = hourly()
    model = fitted(frame.iloc[:-96])
    model.update(hidden(frame.iloc[:-24], 72), now="2025-06-01")
    assert model[None].known == ()
    model.update(hidden(frame, 24), now="2025-06-01")
    assert model[None].known == ("temperature",)


def test_a_label_with_no_past_day_is_pointed_out():
    assert "has no effect" in said(fitted(hourly(14), day_labels=["2026-01-05=strike"]))
