"""Forecasts of the bundled examples, pinned so that no change moves them unnoticed.

After a change that is meant to move them, `make pins` runs this file to write them again.
"""

from functools import cache
from pathlib import Path

import pandas as pd

import foreload
from foreload.data.examples import EXAMPLES, example

FORECASTS = Path(__file__).with_name("fixtures") / "pinned-forecasts.csv"
COLUMNS = ["mean", "q0.1", "q0.5", "q0.9"]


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
    return foreload.Forecaster(**EXAMPLES[name].options, **options).fit(rows_of(example(name)))


def forecast(case):
    rows = fitted(case).predict().to_frame()
    return rows[COLUMNS].assign(case=case, time=rows["time"].astype(str))


if __name__ == "__main__":
    rows = pd.concat(map(forecast, CASES))[["case", "time", *COLUMNS]]
    rows.to_csv(FORECASTS, index=False, float_format="%.6g")
