"""Repeatable sampling: thinning without a random draw, and a seed for each series."""

import zlib

import numpy as np

from foreload.arrays import Bools, Floats

# Errors within a day move together; a day holds about this many independent ones.
INDEPENDENT_PER_DAY = 4
# Its multiples spread evenly without locking on to any daily period.
_GOLDEN_RATIO = 0.6180339887


def evenly_kept(count: int, share: float | Floats) -> Bools:
    """Which of `count` rows to keep. `share` is one number, or one for each row."""
    return np.arange(count) * _GOLDEN_RATIO % 1 < share


def name_hash(name: str) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(name.encode(errors="replace"))


def series_seed(seed: int, name: str) -> tuple[int, int]:
    """The seed of one series. It does not depend on which others are forecast with it."""
    return seed % 2**32, name_hash(name)
