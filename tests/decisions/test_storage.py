import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from foreload.decisions import decide_storage
from foreload.decisions.bellman import ERROR_SCORES, LEVELS, LoadChain
from foreload.decisions.foresight import perfect_run
from foreload.decisions.stores import Battery, Bill, Tank
from foreload.errors import InputError

HOURS = 24
ONE_MONTH = np.zeros(HOURS, int)
TANK = {"capacity": 900, "level": 500, "min_level": 200, "pump_rate": 50, "pump_energy": 0.5}
NIGHT = "0.1,07:00-23:00=0.3"


def day(seed):
    rng = np.random.default_rng(seed)
    load = 6 + 5 * np.sin(np.arange(HOURS) / 3.5 + seed) + rng.normal(0, 1.5, HOURS)
    times = pd.date_range("2025-01-06", periods=HOURS, freq="h")
    return load, pd.Series(rng.uniform(20, 120, HOURS), times)


def battery_program(load, prices, export, charge):
    """The least cost for 8 MWh and 2 MW, 81% efficient, from 4 MWh back to 4 MWh."""
    one, summed, nothing = np.eye(HOURS), np.tri(HOURS), np.zeros((HOURS, HOURS))
    ones, zeros = np.ones((HOURS, 1)), np.zeros((HOURS, 1))
    level = np.hstack([0.9 * summed, -summed / 0.9, nothing, zeros])
    # Variables: charge, discharge, each hour's cost, the peak.
    rows = [level, -level, -level[-1:], np.hstack([one, -one, nothing, -ones])]
    limits = [np.full(2 * HOURS, 4), [0], -load]
    for price in (prices, np.full(HOURS, export)):
        rows.append(np.hstack([np.diag(price), -np.diag(price), -one, zeros]))
        limits.append(-price * load)
    costs = np.r_[np.zeros(2 * HOURS), np.ones(HOURS), charge]
    bounds = [(0, 2)] * 2 * HOURS + [(None, None)] * HOURS + [(0, None)]
    return linprog(costs, np.vstack(rows), np.concatenate(limits), bounds=bounds).fun


def tank_program(demand, prices):
    summed, used = np.tri(HOURS), np.cumsum(demand)
    least = np.r_[np.full(HOURS - 1, 200), 500]
    limits = np.r_[900 - 500 + used, 500 - least - used]
    return linprog(0.5 * prices, np.vstack([summed, -summed]), limits, bounds=(0, 180)).fun


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("charge", [0, 300])
def test_with_a_certain_future_a_battery_matches_a_linear_program(normal, seed, charge):
    load, prices = day(seed)
    battery = {"capacity": 8, "level": 4, "power": 2, "efficiency": 0.81, "peak_charge": charge}
    decision = decide_storage(normal(load), prices=prices, export_prices=10, **battery)
    rows, least = decision.to_frame(), battery_program(load, prices.to_numpy(), 10, charge)
    draw = load + rows["flow"]
    cost = np.where(draw > 0, rows["price"], 10) @ draw + charge * draw.max()
    one_step = 0.2 * (charge + np.ptp(prices))  # Rates and peaks are 0.2 MW apart, or a bit more.
    assert least - 1e-6 <= cost <= least + one_step
    assert decision.summary()["expected_cost"][0] == pytest.approx(cost)
    assert decision.summary()["total_charge"][0] == pytest.approx(rows["flow"].clip(0).sum())
    stored = np.where(rows["flow"] > 0, 0.9, 1 / 0.9) * rows["flow"]
    assert rows["level"].to_numpy() == pytest.approx(4 + stored.cumsum())
    assert rows["level"].between(0, 8).all() and rows["level"].iloc[-1] >= 4
    assert rows["flow"].abs().max() <= 2 + 1e-9

    store, bill = (
        Battery(8, 0, 4, 2, 0.9, np.ones(HOURS)),
        Bill(prices.values, load * 0 + 10, ONE_MONTH, charge),
    )
    best = perfect_run(store, 4, load, bill, 0).draw
    assert bill.energy_cost(slice(None), best).sum() + charge * best.max() == pytest.approx(least)


@pytest.mark.parametrize("seed", range(4))
def test_with_a_certain_future_a_tank_matches_a_linear_program(normal, seed):
    load, prices = day(seed)
    flow = 15 + 2 * np.abs(load)
    rows = decide_storage(normal(flow, unit="L/s"), prices=prices, **TANK).to_frame()
    least, cost = tank_program(3.6 * flow, prices.to_numpy()), rows["price"] @ rows["draw"]
    one_step = (900 / (LEVELS - 1) + 180 / 20) * 0.5 * prices.max()
    assert abs(cost - least) <= one_step
    assert rows["level"].to_numpy() == pytest.approx(500 + 3.6 * (rows["flow"] - flow).cumsum())
    assert rows["level"].between(200, 900).all() and rows["level"].iloc[-1] >= 500 - 180 / 20

    tank = Tank(900, 200, 500, 180, 0.5, np.ones(HOURS))
    bill = Bill(prices.values, prices.values, ONE_MONTH)
    best = perfect_run(tank, 500, 3.6 * flow, bill, 0)
    assert prices.values @ best.draw == pytest.approx(least)


