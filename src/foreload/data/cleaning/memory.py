"""What was usual before each day: sums and quantiles over the four weeks that precede it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreload.arrays import Floats, Ints

MEMORY_DAYS = 28  # Longer is steadier, but slower to follow the seasons.
# The third lowest and third highest of 28 days: blind to two faults, but not to a weekly habit.
LOW, MEDIAN, HIGH = 0.072, 0.5, 0.928
_SORTED_AT_ONCE = 2**18


def recent_sum(daily: np.ndarray) -> Floats:
    """For each day, the sum of a count over the days in memory before it."""
    padding = np.zeros((MEMORY_DAYS + 1, *daily.shape[1:]))
    totals = np.concatenate([padding, np.cumsum(daily[:-1], axis=0)])
    return totals[MEMORY_DAYS:] - totals[:-MEMORY_DAYS]


def recent(daily: Floats, *levels: float, days: Ints | None = None) -> list[Floats]:
    """For each day (row), quantiles over the days in memory before it, leaving out NaN.

    A quantile is one of the values, and not the most extreme of seven or more; NaN of none.
    If `days` are given, the others are left NaN.
    """
    padded = np.concatenate([np.full((MEMORY_DAYS, *daily.shape[1:]), np.nan), daily[:-1]])
    windows = sliding_window_view(np.where(np.isnan(padded), np.inf, padded), MEMORY_DAYS, axis=0)
    counts = recent_sum(~np.isnan(daily)).astype(int)
    quantiles: list[Floats] = [np.full(daily.shape, np.nan) for _ in levels]
    block = max(1, _SORTED_AT_ONCE // windows[0].size)
    for start in range(0, len(daily if days is None else days), block):
        rows = slice(start, start + block) if days is None else days[start : start + block]
        ordered, count = np.array(windows[rows], order="C"), counts[rows]
        ordered.sort()
        offsets = MEMORY_DAYS * np.arange(count.size).reshape(count.shape)
        for level, quantile in zip(levels, quantiles, strict=True):
            rank = (count * min(level, 1 - level) + 0.5 * (level != MEDIAN)).astype(int)
            rank = rank if level <= MEDIAN else np.maximum(count - 1 - rank, 0)
            picked = ordered.ravel()[offsets + rank]
            quantile[rows] = np.where(count > 0, picked, np.nan)
    return quantiles
