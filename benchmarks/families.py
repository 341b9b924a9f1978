"""Day-ahead error and time of every family of experts, and of variants of the NARX.

    FORELOAD_DATA=... python benchmarks/families.py [--tasks spain ...] [--parts families ...]

The data folder holds `tasks.json` and `load/TASK.parquet`. The part `chronos2` needs the
`foundation` extra, and runs only when named.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

import numpy as np
import pandas as pd
from tasks import task_inputs, tasks

import foreload
from foreload import metrics
from foreload.data.calendars import weekdays
from foreload.errors import UnsuitableError
from foreload.forecasting.baseline import fit as baseline_fit
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.experts.bias_correction import BiasCorrected
from foreload.forecasting.experts.narx import DirectNarx
from foreload.forecasting.experts.narx_hybrid import HybridNarx
from foreload.forecasting.experts.registry import EXPERTS
from foreload.forecasting.leaderboard import ranking

DECILES = np.arange(1, 10) / 10
NARX = ("narx", "narx-hybrid")
PARTS = ("families", "narx", "unselected", "efforts")


class WeekendNarx(HybridNarx):
    """The hybrid with just two types, given rather than mined."""

    def day_types(self, batch, rng):
        mined = super().day_types(batch, rng)
        weekend = (weekdays(mined.dates) >= 5).astype(int)
        return replace(mined, types=weekend, names=("workday", "weekend"))


class UntypedNarx(BiasCorrected, DirectNarx):
    """The hybrid without day types."""


class EveryDelayNarx(DirectNarx):
    def columns(self, batch):
        delays = [*batch.features.state, *batch.features.levels]
        return list(dict.fromkeys([*delays, *super().columns(batch)]))


VARIANTS = {
    "narx-hybrid, no day types": UntypedNarx(),
    "narx-hybrid, workday and weekend": WeekendNarx(),
    "narx, two layers": DirectNarx(hidden=(8, 4)),
    "narx, three layers": DirectNarx(hidden=(8, 4, 4)),
}


@dataclass
class Timed(Expert):
    """Counts an expert's CPU time. It sits out the warm-up, which only the blend needs."""

    name: str
    expert: Expert
    first_issue: pd.Timestamp
    seconds: ClassVar[Counter] = Counter()

    def fit(self, batch, rng):
        if batch.latest.issues.time[0] < self.first_issue:
            raise UnsuitableError("it sits out the warm-up")
        with self._counting(batch):
            self.expert.fit(batch, rng)

    def predict(self, batch):
        with self._counting(batch):
            return self.expert.predict(batch)

    @contextmanager
    def _counting(self, batch):
        _ = batch.features  # Shared by all experts, and so charged to none.
        began = time.process_time()
        yield
        self.seconds[self.name] += time.process_time() - began


@dataclass
class Task:
    name: str

    def replay(self, **options) -> list[pd.DataFrame]:
        inputs, terms = task_inputs(self.name, quantiles=DECILES, **options), tasks()[self.name]
        replays = foreload.backtest(*inputs, start=terms["from"], end=terms["to"])
        return [series.rows() for series in replays]

    def scores(self, experts: dict[str, Expert]) -> Iterator[dict]:
        eve = pd.Timestamp(tasks()[self.name]["from"], tz="UTC") - pd.Timedelta(days=2)
        timed = {name: Timed(name, expert, eve) for name, expert in experts.items()}
        timed |= {"naive": experts["naive"]} if "naive" in experts else {}
        Timed.seconds.clear()
        replays = self.replay(models=tuple(timed), regressors=timed)
        boards = [ranking(rows, (*experts, "arima")).set_index("model") for rows in replays]
        for name in dict.fromkeys([*experts, "arima"]):
            if any(name not in board.index for board in boards):
                continue  # It does not suit every series of this task.
            own = pd.DataFrame([board.loc[name] for board in boards])
            yield {
                "model": name,
                "mae": np.mean(own["mae"].to_numpy() / _percent(replays)),
                "rmse": np.mean(own["rmse"].to_numpy() / _percent(replays)),
                "dm": own["dm"].max(),
                "seconds": Timed.seconds.get(name, np.nan),
            }


def _percent(replays: list[pd.DataFrame]) -> np.ndarray:
    return np.array([rows["actual"].abs().mean() / 100 for rows in replays])


def families(task: Task) -> Iterator[dict]:
    others = [name for name in EXPERTS if name not in (*NARX, "chronos2")]
    return task.scores({name: EXPERTS[name].build() for name in others})


def narx(task: Task) -> Iterator[dict]:
    return task.scores({name: EXPERTS[name].build() for name in NARX} | VARIANTS)


def chronos2(task: Task) -> Iterator[dict]:
    return task.scores({"chronos2": EXPERTS["chronos2"].build()})


def unselected(task: Task) -> Iterator[dict]:
    """The NARX with every known driver and every delay, useful or not."""
    select = baseline_fit.select_inputs

    def everything(asof, rows, load, feeds):
        selection = select(asof, rows, load, feeds)
        kept = {name for item in selection.inputs for name in item.weights}
        dropped = [DriverTerm({name: 1.0}) for name in asof.known if name not in kept]
        added = [item.fitted(asof, rows, main=not selection.inputs) for item in dropped]
        return replace(selection, inputs=(*selection.inputs, *added))

    with patch.object(baseline_fit, "select_inputs", everything):
        # Only the first row: ARIMA's would be for these other drivers too.
        yield next(task.scores({"narx, no input selection": EveryDelayNarx()}))


def efforts(task: Task) -> Iterator[dict]:
    for effort in ("standard", "thorough"):
        began = time.process_time()
        replays = task.replay(effort=effort)
        seconds = time.process_time() - began
        quantiles = [f"q{level:g}" for level in DECILES]
        errors = [
            (
                metrics.mae(rows["actual"], rows["q0.5"]),
                metrics.rmse(rows["actual"], rows["mean"]),
                metrics.pinball(rows["actual"], rows[quantiles].to_numpy(), DECILES),
            )
            for rows in replays
        ]
        shares = np.mean(np.transpose(errors) / _percent(replays), axis=1)
        scores = dict(zip(("mae", "rmse", "pinball"), shares, strict=True))
        yield {"model": f"blend, {effort}", **scores, "seconds": seconds}


def show(results: pd.DataFrame) -> None:
    titles = {
        "mae": "MAE, % of the mean absolute load",
        "rmse": "RMSE, % of the same",
        "pinball": "Pinball loss over the deciles, % of the same",
        "dm": "Diebold-Mariano statistic against ARIMA (the least favourable series)",
        "seconds": "CPU seconds to fit and forecast",
    }
    for score in results.columns.intersection(titles):
        table = results.pivot_table(score, "model", "task", sort=False)
        if score != "dm":
            table["geometric mean"] = table.prod(axis=1, skipna=False) ** (1 / table.shape[1])
        print(f"\n{titles[score]}\n{table.round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--parts", nargs="+", choices=(*PARTS, "chronos2"), default=PARTS)
    parser.add_argument("--out", type=Path, help="Also write the results, as they come, to a CSV.")
    given = parser.parse_args()
    parts = {part.__name__: part for part in (families, narx, unselected, efforts, chronos2)}
    results = []
    for part in given.parts:
        for name in given.tasks or tasks():
            print(f"{part}: {name}", file=sys.stderr, flush=True)
            results += [{"task": name, **row} for row in parts[part](Task(name))]
            if given.out:
                pd.DataFrame(results).to_csv(given.out, index=False)
    show(pd.DataFrame(results))


if __name__ == "__main__":
    main()
