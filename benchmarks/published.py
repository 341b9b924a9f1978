"""Foreload on tasks whose best results others have published, each by its own score.

    FORELOAD_DATA=... python benchmarks/published.py [TASK ...] [--effort thorough]

The tasks and the published figures come from `published.json` in the data folder.
"""

import argparse
import json

import numpy as np
import pandas as pd
from accuracy import DECILES
from tasks import data, given_columns, task_rows

import foreload
from foreload import metrics

OPERATOR = "operator_forecast"


def quantile_loss(rows: pd.DataFrame) -> float:
    """As fev-bench counts it: twice the pinball loss."""
    return 2 * metrics.pinball(rows["actual"], rows.filter(regex=r"^q0\.").to_numpy(), DECILES)


def scaled(rows: pd.DataFrame, frame: pd.DataFrame) -> float:
    """Each forecast's loss over its series' mean change from day to day until then."""
    ratios = []
    for (name, _), own in rows.groupby(["series", "issued"]):
        past = frame.loc[(frame["series"] == name) & (frame["time"] < own["time"].min()), "load"]
        ratios.append(quantile_loss(own) / past.diff(24).abs().mean())
    return float(np.mean(ratios))


def weighted(rows: pd.DataFrame, _: pd.DataFrame) -> float:
    """Each issue's loss over the load of all its series."""
    return np.mean([quantile_loss(own) / own["actual"].mean() for _, own in rows.groupby("issued")])


def absolute(rows: pd.DataFrame, _: pd.DataFrame) -> float:
    """The geometric mean of the series' mean absolute errors."""
    errors = [metrics.mae(own["actual"], own["q0.5"]) for _, own in rows.groupby("series")]
    return float(np.exp(np.log(errors).mean()))


def percentage(rows: pd.DataFrame, _: pd.DataFrame) -> float:
    return metrics.mape(rows["actual"], rows["q0.5"])


SCORES = {"sql": scaled, "wql": weighted, "mae": absolute, "mape": percentage}


def ours_and_best(name: str, task: dict, effort: str) -> tuple[float, float]:
    frame = task_rows(name, task)
    if task["known"] == "all":
        task["known"] = list(frame.columns.difference(["time", "load", OPERATOR]))
    routine = {key: task.get(key) or None for key in ("known", "country", "issue_at", "horizon")}
    routine |= {"every": task["every"]} if "every" in task else {}
    model = foreload.Forecaster(target="load", effort=effort, quantiles=DECILES, **routine)
    made = foreload.backtest(given_columns(frame, task), model, start=task["from"], end=task["to"])
    rows = made.to_frame().dropna(subset="actual")
    if task["by"] == OPERATOR:
        rows = rows.merge(frame[["time", OPERATOR]].dropna(), on="time")
        task["best"] = metrics.mape(rows["actual"], rows[OPERATOR])
    return SCORES[task["score"]](rows, frame), task["best"]


if __name__ == "__main__":
    tasks = json.loads((data() / "published.json").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(tasks), metavar="TASK")
    parser.add_argument("--effort", default="standard")
    given = parser.parse_args()
    for name in given.names:
        ours, best = ours_and_best(name, tasks[name], given.effort)
        print(f"{name:<20}{ours:10.4f}{best:10.4f}{ours / best:7.3f}", flush=True)
