"""A folder with two small models, and servers over it."""

import shutil
import socket
import threading
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import uvicorn
from fastapi.testclient import TestClient
from loads import fitted, hourly

from foreload import tables
from foreload.server import workers
from foreload.server.app import create_app
from foreload.server.settings import TOKEN_VARIABLE, ServerSettings

# Each worker imports the main script again, which here is pytest. Fast effort needs no LightGBM.
workers.PRELOADED = ["pytest", *(name for name in workers.PRELOADED if name != "lightgbm")]


@pytest.fixture(autouse=True)
def _no_token_from_outside(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


@pytest.fixture(scope="session")
def history():
    """Four weeks up to 2 June 2025. The model `feeder` has all but the last two days."""
    return hourly(days=28)


@pytest.fixture(scope="session")
def pumps():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"flow": random.uniform(1, 9, 80), "head": random.uniform(10, 50, 80)})
    return frame.assign(power=3 * frame["flow"] + 0.5 * frame["head"] + random.normal(0, 0.1, 80))


@pytest.fixture(scope="session")
def _models(tmp_path_factory, history, pumps):
    folder = tmp_path_factory.mktemp("models")
    fitted(history[:-48], unit="MW").save(folder / "feeder" / "model.foreload")
    tables.learn(pumps, "power", models="linear", effort="fast").save(folder / "pumps.foreload")
    return folder


@pytest.fixture
def folder(_models, tmp_path):
    return shutil.copytree(_models, tmp_path / "models")


@pytest.fixture
def connect(folder):
    """Make a client of a server with the given settings, in this process."""
    with ExitStack() as clients:
        yield lambda **settings: clients.enter_context(
            TestClient(create_app(folder, ServerSettings(**settings)), "http://localhost")
        )


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def listen(folder):
    """Start a server on a free loopback port, and return its address."""
    with ExitStack() as servers:

        def start(app=None):
            listener = servers.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            app = app or create_app(folder, ServerSettings())
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            servers.callback(thread.join)
            servers.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


@pytest.fixture
def tokens(tmp_path):
    """The place for a file of named tokens."""
    return tmp_path / "tokens.json"


@pytest.fixture
def guarded(listen, folder, tokens):
    """The address of a server that takes the named `tokens`, of which there are none yet."""
    tokens.write_text('{"tokens": []}')
    return listen(create_app(folder, ServerSettings(tokens=str(tokens))))


@pytest.fixture
def ended():
    """Wait for the job that a response announced, and return it."""

    def wait(client, response):
        assert response.status_code == 202, response.text
        path, deadline = f"/api/jobs/{response.json()['id']}", time.monotonic() + 300
        while (job := client.get(path).json())["state"] in ("queued", "running"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return job

    return wait
