"""How good the decisions are on the day-ahead tasks, and how long they take.

    FORELOAD_DATA=... python benchmarks/decisions.py [PART...] [--effort fast]

The parts are bid, settlement, vendor, peak, storage, pumps and speed. Exits 1 if a bid falls short
outside 22 to 28% of the time or saves under 15%, if on real prices it costs more than the median,
if a battery or a pump breaks a limit, if a tank of a day's demand does or makes under 85% of the
perfect saving, or if a decision is slower than its forecast.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from tasks import table as data_set
from tasks import task_inputs, tasks

import foreload
from foreload import decisions
from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings

RATIO = 3
TARIFF = {"prices": "50,07:00-23:00=90", "export_prices": 20}
PEAK_CHARGE = 3000
DISTRICTS, WATER_DAYS = ("DMA_C", "DMA_D", "DMA_E"), {"start": "2023-03-04", "end": "2023-03-31"}
# Each pump's flow as a share of the mean demand, and its kWh for each m³.
PUMPS = {"A": (1.2, 0.40), "B": (1.0, 0.42), "C": (0.6, 0.46)}
MIN_RUN_HOURS, MAX_STARTS = 2, 3
# The hours of demand that a tank holds, and how often it is planned.
TANKS = ((24, "1d"), (12, "1d"), (12, "6h"))


@cache
def backtest(name: str, effort: str):
    task = tasks()[name]
    return foreload.backtest(*task_inputs(name, effort), start=task["from"], end=task["to"])


def show(title: str, rows: dict) -> pd.DataFrame:
    table = pd.DataFrame(rows).T
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)
    return table


def bid(effort: str) -> bool:
    """Settled on every reading as it came. The median is made unbiased in hindsight."""
    rows = {}
    for name in tasks():
        past = backtest(name, effort)
        bids = decisions.replay(past, BidSettings(ratio=RATIO)).to_frame()
        bids = bids.drop(columns="actual").merge(past.to_frame()[["series", "time", "actual"]])
        bids = bids.dropna(subset="actual")
        need = bids["actual"] * (bids["end"] - bids["time"]).dt.total_seconds() / 3600
        ours, median = need - bids["position"], need - bids["median"]
        unbiased = median - median.groupby(bids["series"]).transform("median")
        cost, *rivals = (np.maximum(RATIO * gap, -gap).sum() for gap in (ours, median, unbiased))
        savings = {"vs median": 1 - cost / rivals[0], "vs unbiased": 1 - cost / rivals[1]}
        rows[name] = {"short": (ours > 0).mean(), **savings}
    rows["mean"] = pd.DataFrame(rows).mean(axis=1)
    table = show(f"Bids when a shortfall is {RATIO} times as dear: share short, and saving", rows)
    return table["short"].between(0.22, 0.28).all() and rows["mean"]["vs unbiased"] >= 0.15


def settlement(effort: str) -> bool:
    """Spain's load, bought at its spot price and settled at its dual imbalance prices."""
    market, rows = data_set("spain_reserve").set_index("time"), {}
    prices = {
        "spot_prices": market["spot_price"],
        "shortfall_prices": market["imbalance_price_down"],
        "surplus_prices": market["imbalance_price_up"],
    }
    for latency in ("2d", "30d"):
        result = decisions.replay(
            backtest("spain", effort), BidSettings(**prices, price_latency=latency)
        )
        (ours, median, _), bids = result.summary()["cost"], result.to_frame()
        gains = (bids["median_cost"] - bids["cost"]).groupby(bids["time"].dt.month).sum()
        rows[latency] = {"cost": ours, "median's": median, "saving": 1 - ours / median}
        rows[latency] |= {"months won": (gains > 0).sum()}
    return show("Imbalance cost, by the prices' latency", rows)["saving"]["2d"] >= 0


