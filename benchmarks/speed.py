"""Time Foreload beside its peers as whole processes, one after another on the same cores.

Each peer has its own environment, since their requirements clash:

    python3.12 -m venv peers/openstef
    peers/openstef/bin/pip install "openstef-models[xgb-cpu]==4.9.*" openstef-beam holidays pyarrow
    python3 -m venv peers/chronos2
    peers/chronos2/bin/pip install torch==2.13.0 chronos-forecasting holidays pandas pyarrow
    python3 -m venv peers/mlforecast
    peers/mlforecast/bin/pip install "mlforecast==0.14.*" lightgbm holidays pyarrow

    python benchmarks/speed.py spain.parquet --openstef peers/openstef/bin/python

A peer runs if its interpreter is given. The file holds one series: `time` in its local zone,
`load` and the drivers. The defaults describe Spain's national load in 2018.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
from peers.day_ahead import DECILES, pinball_percent

PEERS = ("openstef", "chronos2", "mlforecast")
JOBS = ("backtest", "fast", "forecast", "help")
FORELOAD = [Path(sys.executable).with_name("foreload")]
MEMORY_SAMPLE_SECONDS = 0.1
HELP_REPEATS = 21


@dataclass
class Run:
    job: str
    contender: str
    seconds: float
    peak_mb: float = float("nan")
    pinball: float = float("nan")


def measure(command: list) -> tuple[float, float, str]:
    """Wall seconds, the peak resident megabytes of the process and its children, and its output."""
    started, peak, ended = time.perf_counter(), 0, threading.Event()
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def watch() -> None:
        nonlocal peak
        while not ended.wait(MEMORY_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    printed, complaints = process.communicate()
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{complaints}")
    return seconds, peak / 1e6, printed


def runs(given: argparse.Namespace, folder: Path) -> Iterator[Run]:
    frame = pd.read_parquet(given.file, columns=["time", "load", *given.known.split(",")])
    clock = frame["time"].dt.tz_localize(None)
    frame = frame[clock.dt.normalize() <= given.last]
    frame.to_parquet(source := folder / "input.parquet", index=False)
    task = [source, "--known", given.known, "--country", given.country]
    task += ["--issue-at", given.issue_at]
    year = ["--from", given.first, "--to", given.last]

    def ours(job: str, command: str, *options: str) -> Run:
        fixed = ["--target", "load", "--horizon", "next-day", "--no-report", "--out", folder / job]
        fixed += ["--quantiles", ",".join(map(str, DECILES))]
        seconds, peak, _ = measure([*FORELOAD, command, *task, *fixed, *options])
        made = pd.read_csv(folder / job / f"{command}.csv")
        made.index = pd.to_datetime(made["time"], utc=True).dt.tz_convert(frame["time"].dt.tz)
        loss = pinball_percent(frame.set_index("time")["load"], made)
        return Run(job, "foreload", seconds, peak, loss)

    def theirs(job: str, peers: list[str], *options: str) -> Iterator[Run]:
        for peer in peers:
            if python := getattr(given, peer):
                script = Path(__file__).with_name("peers") / f"run_{peer}.py"
                seconds, peak, printed = measure([python, script, *task, *options])
                yield Run(job, peer, seconds, peak, float(printed.split()[-1]))

    if "backtest" in given.jobs:
        yield ours("backtest", "backtest", *year)
        yield from theirs("backtest", ["openstef", "chronos2"], *year)
    if "fast" in given.jobs:
        yield ours("fast", "backtest", *year, "--effort", "fast")
        yield from theirs("fast", ["mlforecast"], *year)
    if "forecast" in given.jobs:
        eve = pd.Timestamp(given.last) - pd.Timedelta(days=1)
        yield ours("forecast", "forecast", "--now", f"{eve:%Y-%m-%d}T{given.issue_at}")
        yield from theirs("forecast", ["openstef"], "--from", given.last, "--to", given.last)
    if "help" in given.jobs:
        pair = {"foreload": [*FORELOAD, "--help"], "typer": [sys.executable, "-c", "import typer"]}
        rounds = [{name: measure(pair[name])[0] for name in pair} for _ in range(HELP_REPEATS)]
        for name in pair:
            yield Run("help", name, statistics.median(times[name] for times in rounds))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--known", default="temperature,cloud_cover")
    parser.add_argument("--country", default="ES")
    parser.add_argument("--issue-at", default="10:00")
    parser.add_argument("--from", dest="first", default="2018-01-01")
    parser.add_argument("--to", dest="last", default="2018-12-31")
    parser.add_argument("--cores", type=int, help="hold every contender to so many; not on macOS")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    given = parser.parse_args()
    if given.cores:
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[: given.cores])
    print("job       contender     seconds  peak MB  pinball %  Foreload's share of the time")
    with tempfile.TemporaryDirectory() as folder:
        for run in runs(given, Path(folder)):
            if run.contender == "foreload":
                our_seconds = run.seconds
            print(
                f"{run.job:<10}{run.contender:<12}{run.seconds:9.3f}{run.peak_mb:9.0f}"
                f"{run.pinball:11.3f}{our_seconds / run.seconds:7.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
