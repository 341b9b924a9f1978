"""Where tasks run: in this process, in others, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing import connection
from pathlib import Path
from typing import Any, Self, TypeVar

from foreload import __version__, progress
from foreload.errors import ForeloadError, InputError, LimitError

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

# A fork server has done the imports once, so a process starts in milliseconds.
START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
# Those imports pay only with so many tasks for each process.
TASKS_PER_PROCESS, QUICK_TASKS_PER_PROCESS = 2, 10
BACKGROUND_NICENESS = 10
CONNECT_SECONDS, WAIT_FOR_WORKER_SECONDS = 10, 120
WATCH_SECONDS = 5  # After so long without a result, a cluster is asked whether it has workers.
CLUSTER_QUEUE = 2000  # Tasks handed to a scheduler at once.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class UnexpectedError(ForeloadError):
    """Stands for its cause, an exception that may not survive the way back from a worker."""

    code = "unexpected"


class WorkerDiedError(LimitError):
    """A worker process ended before its task did."""

    code = "worker-died"


def attempt(task: Callable[[], Result]) -> Result | ForeloadError:
    """The task's result, or its error."""
    try:
        return task()
    except ForeloadError as error:
        return error.with_traceback(None)
    except Exception as error:  # A fault that one meter brings out must not cost the others.
        fault = UnexpectedError(f"It failed unexpectedly ({type(error).__name__}: {error}).")
        fault.__cause__ = error
        return fault


def preload(modules: Iterable[str]) -> None:
    """Have these modules imported before worker processes start, unless some already have."""
    if START_METHOD == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(list(modules))
        forkserver.ensure_running()


class Process:
    """A process that does one task after another, in `folder`. It ends with its parent."""

    def __init__(self, folder: Path | None = None, background: bool = False) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        self._pipe, far_end = context.Pipe()
        arguments = far_end, folder, background
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        with far_end:
            self._process.start()

    def run(self, task: Callable[[], Result], listener: progress.Listener | None = None) -> Result:
        """Wait for the task, and return or raise what it did."""
        try:
            self._pipe.send(task)
            while (message := self._pipe.recv())[0] == "progress":
                if listener:
                    listener(*message[1])
        except (EOFError, OSError):
            raise WorkerDiedError(
                "The work was stopped before it ended, most likely for want of memory. "
                "Use fewer series or a shorter history."
            ) from None
        if message[0] == "error":
            raise message[1]
        result: Result = message[1]
        return result

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def stop(self) -> None:
        self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._process.join()


def _serve(pipe: connection.Connection, folder: Path | None, background: bool) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(_ONE_THREAD)  # For the libraries that are not loaded yet.
    threadpool_limits(1)
    if background and hasattr(os, "nice"):
        os.nice(BACKGROUND_NICENESS)
    os.chdir(folder or ".")
    with suppress(EOFError, MemoryError), progress.listening(lambda *s: pipe.send(("progress", s))):
        while True:
            task = pipe.recv()
            try:
                pipe.send(("result", task()))
            except (ForeloadError, OSError) as error:
                pipe.send(("error", error))
            except MemoryError:
                raise  # The closed pipe says it.
            except Exception:
                pipe.send(("error", RuntimeError(traceback.format_exc())))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    connection.wait([parent.sentinel])
    os._exit(1)


class _Pool:
    """An executor over `Process`es. One that dies loses its own task and no other."""

    def __init__(self, size: int) -> None:
        preload(["foreload.jobs.forecasting"])
        self.size, self._threads = size, ThreadPoolExecutor(size)
        self._processes: dict[int, Process] = {}

    def submit(self, call: Callable[..., Result], task: Any) -> Future[Result]:
        return self._threads.submit(self._run, partial(call, task))

    def _run(self, task: Callable[[], Result]) -> Result:
        thread = threading.get_ident()
        if thread not in self._processes:
            self._processes[thread] = Process()
        try:
            return self._processes[thread].run(task)
        except WorkerDiedError:
            del self._processes[thread]
            raise

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.stop()
        self._threads.shutdown()


