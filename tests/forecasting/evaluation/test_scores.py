"""What a backtest scores, and what it says that it assumed."""

import numpy as np
import pytest
from loads import fitted, hidden, hourly, said

import foreload
from foreload.errors import LimitError, ShortHistoryError


def replayed(frame, start="2025-05-30", **options):
    schedule = foreload.Forecaster(effort="fast", target="load", horizon="24h", **options)
    return foreload.backtest(frame, schedule, start=start)


def test_a_sentinel_is_written_as_it_came_and_not_scored():
    frame = hourly(21)
    frame.loc[len(frame) - 30, "load"] = -9999
    result = replayed(frame, quantiles=[0.937])
    rows, scores = result.to_frame(), result.scores().iloc[0]
    assert rows["actual"].tolist() == frame["load"].tail(72).tolist()
    sound = rows[rows["actual"] > 0]
    assert scores["rows"] == 71
    assert scores["mae"] == pytest.approx((sound["mean"] - sound["actual"]).abs().mean())
    week = frame["load"].where(frame["load"] > 0).diff(168).abs().mean()
    assert scores["mase"] == pytest.approx(scores["mae"] / week)
    miss = sound["actual"] - sound["q0.937"]
    assert scores["pinball"] == pytest.approx(np.maximum(0.937 * miss, -0.063 * miss).mean())
    assert 0 < scores["coverage80"] <= scores["coverage90"]
    lines = " ".join(result[None].assumptions())
    assert "not scored (1 here)" in lines
    assert "add `known` temperature " in lines


def test_a_backtest_that_begins_too_early_names_the_remedy():
    with pytest.raises(ShortHistoryError, match=r"begin on 2025-05-12.*`start`"):
        replayed(hourly(21), start="2025-05-12")


def test_the_assumptions_say_why_a_driver_is_past_only_and_when_the_routine_is_left():
    frame = hidden(hourly(10).assign(wind=np.arange(240) % 7), 24)
    lines = said(fitted(frame, known="temperature", issue_at="10:00"))
    assert "Past-only, as `known` leaves them out: wind" in lines
    assert "issues at 10:00, not 00:00" in lines


@pytest.mark.parametrize("horizon", ["24h", "1y"])
def test_an_issue_time_far_from_the_readings_is_refused(horizon):
    with pytest.raises(ShortHistoryError, match="later `now`"):
        fitted(hourly(10), now="2020-01-01", horizon=horizon)
    with pytest.raises(LimitError, match="Check the year"):
        fitted(hourly(10), now="2205-06-02", horizon=horizon)
