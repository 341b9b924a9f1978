"""Averages whole distributions, level by level, with weights that follow their pinball loss.

The sources are the calibrated blend of the point forecasts, which comes first, and the experts that
forecast quantiles themselves.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.numerics.sampling import INDEPENDENT_PER_DAY
from foreload.forecasting.results.distribution import (
    GRID_LEVELS,
    GRID_SCORES,
    MEDIAN,
    weighted_quantile,
)

# The levels that are kept of past forecasts, to learn from.
KEPT_LEVELS = np.array([0.025, 0.15, 0.5, 0.85, 0.975])
KEPT = np.searchsorted(GRID_LEVELS, KEPT_LEVELS)
MEMORY_DAYS = 60.0  # Shorter follows the best source sooner, and more erratically.
PARTS = 5  # The shares that are tried are multiples of one in so many.
# A day of losses counts as so many independent ones: fewer keeps the shares closer to equal.
EVIDENCE_PER_DAY = 4
DOUBT_DAYS = 10.0  # The experts get half of their shares after so many days of outcomes.
# The outer kept levels are corrected for how often they held; the inner ones lose by it.
# A level's correction is half believed once this many readings should have passed it...
DOUBT_MISSES = 3.0
MOST_STRETCH = 1.6  # ...and changes its distance from the median by at most this factor.


@dataclass(frozen=True, eq=False)
class DistributionBlend:
    """For each stage of the horizon, the sources' `shares` and a `stretch` of each kept level."""

    shares: Floats
    stretch: Floats

    @classmethod
    def fit(
        cls, past: Floats, actual: Floats, days: Floats, stages: Ints, count: int, voting: Bools
    ) -> "DistributionBlend":
        """From rows × sources × `KEPT_LEVELS`, each worth so many `days`, for `count` stages."""
        shares, stretch = np.zeros((count, len(voting))), np.ones((count, len(KEPT)))
        shares[:, 0] = 1
        past = filled_in(past)[:, voting]
        for stage in np.unique(stages):
            own, outcomes, weights = (rows[stages == stage] for rows in (past, actual, days))
            shares[stage, voting] = found = learned_shares(own, outcomes, weights)
            stretch[stage] = _stretch(found @ own, outcomes, weights)
        return cls(shares, stretch)

    def shares_at(self, stages: Ints, grids: Floats, widening: Floats) -> Floats:
        """Rows × sources. The first knows what widens it, such as a gap, and then takes over."""
        shares = self.shares[stages] * ~np.isnan(grids[..., MEDIAN]) / widening[:, None] ** 4
        shares[:, 0] = 1 - shares[:, 1:].sum(axis=1)
        return shares

    def blended(self, stages: Ints, grids: Floats, shares: Floats) -> Floats:
        """Rows × `GRID_LEVELS`, from rows × sources × `GRID_LEVELS`."""
        grid = np.einsum("rs,rsl->rl", shares, np.nan_to_num(grids))
        stretch = np.array([np.interp(GRID_SCORES, GRID_SCORES[KEPT], own) for own in self.stretch])
        median = grid[:, [MEDIAN]]
        return np.sort(median + (grid - median) * stretch[stages])


def with_tails(grids: Floats) -> Floats:
    """Rows × sources × `GRID_LEVELS`; outer levels that one left out go on like the first's."""
    grids = grids.copy()
    for outward in (grids[..., MEDIAN:], grids[..., MEDIAN::-1]):
        for level, step in enumerate(np.diff(outward[:, :1]).transpose(2, 0, 1), 1):
            missing = np.isnan(outward[..., level])
            np.copyto(outward[..., level], outward[..., level - 1] + step, where=missing)
    return grids


def filled_in(past: Floats) -> Floats:
    """Rows × sources × levels, with the first source standing in where another gave nothing."""
    return np.where(np.isnan(past), past[:, :1], past)


def losses(quantiles: Floats, actual: Floats) -> Floats:
    """The pinball loss of rows × any × `KEPT_LEVELS`, summed over the levels."""
    errors = actual[:, None, None] - quantiles
    return errors @ KEPT_LEVELS - np.minimum(errors, 0).sum(axis=-1)


def learned_shares(past: Floats, actual: Floats, days: Floats) -> Floats:
    """The posterior mean, with the loss as the likelihood of an asymmetric Laplace distribution."""
    tried, seen = _lattice(past.shape[1]), days.sum()
    loss = np.log(days @ losses(tried @ past, actual) + 1e-300)
    belief = np.exp(EVIDENCE_PER_DAY * seen * (loss.min() - loss))
    shares = belief @ tried / belief.sum() * seen**2 / (seen**2 + DOUBT_DAYS**2)
    shares[0] += 1 - shares.sum()
    return shares


@cache
def _lattice(sources: int) -> Floats:
    ways = combinations_with_replacement(range(sources), PARTS)
    return np.array([np.bincount(way, minlength=sources) for way in ways]) / PARTS


def _stretch(quantiles: Floats, actual: Floats, days: Floats) -> Floats:
    """For each kept level, the factor on its distance from the median."""
    factors, median = np.ones(len(KEPT)), quantiles[:, len(KEPT) // 2]
    for side in (0, -1):
        apart = quantiles[:, side] - median
        if (rows := apart != 0).any():
            reach = (actual - median)[rows] / apart[rows]
            needed = weighted_quantile(reach, KEPT_LEVELS[-1], days[rows] + 1e-12)
            misses = days[rows].sum() * INDEPENDENT_PER_DAY * KEPT_LEVELS[0]
            belief = misses / (misses + DOUBT_MISSES)
            factors[side] = np.clip(needed, 1 / MOST_STRETCH, MOST_STRETCH) ** belief
    return factors
