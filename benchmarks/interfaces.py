"""Time every feature through each interface that has it, on a small and a tenfold input.

    python benchmarks/interfaces.py [FEATURE ...] [--interfaces python cli http] [--sizes small]

Prints the table of docs/benchmarks/interfaces.md. The inputs are generated from `--seed`.
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
from scipy.signal import lfilter
from serving import serving

import foreload
from foreload import decisions, explain, monitoring, tables
from foreload.data.options import ReadOptions
from foreload.data.simulation import simulate_feeder
from foreload.data.writing import write_csv
from foreload.jobs.inspection import inspect
from foreload.server.workers import PRELOADED
from foreload.tables.drift import check_rows

INTERFACES = {"python": "Python", "cli": "Command line", "http": "HTTP"}
SAMPLE_SECONDS = 0.05
# What a long-running program would have imported before the call that is timed.
IMPORTED = ["__main__", *PRELOADED]


@dataclass(frozen=True)
class Size:
    months: int
    drivers: int  # And inputs of the table.
    horizon_days: int
    table_rows: int
    step_minutes: int = 15


SIZES = {
    "small": Size(12, 5, 1, 1000),
    "large": Size(120, 50, 7, 10_000),
    "minutes": Size(6, 5, 1, 1000, step_minutes=1),
}
ZONE = "Europe/Berlin"
TODAY, TOMORROW = "2024-11-12T00:00", "2024-11-13T00:00"  # The ends of the history and the new day.
REPLAYED = "2024-10-15", "2024-11-11"
READING = {"timezone": ZONE, "country": "DE", "unit": "MW", "target": "load"}
DECISIONS = {
    "reserve": {"period": "4h"},
    "bid": {"ratio": 3, "risk_aversion": 0.5},
    "peak": {"upper": 13},
    "storage": {"capacity": 8, "level": 4, "power": 2, "peak_charge": 3000}
    | {"prices": "50,07:00-23:00=90"},
}
MODEL, TABLE_MODEL = "model.foreload", "table.foreload"


def write_inputs(size: Size, seed: int) -> None:
    """A feeder with weather, of which half the rest are further stations and half is noise."""
    rng, ahead = np.random.default_rng(seed), size.horizon_days + 1
    first = pd.Timestamp(TODAY) - pd.DateOffset(months=size.months)
    days, per_day = (pd.Timestamp(TODAY) - first).days + ahead, 1440 // size.step_minutes
    frame = simulate_feeder(days, size.step_minutes, seed, ZONE, start=str(first.date())).frame
    for number in range(size.drivers - 2):
        wander = lfilter([0.2], [1, -0.98], rng.standard_normal(len(frame)))
        name, base = ("other", 0) if number % 2 else ("temperature", frame["temperature"])
        frame[f"{name}_{number + 2}"] = (base + 1.5 * wander).round(1)
    today = len(frame) - ahead * per_day
    for name, rows, unread in (
        ("load.csv", frame.iloc[:-per_day], today),
        ("day.csv", frame.iloc[today:], today + per_day),
    ):
        write_csv(rows.assign(load=rows["load"].where(rows.index < unread)), Path(name))
    for name, count in (("table.csv", size.table_rows), ("rows.csv", 10 * size.table_rows)):
        x = rng.uniform(size=(count, size.drivers)).round(4)
        y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
        table = pd.DataFrame(x).add_prefix("x").assign(y=(y + rng.standard_normal(count)).round(3))
        write_csv(table, Path(name))


@dataclass(frozen=True)
class Feature:
    """One job in each interface that has it. `needs` is the model that it starts from."""

    python: Callable[[], object] | None = None
    cli: str | None = None
    http: Callable[[httpx.Client], object] | None = None
    needs: str | None = None


def flags(options: dict) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())


def get(route: str) -> Callable[[httpx.Client], object]:
    return lambda client: client.get(f"/api/models/{route}")


def post(route: str, body: dict) -> Callable[[httpx.Client], object]:
    return lambda client: client.post(f"/api/models/{route}", json=body)


def upload(route: str, file: str, form: dict) -> Callable[[httpx.Client], object]:
    """Send a file, and wait for the job if it starts one."""

    def send(client: httpx.Client) -> httpx.Response:
        with Path(file).open("rb") as content:
            answer = client.post(f"/api/{route}", files={"file": content}, data=form)
        job = answer.json() if answer.status_code == 202 else {"state": "done"}
        while job["state"] in ("queued", "running"):
            time.sleep(0.1)
            job = client.get(f"/api/jobs/{job['id']}").json()
        assert job["state"] == "done", job
        return answer

    return send


def features(size: Size) -> dict[str, Feature]:
    options = READING | {"horizon": f"{size.horizon_days}d"}
    fitting, updating = f"load.csv {flags(options)} --out out", f"update {MODEL} day.csv --out out"
    first, last = REPLAYED

    def model() -> foreload.Forecaster:
        return foreload.load(MODEL)

    def update() -> None:
        updated = model()
        updated.update("day.csv", now=TOMORROW)
        updated.save(MODEL)

    def decision(kind: str) -> Feature:
        given = DECISIONS[kind] | {"now": TODAY}
        return Feature(
            lambda: getattr(decisions, f"decide_{kind}")(model(), **given),
            f"decide {kind} {MODEL} {flags(given)} --out out",
            post(f"model/decisions/{kind}", given),
            MODEL,
        )

    return {
        "inspect": Feature(
            lambda: inspect("load.csv", ReadOptions(**READING)),
            f"inspect load.csv {flags(READING)}",
            upload("inspect", "load.csv", READING),
        ),
        "forecast": Feature(
            lambda: foreload.Forecaster(**options).fit("load.csv").save(f"out/{MODEL}"),
            f"forecast {fitting} --no-report",
        ),
        "forecast+report": Feature(
            cli=f"forecast {fitting}", http=upload("models/out/train", "load.csv", options)
        ),
        "backtest": Feature(
            lambda: foreload.backtest(
                "load.csv", foreload.Forecaster(**options), start=first, end=last
            ),
            f"backtest {fitting} --from {first} --to {last} --no-report",
        ),
        "update": Feature(
            update,
            f"{updating} --now {TOMORROW} --no-report",
            upload("models/model/readings/upload", "day.csv", {"now": TOMORROW}),
            MODEL,
        ),
        "update+report": Feature(cli=f"{updating} --now {TOMORROW}", needs=MODEL),
        "report": Feature(http=get("model/report"), needs=MODEL),
        "latest": Feature(lambda: model().predict().to_frame(), None, get("model/forecast"), MODEL),
        "anew": Feature(
            lambda: model().predict(now=TOMORROW).to_frame(),
            http=get(f"model/forecast?now={TOMORROW}"),
            needs=MODEL,
        ),
        "explain": Feature(
            lambda: explain.explain(model()), f"explain {MODEL} --out out", needs=MODEL
        ),
        **{kind: decision(kind) for kind in DECISIONS},
        "totals": Feature(
            lambda: model().predict().summary("day"), f"totals {MODEL} --by day", needs=MODEL
        ),
        "scenarios": Feature(
            lambda: model().predict().scenarios(1000),
            f"scenarios {MODEL} --paths 1000 --out out/paths.csv",
            needs=MODEL,
        ),
        "whatif": Feature(
            lambda: foreload.what_if(model(), warmer=3).summary("day"),
            f"whatif {MODEL} --warmer 3 --by day --out out",
            needs=MODEL,
        ),
        "monitor": Feature(
            lambda: monitoring.check(model(), now=TODAY),
            f"monitor {MODEL} --now {TODAY}",
            get(f"model/health?now={TODAY}"),
            MODEL,
        ),
        "learn": Feature(
            lambda: tables.learn("table.csv", "y").save(f"out/{MODEL}"),
            "learn table.csv --target y --out out",
            upload("models/out/learn", "table.csv", {"target": "y"}),
        ),
        "predict": Feature(
            lambda: tables.load(TABLE_MODEL).predict("rows.csv"),
            f"predict {TABLE_MODEL} rows.csv --out out/predictions.csv",
            upload("models/table/predictions/upload?format=csv", "rows.csv", {}),
            TABLE_MODEL,
        ),
        "drift": Feature(
            lambda: check_rows(tables.load(TABLE_MODEL), "rows.csv"),
            f"monitor {TABLE_MODEL} rows.csv",
            upload("models/table/health", "rows.csv", {}),
            TABLE_MODEL,
        ),
    }


MAKERS = {MODEL: "forecast", TABLE_MODEL: "learn"}


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    megabytes: float = 0

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.2f} | {self.megabytes:.0f}"


def cpu_seconds() -> float:
    """Of all the processes that this one has started, ended or not."""
    me = psutil.Process()
    total = sum(me.cpu_times()[2:4])
    for process in me.children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def measuring(cost: Cost, process: Callable[[], psutil.Process]) -> Iterator[None]:
    """Fill in `cost`. The memory is that of the largest of `process` and its descendants."""
    ended, cpu, began = threading.Event(), cpu_seconds(), time.perf_counter()
    root = process()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                sizes = [one.memory_info().rss for one in (root, *root.children(recursive=True))]
                cost.megabytes = max(cost.megabytes, max(sizes) / 1e6)
            if ended.wait(SAMPLE_SECONDS):
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
    cost.wall, cost.cpu = time.perf_counter() - began, cpu_seconds() - cpu


def call(name: str, size: Size) -> None:
    features(size)[name].python()


def through_python(name: str, size: Size) -> Cost:
    context, cost = multiprocessing.get_context("forkserver"), Cost()
    context.set_forkserver_preload(IMPORTED)
    with ProcessPoolExecutor(1, context) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        with measuring(cost, lambda: worker):
            pool.submit(call, name, size).result()
    return cost


def through_cli(command: str) -> Cost:
    cost, started = Cost(), []

    def start() -> psutil.Process:
        arguments = [sys.executable, "-m", "foreload", *command.split()]
        started.append(psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE))
        return started[0]

    with measuring(cost, start):
        complaints = started[0].communicate()[1].decode()
    assert started[0].returncode in (0, 3), complaints
    return cost


def through_http(ask: Callable, client: httpx.Client, server: psutil.Process) -> Cost:
    with measuring(cost := Cost(), lambda: server):
        answer = ask(client)
    assert answer.is_success, answer.text
    return cost


def prepare(feature: Feature, size: Size) -> None:
    """Leave no output of an earlier run, and a new copy of the model, which nothing has loaded."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    if feature.needs:
        if not Path("fitted", feature.needs).exists():
            through_python(MAKERS[feature.needs], size)
            keep(MAKERS[feature.needs])
        shutil.copy(Path("fitted", feature.needs), feature.needs)


