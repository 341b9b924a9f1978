"""The newsvendor's quantile of each market period's total.

With a shortfall costing s and a surplus o for each unit, the expected cost is least at the
s / (s + o) quantile. A risk-averse bid moves all those quantiles by one step in normal score,
chosen to minimise (1 − aversion) · expected cost + aversion · CVaR of the cost of the whole bid.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from foreload.arrays import Floats
from foreload.decisions.settings import BidSettings
from foreload.forecasting.results.distribution import normal_scores

# A cost of zero on one side would ask for an endless bid; it stops at this quantile.
MOST_LEVEL = 0.999
SHIFTS = np.linspace(-1.5, 1.5, 61)


@dataclass(frozen=True, eq=False)
class Imbalance:
    """The cost of each unit short and each unit over, by period."""

    shortfall: Floats
    surplus: Floats

    @property
    def levels(self) -> Floats:
        both = self.shortfall + self.surplus
        levels = np.divide(self.shortfall, both, out=np.full(len(both), 0.5), where=both > 0)
        return np.clip(levels, 1 - MOST_LEVEL, MOST_LEVEL)

    def cost(self, need: Floats, held: Floats) -> Floats:
        return np.where(need > held, self.shortfall, -self.surplus) * (need - held)


def cvar(costs: Floats, level: float) -> float:
    """The mean of the worst 1 − `level` of equally likely costs."""
    return float(np.sort(costs)[-max(1, round((1 - level) * len(costs))) :].mean())


def risk_adjusted(
    need: Floats, ordered: Floats, imbalance: Imbalance, settings: BidSettings
) -> Floats:
    """Each period's level, from paths × periods of `need` and the same sorted along the paths."""
    if not settings.risk_aversion:
        return imbalance.levels

    def objective(levels: Floats) -> float:
        costs = imbalance.cost(need, quantiles(ordered, levels)).sum(axis=1)
        tail = cvar(costs, settings.cvar_level)
        return (1 - settings.risk_aversion) * costs.mean() + settings.risk_aversion * tail

    shifted = np.vectorize(NormalDist().cdf)(normal_scores(imbalance.levels) + SHIFTS[:, None])
    return min(np.clip(shifted, 1 - MOST_LEVEL, MOST_LEVEL), key=objective)


def quantiles(ordered: Floats, levels: Floats) -> Floats:
    """Each period's quantile at its own level, from paths × periods sorted along the paths."""
    rank = levels * len(ordered) - 0.5
    below, period = rank.astype(int), np.arange(len(levels))
    low, high = ordered[below, period], ordered[below + 1, period]
    return low + (rank - below) * (high - low)
