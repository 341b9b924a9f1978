from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foreload import Forecaster, backtest
from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings, replay
from foreload.errors import InputError
from foreload.forecasting.evaluation.backtest import backtest_series

BATTERY = StorageSettings(
    capacity=6, level=3, min_level=1, power=2, prices="50,07:00-23:00=90", peak_charge=500
)


@pytest.fixture(scope="module")
def past(forecaster):
    """Ten days with a change of the clock and of the month."""
    return backtest_series(forecaster[None], "2023-03-24", "2023-04-02")


def test_reserve_and_bid_are_settled_on_the_backtests_rows(past):
    rows = past.rows([0.1, 0.5, 0.75, 0.9])
    ours, fixed, _ = replay(past, ReserveSettings(reliability=0.9, margin=0.3)).summary().iloc
    assert ours["short_up"] == pytest.approx((rows["actual"] > rows["q0.9"]).mean())
    assert fixed["short_down"] == pytest.approx((rows["actual"] < rows["mean"] - 0.3).mean())
    gaps = (rows["actual"] - rows[column] for column in ("q0.75", "q0.5", "actual"))
    costs = [np.maximum(3 * gap, -gap).sum() for gap in gaps]
    assert replay(past, BidSettings(ratio=3)).summary()["cost"].tolist() == pytest.approx(
        costs, 1e-3
    )


def test_warnings_are_counted_by_day(past):
    rows = past.rows([0.5])
    peaks = rows.groupby(rows["time"].dt.date)[["actual", "q0.5"]].max()
    limit = peaks["actual"].median()
    happened, warned = (peaks > limit).T.values
    summary = replay(past, PeakSettings(upper=limit)).summary().set_index(["event", "rule"])
    assert summary.loc[("upper", "median forecast")].tolist()[1:] == [
        10,
        (happened & warned).sum(),
        (happened & ~warned).sum(),
        (~happened & warned).sum(),
    ]
    assert summary.loc[("month peak", "foreload"), "periods"] == 8  # April's is not yet known.


def test_a_battery_keeps_its_limits_and_no_rule_beats_foresight(past):
    result = replay(past, BATTERY)
    rows, summary = result.to_frame(), result.summary().set_index("rule")
    assert len(rows) == 239
    assert rows.filter(regex="level$").stack().between(1 - 1e-9, 6 + 1e-9).all()
    assert rows["flow"].abs().max() <= 2 + 1e-9
    peaks = rows.groupby(rows["time"].dt.month)["draw"].max().sum()
    bill = rows["price"] @ rows["draw"] + 500 * peaks
    assert summary.loc["foreload", "cost"] == pytest.approx(bill, rel=1e-3)
    assert summary["cost"].idxmin() == "perfect foresight"
    assert summary.loc["foreload", "share"] > max(0.6, summary.loc["timer", "share"])


def test_the_policy_never_sees_the_interval_that_it_decides(past):
    short = replace(past, stop=past.first + 24)
    model, changed = copy(past.model), past.first + 12
    readings = model.series.readings.copy()
    readings[changed:] += 1
    model.series = replace(model.series, readings=readings)
    before, after = (replay(b, BATTERY).to_frame() for b in (short, replace(short, model=model)))
    assert after["flow"][:13].tolist() == before["flow"][:13].tolist()
    assert after["flow"].tolist() != before["flow"].tolist()


@pytest.mark.slow
def test_overlapping_forecasts_decide_each_period_once(readings):
    options = {"unit": "L/s", "effort": "fast", "horizon": "48h", "issue_at": "10:00"}
    water = readings.assign(load=readings["load"] + 20)
    past = backtest(water, Forecaster(**options), start="2023-03-25", end="2023-03-28")
    days = replay(past, BidSettings(period="1d")).to_frame()
    assert days["time"].dt.day.tolist() == [25, 26, 27, 28]
    assert (days["time"] - days["issued"]).max() <= pd.Timedelta(hours=14)
    assert len(replay(past, ReserveSettings(period="4h")).to_frame()) == 95
    tank = StorageSettings(
        capacity=1500, level=900, min_level=300, pump_rate=60, prices="0.1,07:00-23:00=0.3"
    )
    ours = replay(past, tank).summary().iloc[0]
    assert ours["hours_below_min"] == 0 and 0.9 < ours["share"] < 1.02


def test_days_that_cannot_be_replayed_are_named(forecaster):
    with pytest.raises(InputError, match="`start` 2023-04-05 lies after"):
        replay(forecaster, BidSettings(), "2023-04-05", "2023-04-01")
    with pytest.raises(InputError, match="no readings on the days"):
        replay(forecaster, BidSettings(), "2023-04-20", "2023-04-21")


def test_a_horizon_under_a_day_is_judged_forecast_by_forecast(readings):
    schedule = Forecaster(effort="fast", horizon="6h", every="6h")
    past = backtest(readings.tail(400), schedule, start="2023-04-08", end="2023-04-09")
    assert replay(past, PeakSettings(upper=0)).summary()["hits"].tolist() == [8, 8, 8]


def test_the_cost_of_reserve_adds_holding_and_shortfalls(past):
    result = replay(past, ReserveSettings(holding_cost=2, shortfall_cost=40, margin=0.3))
    error = (result.to_frame()["actual"] - result.to_frame()["forecast"]).abs()
    fixed = 2 * 0.6 * len(error) + 40 * (error - 0.3).clip(lower=0).sum()
    assert result.summary()["cost"].tolist()[1:] == pytest.approx([fixed, 2 * error.sum()])