def keep(name: str) -> None:
    """Keep the model that the feature has made, for those that start from one."""
    for model, maker in MAKERS.items():
        if name == maker:
            Path("out", MODEL).replace(Path("fitted", model))


def rows(size: Size, names: list[str], interfaces: list[str]) -> Iterator[list[str]]:
    with ExitStack() as stack:
        if "http" in interfaces:
            client, server = stack.enter_context(serving(Path.cwd()))
            upload("inspect", "day.csv", READING)(client)  # Waits until the server is ready.
        for name in names:
            feature, cells = features(size)[name], [name]
            for interface in interfaces:
                if getattr(feature, interface) is None:
                    cells.append(" | | ")
                    continue
                prepare(feature, size)
                if interface == "python":
                    cost = through_python(name, size)
                elif interface == "cli":
                    cost = through_cli(feature.cli)
                else:
                    cost = through_http(feature.http, client, psutil.Process(server.pid))
                keep(name)
                cells.append(str(cost))
            yield cells


def main() -> None:
    known = list(features(SIZES["small"]))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("features", nargs="*", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse inputs and models")
    given = parser.parse_args()
    if unknown := set(given.features) - set(known):
        parser.error(f"there is no feature {min(unknown)!r}")
    heads = [f"{INTERFACES[name]}: s | CPU s | MB" for name in given.interfaces]
    for label in given.sizes:
        print(f"\n| {label.title()} input | {' | '.join(heads)} |\n|---|{'--:|' * 3 * len(heads)}")
        with tempfile.TemporaryDirectory() as temporary:
            folder = (given.keep or Path(temporary)) / f"{label}-{given.seed}"
            (folder / "fitted").mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                if not Path("rows.csv").exists():
                    write_inputs(SIZES[label], given.seed)
                for cells in rows(SIZES[label], given.features or known, given.interfaces):
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
