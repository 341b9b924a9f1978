"""The Group Method of Data Handling (Ivakhnenko, 1968), as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from foreload.learners.bagging import Method
from foreload.learners.checks import require_choice, require_counts
from foreload.learners.combi import grow_combi
from foreload.learners.evolution import Evolution, grow
from foreload.learners.graph import Graph, Unit
from foreload.learners.inductive import InductiveClassifier, InductiveModel, InductiveRegressor
from foreload.learners.mia import RIDGE, grow_mia
from foreload.learners.ranking import Grown
from foreload.learners.ridge import solve_ridge
from foreload.learners.sampling import Sample
from foreload.learners.scaling import bounds
from foreload.learners.units import UNIT_TYPES, Polynomial

ALGORITHMS = ("mia", "combi", "modgmdh")
MODGMDH_CANDIDATES, MODGMDH_SURVIVORS = 35, 4


@dataclass(eq=False, repr=False)
class _GMDH(InductiveModel):
    algorithm: str = "mia"
    _: KW_ONLY
    degree: int = 2
    survivors: int | None = None
    max_layers: int = 10
    n_models: int = 1
    ensemble: str = "simple"
    random_state: Any = None

    def _method(self) -> Method:
        require_choice("algorithm", [self.algorithm], ALGORITHMS)
        require_counts(self, degree=1, max_layers=1)
        if self.survivors is not None:
            require_counts(self, survivors=1)
        return Method(self._grow, _refit)

    def _grow(self, samples: Sequence[Sample], rng: np.random.Generator) -> list[Grown]:
        if self.algorithm == "mia":
            return [grow_mia(s, self.degree, self.survivors, self.max_layers) for s in samples]
        if self.algorithm == "combi":
            return [grow_combi(sample, self.degree) for sample in samples]
        random_layers = Evolution(
            UNIT_TYPES,
            optimisers=["LM"],
            population=MODGMDH_CANDIDATES,
            generations=0,
            survivors=self.survivors or MODGMDH_SURVIVORS,
            max_layers=self.max_layers,
            niching="none",
            chained=True,
        )
        return grow(samples, random_layers, rng)


class GMDHRegressor(_GMDH, InductiveRegressor):
    """A polynomial model whose structure is chosen by its error on held-out rows.

    Args:
        algorithm: "mia" stacks layers of two-input polynomials; "combi" picks the terms of one
            polynomial; "modgmdh" stacks random units of GAME's eight types.
        degree: of COMBI's monomials. MIA's units are linear at 1 and quadratic above.
        survivors: units that a layer passes on. By default the number of features (4 to 24) for
            MIA, and 4 for ModGMDH.
        max_layers: a cap; the external criterion usually stops the growth first.
        n_models: members, each grown on a bootstrap sample. Credibility needs several.
        ensemble: "simple" averages them; "weighted" favours those with a low held-out error.
        random_state: seed.

    Examples:
        `GMDHRegressor("combi", degree=2).fit(X, y).equations()`
    """


class GMDHClassifier(_GMDH, InductiveClassifier):
    """GMDH for classes, with the arguments of `GMDHRegressor`.

    Examples:
        `GMDHClassifier("combi").fit(X, labels).predict_proba(new)`
    """


def _refit(sample: Sample, graph: Graph, rng: np.random.Generator) -> Graph:
    """With the structure chosen, solve each polynomial again, now on the check rows too."""
    graph, rows = graph.pruned(), sample.split.distinct
    values = list(sample.features[np.ix_(np.array(graph.columns), rows)].astype(float))
    target, units = sample.target[rows], []
    for unit in graph.units:
        response = unit.form.evaluate(unit.coefficients, np.array([values[i] for i in unit.inputs]))
        if isinstance(unit.form, Polynomial):
            design = response.by_coefficient()
            gram = design @ design.T
            solved = solve_ridge(gram, design @ target, RIDGE * (len(rows) + np.diag(gram)))
            values.append(solved @ design)
            units.append(Unit(unit.form, unit.inputs, solved, *map(float, bounds(values[-1]))))
        else:
            values.append(np.clip(response.output, unit.low, unit.high))
            units.append(unit)
    return replace(graph, units=tuple(units))
