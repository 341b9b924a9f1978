"""When a process has ended, a SQLite store's own file holds all that was acknowledged."""

import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest
from fleets import before, meters, readings
from loads import fitted

import foreload

pytestmark = pytest.mark.slow

FORELOAD = sys.executable, "-m", "foreload"
FLEET = meters("abc", 20)


@pytest.fixture
def store(tmp_path):
    fitted(before(FLEET, "2025-05-31")).save(f"{tmp_path}/first.foreload")
    FLEET.to_csv(tmp_path / "all.csv", index=False)
    subprocess.run([*FORELOAD, "copy", "first.foreload", "ops.db#city"], cwd=tmp_path, check=True)
    return tmp_path / "ops.db"


def assert_whole_alone(store):
    moved = foreload.load(f"{shutil.copy(store, store.with_name('moved.db'))}#city")
    assert sum(len(readings(moved, name)) for name in "abc") == len(FLEET)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_after_a_command(store, jobs):
    words = "update", "ops.db#city", "all.csv", "--now", "2025-06-02", "--no-report", "--out", "out"
    subprocess.run([*FORELOAD, *words, "--jobs", jobs], cwd=store.parent, check=True)
    assert_whole_alone(store)


@pytest.mark.skipif(os.name != "posix", reason="It needs SIGTERM")
def test_after_a_server_is_stopped(store):
    words = *FORELOAD, "serve", store, "--port", "0"
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            rows = {"file": ("all.csv", store.with_name("all.csv").read_bytes())}
            sent = httpx.post(f"{address}/api/models/city/readings/upload", files=rows, timeout=90)
        finally:
            server.terminate()
    assert sent.is_success, sent.text
    assert_whole_alone(store)
