"""Ridge regressions for each time of day that borrow strength from their neighbours."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.learners.ridge import solve_ridge

# (width in hours, penalty in days of data), from coarse to fine. A width of infinity pools the day.
Levels = tuple[tuple[float, float], ...]


def grouped_gram(rows: Floats, weights: Floats, groups: Ints, count: int) -> Floats:
    """Σ weight · row rowᵀ within each group: groups × columns × columns, in double precision."""
    order, roots = np.argsort(groups, kind="stable"), np.sqrt(weights, dtype=float)[:, None]
    ends = np.cumsum(np.bincount(groups, minlength=count)).tolist()
    gram = np.empty((count, rows.shape[1], rows.shape[1]))
    for group, (start, stop) in enumerate(pairwise([0, *ends])):
        own = rows[order[start:stop]] * roots[order[start:stop]]
        np.dot(own.T, own, out=gram[group])
    return gram


def solve_slots(gram: Floats, levels: Levels) -> Floats:
    """Coefficients, slots × inputs, from each slot's Gram matrix of [inputs, target].

    Each level fits what the coarser ones left, on the slots within its width. A short history
    therefore gets one smooth daily pattern, and a long one a regression for each slot.
    """
    slots, size = gram.shape[0], gram.shape[1] - 1
    coefficients, gram = np.zeros((slots, size)), gram.astype(float, copy=False)
    for width, penalty in levels:
        left = gram[:, :-1, -1] - (gram[:, :-1, :-1] @ coefficients[..., None])[..., 0]
        for own in [slice(None)] if np.isinf(width) else row_blocks(slots, gram[0].size):
            pooled, moments = gram[own], left[own]
            if width > 0:
                kernel = _kernel(slots, width)[own]
                pooled = (kernel @ gram.reshape(slots, -1)).reshape(-1, size + 1, size + 1)
                moments = kernel @ left
            coefficients[own] += solve_ridge(pooled[:, :-1, :-1], moments, penalty)
    return coefficients


@lru_cache
def _kernel(slots: int, width: float) -> Floats:
    if np.isinf(width):
        return np.full((1, slots), 1 / slots)
    apart = np.abs(np.subtract.outer(np.arange(slots), np.arange(slots))) * 24 / slots
    kernel = np.exp(-0.5 * (np.minimum(apart, 24 - apart) / width) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)
