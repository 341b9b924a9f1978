"""The newsvendor's quantile of each market period's total.

With a shortfall costing s and a surplus o for each unit, the expected cost is least at the
s / (s + o) quantile. A risk-averse bid moves all those quantiles by one step in normal score,
chosen to minimise (1 − aversion) · expected cost + aversion · CVaR of the cost of the whole bid.

The expected cost is nearly flat far from the median, so a cost near zero would move the position a
long way for almost no gain. The quantile is therefore bounded.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from foreload.arrays import Floats
from foreload.decisions.settings import BidSettings
from foreload.forecasting.results.distribution import normal_scores

SHIFTS = np.linspace(-1.5, 1.5, 61)


@dataclass(frozen=True, eq=False)
class Imbalance:
    """The cost of each unit short and each unit over, by period."""

    shortfall: Floats
    surplus: Floats

    def levels(self, most: float) -> Floats:
        """The quantiles of least expected cost, from 1 − `most` to `most`.

        No cost counts for less than 1 − `most` of the usual sum of the two. So a period in which
        both are near zero gets the median, whatever their ratio.
        """
        least = (1 - most) * np.median(self.shortfall + self.surplus)
        shortfall, surplus = np.maximum([self.shortfall, self.surplus], least)
        both = shortfall + surplus
        levels = np.divide(shortfall, both, out=np.full(len(both), 0.5), where=both > 0)
        return np.clip(levels, 1 - most, most)

    def cost(self, need: Floats, held: Floats) -> Floats:
        return np.where(need > held, self.shortfall, -self.surplus) * (need - held)


def cvar(costs: Floats, level: float) -> float:
    """The mean of the worst 1 − `level` of equally likely costs."""
    return float(np.sort(costs)[-max(1, round((1 - level) * len(costs))) :].mean())


def risk_adjusted(
    need: Floats, ordered: Floats, imbalance: Imbalance, settings: BidSettings
) -> Floats:
    """Each period's level, from paths × periods of `need` and the same sorted along the paths."""
    most = settings.furthest_quantile
    neutral = imbalance.levels(most)
    if not settings.risk_aversion:
        return neutral

    def objective(levels: Floats) -> float:
        costs = imbalance.cost(need, quantiles(ordered, levels)).sum(axis=1)
        tail = cvar(costs, settings.cvar_level)
        return (1 - settings.risk_aversion) * costs.mean() + settings.risk_aversion * tail

    shifted = np.vectorize(NormalDist().cdf)(normal_scores(neutral) + SHIFTS[:, None])
    return min(np.clip(shifted, 1 - most, most), key=objective)


def quantiles(ordered: Floats, levels: Floats) -> Floats:
    """Each period's quantile at its own level, from paths × periods sorted along the paths."""
    rank = levels * len(ordered) - 0.5
    below, period = rank.astype(int), np.arange(len(levels))
    low, high = ordered[below, period], ordered[below + 1, period]
    return low + (rank - below) * (high - low)
