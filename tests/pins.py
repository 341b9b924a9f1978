"""Forecasts of the bundled examples and the shape of learned state, pinned against chance changes.

After a change that is meant to move them, `make pins` runs this file to write them again.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import saved_models

import foreload
from foreload.data.examples import EXAMPLES, example
from foreload.forecasting.model.persistence import STATE_VERSION

FORECASTS = Path(__file__).with_name("fixtures") / "pinned-forecasts.csv"
SHAPES = FORECASTS.with_name("pinned-state.json")
COLUMNS = ["mean", "q0.1", "q0.5", "q0.9"]
ITALIAN_HOLIDAYS = [
    f"{year}-{day}"
    for year in (2021, 2022, 2023)
    for day in ("01-01", "01-06", "04-25", "05-01", "06-02", "08-15", "11-01", "12-08", "12-25")
]


def daily(rows):
    return rows.dropna().resample("D", on="time").mean().reset_index()


def on_levels(rows):
    return rows.assign(load=(rows["load"] / 2).round() * 2)


# For each case: the example, how its rows are cut down, and the options.
CASES = {
    "power-fast": ("power", lambda rows: rows, {"effort": "fast"}),
    "water-fast": ("water", lambda rows: rows, {"effort": "fast"}),
    "power-standard": ("power", lambda rows: rows.tail(24 * 150), {}),
    "water-standard": ("water", lambda rows: rows.tail(24 * 150), {}),
    "long-range": ("power", daily, {"horizon": "2mo"}),
    "levels": ("power", lambda rows: on_levels(rows.tail(24 * 90)), {}),
}


@cache
def fitted(case):
    name, rows_of, options = CASES[case]
    options = EXAMPLES[name].options | options
    if name == "water":  # Italy's holidays differ between releases of the library that lists them.
        options |= {"country": None, "holidays": ITALIAN_HOLIDAYS}
    return foreload.Forecaster(**options).fit(rows_of(example(name)))


def forecast(case):
    rows = fitted(case).predict().to_frame()
    return rows[COLUMNS].assign(case=case, time=rows["time"].astype(str))


def intermittent():
    rng = np.random.default_rng(0)
    load = rng.exponential(size=24 * 60) * (rng.random(24 * 60) < 0.5)
    time = pd.date_range("2024-01-01", periods=len(load), freq="h")
    return foreload.Forecaster(horizon="24h").fit(pd.DataFrame({"time": time, "load": load}))


# Between them, these hold every method, the default experts and earlier versions.
STATES = {
    "short-range": lambda: fitted("power-standard"),
    "refitted": saved_models.one_series,
    "intermittent": intermittent,
    "long-range": lambda: fitted("long-range"),
    "levels": lambda: fitted("levels"),
}


def leaves(value, path=""):
    """The path and the type of each value in a document. Lengths are no part of its shape."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}/{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, f"{path}[]")
    elif isinstance(value, np.ndarray):
        yield f"{path}: {value.ndim}-d {value.dtype.name}"
    else:
        yield f"{path}: {type(value.item() if isinstance(value, np.generic) else value).__name__}"


def shape(case):
    return sorted(set(leaves(STATES[case]()[None].method.state())))


def pin_shapes(path, version, shapes):
    """Refuses another shape under the same version: saved models would be misread."""
    if path.exists():
        pinned = json.loads(path.read_text(encoding="utf-8"))
        changed = [case for case, was in pinned["shapes"].items() if shapes.get(case, was) != was]
        if changed and version <= pinned["version"]:
            sys.exit(
                f"Learned state has another shape ({', '.join(changed)}). Raise STATE_VERSION."
            )
    text = json.dumps({"version": version, "shapes": shapes}, indent=1)
    path.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    pin_shapes(SHAPES, STATE_VERSION, {case: shape(case) for case in STATES})
    rows = pd.concat(map(forecast, CASES))[["case", "time", *COLUMNS]]
    rows.to_csv(FORECASTS, index=False, float_format="%.6g")
