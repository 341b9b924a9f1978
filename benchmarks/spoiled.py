"""How much the day-ahead error rises when 3% of the readings are spoiled.

    FORELOAD_DATA=... python benchmarks/spoiled.py [--effort fast] [--seeds 3] [--uncleaned]

Faults fall on the whole series, the latest readings at each issue included. Forecasts are always
scored against the true readings. Exits 1 if an error rises by more than 5%.
"""

import argparse

import numpy as np
import pandas as pd
from tasks import task_inputs, tasks

import foreload
from foreload.data.cleaning import find_repairs
from foreload.metrics import mae, pinball

SPOILED_TASKS = ("spain", "victoria")
SPOILED_SHARE, ALLOWED_RISE = 0.03, 5
DECILES = np.arange(1, 10) / 10


def spoil(load: np.ndarray, per_hour: int, seed: int) -> np.ndarray:
    """Spoil equal shares with single spikes, zeros (to 12 h) and stuck runs (to 48 h)."""
    rng, spoiled = np.random.default_rng(seed), load.copy()
    longest = {"stuck": 48 * per_hour, "zeros": 12 * per_hour, "spike": 1}
    for kind, most in longest.items():
        left = round(SPOILED_SHARE / 3 * len(load))
        while left > 0:
            length = int(rng.integers(3 if kind == "stuck" else 1, most + 1))
            start = int(rng.integers(1, len(load) - length))
            span = slice(start - 1, start + length)
            if not np.array_equal(spoiled[span], load[span]):
                continue
            spike = load[start] * rng.uniform(1.3, 4) ** rng.choice([-1, 1])
            value = {"stuck": load[start - 1], "zeros": 0, "spike": spike}[kind]
            spoiled[start : start + length] = value
            left -= length
    return spoiled


def errors(name: str, given: pd.DataFrame, truth: pd.Series, **options) -> np.ndarray:
    """MAE and pinball loss of a year of forecasts issued at 10:00 for the next day."""
    _, forecaster = task_inputs(name, quantiles=DECILES, **options)
    period = {"start": tasks()[name]["from"], "end": tasks()[name]["to"]}
    rows = foreload.backtest(given, forecaster, **period).to_frame()
    actual = truth.reindex(rows["time"]).to_numpy()
    quantiles = rows[[f"q{level:g}" for level in DECILES]].to_numpy()
    return np.array([mae(actual, rows["mean"]), pinball(actual, quantiles, DECILES)])


def detection(given: pd.DataFrame, truth: pd.Series) -> str:
    (series,) = foreload.read(given)
    true = truth.reindex(series.grid.stamps(np.arange(len(series.readings)))).to_numpy()
    masked = np.zeros(len(true), dtype=bool)
    for repair in find_repairs(series):
        if repair.masks and repair.column is None and repair.withdrawn_at is None:
            masked[repair.start : repair.stop] = True
    bad = np.abs(series.readings - true) > 0
    return (
        f"masks {masked[bad].mean():.1%} of spoiled and {masked[~bad].mean():.3%} of sound readings"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--uncleaned", action="store_true", help="also run with cleaning off")
    arguments = parser.parse_args()
    worst = -np.inf
    for name in SPOILED_TASKS:
        frame, _ = task_inputs(name)
        truth = frame.set_index("time")["load"]
        per_hour = round(pd.Timedelta(hours=1) / frame["time"].diff().median())
        base = errors(name, frame, truth, effort=arguments.effort)
        print(f"{name} as published: MAE {base[0]:.1f}, pinball {base[1]:.1f}")
        for seed in range(arguments.seeds):
            given = frame.assign(load=spoil(truth.to_numpy(float), per_hour, seed))
            print(f"  seed {seed}: {detection(given, truth)}")
            for clean in [True, False][: 1 + arguments.uncleaned]:
                rise = 100 * (
                    errors(name, given, truth, effort=arguments.effort, clean=clean) / base - 1
                )
                print(
                    f"    clean={clean}: MAE {rise[0]:+.1f}%, pinball {rise[1]:+.1f}%", flush=True
                )
                worst = max(worst, *rise) if clean else worst
    raise SystemExit(int(worst > ALLOWED_RISE))


if __name__ == "__main__":
    main()
