"""A genetic search for the plots on which a model moves most while its members agree."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances_argmin

from foreload.arrays import Floats, Ints
from foreload.learners.checks import validated
from foreload.learners.inductive import InductiveRegressor
from foreload.learners.responses import Model, columns_of
from foreload.learners.scaling import MARGIN

POPULATION, GENERATIONS = 100, 20
MUTATION_RATE, MUTATION_SIZE = 0.3, 0.15
# Coarser than a plot: the search only ranks views, and evaluates thousands.
CURVE_POINTS, SURFACE_POINTS = 20, 7
# Only the highest-ranked other inputs are genes; the rest come with the row that those pick.
SEARCHED_INPUTS = 12
# Rows that a view may pass through: more give a finer choice, and each is compared with each view.
MAX_ROWS = 2000
NARROWEST = 0.1
# As shares of the target's range: the least disagreement counted, and the most that is credible.
LEAST_SPREAD, CREDIBLE_SPREAD = 0.005, 0.05
# Views closer than this, as a root mean square over their genes, are the same niche.
NICHE_RADIUS = 0.2


@dataclass(frozen=True)
class View:
    """Arguments for `response_curve` or `response_surface`, and how interesting the plot is."""

    fixed: dict[str, float]
    fitness: float
    span: tuple[float, float] | None = None


def interesting_curves(
    model: Model, X: ArrayLike, feature: str, count: int = 3, output: int = 0, seed: int = 0
) -> list[View]:
    """Up to `count` unlike views along one input, each through a row of `X`, best first.

    Fitness is width × rise × share within the target's range ÷ the members' disagreement.
    `output` counts a classifier's models.
    """
    probe = _Probe(model, X, [feature], output)

    def interval(genes: Floats) -> tuple[Floats, Floats]:
        width = NARROWEST + (1 - NARROWEST) * genes[..., -1]
        return genes[..., -2] * (1 - width), width

    def fitness(genes: Floats) -> Floats:
        start, width = interval(genes)
        sweep = start[:, None] + width[:, None] * np.linspace(0, 1, CURVE_POINTS)
        outputs = probe.outputs(genes[:, :-2], sweep[..., None])
        clipped = np.clip(outputs, 0, 1)
        spread = np.maximum(np.ptp(clipped, axis=0).mean(axis=1), LEAST_SPREAD) / width
        # Alone, the ratio would still prefer a steep curve that no two members agree on.
        spread *= np.maximum(clipped.std(axis=0).max(axis=1) / CREDIBLE_SPREAD, 1) ** 2
        rise, inside = np.ptp(clipped.mean(axis=0), axis=1), (clipped == outputs).mean(axis=(0, 2))
        return width * rise * inside / spread

    views = []
    for genes, score in _search(fitness, probe, 2, count, seed):
        start, width = interval(genes)
        low, high = probe.values(probe.swept, np.array([[start], [start + width]]))[:, 0].tolist()
        views.append(View(probe.fixed(genes[:-2]), score, (low, high)))
    return views


def interesting_surfaces(
    model: Model, X: ArrayLike, x: str, y: str, count: int = 3, output: int = 0, seed: int = 0
) -> list[View]:
    """Up to `count` unlike views over two inputs, each through a row of `X`, best first.

    Fitness is the credible share of the grid × the mean's variation there along x × that along y.
    """
    probe, axis = _Probe(model, X, [x, y], output), np.linspace(0, 1, SURFACE_POINTS)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)

    def fitness(genes: Floats) -> Floats:
        outputs = np.clip(probe.outputs(genes, grid[None]), 0, 1)
        outputs = outputs.reshape(*outputs.shape[:2], SURFACE_POINTS, SURFACE_POINTS)
        credible = outputs.std(axis=0) <= CREDIBLE_SPREAD
        mean = np.where(credible, outputs.mean(axis=0), np.nan)
        across, along = (np.nansum(np.abs(np.diff(mean, axis=a)), axis=(1, 2)) for a in (1, 2))
        return credible.mean(axis=(1, 2)) * across * along

    found = _search(fitness, probe, 0, count, seed)
    return [View(probe.fixed(genes), score) for genes, score in found]


class _Probe:
    """The model on the unit cube: inputs and outputs as shares of their training ranges."""

    def __init__(self, model: Model, X: ArrayLike, features: list[str], output: int) -> None:
        self.swept, self.names = columns_of(model, features), model.input_names_
        graphs = [[member[output]] for member in model.ensemble_.graphs]
        self.ensemble = replace(model.ensemble_, graphs=graphs)
        used = {column for (graph,) in graphs for column in graph.columns} - set(self.swept)
        ranked = np.argsort(-model.feature_importances_, kind="stable").tolist()
        self.searched = [column for column in ranked if column in used][:SEARCHED_INPUTS]
        table = validated(model, X, reset=False)
        self.rows = table[:: -(-len(table) // MAX_ROWS)]
        above = (self.rows - self.ensemble.inputs.low)[:, self.searched]
        self.places = above / self._ranges(self.searched)
        self.margin = MARGIN * isinstance(model, InductiveRegressor)

    def values(self, columns: list[int], shares: Floats) -> Floats:
        return self.ensemble.inputs.low[columns] + shares * self._ranges(columns)

    def nearest(self, genes: Floats) -> Ints:
        """The row that each set of genes (views, searched) stands for."""
        if not self.searched:
            return np.zeros(len(genes), int)
        return pairwise_distances_argmin(genes, self.places)

    def fixed(self, genes: Floats) -> dict[str, float]:
        row = self.rows[self.nearest(genes[None])[0]].tolist()
        return {name: row[at] for at, name in enumerate(self.names) if at not in self.swept}

    def outputs(self, genes: Floats, sweep: Floats) -> Floats:
        """(members, views, points), from genes (views, searched) and (views, points, swept)."""
        rows = self.rows[self.nearest(genes), None].repeat(sweep.shape[1], axis=1)
        rows[..., self.swept] = self.values(self.swept, sweep)
        outputs = self.ensemble.outputs(rows.reshape(-1, rows.shape[-1]))
        last = self.ensemble.graphs[0][0].units[-1]
        shares = (outputs - last.low) / (last.high - last.low or 1)
        return (shares * (1 + 2 * self.margin) - self.margin).reshape(-1, *rows.shape[:2])

    def _ranges(self, columns: list[int]) -> Floats:
        return (self.ensemble.inputs.high - self.ensemble.inputs.low)[columns]


def _search(
    fitness: Callable[[Floats], Floats], probe: _Probe, free: int, count: int, seed: int
) -> list[tuple[Floats, float]]:
    """Deterministic crowding on the unit cube; the best of each niche, best first.

    The genes are a row's place, then `free` more. A child moves to the nearest row: correlated
    inputs fill little of the cube, and some of its points, such as two categories at once, cannot
    occur.
    """
    rng, placed = np.random.default_rng(seed), len(probe.searched)
    members = np.c_[rng.choice(probe.places, POPULATION), rng.random((POPULATION, free))]
    size = placed + free
    scores = fitness(members)
    for _ in range(GENERATIONS if size else 0):
        order = rng.permutation(POPULATION)
        members, scores = members[order], scores[order]
        parents = members.reshape(2, POPULATION // 2, size)
        children = np.where(rng.random(parents.shape[1:]) < 0.5, parents, parents[::-1])
        mutated = rng.random(children.shape) < MUTATION_RATE
        children = np.clip(children + mutated * rng.normal(0, MUTATION_SIZE, children.shape), 0, 1)
        straight, crossed = (
            np.linalg.norm(parents - match, axis=2).sum(axis=0)
            for match in (children, children[::-1])
        )
        matched = np.where((crossed < straight)[:, None], children[::-1], children)
        children = matched.reshape(-1, size)
        children[:, :placed] = probe.places[probe.nearest(children[:, :placed])]
        reached = fitness(children)
        better = reached > scores
        members[better], scores[better] = children[better], reached[better]
    peaks: list[tuple[Floats, float]] = []
    telling = placed or size  # At full width, spans with different genes are the same.
    for at in np.argsort(-scores, kind="stable"):
        gaps = (np.linalg.norm((members[at] - genes)[:telling]) for genes, _ in peaks)
        if all(gap > NICHE_RADIUS * telling**0.5 for gap in gaps):
            peaks.append((members[at], float(scores[at])))
    return peaks[:count]
