"""Where tasks run: in this process, in several, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from multiprocessing import current_process
from pathlib import Path
from typing import Any, Self, TypeVar

from foreload import __version__, progress
from foreload.errors import ForeloadError, InputError

Key = TypeVar("Key")
Result = TypeVar("Result")

# A new process must first do its imports, which pays only with so many tasks for it.
TASKS_PER_PROCESS, QUICK_TASKS_PER_PROCESS = 2, 10
IDLE_SECONDS = 60  # A process whose parent was killed ends after this long.
CONNECT_SECONDS, WAIT_FOR_WORKER_SECONDS = 10, 120
CLUSTER_QUEUE = 2000  # Tasks handed to a scheduler at once.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class UnexpectedError(ForeloadError):
    """Stands for its cause, an exception that may not survive the way back from a worker."""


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


class Workers:
    """Runs tasks on up to `jobs` local processes (None: one for each core), or on `scheduler`.

    `quick` says that a task takes well under a second.
    """

    def __init__(
        self, jobs: int | None = None, scheduler: str | None = None, quick: bool = False
    ) -> None:
        self.jobs = 1 if current_process().daemon else jobs  # A daemon may have no children.
        self.scheduler = scheduler
        self._per_process = QUICK_TASKS_PER_PROCESS if quick else TASKS_PER_PROCESS
        self._client: Any = None
        self._executor: Any = None
        self._processes = 0
        self._deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            self._connect(self.scheduler)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._client is not None:
            self._client.close()
        elif self._executor is not None:
            self._executor.shutdown(kill_workers=failure is not None)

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
        self, label: str, tasks: Mapping[Key, Callable[[], Result]]
    ) -> dict[Key, Result | ForeloadError]:
        """Each task's result or error, in the order of `tasks`. A task must be safe to run twice.

        Those that were lost with a worker are run again, one at a time, so that a task that kills
        its worker takes no other with it.
        """
        if len(tasks) == 1 and self._client is None:
            return {key: attempt(task) for key, task in tasks.items()}
        done: dict[Key, Result | ForeloadError] = {}
        for window in (self._window(len(tasks)), 1):
            left = {key: task for key, task in tasks.items() if key not in done}
            for key, result in self._completed(left, window):
                done[key] = result
                progress.report(label, len(done) / len(tasks))
        killed = ForeloadError("Its worker died twice, perhaps for want of memory.")
        return {key: done.get(key, killed) for key in tasks}

    def _window(self, tasks: int) -> int:
        """How many tasks to hand out at once. Local processes are started when they first pay."""
        if self._client is not None:
            return CLUSTER_QUEUE
        wanted = min(self.jobs or tasks // self._per_process, tasks)
        if wanted > 1 and not self.jobs:
            from joblib import cpu_count

            wanted = min(wanted, cpu_count())
        if wanted > max(self._processes, 1):
            self._processes = wanted
            self._start()
        return 2 * self._processes

    def _completed(
        self, tasks: Mapping[Key, Callable[[], Result]], window: int
    ) -> Iterator[tuple[Key, Result | ForeloadError]]:
        if self._executor is None:
            yield from ((key, attempt(task)) for key, task in tasks.items())
            return
        waiting = deque(tasks)
        running: dict[Future[Result | ForeloadError], Key] = {}
        while waiting or running:
            while waiting and len(running) < window:
                key = waiting.popleft()
                running[self._submit(tasks[key])] = key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key = running.pop(future)
                try:
                    yield key, future.result()
                except self._deaths:
                    continue
                except CancelledError:
                    raise ForeloadError(
                        f"The scheduler at {self.scheduler} went away. "
                        "Run the same command again to resume."
                    ) from None

    def _submit(self, task: Callable[[], Result]) -> Any:
        try:
            return self._executor.submit(attempt, task)
        except BrokenExecutor:
            self._start()
            return self._executor.submit(attempt, task)

    def _start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        if self._executor is not None:
            self._executor.shutdown()
        self._executor = ProcessPoolExecutor(self._processes, timeout=IDLE_SECONDS, env=_ONE_THREAD)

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
        self._executor, self._deaths = self._client.get_executor(pure=False), (KilledWorker,)


def _what_is_seen(paths: list[Path]) -> tuple[str, list[Path]]:
    return __version__, [path for path in paths if not path.exists()]
