"""Kills, rival writers and a full disk lose no reading that was acknowledged."""

import itertools
import multiprocessing
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pandas as pd
import pytest

import foreload
from foreload import workers
from foreload.cli import main
from foreload.server.app import run
from foreload.server.settings import ServerSettings

resource = pytest.importorskip("resource", reason="these tests fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")

KILLS = 50
FIRST = pd.Timestamp("2025-05-31", tz="Europe/Berlin")  # The first hour that `feeder` lacks.
FORK = multiprocessing.get_context("fork")  # The imports are paid for once, not for each kill.


@pytest.fixture(scope="module", autouse=True)
def _imported(_models, tmp_path_factory):
    """Bring in the modules that are imported on first use, or every fork would."""
    path = shutil.copy(_models / "feeder" / "model.foreload", tmp_path_factory.mktemp("spare"))
    assert main(update_words(Path(path), Path(path).parent, 0)) == 0


@pytest.fixture
def model_file(folder):
    return folder / "feeder" / "model.foreload"


def hour(number):
    return (FIRST + pd.Timedelta(hours=number)).isoformat()


def value(number):
    return 45 + number * 37 % 101 / 10


def assert_holds(model_file, numbers):
    model = foreload.load(model_file)
    series = model[None].series
    stored = pd.Series(series.readings, series.grid.stamps(range(len(series.readings))))
    assert [stored.get(pd.Timestamp(hour(n))) for n in numbers] == [value(n) for n in numbers]
    assert model.predict().to_frame()["mean"].notna().all()


def post(client, number, forecast=True):
    body = {"readings": [{"time": hour(number), "load": value(number)}], "forecast": forecast}
    return client.post("/api/models/feeder/readings", json=body | {"now": hour(number + 1)})


def update_words(model_file, place, number):
    new = place / f"new-{number}.csv"
    new.write_text(f"time,load\n{hour(number)},{value(number)}\n")
    words = ["update", model_file, new, "--out", place / "out", "--now", hour(number + 1)]
    return [*map(str, words), "--no-report"]


def start_update(model_file, number, largest_file=None):
    words = update_words(model_file, model_file.parents[2], number)

    def update():
        limit_files(largest_file)
        os._exit(main(words))

    process = FORK.Process(target=update)
    process.start()
    return process


def limit_files(size):
    """Writes then fail midway, as on a full disk."""
    if size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextmanager
def serving(folder, largest_file=None):
    """A server in a process group of its own, and a client of it."""
    address, announcer = FORK.Pipe(duplex=False)

    def serve():
        os.setsid()
        limit_files(largest_file)
        workers.START_METHOD = "fork"
        run(folder, ServerSettings(port=0), announcer.send)

    server = FORK.Process(target=serve)
    server.start()
    announcer.close()
    try:
        with httpx.Client(base_url=address.recv(), trust_env=False, timeout=120) as client:
            client.get("/health")
            yield server, client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.join()


@pytest.mark.slow
def test_a_server_killed_at_random_moments(folder, model_file):
    chance, numbers, acknowledged = random.Random(0), itertools.count(), []
    with serving(folder) as (_, client):
        usual = post(client, next(numbers)).elapsed.total_seconds()
    for _ in range(KILLS):
        with serving(folder) as (server, client):
            # Its workers die with it, as in a power cut, or are left to notice.
            kill = chance.choice([os.killpg, os.kill])
            timer = threading.Timer(chance.uniform(0, 1.5 * usual), kill, (server.pid, 9))
            timer.start()
            with pytest.raises(httpx.TransportError):
                for number in numbers:
                    assert post(client, number, chance.random() < 0.4).status_code == 200
                    acknowledged.append(number)
            timer.join()
            assert_holds(model_file, acknowledged)
        assert_holds(model_file, acknowledged)
    assert len(acknowledged) >= 5


@pytest.mark.slow
def test_update_killed_at_random_moments(model_file):
    chance, acknowledged, killed, usual = random.Random(0), [], 0, None
    for number in itertools.count():
        began, process = time.monotonic(), start_update(model_file, number)
        process.join(chance.uniform(0, 1.3 * usual) if number % 10 else None)
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        if process.exitcode == 0:
            acknowledged.append(number)
            usual = time.monotonic() - began
        killed += process.exitcode != 0
        assert_holds(model_file, acknowledged)
        if killed == KILLS:
            break


@pytest.mark.slow
def test_the_server_and_update_write_at_once(folder, model_file):
    with serving(folder) as (_, client):
        updates = [start_update(model_file, number) for number in (0, 2, 4)]
        with ThreadPoolExecutor(3) as pool:
            responses = list(pool.map(lambda number: post(client, number), (1, 3, 5)))
        for process in updates:
            process.join()
    assert [response.status_code for response in responses] == [200] * 3
    assert [process.exitcode for process in updates] == [0] * 3
    assert_holds(model_file, range(6))
    assert foreload.load(model_file).issued()["issued"].nunique() == 1 + 6


def test_a_full_disk_leaves_the_old_file_whole(folder, model_file):
    before = model_file.read_bytes()
    with serving(folder, largest_file=len(before) // 2) as (_, client):
        response = post(client, 0)
        assert response.status_code == 507 and "Free some space" in response.json()["error"]
        assert client.get("/api/models/feeder/forecast").status_code == 200
    update = start_update(model_file, 0, largest_file=len(before) // 2)
    update.join()
    assert update.exitcode == 2
    assert model_file.read_bytes() == before
    assert [path.name for path in model_file.parent.glob("*.foreload")] == [model_file.name]
