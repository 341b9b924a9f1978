"""Work in other processes, so that nothing slow or too large holds up or ends the server."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from foreload import progress
from foreload.errors import ForeloadError, LimitError
from foreload.server.problems import busy

T = TypeVar("T")

# A fork server has done the imports once, so a worker starts in milliseconds.
START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
PRELOADED = [
    *(f"foreload.server.{module}" for module in ("intake", "tasks", "workers")),
    *("foreload.cli", "foreload.report.forecast"),  # Each worker imports the main script again.
    *("filelock", "holidays", "lightgbm", "scipy.linalg", "scipy.ndimage"),
    *("foreload.jobs.tables", "foreload.report.decisions", "foreload.tables.drift"),
]
MAX_WAITING = 64
BACKGROUND_NICENESS = 10


class Worker(Generic[T]):
    """A process that does `work` in `folder`. It ends with the server."""

    def __init__(
        self, work: Callable[[], T], folder: Path | None = None, background: bool = False
    ) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        self._messages, sender = context.Pipe(duplex=False)
        arguments = work, folder, background, sender
        self._process = context.Process(target=_work, args=arguments, daemon=True)
        with sender:
            self._process.start()

    def result(self, listener: progress.Listener | None = None) -> T:
        """Wait for the work, and return or raise what it did."""
        try:
            while (message := self._messages.recv())[0] == "progress":
                if listener:
                    listener(*message[1])
        except (EOFError, OSError):
            raise LimitError(
                "The work was stopped before it ended, most likely for want of memory. "
                "Use fewer series or a shorter history."
            ) from None
        finally:
            self._messages.close()
            self._process.join()
        if message[0] == "error":
            raise message[1]
        result: T = message[1]
        return result

    def stop(self) -> None:
        self._process.kill()


class Workers:
    """Takes turns for the work that a client waits for: one on each core, and a bounded line."""

    def __init__(self) -> None:
        self._admitted = threading.Semaphore(MAX_WAITING)
        self._running = threading.Semaphore(max(2, os.cpu_count() or 1))
        self._writing: dict[Path, threading.Lock] = {}

    def warm_up(self) -> None:
        if START_METHOD == "forkserver":
            from multiprocessing import forkserver

            forkserver.set_forkserver_preload(PRELOADED)
            forkserver.ensure_running()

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
        with self.turn(writes):
            return Worker(work, folder).result()


def _work(work: Callable[[], Any], folder: Path | None, background: bool, out: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to act on.
    threading.Thread(target=_end_with_server, daemon=True).start()
    try:
        if background and hasattr(os, "nice"):
            os.nice(BACKGROUND_NICENESS)
        if folder is not None:
            os.chdir(folder)
        with progress.listening(lambda *step: out.send(("progress", step))):
            out.send(("result", work()))
    except (ForeloadError, OSError) as error:
        out.send(("error", error))
    except MemoryError:
        pass  # The closed pipe says it.
    except Exception:
        out.send(("error", RuntimeError(traceback.format_exc())))


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    wait([server.sentinel])
    os._exit(1)