def vendor(effort: str) -> bool:
    """The operator's forecast has no issue times, so each day's is dated 09:00 the day before."""
    (frame, _), task, given = task_inputs("spain", effort), tasks()["spain"], data_set("spain")
    wall = given["time"].dt.tz_localize(None).dt.normalize() - pd.Timedelta(hours=15)
    archive = given[["time", "operator_forecast"]].assign(
        issued_at=wall.dt.tz_localize(given["time"].dt.tz)
    )
    routine = {"horizon": "next-day", "issue_at": task["issue_at"], "country": task["country"]}
    known = [*task["known"], "operator_forecast"]
    model = foreload.Forecaster(target="load", effort=effort, known=known, **routine)
    both = foreload.backtest(frame, model, weather=archive, start=task["from"], end=task["to"])
    rows = both.to_frame().merge(given[["time", "operator_forecast"]])
    rows["alone"] = backtest("spain", effort).to_frame()["mean"]
    forecasts = rows[["operator_forecast", "alone", "mean"]].rename(columns={"mean": "both"})
    errors = 100 * (forecasts.div(rows["actual"], axis=0) - 1).abs().mean()
    show("MAPE in %", {"spain": errors})
    return errors.idxmin() == "both"


def peak(effort: str) -> bool:
    """The limit is the one that a tenth of the replayed days passed."""
    rows = {}
    for name in ("spain", "victoria", "gefcom2014", "postcovid"):
        past = backtest(name, effort)
        actual = past.to_frame().set_index("time")["actual"]
        limit = actual.groupby(actual.index.date).max().quantile(0.9)
        result = decisions.replay(past, PeakSettings(upper=limit))
        chances = result.to_frame().dropna(subset="happened").groupby("event")["chance"].sum()
        for event, rules in result.summary().groupby("event"):
            ours, usual, perfect = rules.itertuples()
            rows[event, name] = {
                "happened": perfect.hits,
                "expected": chances[event],
                "hits": ours.hits,
                "false": ours.false_alarms,
                "median's hits": usual.hits,
                "median's false": usual.false_alarms,
            }
    show("Days warned of from a chance of 20%", dict(sorted(rows.items())))
    return True


def battery(readings: np.ndarray, peak_charge: float) -> StorageSettings:
    """Four hours at a tenth of the highest load, half full."""
    power = round(0.1 * float(np.nanmax(readings)), 1)
    sizes = {"power": power, "capacity": 4 * power, "level": 2 * power}
    return StorageSettings(**sizes, **TARIFF, peak_charge=peak_charge)


def storage(effort: str) -> bool:
    rows = {}
    for charge in (0, PEAK_CHARGE):
        for past in backtest("substations", effort):
            settings = battery(past.model.series.readings[: past.first], charge)
            result = decisions.replay(past, settings)
            run, shares = result.to_frame(), result.summary().set_index("rule")["share"]
            broken = ~run["level"].between(0, settings.capacity)
            broken |= run["flow"].abs() > settings.power * (1 + 1e-9)
            ends = run.groupby(run["time"].dt.date)["level"].last()
            rows[charge, past.model.name] = {
                **shares[["foreload", "plan on the median", "timer"]],
                "limits broken": broken.sum() + (ends < settings.level * (1 - 1e-9)).sum(),
            }
    table = show("A battery's share of the perfect-foresight saving, by peak charge", rows)
    print(table.groupby(level=0).mean().round(3).to_string(header=False))
    return not table["limits broken"].any()


@cache
def districts(effort: str, every: str):
    frame = data_set("water").query("series in @DISTRICTS")[["series", "time", "load"]]
    routine = {"horizon": "48h", "issue_at": "00:00", "every": every, "effort": effort}
    return foreload.backtest(
        frame, foreload.Forecaster(unit="L/s", country="IT", **routine), **WATER_DAYS
    )


def station(past, hours: float) -> StorageSettings:
    """A half-full tank of so many hours of the last four weeks' demand, to stay a quarter full."""
    demand = float(np.nanmean(past.model.series.readings[past.first - 28 * 24 : past.first]))
    capacity = 3.6 * demand * hours
    return StorageSettings(
        pumps=[
            f"{name}: flow={share * demand:.3g}, power={3.6 * share * demand * energy:.3g}"
            for name, (share, energy) in PUMPS.items()
        ],
        min_run=f"{MIN_RUN_HOURS}h",
        max_starts=MAX_STARTS,
        capacity=capacity,
        level=capacity / 2,
        min_level=capacity / 4,
        prices="0.12,07:00-23:00=0.30",
    )


