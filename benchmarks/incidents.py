"""Steps put into real loads, verdicts on loads left as they are, and what follows slow change.

FORELOAD_DATA=... python benchmarks/incidents.py [steps] [verdicts] [ablation]
"""

import sys
from collections import Counter
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from tasks import table, task_inputs, tasks

import foreload
from foreload.data.cleaning import load_repairs
from foreload.forecasting.experts import bias_correction
from foreload.forecasting.features.lags import RecentDays
from foreload.forecasting.methods.short_range import method

DAY = pd.Timedelta(days=1)
FACTORS = (0.25, 0.7, 1.4, 3)
COUNTRIES = {"spain": "ES", "victoria": "AU-VIC", "france": "FR", "great_britain": "GB-ENG"}
COUNTRIES |= {"gefcom2014": "US", "postcovid": None, "gefcom2012": "US", "water": "IT"}
DECILES = np.arange(1, 10) / 10


def error(frame: pd.DataFrame, forecaster: foreload.Forecaster, moment: pd.Timestamp) -> float:
    """From the third day after `moment` to the ninth, of a model that was in service before it."""
    first, last = (moment - 3 * DAY).date(), (moment + 9 * DAY).date()
    rows = foreload.backtest(frame, forecaster, start=first, end=last).to_frame()
    rows = rows[rows["time"] >= moment.normalize() + 3 * DAY]
    return (rows["mean"] - rows["actual"]).abs().mean() / rows["actual"].abs().mean()


def steps() -> None:
    rng = np.random.default_rng(0)
    for name in ("spain", "victoria", "gefcom2014", "postcovid"):
        frame, forecaster = task_inputs(name)
        moment = frame["time"].iloc[-1] - pd.Timedelta(hours=int(rng.integers(30 * 24, 300 * 24)))
        frame = frame[frame["time"].between(moment - 500 * DAY, moment + 12 * DAY)]
        calm, after = error(frame, forecaster, moment), frame["time"] >= moment
        stepped = (frame.assign(load=frame["load"] * np.where(after, f, 1)) for f in FACTORS)
        ratios = [error(each, forecaster, moment) / calm for each in stepped]
        print(
            name, moment, dict(zip(FACTORS, np.round(ratios, 2).tolist(), strict=True)), flush=True
        )


def verdicts() -> None:
    for name, country in COUNTRIES.items():
        frame, counts, years = table(name), Counter(), 0.0
        kept = [c for c in frame if c in ("series", "time", "load", "temperature")]
        for series in foreload.read(frame[kept], target="load"):
            years += np.isfinite(series.readings).sum() / series.grid.step.per_day / 365
            counts.update(each.kind for each in load_repairs(series, country))
        rates = {kind: round(counts[kind] / years, 2) for kind in ("under way", "step", "return")}
        print(f"{name}, {years:.0f} series-years:", rates, flush=True)


def zeroed(owner: type, name: str):
    """A patch under which these features are all zero."""
    made = getattr(owner, name)
    return patch.object(owner, name, lambda *given: {k: 0 * v for k, v in made(*given).items()})


def ablation() -> None:
    blend = "adaptive-slow,gaussian-process"
    variants = {
        "all": (f"{blend},tracker", nullcontext()),
        "no tracker": (blend, nullcontext()),
        "no resized pattern": (f"{blend},tracker", zeroed(RecentDays, "rescaled")),
        "no level features": (f"{blend},tracker", zeroed(RecentDays, "levels")),
        "no bound on quantiles": (
            f"{blend},tracker",
            patch.object(method, "within_reach", lambda grid, _: grid),
        ),
        "narx-hybrid": ("narx-hybrid", nullcontext()),
        "narx-hybrid, no drift": ("narx-hybrid", patch.object(bias_correction, "PENALTY", 1e12)),
    }
    for label, (models, change) in variants.items():
        frame, forecaster = task_inputs("postcovid", models=models, quantiles=DECILES)
        task = tasks()["postcovid"]
        with change:
            scores = foreload.backtest(
                frame, forecaster, start=task["from"], end=task["to"]
            ).scores()
        print(
            f"{label}: pinball {scores['pinball'][0]:.0f}, MAE {scores['mae'][0]:.0f}", flush=True
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("steps", "verdicts", "ablation"):
        {"steps": steps, "verdicts": verdicts, "ablation": ablation}[part]()
