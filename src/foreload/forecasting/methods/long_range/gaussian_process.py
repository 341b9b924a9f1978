"""A Gaussian process over days: a sum of parts, each with a variance learned from the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS

Kernel = Callable[[Floats, Floats], Floats]  # Of times in days, broadcast against each other.

# A part's expected variance counts as this many observations of it.
PRIOR_WEIGHT = 3.0


@dataclass(frozen=True)
class Part:
    kernel: Kernel
    variance: float


def fading(days: float) -> Kernel:
    """Departures that are forgotten over so many days."""
    return lambda a, b: np.exp(-np.abs(a - b) / days)


def yearly(width: float) -> Kernel:
    """A pattern that repeats each year; `width` is in radians of the year."""
    return lambda a, b: np.exp((np.cos(2 * np.pi * (a - b) / YEAR_DAYS) - 1) / width**2)


def constant(a: Floats, b: Floats) -> Floats:
    return np.ones(np.broadcast_shapes(a.shape, b.shape))


def sloping(a: Floats, b: Floats) -> Floats:
    """A straight line through day 0, whose variance is that of its rise in a year."""
    return a * b / YEAR_DAYS**2


@dataclass(frozen=True, eq=False)
class Process:
    """The `parts` given the values seen at `times`. `weights` solve covariance · w = values."""

    parts: tuple[Part, ...]
    times: Floats
    inverse: Floats
    weights: Floats

    @classmethod
    def fit(cls, parts: Sequence[Part], times: Floats, values: Floats, rounds: int) -> "Process":
        """Move the variances from the parts' own toward those that make `values` most likely."""
        from scipy.linalg import inv

        kernels = np.array([part.kernel(times[:, None], times) for part in parts])
        variances = expected = np.array([part.variance for part in parts])
        for left in range(rounds, -1, -1):
            covariance = np.tensordot(variances, kernels, 1)
            inverse = inv(covariance + 1e-9 * covariance.max() * np.eye(len(times)))
            weights = inverse @ values
            if left:  # MacKay's rule: each part's sum of squares over its degrees of freedom.
                squares = variances**2 * (kernels @ weights @ weights)
                freedom = variances * np.tensordot(kernels, inverse)
                variances = (squares + PRIOR_WEIGHT * expected) / (freedom + PRIOR_WEIGHT)
        learned = (replace(p, variance=v) for p, v in zip(parts, variances, strict=True))
        return cls(tuple(learned), times, inverse, weights)

    def mean(self, times: Floats, parts: Sequence[int]) -> Floats:
        return self._covariance(times, self.times, parts) @ self.weights

    def covariance(self, times: Floats, parts: Sequence[int]) -> Floats:
        """What the values seen leave open about the sum of the chosen parts at `times`."""
        cross = self._covariance(times, self.times, parts)
        return self._covariance(times, times, parts) - cross @ self.inverse @ cross.T

    def departures(
        self, times: Floats, count: int, rng: np.random.Generator, parts: Sequence[int]
    ) -> Floats:
        """`count` × `times`: how the sum of the chosen parts may lie from its mean."""
        sizes, axes = np.linalg.eigh(self.covariance(times, parts))
        root = (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T  # The one root free of sign choices.
        return mirrored(rng, count, len(times)) @ root

    def _covariance(self, first: Floats, second: Floats, parts: Sequence[int]) -> Floats:
        chosen = (self.parts[index] for index in parts)
        return np.sum([part.variance * part.kernel(first[:, None], second) for part in chosen], 0)


def mirrored(rng: np.random.Generator, count: int, width: int) -> Floats:
    """Normal draws in opposite pairs, so that chance moves neither the mean nor the median."""
    half = rng.standard_normal((width, -(-count // 2))).T
    return np.concatenate([half, -half])[:count]
