"""Solar and wind behind the meter: the split, and where any is found.

    FORELOAD_DATA=... python benchmarks/solar.py {split,found}

The tasks are those of `solar.json` in the data folder.
"""

import argparse
import json

import numpy as np
import pandas as pd
from tasks import data, given_columns, table, task_rows

import foreload
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.fit import fit_generation

TRUTHS = ["solar_estimate", "wind_estimate", "solar_truth", "operator_forecast"]


def split() -> pd.DataFrame:
    """Errors of the solar output in % of its mean, with and without the location."""
    rows = {}
    for name, task in json.loads((data() / "solar.json").read_text()).items():
        frame = task_rows(name, task)
        truth = frame.set_index("time")[task["truth"]][task["from"] :].dropna()
        for location in (task["location"], None):
            model = foreload.Forecaster(target="load", country=task["country"], location=location)
            parts = foreload.components(model.fit(given_columns(frame, task))).set_index("time")
            errors = 100 * (parts["solar"][truth.index] - truth) / truth.mean()
            rows[name, bool(location)] = {"error": errors.abs().mean(), "energy": errors.mean()}
    return pd.DataFrame(rows).T.rename_axis(["task", "location"])


def found() -> pd.DataFrame:
    """For each data set, the series in which either source is found, with all its weather."""
    rows = {}
    for path in sorted((data() / "load").glob("*.parquet")):
        sources: dict[str, list[str]] = {"solar": [], "wind": []}
        dataset = foreload.read(
            table(path.stem).drop(columns=TRUTHS, errors="ignore"), target="load"
        )
        for series in dataset:
            asof = AsOfData(series, foreload.Settings(), tuple(series.drivers), 0, series.end)
            load = asof.load(np.arange(series.end), series.end)
            read = np.flatnonzero(~np.isnan(load))
            generation = fit_generation(asof, read, load[read])
            for source, names in sources.items():
                names += [series.name] * bool(getattr(generation, source))
        rows[path.stem] = {"series": len(dataset)} | {k: " ".join(v) for k, v in sources.items()}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    studies = {study.__name__: study for study in (split, found)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    print(studies[parser.parse_args().study]().round(3).to_string())
