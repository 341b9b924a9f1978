from itertools import groupby, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from foreload import Forecaster, backtest
from foreload.decisions import StorageSettings, decide_storage, replay
from foreload.decisions.pumps import search
from foreload.errors import InputError, LimitError

NIGHT = "0.1,07:00-23:00=0.3"
PUMPS = "Big: flow=40, power=60, min_run=3h; Small: flow=20, power=33"
STATION = {"capacity": 2400, "level": 1200, "min_level": 500, "pumps": PUMPS, "prices": NIGHT}
STATION |= {"max_starts": 2}


def water(normal, hours=48, sd=2.0, **more):
    return normal(25 + 10 * np.sin((np.arange(hours) - 6) * np.pi / 12), sd, unit="L/s", **more)


def keeps_limits(on, days, min_run, max_starts, on_for=None, starts=0):
    """For one pump by the hour. One that has been on for `on_for` hours goes on with that run."""
    history, made, at = [1] * (on_for or 0) + list(on), {days[0]: starts}, -(on_for or 0)
    for running, spell in groupby(history):
        length = len(list(spell))
        if running and length < min_run:
            return False
        if running and at >= 0:
            made[days[at]] = made.get(days[at], 0) + 1
        at += length
    return max(made.values()) <= max_starts


@pytest.mark.parametrize("beam", [search.BEAM, 100])  # The narrow one prunes even these cases.
@pytest.mark.parametrize("seed", range(12))
def test_a_small_case_costs_the_least_of_all_schedules(normal, monkeypatch, seed, beam):
    monkeypatch.setattr(search, "BEAM", beam)
    monkeypatch.setattr(search, "START_COST", 0)
    rng, days = np.random.default_rng(seed), [0] * 4 + [1] * 5
    demand, prices = rng.uniform(10, 40, 9), rng.uniform(-0.05, 0.3, 9)
    flows, powers, charge = np.array([45, 25]), rng.uniform([40, 20], [60, 40]), 0.3 * (seed % 2)
    limits = [
        {"min_run": rng.integers(1, 4), "max_starts": 2, "on_for": [None, 1, 4][seed % 3]},
        {"min_run": rng.integers(1, 3), "max_starts": rng.integers(1, 3), "starts": seed // 6},
    ]
    options = [
        [on for on in product((0, 1), repeat=9) if keeps_limits(on, days, **own)] for own in limits
    ]
    schedules = np.array(list(product(*options)))
    levels = 100 + np.cumsum(flows @ schedules - demand, axis=1)
    fits = (levels >= 40).all(axis=1) & (levels <= 220).all(axis=1) & (levels[:, -1] >= 100)
    costs = powers @ schedules @ prices + charge * (powers @ schedules).max(axis=1)

    pumps = [
        f"flow={flow}, power={power}, "
        + ",".join(f"{k}={v}{'h' * ('starts' not in k)}" for k, v in own.items() if v is not None)
        for flow, power, own in zip(flows, powers, limits, strict=True)
    ]
    forecast = normal(demand, unit="m3/h", start="2025-01-06 20:00")
    tank = {"capacity": 220, "level": 100, "min_level": 40, "period": "1h", "peak_charge": charge}
    decision = decide_storage(
        forecast, pumps=pumps, prices=pd.Series(prices, forecast.times), **tank
    )
    on = decision.to_frame()["pumps"]
    chosen = np.array([on.str.contains(name) for name in ("Pump 1", "Pump 2")])
    assert (schedules[fits] == chosen).all(axis=(1, 2)).any()
    assert decision.summary()["expected_cost"][0] == pytest.approx(costs[fits].min())


@pytest.mark.parametrize("seed", range(3))
def test_a_day_costs_what_a_mixed_integer_program_finds(normal, seed):
    forecast, count = water(normal, 24, sd=0), 24
    prices, demand = np.random.default_rng(seed).uniform(0.05, 0.3, count), 3.6 * forecast.mean
    decision = decide_storage(
        forecast, **STATION | {"prices": pd.Series(prices, forecast.times)}, period="1h"
    )
    # Variables: each pump's hours on, then its starts.
    one, two, zeros = np.eye(count), np.eye(2), np.zeros((count, 2 * count))
    recent = np.zeros((2 * count, 2 * count))
    recent[:count, :count], recent[count:, count:] = np.tri(count) - np.tri(count, k=-3), one
    used, least = demand.cumsum() - 1200, np.r_[np.full(count - 1, 500), 1200]
    constraints = [
        (np.hstack([np.kron([144, 72], np.tri(count)), zeros]), used + least, used + 2400),
        (np.hstack([np.kron(two, one - np.eye(count, k=-1)), -np.eye(2 * count)]), -np.inf, 0),
        (np.hstack([-np.eye(2 * count), recent]), -np.inf, 0),
        (np.hstack([zeros[:2], np.kron(two, np.ones(count))]), 0, 2),
    ]
    high = np.ones(4 * count)
    high[3 * count - 2 : 3 * count] = 0
    best = milp(
        np.r_[np.kron([60, 33], prices), zeros[0]],
        constraints=[LinearConstraint(*parts) for parts in constraints],
        integrality=1,
        bounds=Bounds(0, high),
    )
    assert best.fun * 0.999 <= decision.summary()["expected_cost"][0] <= best.fun * 1.005


@pytest.mark.parametrize("reliability", [0.8, 0.99])
def test_the_written_times_keep_the_minimum_on_other_sample_paths(normal, reliability):
    forecast = water(normal, start="2025-03-29")  # The clock changes in the second night.
    decision = decide_storage(forecast, **STATION, reliability=reliability)
    minutes = pd.date_range(forecast.times[0], periods=48 * 60, freq="min")
    inflow, runs = np.zeros(len(minutes)), decision.details()["runs"]
    for run in runs.itertuples():
        inflow[(minutes >= run.on) & (minutes < run.off)] += {"Big": 40, "Small": 20}[run.pump]
    demand = forecast.scenarios(3000, seed=7).repeat(60, axis=1)
    levels = 1200 + 0.06 * np.cumsum(inflow - demand, axis=1)
    held = (levels.min(axis=1) >= 500).mean()
    assert reliability <= held <= 1 - (1 - reliability) / 30
    assert decision.summary()["reliability"][0] == pytest.approx(held, abs=0.02)
    assert (levels.max(axis=1) <= 2400).mean() >= reliability and not decision.warnings
    assert (runs["off"] - runs["on"])[runs["pump"] == "Big"].min() >= pd.Timedelta(hours=3)
    assert runs.groupby(["pump", runs["on"].dt.date]).size().max() <= 2
    assert runs["cost"].sum() == pytest.approx(decision.summary()["expected_cost"][0], rel=0.005)


def test_a_running_pump_finishes_its_run_from_the_minute_of_the_decision(normal):
    pumps = "Big: flow=40, power=60, min_run=3h, on_for=50min; Small: flow=20, power=33, on_for=9h"
    options = STATION | {"pumps": pumps, "level": 2000, "end_level": 600}
    decision = decide_storage(water(normal, 20), **options, now="2025-01-06T10:20")
    assert decision.advice.startswith("Stop Small at the start; keep Big on until 12:30.")
    assert decision.details()["runs"][["hours", "already_on"]].values.tolist() == [
        [pytest.approx(13 / 6), True]
    ]


def test_a_tank_too_small_for_the_doubt_keeps_its_minimum_and_says_when_it_may_fill(normal):
    small = STATION | {"capacity": 1300, "level": 900, "max_starts": 6}
    decision = decide_storage(water(normal, sd=4), **small)[None]
    (warning,) = decision.warnings
    assert decision.summary["reliability"][0] >= 0.99
    assert warning.code == "tank-may-fill" and warning.fields["time"] > "2025-01-06T08"


@pytest.mark.parametrize(
    ("level", "pumps"),
    [(2000, "flow=40, power=60, max_starts=0; flow=20, power=30"), (2400, "flow=40, power=60")],
)
def test_a_tank_that_ends_lower_saves_nothing_at_a_flat_price_and_warns(normal, level, pumps):
    options = STATION | {"level": level, "pumps": pumps, "prices": 0.2}
    decision = decide_storage(water(normal, 24), **options)[None]
    row = decision.summary.iloc[0]
    assert row["saving"] == 0 and "save 0 " in decision.advice
    assert row["refill_cost"] == pytest.approx(0.2 * 1.5 / 3.6 * (level - row["end_level"]))
    (warning,) = decision.warnings
    assert warning.code == "end-level-not-met"
    assert warning.fields["level"] == pytest.approx(row["end_level"], rel=0.01)


def test_pumps_that_may_not_start_are_never_started(normal):
    spent = STATION | {"pumps": "flow=60, power=90, starts=2"}
    decision = decide_storage(water(normal), **spent)[None]
    assert decision.details["runs"]["on"].min().day == 7
    assert decision.advice.startswith("The tank falls below its minimum at Mon 6 Jan 2025, 09:00")
    assert "save" not in decision.advice and np.isnan(decision.summary["saving"][0])
    warnings = {warning.code: warning.fields for warning in decision.warnings}
    assert "demand-not-met" in warnings and warnings["reliability-not-met"]["best"] == 0


@pytest.mark.parametrize(
    ("capacity", "flow", "hours", "starts"),
    [(2400, 400, 2, 6), (750, 114, 5, 4), (1250, 116, 4, 1), (700, 91, 2, 3)],
)
def test_the_minimum_comes_first_though_every_run_overfills(normal, capacity, flow, hours, starts):
    forecast, pump = water(normal, sd=3), f"flow={flow}, power=90, min_run={hours}h"
    tank = {"capacity": capacity, "level": 0.7 * capacity, "min_level": capacity / 4}
    decision = decide_storage(
        forecast, **tank, pumps=pump, max_starts=starts, prices=NIGHT, period="1h"
    )
    on, levels = decision.to_frame()["pumps"] != "", [np.full(2000, tank["level"])]
    for running, demand in zip(on, forecast.scenarios(2000, seed=7).T, strict=True):
        levels.append(np.minimum(levels[-1] + 3.6 * (flow * running - demand), capacity))
    assert (np.min(levels, axis=0) >= capacity / 4).mean() >= 0.985
    assert keeps_limits(on, forecast.times.day, hours, starts)
    assert [warning.code for warning in decision[None].warnings] == ["tank-may-fill"]


@pytest.fixture
def log(tmp_path):
    """Big has run twice today, the second time since 09:00. Small has not run."""
    times = pd.date_range("2025-01-05 20:00", "2025-01-06 11:00", freq="10min")
    big = np.isin(times.hour, [21, 22, 2, 3, 4, 9, 10, 11]).astype(int)
    columns = {"time": times, "Level [ML]": 1 + np.arange(len(times)) / 200, "Big": big, "Small": 0}
    pd.DataFrame(columns).to_csv(path := tmp_path / "log.csv", index=False)
    return path


def test_telemetry_gives_the_state_as_it_was_at_the_decision(normal, log):
    forecast, now = water(normal), "2025-01-06T10:05"
    logged = decide_storage(forecast, **STATION | {"level": None}, telemetry=log, now=now)
    pumps = PUMPS.replace("min_run=3h", "min_run=3h, on_for=65min, starts=2")
    level = 1420 + 0.3 * (40 - forecast.mean[10])  # Big has run on for five minutes since.
    typed = decide_storage(forecast, **STATION | {"level": level, "pumps": pumps}, now=now)
    assert logged.notes == typed.notes and logged.advice == typed.advice
    with pytest.raises(InputError, match="no reading of 'level' in the 30 minutes"):
        decide_storage(forecast, **STATION | {"level": None}, telemetry=log, now="2025-01-06T12:00")
    with pytest.raises(InputError, match="needs numbers in the column 'Small'"):
        words = pd.read_csv(log).assign(Small="Off")
        decide_storage(forecast, **STATION | {"level": None}, telemetry=words, now=now)
    with pytest.raises(InputError, match="no column 'Third'"):
        third = {"level": None, "pumps": "Third: flow=60, power=90"}
        decide_storage(forecast, **STATION | third, telemetry=log, now=now)


def test_a_logged_level_is_an_amount_or_a_percentage(normal, log):
    def opening(header, level):
        table = pd.read_csv(log).drop(columns="Level [ML]").assign(**{header: level})
        options = STATION | {"level": None, "telemetry": table, "now": "2025-01-06T10:00"}
        notes = decide_storage(water(normal, 24), **options)[None].notes
        return next(note for note in notes if note.code == "storage-limits").fields["end_level"]

    assert opening("level", 1320) == opening("Level [%]", 55) == opening("level [m3]", 1320) == 1320
    with pytest.raises(InputError, match="neither an amount nor a percentage"):
        opening("level [m]", 3.2)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("schedule", [{"horizon": "36h"}, {"horizon": "24h", "every": "12h"}])
def test_a_replay_carries_the_pumps_state_from_plan_to_plan(readings, schedule):
    demand = readings.tail(700).assign(load=readings["load"] + 20)
    model = Forecaster(unit="L/s", effort="fast", issue_at="01:00", **schedule)
    past = backtest(demand, model, start="2023-03-30", end="2023-04-02")
    pumps = "Big: flow=40, power=60, min_run=5h; Small: flow=20, power=33, min_run=4h"
    result = replay(past, StorageSettings(**STATION | {"pumps": pumps, "period": "1h"}))
    rows, summary = result.to_frame(), result.summary().set_index("rule")
    big, small = (rows["pumps"].str.contains(name) for name in ("Big", "Small"))
    days = rows["time"].dt.day.tolist()
    assert keeps_limits(big, days, 5, 2) and keeps_limits(small, days, 4, 2)
    used = demand.set_index("time")["load"][rows["time"]].to_numpy()
    levels = 1200 + 3.6 * np.cumsum(40 * big + 20 * small - used)
    assert rows["level"].tolist() == pytest.approx(levels.tolist())
    assert levels.between(500, 2400).all()
    energy, owed = 93 / 60 / 3.6, 1200 - levels.iloc[-1]
    bill = rows["price"] @ (60 * big + 33 * small) + owed * energy * rows["price"].mean()
    assert summary["cost"]["foreload"] == pytest.approx(bill)
    assert summary["cost"]["no storage"] == pytest.approx(3.6 * energy * used @ rows["price"])
    assert summary["share"]["level switches"] < 0.8 < summary["share"]["foreload"] <= 1.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pumps": "60"}, "cannot read '60'"),
        ({"pumps": "flow=60,5, power=45"}, "point as the decimal mark"),
        ({"pumps": "A: flow=60 L/s, power=45"}, "flow of 'A' must be a number above zero"),
        ({"pumps": "flow=60, power=45, max_starts=1.5"}, "whole number"),
        ({"pumps": "flow=60, power=45, min_run=2"}, "'2' is not a length of time"),
        ({"pumps": ["A: flow=60, power=45"] * 2}, "same name"),
        ({"pumps": ["flow=60, power=45"] * 7}, "at most 6"),
        ({"pumps": "flow=10, power=15"}, "cannot meet the demand: with `pumps` 10 L/s"),
        ({"pump_rate": 50}, "either `power`"),
        ({"pumps": (), "pump_rate": 50}, "are for fixed-speed `pumps`"),
        ({"timer": 1}, "`timer` goes with `pump_rate`"),
        ({"period": "4h"}, "at most 1h"),
        ({"max_starts": 0}, "whole number from 1"),
    ],
)
def test_impossible_pumps_are_named(normal, options, message):
    with pytest.raises(InputError, match=message):
        decide_storage(water(normal), **STATION | options)


def test_too_many_periods_and_too_coarse_a_demand_are_refused(normal):
    with pytest.raises(InputError, match="by the hour or finer"):
        decide_storage(water(normal, 3, minutes=1440), **STATION)
    with pytest.raises(LimitError, match="at most 3,000 periods"):
        decide_storage(water(normal, 72), **STATION, period="1min")
