"""Grow GAME models layer by layer (Kordík, 2006).

All models of an ensemble grow in step, so that each generation of all their populations is fitted
in the same few array operations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from foreload.arrays import Floats
from foreload.learners.crowding import Individual, Population
from foreload.learners.fitting import ONE, Fitted, Request, Workbench, fit_units
from foreload.learners.genome import GenePool, Genome
from foreload.learners.graph import Graph, Unit
from foreload.learners.optimisers.problem import FAILED
from foreload.learners.ranking import Grown, merits, niche_votes, reach
from foreload.learners.sampling import Sample

PENALTIES = ("none", "complexity", "noise")
# Rows (fit, check) for a candidate and for a survivor: more rank units better, and take longer.
CANDIDATE_ROWS, SURVIVOR_ROWS = (200, 300), (2800, 1200)
PROBE_ROWS = 50
# A rational unit has a coefficient for each pair of inputs, so deep layers stop widening here.
MAX_INPUTS = 12
# Growth stops when a layer gains less than this share of what all before it gained.
LEAST_GAIN = 1 / 30
# On scaled data, a criterion this low is a perfect fit in single precision.
PERFECT = 1e-8
# The ridge on a unit is that of a Gaussian prior with this variance on its coefficients.
PRIOR_VARIANCE = 4.0
# With a penalty, a polynomial's error is doubled at this size: its factors plus so much a term.
# The noise penalty multiplies the size by this, the target's variance and the error.
DOUBLING_SIZE, TERM_SIZE, NOISE_PENALTY = 50, 0.5, 100


@dataclass(frozen=True)
class Evolution:
    """How layers are evolved; `GAMERegressor` describes the settings.

    `chained` selects ModGMDH's wiring: one more input, and two of them from the previous layer.
    """

    units: Sequence[str]
    optimisers: Sequence[str]
    population: int
    generations: int
    survivors: int
    max_layers: int
    niching: str = "both"
    penalty: str = "none"
    stop_early: bool = True
    chained: bool = False


def grow(samples: Sequence[Sample], settings: Evolution, rng: np.random.Generator) -> list[Grown]:
    """One model for each sample; their splits must have equal lengths."""
    split, features = samples[0].split, max(len(sample.columns) for sample in samples)
    fit_rows = min(len(split.fit), SURVIVOR_ROWS[0])
    rows = fit_rows + min(len(split.check), SURVIVOR_ROWS[1])
    nodes = features + settings.max_layers * settings.survivors + 2
    values = np.zeros((len(samples), nodes, rows), np.float32)
    targets = np.zeros((len(samples), rows), np.float32)
    values[:, ONE] = 1
    for index, sample in enumerate(samples):
        chosen = np.concatenate([sample.split.fit[:fit_rows], sample.split.check])[:rows]
        values[index, : len(sample.columns)], targets[index] = sample.take(chosen)
    growing = models = [
        _GrowingModel(index, sample, settings, values[index], float(targets[index].var()))
        for index, sample in enumerate(samples)
    ]
    while growing:
        # Half the error so far stands in for the noise that the next layer will be left with.
        noise = np.array([max(model.criteria[-1] / 2, 1e-5) for model in models])
        full = Workbench(values, targets, fit_rows, noise / (PRIOR_VARIANCE * fit_rows))
        populations = _evolve_layer(growing, _subsample(full, rng), settings, rng)
        chosen_units = [m.choose(p) for m, p in zip(growing, populations, strict=True)]
        requests = [
            Request(model.index, unit.genome, unit.coefficients)
            for model, units in zip(growing, chosen_units, strict=True)
            for unit in units
        ]
        refitted = iter(fit_units(full, requests, rng))
        growing = [
            model
            for model, population, units in zip(growing, populations, chosen_units, strict=True)
            if model.add_layer(population, [(unit.genome, next(refitted)) for unit in units])
        ]
    return [model.grown() for model in models]


def _subsample(full: Workbench, rng: np.random.Generator) -> Workbench:
    fit = rng.permutation(full.fit_rows)[: CANDIDATE_ROWS[0]]
    check = rng.permutation(np.arange(full.fit_rows, full.targets.shape[1]))[: CANDIDATE_ROWS[1]]
    rows = np.concatenate([fit, check])
    decay = full.decay * full.fit_rows / len(fit)
    return Workbench(
        full.values.take(rows, axis=2), full.targets.take(rows, axis=1), len(fit), decay
    )


def _evolve_layer(
    models: list["_GrowingModel"], bench: Workbench, settings: Evolution, rng: np.random.Generator
) -> list[Population]:
    # Populations soon breed units that they have seen before; those are not fitted again.
    seen: dict[tuple[int, Genome], Individual] = {}

    def fit(broods: dict[int, list[Genome]]) -> dict[int, list[Individual]]:
        asked = dict.fromkeys((at, genome) for at, brood in broods.items() for genome in brood)
        new = [key for key in asked if key not in seen]
        requests = [Request(models[at].index, genome) for at, genome in new]
        for (at, genome), fitted in zip(new, fit_units(bench, requests, rng), strict=True):
            seen[at, genome] = models[at].individual(genome, fitted)
        return {at: [seen[at, genome] for genome in brood] for at, brood in broods.items()}

    pools = [model.gene_pool(Random(int(rng.integers(2**63)))) for model in models]
    first = {
        at: [pool.draw(2 if settings.chained else 1) for _ in range(settings.population)]
        for at, pool in enumerate(pools)
    }
    populations = [Population(m, pools[at], settings.niching) for at, m in fit(first).items()]
    for _ in range(settings.generations):
        broods = {at: p.breed() for at, p in enumerate(populations) if not p.converged}
        for at, children in fit(broods).items():
            populations[at].select(children)
    return populations


class _GrowingModel:
    """The layers of one model that are frozen so far."""

    def __init__(
        self, index: int, sample: Sample, settings: Evolution, values: Floats, variance: float
    ) -> None:
        self.index, self.settings, self.values = index, settings, values
        self.graph = Graph(tuple(sample.columns.tolist()), ())
        self.layers = [range(len(self.graph))]
        self.reaches = [1 << node for node in self.layers[0]]
        self.criteria = [variance]  # the best of each layer, after that of no layer at all
        self.niches = np.zeros(len(self.graph))
        self.merits: list[float] = []
        self.history: list[tuple[int, int, float, float]] = []

    def gene_pool(self, random: Random) -> GenePool:
        limit = min(len(self.layers) + self.settings.chained, MAX_INPUTS)
        return GenePool(self.layers, limit, self.settings.units, self.settings.optimisers, random)

    def individual(self, genome: Genome, fitted: Fitted) -> Individual:
        probe = fitted.output[-PROBE_ROWS:]
        return Individual(
            genome,
            fitted.coefficients,
            self._criterion(genome, fitted.error),
            sum(1 << node for node in genome.inputs),
            reach(genome.inputs, self.reaches),
            probe.copy() if fitted.error < FAILED else np.zeros_like(probe),
        )

    def choose(self, population: Population) -> list[Individual]:
        worst = self.criteria[-1] if len(self.layers) > 1 else np.inf
        return population.survivors(self.settings.survivors, worst)

    def add_layer(self, population: Population, units: list[tuple[Genome, Fitted]]) -> bool:
        """Freeze the layer if it is good enough, and say whether to grow another."""
        layer = len(self.layers)
        self.history += [(layer, i, *row) for i, row in enumerate(population.history)]
        units = [(genome, fitted) for genome, fitted in units if fitted.error < FAILED]
        # Worst first, so that the leader is the graph's last unit and hence its output.
        units.sort(key=lambda unit: -self._criterion(unit[0], unit[1].error))
        criteria = [self._criterion(genome, fitted.error) for genome, fitted in units]
        if not units or not self._is_progress(criteria[-1]):
            return False
        self.layers.append(range(len(self.graph), len(self.graph) + len(units)))
        for genome, (coefficients, output, low, high, _) in units:
            self.values[len(self.graph)] = output
            self.reaches.append(reach(genome.inputs, self.reaches))
            self.graph = self.graph.extended(
                Unit(genome.form, genome.inputs, coefficients, low, high)
            )
        self.criteria.append(criteria[-1])
        self.merits += merits(criteria)
        self.niches += niche_votes((m.reach for m in population.members), len(self.niches))
        return layer < self.settings.max_layers and criteria[-1] > PERFECT

    def grown(self) -> Grown:
        return Grown(self.graph, self.niches, self.merits, self.history)

    def _is_progress(self, criterion: float) -> bool:
        if len(self.layers) == 1 or not self.settings.stop_early:
            return True
        gain, earlier_gains = self.criteria[-1] - criterion, self.criteria[1] - self.criteria[-1]
        return gain > 0 and gain >= LEAST_GAIN * earlier_gains

    def _criterion(self, genome: Genome, error: float) -> float:
        if self.settings.penalty == "none" or genome.unit != "polynomial":
            return error
        size = sum(TERM_SIZE + len(term) for term in genome.monomials) / DOUBLING_SIZE
        if self.settings.penalty == "noise":
            size *= NOISE_PENALTY * self.criteria[0] * error
        return error * (1 + size)
