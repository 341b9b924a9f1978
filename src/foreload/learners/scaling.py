"""Scaling to the units that networks work in, and the range that their values are held within."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foreload.arrays import Floats

# A column that varies by less than this share of its size varies by rounding alone.
RESOLUTION = 1e-13
# Far enough outside the data to mean "unknown", and small enough to square.
FARTHEST = 1e3
# How far past its training range an input, a unit or a prediction may go, as a share of that
# range. Wider follows a trend further; narrower keeps stacked polynomials tamer on unseen rows.
MARGIN = 0.25


def bounds(values: Floats) -> tuple[Floats, Floats]:
    """The range along the last axis, widened by `MARGIN`."""
    low, high = values.min(axis=-1), values.max(axis=-1)
    margin = MARGIN * (high - low)
    return low - margin, high + margin


@dataclass(frozen=True)
class Scaling:
    """Each column's mean, scale, median and range in training.

    The scale is two standard deviations, or the range of a two-valued column, which puts numbers
    and flags on a par (Gelman, 2008). Centred values suit a prior that shrinks toward zero.
    """

    centre: Floats
    scale: Floats
    median: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, table: Floats) -> Self:
        """From a table (rows, columns)."""
        low, high = table.min(axis=0), table.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        constant = high - low <= RESOLUTION * size
        size[size == 0] = 1
        relative = table / size  # squares of the raw values could overflow or vanish
        two_valued = ((table == low) | (table == high)).all(axis=0)
        scale = np.where(two_valued, high - low, 2 * relative.std(axis=0) * size)
        centre = np.where(constant, low, relative.mean(axis=0) * size)
        median = np.quantile(table, 0.5, axis=0, method="lower")
        return cls(
            centre, np.where(constant, size, scale), median, low, np.where(constant, low, high)
        )

    @property
    def limits(self) -> tuple[Floats, Floats]:
        """The range that values are clipped to."""
        return bounds(np.c_[self.low, self.high])

    def apply(self, table: Floats) -> Floats:
        """Clipped and scaled values, transposed to (columns, rows)."""
        return np.ascontiguousarray(((np.clip(table, *self.limits) - self.centre) / self.scale).T)

    def overshoot(self, table: Floats) -> Floats:
        """How far each row lies outside the training ranges, in scaled units."""
        beyond = np.abs(table - np.clip(table, self.low, self.high))
        return np.linalg.norm(np.minimum(beyond, FARTHEST * self.scale) / self.scale, axis=1)
