"""Running all the models of a file: once, or for good."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from foreload.errors import ForeloadError
from foreload.forecasting.storage.connection import settle
from foreload.running.config import Config
from foreload.running.metrics import write_metrics
from foreload.running.runs import POLL, ModelRunner, Status, Step, now
from foreload.weather import clock
from foreload.workers import attempt

# Models take turns for the cores, but not for good behind one whose database does not answer.
WAIT_FOR_TURN_SECONDS = 300

log = logging.getLogger(__name__)


def run_once(config: Config) -> dict[str, Status]:
    """Do what is due, waiting for late feeds as long as the file allows. Returns each outcome."""
    runners, statuses = [ModelRunner(config, model) for model in config.models], {}
    while True:
        for runner in runners:
            statuses[runner.model.name] = _step(config, runner).status
        if not (runners := [one for one in runners if statuses[one.model.name] == "waiting"]):
            return statuses
        clock.sleep(POLL.total_seconds())


def keep_running(
    config: Config,
    runner: ModelRunner,
    stop: threading.Event,
    turns: threading.Semaphore | None = None,
) -> None:
    """Run one model until `stop` is set."""
    while not stop.is_set():
        has_turn = turns and turns.acquire(timeout=WAIT_FOR_TURN_SECONDS)
        wake = _step(config, runner).wake
        if turns and has_turn:
            turns.release()
        _sleep_until(wake, stop, runner.feed.has_changed)


@contextmanager
def running(config: Config) -> Iterator[None]:
    """Run each model in a thread of its own during the block, so that a slow one delays no other.

    A run that is under way at the end is not waited for: the next start completes it.
    """
    stop, turns = threading.Event(), threading.Semaphore(max(2, os.cpu_count() or 1))
    for model in config.models:
        work = partial(keep_running, config, ModelRunner(config, model), stop, turns)
        threading.Thread(target=work, name=model.name, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _step(config: Config, runner: ModelRunner) -> Step:
    step = runner.step()
    if isinstance(error := attempt(partial(write_metrics, config)), ForeloadError):
        log.error("metrics_file: %s", config.environment.masked(str(error)))
    settle()  # A service is stopped by a signal, which leaves no time for it.
    return step


def _sleep_until(wake: datetime, stop: threading.Event, is_called: Callable[[], bool]) -> None:
    """In short stretches, as the clock may be set or the machine suspended meanwhile."""
    while not stop.is_set() and (left := wake - now()).total_seconds() > 0:
        clock.sleep(min(left, POLL).total_seconds())
        if is_called():
            return
