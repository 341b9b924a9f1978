"""Answer many rows a block at a time, in threads where there are cores to spare."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from foreload.arrays import Floats
from foreload.threads import has_spare_core, one_thread

# Rows in a block, and blocks at once. They bound the memory of wide encodings and kernels.
BLOCK_ROWS, THREADS = 10_000, 4

T = TypeVar("T")


def map_blocks(function: Callable[..., T], *arrays: Floats) -> list[T]:
    """`function` of each block of the arrays' rows. The blocks are the same on any machine."""
    cuts = range(BLOCK_ROWS, len(arrays[0]), BLOCK_ROWS)
    blocks = [np.split(array, cuts) for array in arrays]
    if not cuts or not has_spare_core():
        return list(map(function, *blocks))
    # OpenMP's limit holds for one thread, and that of BLAS for the whole process. scikit-learn
    # swaps the warning filters, which threads can leave in disorder.
    with one_thread(), warnings.catch_warnings(), ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(one_thread()(function), *blocks))