class Workers:
    """Runs tasks on up to `jobs` local processes (None: one for each core), or on `scheduler`.

    `quick` says that a task takes well under a second.
    """

    def __init__(self, jobs: int | None = 1, scheduler: str | None = None, quick: bool = False):
        # A daemon may have no children.
        self.jobs = 1 if multiprocessing.current_process().daemon else jobs
        self.scheduler = scheduler
        self._per_process = QUICK_TASKS_PER_PROCESS if quick else TASKS_PER_PROCESS
        self._client: Any = None
        self._executor: Any = None
        self._deaths: type[BaseException] = WorkerDiedError

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            self._connect(self.scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        if opened := self._client or self._executor:
            opened.close()

    def check_access(self, paths: Iterable[Path]) -> None:
        """Refuse a cluster whose workers have another release, or do not see these paths."""
        if self._client is None:
            return
        try:
            answers = self._client.run(_what_is_seen, list(paths))
        except ImportError:
            answers = {"a worker": (None, [])}
        for worker, (version, unseen) in answers.items():
            if version != __version__:
                raise InputError(f"Install foreload {__version__} on {worker} of the cluster.")
            if unseen:
                raise InputError(
                    f"The worker {worker} does not see {unseen[0]}. Keep the data and `out` on a "
                    "file system that every worker mounts at the same path."
                )

    def run(
        self, label: str, keys: Collection[Key], task_of: Callable[[Key], Callable[[], Result]]
    ) -> Iterator[tuple[Key, Result | ForeloadError]]:
        """Each key with its task's result or error, as they end. A task must be safe to run twice.

        Those that were lost with a worker are run again, one at a time, so that a task that kills
        its worker takes no other with it.
        """
        left = dict.fromkeys(keys)
        for window in (self._window(len(keys)), 1):
            for key, result in self._completed(list(left), task_of, window):
                del left[key]
                yield key, result
                if len(keys) > 1:
                    progress.report(label, 1 - len(left) / len(keys))
        for key in left:
            yield key, WorkerDiedError("Its worker died twice, perhaps for want of memory.")

    def _window(self, tasks: int) -> int:
        """How many tasks to hand out at once. Local processes are started when they first pay."""
        if self._client is not None:
            return CLUSTER_QUEUE
        wanted = min(self.jobs or tasks // self._per_process, tasks)
        if wanted > 1 and not self.jobs:
            from joblib import cpu_count

            wanted = min(wanted, cpu_count())
        if wanted > (self._executor.size if self._executor else 1):
            self.__exit__()
            self._executor = _Pool(wanted)
        return 2 * max(wanted, 1)

    def _completed(
        self, keys: list[Key], task_of: Callable[[Key], Callable[[], Result]], window: int
    ) -> Iterator[tuple[Key, Result | ForeloadError]]:
        if self._executor is None:
            yield from zip(keys, map(attempt, map(task_of, keys)), strict=True)
            return
        waiting = deque(keys)
        running: dict[Future[Result | ForeloadError], Key] = {}
        while waiting or running:
            while waiting and len(running) < window:
                key = waiting.popleft()
                running[self._executor.submit(attempt, task_of(key))] = key
            while not (done := wait(running, WATCH_SECONDS, FIRST_COMPLETED).done):
                self._check_cluster()
            for future in done:
                key = running.pop(future)
                try:
                    yield key, future.result()
                except self._deaths:
                    continue
                except CancelledError:
                    raise self._lost("went away") from None

    def _check_cluster(self) -> None:
        """Give up if no worker is left and none comes: a scheduler would wait without end."""
        if self._client is None:
            return
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            raise self._lost(f"has had no worker for {WAIT_FOR_WORKER_SECONDS} seconds") from None
        except (OSError, RuntimeError, CancelledError):
            raise self._lost("went away") from None

    def _lost(self, what: str) -> ForeloadError:
        message = f"The scheduler at {self.scheduler} {what}. Run the same command again to resume."
        return ForeloadError(message, code="cluster-lost")

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise InputError("`scheduler` needs Dask: pip install 'foreload[cluster]'") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
                "prints, such as tcp://127.0.0.1:8786."
            ) from None
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            self._client.close()
            raise InputError(f"The cluster has no worker. Run `dask worker {address}`.") from None
        self._executor, self._deaths = self._client.get_executor(pure=False), KilledWorker


def _what_is_seen(paths: list[Path]) -> tuple[str, list[Path]]:
    return __version__, [path for path in paths if not path.exists()]