def test_each_month_pays_for_its_own_peak(normal):
    load = np.full(HOURS, 5.0)
    load[[6, 18]] = 12, 9  # At 18:00 on 31 January, and at 06:00 on 1 February.
    battery = {"capacity": 8, "level": 4, "power": 2, "prices": 0, "peak_charge": 100}
    decision = decide_storage(normal(load, start="2025-01-31 12:00"), peak_so_far=11, **battery)
    draw = decision.to_frame()["draw"]
    assert [draw[:12].max(), draw[12:].max()] == pytest.approx([11, 7], abs=0.2)
    assert decision.summary()["saving"][0] == pytest.approx(100 * (1 + 2), abs=20)
    policy = decision.details()["policy"]
    assert policy.groupby(policy["time"].dt.month)["peak_so_far"].min().tolist() == [11, 7]


def test_the_chain_keeps_the_errors_variance_and_correlation():
    chances = LoadChain(ERROR_SCORES[None], np.array([0.8])).transitions(0)
    mean = chances @ ERROR_SCORES
    assert mean == pytest.approx(0.8 * ERROR_SCORES)
    assert chances @ ERROR_SCORES**2 - mean**2 == pytest.approx(1 - 0.8**2)


def test_more_doubt_keeps_more_water_at_the_reliability_asked(normal):
    tank = TANK | {"end_level": 250}  # Low enough that the minimum binds before the night.
    calm, wild = (
        decide_storage(normal(np.full(HOURS, 25), sd, unit="L/s"), prices=NIGHT, **tank)
        for sd in (0.5, 6)
    )
    assert wild.summary()["reliability"][0] >= 0.99
    assert wild.to_frame()["level"].min() > calm.to_frame()["level"].min() + 10
    policy = wild.details()["policy"].dropna()
    by_load, by_level = (policy.groupby(name)["flow"].mean() for name in ("last_load", "level"))
    assert by_load.iloc[-1] > by_load.iloc[0] and by_level.iloc[-1] < by_level.iloc[0]


def test_a_reliability_that_no_pump_can_give_is_said(normal):
    tank = TANK | {"level": 260, "pump_rate": 28}
    decision = decide_storage(normal(np.full(HOURS, 25), 8, unit="L/s"), prices=NIGHT, **tank)
    assert "`reliability` 0.99 is not met" in decision.warnings[0]


def test_a_flat_price_leaves_a_battery_idle(normal):
    decision = decide_storage(normal(np.full(8, 5), 1), capacity=8, level=4, power=2, prices=50)
    assert decision.advice.startswith("Stay idle")
    assert decision.to_frame()["flow"].abs().max() < 1e-6


@pytest.mark.parametrize("end", [250, 500, 900])
def test_at_a_flat_price_a_tank_saves_nothing_wherever_it_ends(normal, end):
    forecast = normal(np.full(HOURS, 25), 2, unit="L/s")
    decision = decide_storage(forecast, prices=0.2, end_level=end, **TANK)
    assert decision.summary()["saving"][0] == 0 and not decision.warnings


@pytest.mark.parametrize(
    ("end", "efficiency", "saving"), [(0, 1, 0), (8, 0.81, 0), (0, 0.81, 50 * 4 * (0.9 - 1 / 0.9))]
)
def test_at_a_flat_price_emptying_a_battery_only_loses_energy(normal, end, efficiency, saving):
    battery = {"capacity": 8, "level": 4, "power": 2, "end_level": end, "efficiency": efficiency}
    summary = decide_storage(normal(np.full(8, 5), 1), prices=50, **battery).summary()
    assert summary["saving"][0] == pytest.approx(saving, abs=0.1)


def test_the_same_battery_in_other_units_earns_the_same(normal):
    tariff = "40,01:00-02:00=100"
    large = normal(np.full(8, 5), minutes=15)
    small = normal(np.full(8, 1250), minutes=15, unit="kWh")
    savings = [
        decide_storage(
            forecast, capacity=k, level=0, power=k, efficiency=1, prices=tariff, price_per="MWh"
        ).summary()["saving"][0]
        for forecast, k in ((large, 1), (small, 1000))
    ]
    assert savings == pytest.approx([60, 60])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"capacity": -1}, "`capacity` must be above zero"),
        ({"level": 1000}, "`level` 1000 is more than `capacity` 900"),
        ({"capacity": None, "prices": None}, "Give `capacity`.*Give `prices`"),
        ({"power": 3}, "either `power`"),
        ({"power": 3, "pump_rate": None, "pump_energy": None}, "load is in L/s"),
        ({"pump_rate": 10}, "cannot meet the demand.*Mon 6 Jan 2025, 05:00"),
        ({"pump_rate": 24}, "cannot end at 500 m³"),
        ({"prices": day(0)[1][:20]}, "`prices` has no value for Mon 6 Jan 2025, 20:00"),
    ],
)
def test_impossible_settings_are_named(normal, options, message):
    with pytest.raises(InputError, match=message):
        decide_storage(normal(np.full(HOURS, 25), unit="L/s"), **TANK | {"prices": NIGHT} | options)


def test_the_advice_says_how_much_its_main_spell_holds(normal):
    battery = {"capacity": 8, "level": 8, "end_level": 0, "power": 2, "efficiency": 1}
    decision = decide_storage(normal(np.full(5, 10)), **battery, prices="90,03:00-04:00=0")
    assert "discharge 8 MWh, 6 MWh of it from Mon 6 Jan 00:00 to Mon 6 Jan 03:00" in decision.advice
