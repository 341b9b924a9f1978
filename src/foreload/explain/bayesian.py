"""A Bayesian network over a few categorical columns, small enough for exact answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints

MOST_PARENTS = 3
# Each row of a table is drawn toward the column's overall shares, with the weight of so many days.
PRIOR_DAYS = 2.0
# An arrow must raise the log evidence by this much, since neighbouring days are not independent.
ARROW_COST = 2.0


@dataclass(frozen=True, eq=False)
class BayesianNetwork:
    """For each node its `states`, its `parents`, and a table of parents' states × its own."""

    states: dict[str, list[str]]
    parents: dict[str, tuple[str, ...]]
    tables: dict[str, Floats]

    @classmethod
    def learn(cls, rows: pd.DataFrame) -> "BayesianNetwork":
        """Give each column the earlier columns under which its values are most probable."""
        states = {str(name): list(column.cat.categories) for name, column in rows.items()}
        codes = {name: rows[name].cat.codes.to_numpy() for name in states}
        parents, tables = {}, {}
        for rank, name in enumerate(states):
            earlier = list(states)[:rank]
            sets = [s for size in range(MOST_PARENTS + 1) for s in combinations(earlier, size)]
            counts = {s: _counts([*s, name], codes, states) for s in sets}
            prior = PRIOR_DAYS * (counts[()] + 0.5) / (counts[()] + 0.5).sum()
            scores = {s: _log_evidence(counts[s], prior) - ARROW_COST * len(s) for s in sets}
            parents[name] = max(scores, key=scores.__getitem__)
            smoothed = counts[parents[name]] + prior
            tables[name] = smoothed / smoothed.sum(axis=-1, keepdims=True)
        return cls(states, parents, tables)

    @cached_property
    def joint(self) -> Floats:
        """The probability of every combination, with an axis for each node."""
        axes = {name: axis for axis, name in enumerate(self.states)}
        factors: list = []
        for name, table in self.tables.items():
            factors += [table, [axes[node] for node in (*self.parents[name], name)]]
        return np.einsum(*factors, list(axes.values()))

    def posterior(self, node: str, given: Mapping[str, str]) -> Floats:
        """The probability of each state of `node`, given the states of some others."""
        cells = tuple(
            states.index(given[name]) if name in given else slice(None)
            for name, states in self.states.items()
        )
        axis = [name for name in self.states if name not in given].index(node)
        chances = np.moveaxis(self.joint[cells], axis, 0).reshape(len(self.states[node]), -1)
        return chances.sum(axis=1) / chances.sum()


def _counts(family: list[str], codes: dict[str, Ints], states: dict[str, list[str]]) -> Floats:
    counts = np.zeros([len(states[name]) for name in family])
    np.add.at(counts, tuple(codes[name] for name in family), 1)
    return counts


def _log_evidence(counts: Floats, prior: Floats) -> float:
    """The Dirichlet-multinomial marginal likelihood (Cooper and Herskovits, 1992)."""
    from scipy.special import gammaln

    rows = gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum(axis=-1))
    return float(rows.sum() + (gammaln(prior + counts) - gammaln(prior)).sum())