def least_cost(rows: pd.DataFrame, settings: StorageSettings) -> float:
    """A bound that no schedule beats: foresight, and pumps that run for any part of a period."""
    flows, powers = np.transpose([(1.8 * pump.flow, pump.power / 2) for pump in settings.station])
    count, prices = len(rows), rows["price"].to_numpy()
    one, demand = sparse.identity(count), 1.8 * rows["load"].to_numpy()
    # Variables by half-hour: each pump's share of it, then the level.
    balance = sparse.hstack([sparse.kron(flows[None], one), sparse.eye(count, k=-1) - one])
    totals = demand - np.r_[settings.level, np.zeros(count - 1)]
    worth = powers.sum() / flows.sum() * prices.mean()  # Of water that is left at the end.
    costs = np.r_[np.kron(powers, prices), np.zeros(count - 1), -worth]
    bounds = [(0, 1)] * len(flows) * count + [(settings.min_level, settings.capacity)] * count
    return linprog(costs, A_eq=balance, b_eq=totals, bounds=bounds).fun + worth * settings.level


def pumps(effort: str) -> bool:
    rows = {}
    for hours, every in TANKS:
        for past in districts(effort, every):
            settings = station(past, hours)
            result = decisions.replay(past, settings)
            runs, scores = result.details()["runs"], result.summary().set_index("rule")
            starts = runs.groupby(["pump", runs["on"].dt.date]).size()
            bound = scores["cost"]["no storage"] - least_cost(result.to_frame(), settings)
            rows[hours, every, past.model.name] = {
                "saving": scores["saving"]["foreload"] / scores["cost"]["no storage"],
                "share": scores["share"]["foreload"],
                "of the bound": scores["saving"]["foreload"] / bound,
                "switches' share": scores["share"]["level switches"],
                "h below": scores["hours_below_min"]["foreload"],
                "h full": scores["hours_full"]["foreload"],
                "bad runs": (runs["hours"] < MIN_RUN_HOURS).sum() + (starts > MAX_STARTS).sum(),
                "median's h below": scores["hours_below_min"]["plan on the median"],
                "plan s": seconds(decisions.decide, past.forecasts[7], settings),
            }
    table = show(
        "Three fixed-speed pumps, by the tank's hours of demand and how often it is planned", rows
    )
    kept = not (table["bad runs"].any() or table.loc[24][["h below", "h full"]].any(axis=None))
    return kept and table["share"][24].min() >= 0.85 and table["plan s"].max() < 5


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def speed(effort: str) -> bool:
    """CPU seconds on one series, after a first call that pays for the imports."""
    rows = {}
    for name in ("spain", "substations"):
        frame, forecaster = task_inputs(name, effort)
        if "series" in frame:
            frame = frame[frame["series"] == frame["series"].iloc[0]]
        load, now = frame["load"].to_numpy(), f"{frame['time'].iloc[-200]:%Y-%m-%d}T10:00"
        forecaster.fit(frame, now=now)
        took = {"forecast": seconds(lambda f=forecaster, d=frame, t=now: f.fit(d, now=t))}
        choices = {
            "reserve": ReserveSettings(),
            "bid": BidSettings(ratio=RATIO, risk_aversion=0.5),
            "peak": PeakSettings(upper=float(np.nanquantile(load, 0.95))),
            "storage": battery(load, PEAK_CHARGE),
        }
        for kind, settings in choices.items():
            decisions.decide(forecaster, settings)
            took[kind] = seconds(decisions.decide, forecaster, settings)
        rows[name] = took
    table = show("CPU seconds", rows)
    return (table.idxmax(axis=1) == "forecast").all()


def main() -> int:
    parts = {part.__name__: part for part in (bid, settlement, vendor, peak, storage, pumps, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--effort", default="standard")
    options = parser.parse_args()
    passed = [parts[name](options.effort) for name in options.parts or parts]
    return int(not all(passed))


if __name__ == "__main__":
    raise SystemExit(main())
