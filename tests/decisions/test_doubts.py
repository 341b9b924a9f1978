"""No decision is calm about a forecast that is doubtful, or that readings have overtaken."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.decisions import (
    PeakSettings,
    decide_bid,
    decide_peak,
    decide_reserve,
    decide_storage,
    replay,
)
from foreload.errors import InputError

TANK = {"capacity": 1500, "level": 900, "min_level": 300, "prices": "0.1,07:00-23:00=0.3"}


def calm(days=60):
    return hourly(days=days).drop(columns="temperature")


def with_later_readings(frame, later, **options):
    """It issued its forecast before the last `later` readings came."""
    model = fitted(frame[:-later], **options)[None]
    model.take_in(foreload.read(frame, unit=options["unit"]).series[0])
    return model


@pytest.fixture(scope="module", params=["issued before", "issued during"])
def burst(request):
    frame = calm()
    frame.loc[len(frame) - 12 :, "load"] += 75
    if request.param == "issued during":
        return fitted(frame, unit="L/s")[None]
    return with_later_readings(frame, 13, unit="L/s")


def test_a_tank_is_planned_on_the_burst_flow_and_not_called_safe(burst):
    issued = burst.latest
    decision = decide_storage(burst, **TANK, pump_rate=200)
    assert decision.advice.startswith("Doubtful.") and "99%" not in decision.advice
    assert decision.to_frame()["load"][0] == pytest.approx(50 + 75, abs=15)
    assert "event-under-way" in decision.summary()["doubts"][0].split()
    assert decision.to_frame()["doubtful"].all() and burst.latest is issued


def test_a_pump_that_cannot_keep_up_runs_at_full_rate_and_the_time_left_is_told(burst):
    decision = decide_storage(burst, **TANK, pump_rate=60)  # 600 m³ last 2.6 hours at 65 L/s.
    assert "falls below its minimum at Mon 2 Jun 2025, 02:00" in decision.advice
    assert decision.to_frame()["flow"].to_numpy() == pytest.approx(60)
    assert decision.summary()["reliability"][0] < 0.3


def test_fixed_speed_pumps_that_cannot_keep_up_all_run(burst):
    tank = TANK | {"pump_energy": None, "pumps": "flow=40, power=60; flow=20, power=33"}
    decision = decide_storage(burst, **tank)
    assert "falls below its minimum at Mon 2 Jun 2025, 02:30" in decision.advice
    assert decision.to_frame()["flow"].to_numpy() == pytest.approx(60)


def test_every_kind_of_decision_leads_with_the_doubt(burst):
    for decision in (decide_peak(burst, upper=500), decide_bid(burst), decide_reserve(burst)):
        assert decision.advice.startswith("Doubtful.") and "No action" not in decision.advice
        assert decision.warnings[0].code == "low-credibility"


def test_readings_that_agree_with_the_forecast_leave_it_alone():
    model = with_later_readings(calm(), 6, unit="MW")
    decision = decide_peak(model, upper=500)
    assert decision.advice.startswith("No action needed") and not decision.doubts
    assert not decision.summary()["doubtful"].any()


def test_readings_far_outside_the_range_contradict_it_though_they_are_no_event():
    model = with_later_readings(calm(), 6, unit="MW")
    model.latest = model.latest.rescaled(0.5, 0.0)
    decision = decide_peak(model, upper=45)
    assert [note.code for note in decision.doubts] == ["contradicted"]
    assert "Prepare to act" in decision.advice


def test_a_suspect_latest_reading_is_mentioned():
    frame = calm()
    frame.loc[len(frame) - 1, "load"] += 200
    decision = decide_peak(fitted(frame, unit="MW"), upper=100)
    assert decision.doubts and "No action" not in decision.advice
    assert f"{frame['load'].iloc[-1]:.0f} MW" in decision.advice


def test_a_decision_on_a_past_day_does_not_see_later_readings():
    frame = calm()
    frame.loc[len(frame) - 12 :, "load"] += 75
    assert not decide_peak(fitted(frame, now=frame["time"].iloc[-96]), upper=500).doubts
    model = with_later_readings(frame, 14, unit="MW")
    assert not decide_peak(model, upper=500, now=frame["time"].iloc[-12]).doubts


def test_a_doubtful_series_ranks_above_those_that_need_no_action(normal):
    sure, unsure = normal([5] * 24, 1, name="a"), normal([5] * 24, 0.1, name="b")
    unsure = replace(unsure, credibility=np.full(24, 0.1))
    summary = decide_peak([sure, unsure], upper=8.5).summary()
    assert summary[["series", "doubtful"]].values.tolist() == [["b", True], ["a", False]]


def test_every_file_says_that_its_period_has_passed(forecaster, cli, tmp_path):
    forecaster.save("m")
    for now, expired in (("2023-04-11", False), ("2024-01-01", True)):
        cli("decide", "peak", "m", "--upper", 20, "--now", now, "--no-report")
        tables = [pd.read_csv(path) for path in tmp_path.glob("peak*.csv")]
        assert len(tables) == 3 and all((table["expired"] == expired).all() for table in tables)


@pytest.mark.slow
def test_a_pump_that_runs_on_one_day_in_three_is_warned_of_and_scored():
    frame = calm(100)
    for day in np.random.default_rng(0).choice(100, 33, replace=False):
        frame.loc[24 * day + day % 20 + np.arange(2), "load"] += 250
    assert decide_peak(fitted(frame, horizon="7d"), upper=150).summary()["chance"][0] > 0.7
    past = replay(fitted(frame), PeakSettings(upper=150), "2025-05-10", "2025-05-30").summary()
    runs = frame["load"][frame["time"].between("2025-05-10", "2025-05-31")].gt(150).sum() // 2
    assert past.query("event == 'upper' and rule == 'foreload'")["hits"].item() == runs > 0


@pytest.mark.slow
def test_peaks_are_replayed_up_to_the_last_day_of_readings():
    model = fitted(calm(), horizon="7d")
    rows = replay(model, PeakSettings(upper=55), "2025-05-30", "2025-06-01").to_frame()
    assert rows.query("event == 'upper'")["happened"].tolist() == [True] * 3


@pytest.mark.parametrize("column", ["buy", "buy_rate", "position"])
def test_a_bids_own_file_is_read_back_in_its_units(normal, tmp_path, column):
    in_mw = normal([300] * 48, 10, minutes=30)
    decide_bid(in_mw, ratio=3).to_frame().to_csv(tmp_path / "bid.csv", index=False)
    in_kw = normal([300_000] * 48, 10_000, minutes=30, unit="kW")
    for forecast in (in_mw, in_kw):
        again = decide_bid(forecast, ratio=3, bought=f"{tmp_path / 'bid.csv'}#{column}").to_frame()
        assert again["bought"].to_numpy() == pytest.approx(again["position"].to_numpy())


def test_each_series_and_price_in_a_file_keeps_its_own_unit(normal, tmp_path):
    fleet = [normal([3] * 24, 1, name="a"), normal([3000] * 24, 1000, name="b", unit="kW")]
    first = decide_bid(fleet, shortfall_cost=90, surplus_cost=30, price_per="MWh").to_frame()
    first.to_csv(path := tmp_path / "bid.csv", index=False)
    swapped = [replace(fleet[0], name="b"), replace(fleet[1], name="a")]
    files = {"bought": f"{path}#buy_rate", "shortfall_cost": path, "surplus_cost": path}
    again = decide_bid(swapped, **files).summary().set_index("series")
    assert again["bought"]["a"] == pytest.approx(1000 * again["bought"]["b"], rel=0.02)
    assert again["expected_cost"].tolist() == pytest.approx([first["expected_cost"].sum() / 2] * 2)


def test_limits_are_converted_from_a_column_of_units(normal):
    limits = pd.read_csv(io.StringIO("series,upper,unit\na,6000,kW\nb,7,MW\n"))
    fleet = [normal([5] * 24, 1, name=name) for name in "ab"]
    assert decide_peak(fleet, limits=limits).summary()["limit"].tolist() == pytest.approx([6, 7])
    with pytest.raises(InputError, match="cannot be converted"):
        decide_peak(fleet, limits=limits.assign(unit="L/s"))
