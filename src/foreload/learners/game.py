"""GAME, the Group of Adaptive Models Evolution (Kordík, 2006), as scikit-learn estimators."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import is_classifier

from foreload.learners.bagging import Method
from foreload.learners.checks import require_choice, require_counts
from foreload.learners.closing import Closing, finish
from foreload.learners.crowding import NICHING
from foreload.learners.evolution import PENALTIES, Evolution, grow
from foreload.learners.inductive import InductiveClassifier, InductiveModel, InductiveRegressor
from foreload.learners.optimisers import OPTIMISERS
from foreload.learners.sampling import CRITERIA
from foreload.learners.units import UNIT_TYPES
from foreload.learners.wide import narrowed


@dataclass(eq=False, repr=False)
class _GAME(InductiveModel):
    n_models: int = 6
    _: KW_ONLY
    ensemble: str = "simple"
    units: str | Sequence[str] = "all"
    optimiser: str | Sequence[str] = "LM"
    niching: str = "both"
    population: int = 15
    generations: int = 8
    survivors: int = 3
    max_layers: int = 12
    criterion: str = "held-out"
    penalty: str = "none"
    polish_steps: int = 50
    closing_nodes: int = 12
    wide: bool = True
    random_state: Any = None

    def _method(self) -> Method:
        require_counts(self, population=2, generations=0, survivors=1, max_layers=1)
        require_counts(self, polish_steps=0, closing_nodes=0)
        require_choice("niching", [self.niching], NICHING)
        require_choice("criterion", [self.criterion], CRITERIA)
        require_choice("penalty", [self.penalty], PENALTIES)
        evolution = Evolution(
            _alleles("units", self.units, UNIT_TYPES),
            _alleles("optimiser", self.optimiser, OPTIMISERS),
            self.population,
            self.generations,
            self.survivors,
            self.max_layers,
            self.niching,
            self.penalty,
            stop_early=self.criterion != "none",
        )
        closing = Closing(
            self.polish_steps, self.closing_nodes, is_classifier(self), self.criterion != "none"
        )
        screens = self.wide and closing.steps and closing.nodes and closing.regularised
        return Method(
            lambda samples, rng: grow(samples, evolution, rng),
            lambda sample, graph, rng: finish(sample, graph, closing, rng),
            self.criterion,
            lambda sample, rng: narrowed(sample, closing.classes, rng) if screens else sample,
        )


class GAMERegressor(_GAME, InductiveRegressor):
    """An ensemble of networks that evolve layer by layer from units of eight types.

    Args:
        n_models: members, each grown on a bootstrap sample. A lone model takes all rows, and its
            credibility then rests on the distance from the training range alone.
        ensemble: "simple" averages them; "weighted" favours those with a low held-out error.
        units: "all", or one or more of linear, polynomial, gaussian, sine, logistic, exponential,
            rational and perceptron.
        optimiser: "all", or one or more of LM, QN, CG, DE, palDE, SADE, PSO, HGAPSO, ACO, CACO, OS
            and SOS; several compete as a gene.
        niching: deterministic crowding by "genotype" distance, "error" distance or "both"; "none"
            is a plain genetic algorithm.
        population: units in each layer's genetic algorithm.
        generations: the most that it runs for.
        survivors: units that a layer passes on.
        max_layers: a cap; the external criterion usually stops the growth first.
        criterion: the rows that choose the structure: "held-out" or "all-rows". "none" fits the
            training rows as closely as possible, stacking closing units without regularisation.
        penalty: on a polynomial's size: "none", "complexity", or "noise" (scaled by the error).
        polish_steps: most Levenberg-Marquardt steps over all coefficients of the evolved graph.
        closing_nodes: most nodes of a last unit that reads every feature, kept only if it pays for
            its parameters. 0 gives the purely evolved graph, and shorter equations.
        wide: where rows are few for the inputs, cross-validate how many inputs count; evolve on
            those if they are few, or close with a kernel machine on all. It needs independent rows.
        random_state: seed.

    Attributes:
        ensemble_: the graphs, their weights and the scaling.
        member_errors_: each member's held-out mean squared error, on the scaled target.

    Examples:
        `GAMERegressor(random_state=0).fit(X, y).equations()`
    """


class GAMEClassifier(_GAME, InductiveClassifier):
    """GAME for classes, with the arguments of `GAMERegressor`.

    Examples:
        `GAMEClassifier(random_state=0).fit(X, labels).predict_proba(new)`
    """


def _alleles(name: str, setting: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    chosen = tuple(
        known if setting == "all" else [setting] if isinstance(setting, str) else setting
    )
    require_choice(name, chosen, known)
    return chosen
