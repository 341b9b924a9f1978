"""How good the decisions are on the day-ahead tasks, and how long they take.

    FORELOAD_DATA=... python benchmarks/decisions.py [bid] [peak] [storage] [speed] [--effort fast]

Each part replays forecasts issued every morning for the next local day. Exits 1 if a bid falls
short outside 22 to 28% of the time or saves under 15%, if a store breaks a limit, or if a decision
is slower than its forecast.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from tasks import task_inputs, tasks

import foreload
from foreload import decisions
from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings

RATIO = 3
TARIFF = {"prices": "50,07:00-23:00=90", "export_prices": 20}
PEAK_CHARGE = 3000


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
    parts = {part.__name__: part for part in (bid, peak, storage, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--effort", default="standard")
    options = parser.parse_args()
    passed = [parts[name](options.effort) for name in options.parts or parts]
    return int(not all(passed))


if __name__ == "__main__":
    raise SystemExit(main())
