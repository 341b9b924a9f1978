"""A forecast distribution as quantiles at fixed levels, from which any other level follows."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from foreload.arrays import Floats

_LOWER = (0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
GRID_LEVELS = np.array([*_LOWER, 0.5, *(round(1 - level, 4) for level in reversed(_LOWER))])
LOW, MEDIAN, HIGH = np.searchsorted(GRID_LEVELS, [0.1, 0.5, 0.9]).tolist()
# As a share of that range's width. Lower also bends the ordinary tails of a smooth load.
REACH = 0.5


def normal_scores(levels: Sequence[float] | Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


GRID_SCORES = normal_scores(GRID_LEVELS)
MASSES = np.diff(np.r_[0, (GRID_LEVELS[1:] + GRID_LEVELS[:-1]) / 2, 1])


def at_scores(quantile_grid: Floats, scores: Floats) -> Floats:
    """Quantiles at normal `scores` (rows × any, or one row for all) from rows × `GRID_LEVELS`.

    They are linear in the score between the grid's levels, and beyond the outer ones.
    """
    left = np.searchsorted(GRID_SCORES[1:-1], scores, "right")
    rows = np.arange(len(quantile_grid))[:, None]
    share = (scores - GRID_SCORES[left]) / (GRID_SCORES[left + 1] - GRID_SCORES[left])
    below, above = quantile_grid[rows, left], quantile_grid[rows, left + 1]
    values = below + share * (above - below)
    return np.where(share <= 1, np.minimum(values, above), values)  # Rounding must not cross.


def on_support(support: Floats, probabilities: Floats, scores: Floats) -> Floats:
    """The same for a distribution on a few rising values, both rows × values."""
    from scipy.special import ndtr

    levels = np.broadcast_to(ndtr(scores), (len(support), scores.shape[-1]))
    passed = np.zeros(levels.shape, np.intp)
    for below in np.cumsum(probabilities, axis=1).T[:-1]:
        passed += below[:, None] < levels
    return np.take_along_axis(support, passed, 1)


def weighted_quantile(values: Floats, levels: Floats | float, weights: Floats) -> Floats:
    """As `np.quantile` with weights and the method "inverted_cdf", but three times as quick."""
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return values[order[np.searchsorted(below, levels * below[-1])]]


def mean_of(quantile_grid: Floats) -> Floats:
    median = quantile_grid[..., MEDIAN]
    return median + (quantile_grid - median[..., None]) @ MASSES


def within_reach(quantile_grid: Floats, readings: Floats) -> Floats:
    """The quantiles, bent so as to leave the range of readings and medians by at most `REACH`.

    Too few errors pass a record to show how far they go. Extrapolated from the others, a tail can
    be so long that it carries the mean away.
    """
    seen = np.r_[readings, quantile_grid[:, MEDIAN]]
    low, high = np.nanmin(seen), np.nanmax(seen)
    inside, reach = np.clip(quantile_grid, low, high), REACH * (high - low)
    return inside + reach * np.tanh((quantile_grid - inside) / reach) if reach else inside


def quantile_column(level: float) -> str:
    """`q` and the shortest decimal: q0.5, q0.937."""
    return f"q{np.format_float_positional(level)}"
