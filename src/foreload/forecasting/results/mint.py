"""Minimum-trace reconciliation (Wickramasuriya, Athanasopoulos and Hyndman, 2019).

Values have the series on their first axis: the totals, then the series at the bottom. With
C = [I, −S] and the errors' covariance W, the coherent values are y − W C' (C W C')⁻¹ C y.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.config.hierarchy import Totals, members

# When paths are made to add up, a total gives way by this share of what its parts do.
GIVE_OF_A_TOTAL = 1e-3
# The usual intensity takes the rows as independent, whereas load errors last for hours and change
# with the season. Less shrinkage than this chases chance correlations; more ignores real ones.
LEAST_SHRINKAGE = 0.3


@dataclass(frozen=True, eq=False)
class Sums:
    names: list[str]
    summing: Any  # Sparse S: totals × bottom series.

    @classmethod
    def of(cls, totals: Totals) -> "Sums":
        from scipy.sparse import coo_array

        names = members(totals)
        column = {name: at for at, name in enumerate(names[len(totals) :])}
        cells = [(row, column[part]) for row, parts in enumerate(totals.values()) for part in parts]
        return cls(names, coo_array((np.ones(len(cells)), np.transpose(cells))).tocsr())

    @property
    def totals(self) -> int:
        return int(self.summing.shape[0])

    def gaps(self, values: Floats) -> Floats:
        """By how much each total exceeds the sum of its parts: C y."""
        return np.asarray(values[: self.totals] - self.summing @ values[self.totals :])

    def from_bottom(self, values: Floats) -> Floats:
        """`values` with each total replaced by the sum of its parts."""
        bottom = values[self.totals :]
        return np.concatenate([self.summing @ bottom, bottom])

    def gain(self, variances: Floats, factors: Floats | None = None) -> Floats:
        """Series × totals: each series' share of each gap, for W = diag(variances) + F F'."""
        spread = (
            np.concatenate([np.eye(self.totals), -self.summing.T.toarray()]) * variances[:, None]
        )
        if factors is not None:
            spread += factors @ self.gaps(factors).T
        inner = self.gaps(spread)
        scale = np.sqrt(np.where(np.diag(inner) > 0, np.diag(inner), 1))  # Totals differ in size.
        inverse = np.linalg.pinv(inner / np.outer(scale, scale), hermitian=True)
        return np.asarray(spread @ (inverse / np.outer(scale, scale)))


def shrunk_covariance(errors: Floats, least: float = LEAST_SHRINKAGE) -> tuple[Floats, Floats]:
    """Variances and factors of W, from series × rows of errors, shrunk towards its diagonal.

    The intensity is Schäfer and Strimmer's (2005), or `least`. No matrix of series × series is
    formed when there are fewer rows than series.
    """
    rows = errors.shape[1]
    variances = (errors**2).mean(axis=1)
    standard = errors / np.sqrt(np.where(variances > 0, variances, 1))[:, None]
    squares = standard**2
    gram = standard @ standard.T if len(errors) < rows else standard.T @ standard
    # Sums over the pairs of different series: of squared correlations, and of their variances.
    signal = (gram**2).sum() / rows**2 - np.count_nonzero(variances)
    products = ((squares.sum(axis=0) ** 2).sum() - (squares**2).sum()) / rows
    noise = (products - signal) / (rows - 1)
    intensity = float(np.clip(noise / signal, least, 1)) if signal > 0 else 1.0
    return intensity * variances, errors * np.sqrt((1 - intensity) / rows)


def coherent_paths(
    totals: Totals, paths: Mapping[str, Floats], bounded: Mapping[str, Any], fixed: set[str]
) -> dict[str, Floats]:
    """Sample paths that add up. The totals keep their spread, and the parts share what is left.

    `bounded` keeps each series' values within its bounds, and those in `fixed` are not moved.
    Nor is an interval that has one value on all paths, as in an outage.
    """
    sums = Sums.of(totals)
    values = np.array([paths[name].ravel() for name in sums.names])
    give = np.array([paths[name].var(axis=0).mean() * (name not in fixed) for name in sums.names])
    give = sums.from_bottom(give)
    give[: sums.totals] *= GIVE_OF_A_TOTAL
    shape = paths[sums.names[0]].shape
    varies = np.array([np.tile(np.ptp(paths[name], axis=0) > 0, shape[0]) for name in sums.names])
    values -= sums.gain(give) @ sums.gaps(values) * varies
    for row, name in enumerate(sums.names):
        values[row] = bounded[name](values[row])
    return dict(zip(sums.names, sums.from_bottom(values).reshape(-1, *shape), strict=True))
