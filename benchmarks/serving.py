"""Time to answer a forecast of a loaded model, with clients that ask without a pause.

    python benchmarks/serving.py [--seconds 3] [--clients 8]

Starts `foreload serve` on a free loopback port over a temporary folder. The model is the bundled
power example: two years of hours, standard effort, 48 hours ahead. Each case is measured on the
idle server, and again while it trains other models on the same file.
"""

import argparse
import http.client
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import httpx
import numpy as np

from foreload.data.examples import example
from foreload.server.settings import TOKEN_VARIABLE

FORECAST = "/api/models/feeder/forecast"
OPTIONS = {"timezone": "Europe/Berlin", "country": "DE", "unit": "MW"}
QUEUED = 8  # Enough training to outlast the measurement.


@contextmanager
def serving(folder: Path) -> Iterator[tuple[httpx.Client, subprocess.Popen]]:
    """A client of a server over `folder`, and the server's process."""
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    command = [sys.executable, "-m", "foreload", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if "://" in word)
            with httpx.Client(base_url=address, trust_env=False, timeout=600) as client:
                yield client, server
        finally:
            server.terminate()


def train(client: httpx.Client, name: str, readings: str) -> None:
    files = {"file": ("power.csv", readings)}
    client.post(f"/api/models/{name}/train", files=files, data=OPTIONS).raise_for_status()


def states(client: httpx.Client) -> set[str]:
    return {job["state"] for job in client.get("/api/jobs").json()}


def latencies(url: httpx.URL, path: Callable[[], str], seconds: float, clients: int) -> np.ndarray:
    """Milliseconds. The clients are plain, since they share the cores with the server."""
    deadline = time.perf_counter() + seconds

    def ask(_: int) -> list[float]:
        taken = []
        with closing(http.client.HTTPConnection(url.host, url.port)) as connection:
            while (began := time.perf_counter()) < deadline:
                connection.request("GET", path())
                response = connection.getresponse()
                body = response.read()
                assert response.status == 200, body
                taken.append(1000 * (time.perf_counter() - began))
        return taken

    with ThreadPoolExecutor(clients) as pool:
        return np.concatenate(list(pool.map(ask, range(clients))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=3, help="of each measurement")
    parser.add_argument("--clients", type=int, default=8)
    given = parser.parse_args()
    readings, numbers = example("power").to_csv(index=False), count(1)
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as (client, _):
        train(client, "feeder", readings)
        while states(client) & {"queued", "running"}:
            time.sleep(0.2)
        issued = client.get(FORECAST).raise_for_status().json()["rows"][0]["issued"][:19]
        client.get(f"{FORECAST}?now={issued}").raise_for_status()
        cases = {
            "The latest forecast": lambda: FORECAST,
            "At levels never asked for": lambda: f"{FORECAST}?quantiles=0.5,0.9{next(numbers):06}",
            "As of another time, the same for all": lambda: f"{FORECAST}?now={issued}",
            "As of a time never asked for": lambda: f"{FORECAST}?now={issued}.{next(numbers):06}",
        }
        print("| Request | Server | Median, ms | 95th percentile, ms | Answers a second |")
        print("|---|---|---|---|---|")
        for condition in ("idle", "training"):
            for number in range(QUEUED * (condition == "training")):
                train(client, f"other-{number}", readings)
            for case, path in cases.items():
                taken = latencies(client.base_url, path, given.seconds, given.clients)
                assert ("running" in states(client)) == (condition == "training")
                median, tail = np.percentile(taken, [50, 95])
                rate = 1000 * given.clients / taken.mean()
                print(f"| {case} | {condition} | {median:.0f} | {tail:.0f} | {rate:.0f} |")


if __name__ == "__main__":
    main()
