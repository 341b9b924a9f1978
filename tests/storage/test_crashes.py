"""Kills among rival writers, a restart and a full disk lose nothing that was acknowledged."""

import itertools
import math
import multiprocessing
import os
import random
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest
from fleets import meters, readings
from loads import fitted

import foreload
from foreload.forecasting.storage.address import locate
from foreload.jobs.forecasting import run_update, store_rows

resource = pytest.importorskip("resource", reason="these tests fork")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]

KILLS, WRITERS = 50, 3
FORK = multiprocessing.get_context("fork")  # The imports are paid for once, not for each kill.
FLEET = meters("ab", 7, end="2018-06-04")
FIRST = FLEET["time"].max() + pd.Timedelta(hours=1)


def reading(number):
    return "ab"[number % 2], FIRST + pd.Timedelta(hours=number // 2), 50 + math.sin(number)


def post(place, *numbers):
    rows = pd.DataFrame(map(reading, numbers), columns=["series", "time", "load"])
    assert not store_rows(locate(place), rows, None, {}, "test").errors


def assert_holds(place, numbers):
    model = foreload.load(place)
    stored = {name: readings(model, name) for name in "ab"}
    assert not [(n, t) for n, t, value in map(reading, numbers) if stored[n].get(t) != value]
    assert model.predict().to_frame()["mean"].notna().all()
    assert model.deliveries()["added"].sum() == sum(map(len, stored.values())) - len(FLEET)


class Writers:
    """Processes that post readings and issue forecasts, and say which readings were stored."""

    def __init__(self, place, folder):
        self.place, self.folder, self.starts = place, folder, itertools.count(0, 30)
        self.log = folder / "acknowledged"
        self.log.touch()

    def start(self):
        process = FORK.Process(target=self._write, args=(next(self.starts),))
        process.start()
        return process

    def acknowledged(self):
        return list(map(int, self.log.read_text().split()))

    def _write(self, first):
        with self.log.open("ab", buffering=0) as log:
            for number in range(first, first + 30):
                try:
                    post(self.place, number)
                    log.write(b"%d\n" % number)
                    if number % 3 == 0:
                        out, now = self.folder / str(first), FIRST
                        run_update(locate(self.place), None, out, now=now, report=False, jobs=1)
                except foreload.WriteError:
                    time.sleep(0.1)
        os._exit(0)


def test_fifty_kills_among_concurrent_writers(place, tmp_path):
    fitted(FLEET).save(place)
    run_update(locate(place), None, tmp_path / "out", now=FIRST, report=False, jobs=1)
    began = time.monotonic()
    post(place, 9000), run_update(locate(place), None, tmp_path / "out", now=FIRST, report=False)
    usual, chance, writers = time.monotonic() - began, random.Random(0), Writers(place, tmp_path)
    running, kills = [writers.start() for _ in range(WRITERS)], 0
    try:
        while kills < KILLS:
            time.sleep(chance.uniform(0, 2 * usual))
            victim = running.pop(chance.randrange(WRITERS))
            victim.kill()
            victim.join()
            assert victim.exitcode in (0, -9)
            kills += victim.exitcode == -9
            running.append(writers.start())
    finally:
        for process in running:
            process.kill()
            process.join()
    assert len(writers.acknowledged()) >= 20
    assert_holds(place, writers.acknowledged())


def fill(place):
    """Post ever more readings until the store refuses. Returns those that it took."""
    for first in range(0, 60_000, 2000):
        try:
            post(place, *range(first, first + 2000))
        except foreload.WriteError:
            return range(first)
    raise AssertionError("The store never filled up.")


@pytest.mark.parametrize("name", ["feeder.foreload", "ops.db#feeder"])
def test_a_disk_that_fills_up(tmp_path, name):
    place = str(tmp_path / name)
    fitted(FLEET).save(place)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    largest = max(path.stat().st_size for path in tmp_path.iterdir())
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest + 400_000, limits[1]))
    try:
        acknowledged = fill(place)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert acknowledged
    post(place, 70_000)
    assert_holds(place, [*acknowledged, 70_000])


class Cluster:
    """A PostgreSQL server of the test's own, on loopback, which it may crash."""

    def __init__(self, programs, folder):
        self.programs, self.folder, password = programs, folder, secrets.token_hex(12)
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        (folder / "password").write_text(password)
        for path in (folder, folder / "password") if self.user else ():
            shutil.chown(path, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://foreload:{password}@127.0.0.1:{self.port}/postgres"
        options = "--pwfile", "password", "--auth", "scram-sha-256", "--wal-segsize", "1"
        self._run("initdb", "--username", "foreload", "--no-sync", "--encoding", "UTF8", *options)

    def start(self, largest_file=resource.RLIM_INFINITY):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c dynamic_shared_memory_type=sysv"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options, preexec_fn=limit)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def _run(self, program, *words, **how):
        command, quiet = [self.programs / program, "-D", "data", *words], subprocess.DEVNULL
        subprocess.run(command, check=True, cwd=self.folder, user=self.user, stdout=quiet, **how)


@pytest.fixture
def cluster(postgres_url):
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("PostgreSQL's server programs are not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Cluster(programs[-1], Path(folder))
        server.start()
        yield server
        server.crash()


def test_a_database_that_crashes_and_restarts(cluster, tmp_path):
    place = f"{cluster.url}#feeder"
    fitted(FLEET).save(place)
    writers = Writers(place, tmp_path)
    for _ in range(3):
        running, before = [writers.start() for _ in range(WRITERS)], len(writers.acknowledged())
        while len(writers.acknowledged()) < before + 5:
            assert any(process.is_alive() for process in running)
            time.sleep(0.05)
        cluster.crash()
        with pytest.raises(foreload.WriteError, match="acknowledged is kept"):
            post(place, 9000)
        cluster.start()
        for process in running:
            process.kill()
            process.join()
            assert process.exitcode in (0, -9)
    assert_holds(place, writers.acknowledged())


def test_a_database_that_fills_up(cluster):
    place = f"{cluster.url}#feeder"
    fitted(FLEET).save(place)
    cluster.crash()
    cluster.start(largest_file=2**20)  # A segment of its log still fits; no table can grow past it.
    acknowledged = fill(place)
    assert acknowledged
    cluster.crash()
    cluster.start()
    post(place, 70_000)
    assert_holds(place, [*acknowledged, 70_000])
