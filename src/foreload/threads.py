"""One thread for numerical libraries, in every entry point.

Foreload's matrices are small, so more threads only compete for cores. One thread also gives the
same sums on any number of cores. Fleets and races run in parallel as processes, and a single
series makes its coming refits in threads.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_THREADS_AT_LOAD = "OPENBLAS_NUM_THREADS"


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP, as `with one_thread():` or `@one_thread()`. Blocks may nest.

    SciPy brings its own OpenBLAS and is slow to import, so it is not loaded just to be limited. If
    the block loads it, it starts with one thread, and afterwards gets as many as NumPy's had.
    """
    libraries, setting = _libraries(len(sys.modules)), os.environ.get(_THREADS_AT_LOAD)
    if setting == "1" or "scipy.linalg" in sys.modules:
        with libraries.limit(limits=1):
            yield
        return
    blas = libraries.select(user_api="blas").info()
    usual = max((library["num_threads"] for library in blas), default=None)
    with libraries.limit(limits=1):
        os.environ[_THREADS_AT_LOAD] = "1"
        try:
            yield
        finally:
            os.environ.pop(_THREADS_AT_LOAD, None)
            if setting is not None:
                os.environ[_THREADS_AT_LOAD] = setting
            if "scipy" in sys.modules:
                _libraries(len(sys.modules)).limit(limits=usual, user_api="blas")


def has_spare_core() -> bool:
    """False in a fleet's worker and wherever else `OMP_NUM_THREADS` is 1, or on a single core."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return False
    from joblib import cpu_count

    return bool(cpu_count() > 1)


@lru_cache(maxsize=1)
def _libraries(imported_modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()
