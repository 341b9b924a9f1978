"""Ridge regressions for each time of day that borrow strength from their neighbours."""

from functools import lru_cache

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.ridge import solve_ridge

# (width in hours, penalty in days of data), from coarse to fine. A width of infinity pools the day.
Levels = tuple[tuple[float, float], ...]


def grouped_gram(rows: Floats, weights: Floats, groups: Ints, count: int) -> Floats:
    """Σ weight · row rowᵀ within each group: groups × columns × columns."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups, minlength=count)
    weighted = rows[order] * np.sqrt(weights[order])[:, None]
    gram = np.empty((count, rows.shape[1], rows.shape[1]))
    for group, own in enumerate(np.split(weighted, np.cumsum(sizes)[:-1])):
        np.dot(own.T, own, out=gram[group])
    return gram


def solve_slots(gram: Floats, levels: Levels) -> Floats:
    """Coefficients, slots × inputs, from each slot's Gram matrix of [inputs, target].

    Each level fits what the coarser ones left, on the slots within its width. A short history
    therefore gets one smooth daily pattern, and a long one a regression for each slot.
    """
    slots, size = gram.shape[0], gram.shape[1] - 1
    coefficients = np.zeros((slots, size))
    for width, penalty in levels:
        left = gram[:, :-1, -1] - (gram[:, :-1, :-1] @ coefficients[..., None])[..., 0]
        pooled = gram
        if width > 0:
            kernel = _kernel(slots, width)
            pooled = (kernel @ gram.reshape(slots, -1)).reshape(-1, size + 1, size + 1)
            left = kernel @ left
        coefficients += solve_ridge(pooled[:, :-1, :-1], left, penalty)
    return coefficients


@lru_cache
def _kernel(slots: int, width: float) -> Floats:
    if np.isinf(width):
        return np.full((1, slots), 1 / slots)
    apart = np.abs(np.subtract.outer(np.arange(slots), np.arange(slots))) * 24 / slots
    kernel = np.exp(-0.5 * (np.minimum(apart, 24 - apart) / width) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)
