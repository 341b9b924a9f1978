"""A forecast that covers two cases: the usual load, and another that has a known chance."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, normal_scores


@dataclass(frozen=True, eq=False)
class OtherCase:
    """Where a forecast's distribution holds a second case, above or below the first.

    `chance` is its probability in each interval, and negative if it lies below. A path keeps to
    one case for about `hours`; with none, it leaves the other case once and for good.
    """

    chance: Floats
    hours: float | None = None
    added: Floats = field(default_factory=lambda: np.zeros(1))  # To the mean of each interval.

    def sides(self, count: int, step_hours: float, rng: np.random.Generator) -> Floats:
        """Intervals × `count` paths: 1 in a case above the usual load, -1 in one below, else 0."""
        even = (np.arange(count, dtype=np.float32) + 0.5) / count  # So that the shares are exact.
        draws = rng.permuted(np.tile(even, (len(self.chance), 1)), axis=1)
        kept = np.zeros(draws.shape, bool) if self.hours is None else rng.random(draws.shape)
        kept = kept < (1 if self.hours is None else 1 - step_hours / self.hours)
        drawn_at = np.maximum.accumulate(np.where(kept, 0, np.arange(len(draws))[:, None]))
        inside = np.take_along_axis(draws, drawn_at, axis=0) < np.abs(self.chance)[:, None]
        return np.sign(self.chance, dtype=np.float32)[:, None] * inside

    def kept_apart(self, scores: Floats, rows: slice) -> Floats:
        """Normal `scores` (intervals × any) moved off the stretch of the quantile grid that spans
        both cases, where interpolating would give loads that belong to neither."""
        chance = self.chance[rows, None]
        border = np.where(chance > 0, 1 - chance, -chance)
        right = np.searchsorted(GRID_LEVELS, border).clip(1, len(GRID_LEVELS) - 1)
        low, high = GRID_SCORES[right - 1], GRID_SCORES[right]
        between = (
            (scores > low)
            & (scores < high)
            & (border > GRID_LEVELS[0])
            & (border < GRID_LEVELS[-1])
        )
        middle = normal_scores(border.clip(GRID_LEVELS[0], GRID_LEVELS[-1]).ravel())[:, None]
        return np.where(between, np.where(scores < middle, low, high), scores)


def mixed_quantiles(first: Floats, second: Floats, chance: Floats) -> Floats:
    """The quantile grid of a mixture of two, in which each row of `second` has `chance`."""
    mixed = np.empty_like(first)
    for row, (one, other, share) in enumerate(zip(first, second, chance, strict=True)):
        values = np.sort(np.r_[one, other])
        below = (1 - share) * _levels(values, one) + share * _levels(values, other)
        # Nothing lies between two cases that are apart, so a level falls in one or the other.
        left = np.minimum(np.searchsorted(below, GRID_LEVELS), len(values) - 1)
        between = np.interp(GRID_LEVELS, below, values)
        apart = np.isin(values[left], [one[0], other[0]]) | (left == 0)
        mixed[row] = np.where(apart, values[left], between)
    return mixed


def _levels(values: Floats, quantiles: Floats) -> Floats:
    return np.interp(values, quantiles, GRID_LEVELS, left=0, right=1)
