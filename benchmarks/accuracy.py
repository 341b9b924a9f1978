"""Accuracy on the day-ahead tasks and in the Battle of Water Demand Forecasting.

    FORELOAD_DATA=... python benchmarks/accuracy.py {day-ahead,wide,inputs,water} [--effort fast]

The peers' losses come from `peers.csv` and `published/water_teams.csv` in the data folder.
"""

import argparse
import json

import numpy as np
import pandas as pd
from tasks import data, given_columns, table, task_inputs, task_rows, tasks

import foreload
from foreload import metrics

DECILES = np.arange(1, 10) / 10
WATER_WEEKS = {"W1": "2022-07-25", "W2": "2022-10-31", "W3": "2023-01-16", "W4": "2023-03-06"}
INDICATORS = ["PI1", "PI2", "PI3"]


def replay(name: str, effort: str, extra: pd.DataFrame | None = None, **changes: object) -> dict:
    """A task's scores, with `extra` columns as known drivers. Errors are in % of the mean load."""
    frame, forecaster = task_inputs(name, effort)
    if extra is not None:
        frame, changes["known"] = frame.join(extra), (*forecaster.settings.known, *extra)
    forecaster = foreload.Forecaster(**forecaster.get_params() | changes)
    task, scores = tasks()[name], []
    for series in foreload.backtest(frame, forecaster, start=task["from"], end=task["to"]):
        rows = series.rows(DECILES).dropna(subset="actual")
        actual, quantiles = rows["actual"], rows.filter(regex=r"^q0\.").to_numpy()
        percent = actual.abs().mean() / 100
        scores.append(
            {
                "pinball": metrics.pinball(actual, quantiles, DECILES) / percent,
                "mae": metrics.mae(actual, rows["q0.5"]) / percent,
                "rmse": metrics.rmse(actual, rows["q0.5"]) / percent,
                "mape": metrics.mape(actual, rows["q0.5"]),
                "cover80": 100 * metrics.coverage(actual, rows["q0.1"], rows["q0.9"]),
            }
        )
    return pd.DataFrame(scores).mean().to_dict()


def day_ahead(effort: str) -> None:
    peers = pd.read_csv(data() / "peers.csv").pivot(index="task", columns="peer", values="pinball")
    ours = pd.DataFrame({name: replay(name, effort) for name in tasks()}).T
    ratios = peers.assign(best=peers.min(axis=1)).rdiv(ours["pinball"], axis=0)
    print(ours.join(peers).assign(vs_best=ratios["best"]).round(3).to_string())
    print("\nGeometric mean of our loss over each peer's:")
    print(np.exp(np.log(ratios).mean()).round(3).to_string())


def wide(effort: str) -> None:
    """Pinball loss in % of the mean absolute load, on every third day as Chronos-2 was scored."""
    rows = {}
    for name, task in json.loads((data() / "wide.json").read_text()).items():
        scores = []
        routine = {option: task[option] or None for option in ("known", "issue_at", "country")}
        model = foreload.Forecaster(target="load", horizon="next-day", effort=effort, **routine)
        frame = given_columns(task_rows(name, task), task)
        for series in foreload.backtest(frame, model, start=task["from"], end=task["to"]):
            made = series.rows(DECILES).dropna(subset="actual")
            days = (made["time"].dt.tz_localize(None) - pd.Timestamp(task["from"])).dt.days
            made = made[days % 3 == 0]
            actual, quantiles = made["actual"], made.filter(regex=r"^q0\.").to_numpy()
            loss = metrics.pinball(actual, quantiles, DECILES) / actual.abs().mean()
            scores.append((loss, metrics.coverage(actual, made["q0.1"], made["q0.9"])))
        loss, cover = 100 * np.mean(scores, axis=0)
        rows[name] = {"pinball": loss, "vs_chronos2": loss / task["chronos2"], "cover80": cover}
    print(pd.DataFrame(rows).T.round(3).to_string())


def inputs(effort: str) -> None:
    spain = table("spain")
    used = ["time", "load", "operator_forecast", *tasks()["spain"]["known"]]
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(spain), 20))).add_prefix("noise")
    noise.iloc[:, 10:] = noise.iloc[:, 10:].ewm(48).mean()  # Slow noise is the harder to reject.
    cases = {
        "spain": ("spain", None, {}),
        "spain, 20 noise columns": ("spain", noise, {}),
        "spain, no country": ("spain", None, {"country": None}),
        "spain, latency 48h": ("spain", None, {"latency": "48h"}),
        "spain, all weather": ("spain", spain.drop(columns=used), {}),
        "gefcom2014": ("gefcom2014", None, {}),
        "gefcom2014, 25 stations": ("gefcom2014", table("gefcom2014").filter(like="_w"), {}),
    }
    rows = {
        case: replay(name, effort, extra, **more) for case, (name, extra, more) in cases.items()
    }
    print(pd.DataFrame(rows).T.round(3).to_string())


def water(effort: str) -> None:
    flows, rows = table("water"), []
    for week, day in WATER_WEEKS.items():
        start = pd.Timestamp(day, tz=flows["time"].dt.tz)
        seen = flows[flows["time"] < start + pd.Timedelta(hours=168)]
        model = foreload.Forecaster(target="load", country="IT", horizon="168h", effort=effort)
        model.fit(seen.assign(load=seen["load"].where(seen["time"] < start)), start=day)
        both = model.predict().to_frame([0.5]).merge(seen, on=["series", "time"])
        for name, error in (both["load"] - both["q0.5"]).abs().groupby(both["series"]):
            first, rest = error.iloc[:24], error.iloc[24:]
            rows.append((0, week, name, first.mean(), first.max(), rest.mean()))
    teams = pd.read_csv(data() / "published" / "water_teams.csv")
    field = pd.concat([pd.DataFrame(rows, columns=teams.columns), teams], ignore_index=True)
    field = field[field.groupby("rank")["week"].transform("nunique") == len(WATER_WEEKS)]
    means = field.groupby("rank")[INDICATORS].mean()
    points = field.groupby(["week", "series"])[INDICATORS].rank().sum(axis=1)
    print(means.head(4).rename(index={0: "foreload"}).round(3).to_string())
    print(f"Over the winner: {(means.loc[0] / means.loc[1]).prod() ** (1 / 3):.3f}")
    print(f"Place: {points.groupby(field['rank']).sum().rank()[0]:.0f}")


if __name__ == "__main__":
    parts = {"day-ahead": day_ahead, "wide": wide, "inputs": inputs, "water": water}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--effort", default="standard")
    given = parser.parse_args()
    parts[given.part](given.effort)
