import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, rows_of, width

import foreload
from foreload.errors import InputError, LimitError
from foreload.forecasting.config.settings import Settings


@pytest.mark.parametrize(("day", "count"), [("2025-03-30", 92), ("2025-10-26", 100)])
def test_a_day_with_a_clock_change_has_its_true_intervals(day, count):
    now = pd.Timestamp(day) - pd.Timedelta(hours=14)
    rows = rows_of(hourly(21, end=day, step="15min"), horizon="next-day", now=now.isoformat())
    assert len(rows) == rows["time"].dt.tz_convert("UTC").nunique() == count
    assert set(rows["time"].dt.date.astype(str)) == {day}


@pytest.mark.parametrize(("horizon", "count"), [("24h", 24), ("1d", 23)])
def test_hours_elapse_and_days_follow_the_calendar(horizon, count):
    assert len(rows_of(hourly(14, end="2025-03-30"), horizon=horizon)) == count


def test_a_half_hour_zone_gets_the_same_forecast_on_its_own_grid():
    frame = hourly(zone="UTC")
    shifted = frame.assign(time=frame["time"].dt.tz_localize(None).dt.tz_localize("Asia/Kolkata"))
    utc, india = rows_of(frame), rows_of(shifted)
    np.testing.assert_allclose(india["mean"], utc["mean"])
    assert india["time"].iloc[0] == pd.Timestamp("2025-06-02T00:00+05:30")


@pytest.mark.parametrize(
    ("step", "days", "horizon", "count"),
    [
        pytest.param("5min", 10, "5min", 1, marks=pytest.mark.slow),
        ("30min", 21, "6h", 12),
        ("1h", 70, "2w", 336),
        ("1D", 200, "7d", 7),
    ],
)
def test_steps_and_horizons_track_the_truth(step, days, horizon, count):
    frame = hourly(days, step=step)
    rows = rows_of(hidden(frame, count), horizon=horizon)
    assert list(rows["time"]) == list(frame["time"].iloc[-count:])
    assert np.abs(rows["mean"].to_numpy() - frame["load"].iloc[-count:].to_numpy()).mean() < 1.5


def test_latency_moves_the_default_issue_time():
    rows = rows_of(hourly(), latency="6h")
    assert rows["issued"][0] == rows["time"][0] == pd.Timestamp("2025-06-02T06:00+02:00")


def test_readings_within_the_latency_are_not_used():
    frame = hourly()
    changed = frame.assign(load=frame["load"].mask(frame.index >= len(frame) - 6, 60.0))
    options = {"latency": "6h", "now": "2025-06-02"}
    pd.testing.assert_frame_equal(rows_of(frame, **options), rows_of(changed, **options))


def test_several_issues_a_day():
    forecaster = foreload.Forecaster(horizon="6h", every="6h", issue_at="01:00", effort="fast")
    rows = foreload.backtest(hourly(), forecaster, start="2025-05-30", end="2025-05-31").to_frame()
    assert set(rows["issued"].dt.hour) == {1, 7, 13, 19}
    assert len(rows) == rows["time"].nunique() == 48


def test_next_week_starts_on_monday():
    rows = rows_of(hourly(end="2025-06-05"), horizon="next-week")
    assert (rows["time"][0], len(rows)) == (pd.Timestamp("2025-06-09T00:00+02:00"), 168)


def test_intervals_widen_with_the_lead():
    frame = hourly(120)[["time", "load"]]
    spans = width(rows_of(frame, horizon="72h"))
    assert spans[:3].mean() < 0.7 * spans[48:51].mean()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"horizon": "soon"}, InputError, "36h"),
        ({"horizon": "0h"}, InputError, "longer than zero"),
        ({"horizon": "500y"}, LimitError, "limit"),
        ({"issue_at": "25:00"}, InputError, "time of day"),
        ({"quantiles": [0.5, 1]}, InputError, "between 0 and 1"),
        ({"models": "oracle"}, InputError, "no expert named"),
        ({"known": "wind"}, InputError, "temperature"),
        ({"country": "Atlantis"}, InputError, "ISO 3166"),
        ({"now": "tomorrow"}, InputError, "not a time"),
        ({"colour": "red"}, TypeError, "colour"),
    ],
)
def test_bad_settings_are_named(options, error, words):
    with pytest.raises(error, match=words):
        fitted(hourly(7), **options)


def test_durations_may_be_timedeltas():
    given = Settings(horizon=pd.Timedelta(days=2), every=pd.Timedelta("90min"), latency="1h")
    assert given == Settings(horizon="48h", every="90min", latency=pd.Timedelta(hours=1))


@pytest.mark.parametrize("span", ["90s", "-1h", "0h"])
def test_a_timedelta_that_is_no_horizon_is_refused(span):
    with pytest.raises(InputError, match="horizon"):
        Settings(horizon=pd.Timedelta(span))
