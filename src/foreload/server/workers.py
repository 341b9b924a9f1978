"""The line for work in other processes, so that nothing slow or large holds up the server."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from foreload.server.problems import busy
from foreload.workers import Process

T = TypeVar("T")

PRELOADED = [
    *("foreload.server.tasks", "foreload.cli"),  # Each worker imports the main script again.
    *("foreload.server.intake_tasks", "foreload.server.training_tasks"),
    *("foreload.server.series_views", "foreload.server.status.checks"),
    *("foreload.report.forecast", "foreload.report.decisions", "foreload.jobs.tables"),
    *(
        "foreload.tables.drift",
        "foreload.forecasting.storage.database",
        "filelock",
        "holidays",
        "lightgbm",
        "scipy.linalg",
        "scipy.ndimage",
    ),
]
MAX_WAITING = 64


class Workers:
    """Takes turns for the work that a client waits for: one on each core, and a bounded line."""

    def __init__(self) -> None:
        self._admitted = threading.Semaphore(MAX_WAITING)
        self._running = threading.Semaphore(max(2, os.cpu_count() or 1))
        self._writing: dict[Path, threading.Lock] = {}

    @contextmanager
    def turn(self, writes: Path | None = None) -> Iterator[None]:
        """Writers of one file take one core between them, as each may wait long for its lock."""
        line = self._writing.setdefault(writes, threading.Lock()) if writes else nullcontext()
        if not self._admitted.acquire(blocking=False):
            raise busy(f"{MAX_WAITING} requests are waiting for their turn.")
        try:
            with line, self._running:
                yield
        finally:
            self._admitted.release()

    def run(
        self, work: Callable[[], T], folder: Path | None = None, writes: Path | None = None
    ) -> T:
        with self.turn(writes), Process(folder) as process:
            return process.run(work)
