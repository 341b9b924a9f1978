"""The queue for work in other processes, so that nothing slow or large holds up the server."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from foreload.forecasting.storage.address import Location
from foreload.server.problems import busy
from foreload.workers import Process

T = TypeVar("T")

PRELOADED = [
    "foreload.cli",  # Each worker imports the main script again.
    *("foreload.server.tasks", "foreload.server.intake_tasks"),
    *("foreload.server.report_tasks", "foreload.server.training_tasks"),
    *("foreload.server.series_views", "foreload.server.status.checks"),
    *("foreload.report.forecast", "foreload.report.decisions", "foreload.jobs.tables"),
    *("foreload.tables.drift", "foreload.forecasting.storage.database"),
    *("filelock", "holidays", "lightgbm", "scipy.linalg", "scipy.ndimage"),
]
MAX_WAITING = 64
MOST_IDLE = 2  # Processes that wait for the next reading.
BRIEF_SECONDS = 2  # One that took longer may hold much memory, and is not kept.


class Workers:
    """Takes turns for the work that a client waits for: one on each core, and a bounded queue."""

    def __init__(self) -> None:
        self._admitted = threading.Semaphore(MAX_WAITING)
        self._running = threading.Semaphore(max(2, os.cpu_count() or 1))
        self._idle: deque[Process] = deque()
        self._writing: dict[Location, threading.Lock] = {}

    @contextmanager
    def turn(self, writes: Location | None = None) -> Iterator[None]:
        """Writers of one model take one core between them, as each may wait long for its lock."""
        lock = self._writing.setdefault(writes, threading.Lock()) if writes else nullcontext()
        if not self._admitted.acquire(blocking=False):
            raise busy(f"{MAX_WAITING} requests are waiting for their turn.")
        try:
            with lock, self._running:
                yield
        finally:
            self._admitted.release()

    def run(
        self, work: Callable[[], T], folder: Path | None = None, writes: Location | None = None
    ) -> T:
        with self.turn(writes), Process(folder) as process:
            return process.run(work)

    def read(self, work: Callable[[], T]) -> T:
        """The same for work that only reads, and is mostly brief.

        Its process is used again, as a new one spends most of the time on filling its caches.
        """
        with self.turn(), ExitStack() as ending:
            process = ending.enter_context(self._kept() or Process())
            began = time.monotonic()
            result = process.run(work)
            if time.monotonic() - began < BRIEF_SECONDS and len(self._idle) < MOST_IDLE:
                ending.pop_all()
                self._idle.append(process)
            return result

    def close(self) -> None:
        while process := self._kept():
            process.__exit__()

    def _kept(self) -> Process | None:
        with suppress(IndexError):
            while not (process := self._idle.pop()).is_alive():
                pass
            return process
        return None
