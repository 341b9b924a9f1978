"""Time and memory of `foreload.read` on a tidy CSV, beside `pandas.read_csv` with date parsing.

    python benchmarks/reading.py [--rows 5000000]

Each measurement runs in a fresh process. Imports are left out of both time and memory.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from foreload.data.reading import read
from foreload.data.writing import write_csv

READERS = {
    "pandas": lambda path: pd.read_csv(path, parse_dates=["time"]),
    "foreload": read,
    "foreload, local clock": lambda path: read(path, timezone="Europe/Berlin"),
    "foreload, one meter": lambda path: read(path, only=["meter_7"]),
}


def write_fleet(path: Path, rows: int, meters: int) -> None:
    random = np.random.default_rng(0)
    step = "min" if meters == 1 else "h"
    times = pd.date_range("2010-01-01", periods=rows // meters, freq=step, tz="UTC")
    frame = pd.DataFrame(
        {
            "series": np.repeat([f"meter_{number}" for number in range(meters)], len(times)),
            "time": np.tile(times.tz_localize(None), meters),
            "load": random.gamma(9, 50, rows).round(2),
            "temperature": random.normal(10, 8, rows).round(1),
        }
    )
    frame.to_parquet(path) if path.suffix == ".parquet" else write_csv(frame, path)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(reader: str, path: Path) -> tuple[float, float, float]:
    memory, wall, cpu = peak_megabytes(), time.perf_counter(), time.process_time()
    READERS[reader](path)
    return time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes() - memory


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def report(label: str, reader: str, path: Path) -> np.ndarray:
    wall, cpu, memory = apart(measure, reader, path)
    print(f"{label:<40}{reader:<24}{wall:6.2f} s {cpu:6.2f} CPU s {memory:6.0f} MB", flush=True)
    return np.array([wall, cpu, memory])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="a multiple of 10,000")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "load.csv")
        for meters in (1, 100):
            apart(write_fleet, path, rows // 10, meters)
            small = report(f"{rows // 10:,} rows, {meters} series", "foreload", path)
            apart(write_fleet, path, rows, meters)
            label = f"{rows:,} rows, {meters} series"
            theirs, ours = (report(label, reader, path) for reader in ("pandas", "foreload"))
            report(label, "foreload, local clock", path)
            print("  over pandas: {:.2f} x time, {:.2f} x CPU".format(*ours / theirs))
            print(
                "  over a tenth: {:.1f} x time, {:.1f} x CPU, {:.1f} x memory".format(*ours / small)
            )
        path = path.with_suffix(".parquet")
        apart(write_fleet, path, rows, 1000)
        for reader in ("foreload", "foreload, one meter"):
            report(f"Parquet, {rows:,} rows, 1,000 series", reader, path)


if __name__ == "__main__":
    main()
