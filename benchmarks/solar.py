"""Solar and wind behind the meter: the split, where any is found, and the forecasts.

    FORELOAD_DATA=... python benchmarks/solar.py {split,found,forecasts}

The tasks are those of `solar.json` and `wide.json` in the data folder.
"""

import argparse
import json

import numpy as np
import pandas as pd
from tasks import data, table

import foreload
from foreload import metrics
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.fit import fit_generation

DECILES = np.arange(1, 10) / 10
NET_LOADS = ("solar_substations", "aargau_pv", "great_britain")
TRUTHS = ["solar_estimate", "wind_estimate", "solar_truth", "operator_forecast"]


def task_rows(name: str, task: dict) -> pd.DataFrame:
    frame = table(name)
    frame["time"] = frame["time"].dt.tz_convert(task.get("timezone", frame["time"].dt.tz))
    return frame[frame["series"].isin(task["series"])] if "series" in task else frame


def inputs(frame: pd.DataFrame, task: dict) -> pd.DataFrame:
    return frame.filter(["series", "time", "load", *task["known"]])


def split() -> pd.DataFrame:
    """Errors of the solar output in % of its mean, with and without the location."""
    rows = {}
    for name, task in json.loads((data() / "solar.json").read_text()).items():
        frame = task_rows(name, task)
        truth = frame.set_index("time")[task["truth"]][task["from"] :].dropna()
        for location in (task["location"], None):
            model = foreload.Forecaster(target="load", country=task["country"], location=location)
            parts = foreload.components(model.fit(inputs(frame, task))).set_index("time")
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


def forecasts() -> pd.DataFrame:
    """Pinball loss in % of the mean absolute load, on every third day as Chronos-2 was scored."""
    tasks, rows = json.loads((data() / "wide.json").read_text()), {}
    for name in NET_LOADS:
        task, scores = tasks[name], []
        routine = {option: task[option] or None for option in ("known", "issue_at", "country")}
        model = foreload.Forecaster(target="load", horizon="next-day", **routine)
        frame = inputs(task_rows(name, task), task)
        for series in foreload.backtest(frame, model, start=task["from"], end=task["to"]):
            made = series.rows(DECILES).dropna(subset="actual")
            days = (made["time"].dt.tz_localize(None) - pd.Timestamp(task["from"])).dt.days
            made = made[days % 3 == 0]
            actual, quantiles = made["actual"], made.filter(regex=r"^q0\.").to_numpy()
            loss = metrics.pinball(actual, quantiles, DECILES) / actual.abs().mean()
            scores.append((loss, metrics.coverage(actual, made["q0.1"], made["q0.9"])))
        loss, cover = 100 * np.mean(scores, axis=0)
        rows[name] = {"pinball": loss, "vs_chronos2": loss / task["chronos2"], "cover80": cover}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    studies = {study.__name__: study for study in (split, found, forecasts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    print(studies[parser.parse_args().study]().round(3).to_string())
