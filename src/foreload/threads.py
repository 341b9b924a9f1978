"""One BLAS thread suits our small matrices, and gives the same sums on any number of cores."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController


def one_thread(with_scipy: bool) -> AbstractContextManager[object]:
    """SciPy has a BLAS of its own, which must be loaded to be limited. That takes a while."""
    limiter: AbstractContextManager[object] = _controller(with_scipy).limit(limits=1)
    return limiter


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    if with_scipy:
        import_module("scipy.linalg")
    return ThreadpoolController()
