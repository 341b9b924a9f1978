"""Train all coefficients of an evolved graph together, and close it with a wide unit."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats
from foreload.learners.graph import Graph, Unit, bounds
from foreload.learners.levenberg import levenberg_marquardt, normal_equations
from foreload.learners.sampling import Sample
from foreload.learners.units import FIXED_FORMS, Perceptron, Rational, Response, linear

BLOCK_ROWS = 2048
P = dict(nodes=12, weights=160, price=2.0, first=10, tol=1e-3, out=0.3, w=1.0)


@dataclass(frozen=True)
class Closing:
    steps: int
    nodes: int
    classes: bool
    bayesian: bool


@dataclass(frozen=True)
class Polished:
    """A trained graph, and its error once its effective parameters are paid for."""

    graph: Graph
    score: float


def polish(graph: Graph, features: Floats, target: Floats, steps: int, bayesian: bool) -> Polished:
    """Take up to `steps` Levenberg-Marquardt steps, and reset the units' clipping ranges."""
    graph = graph.pruned()
    trainer = _Trainer(graph, features, target)
    start = np.concatenate([unit.coefficients for unit in graph.units])
    with np.errstate(all="ignore"):
        if not np.isfinite(trainer.residuals(start)).all():
            return Polished(graph, np.inf)
    fit = levenberg_marquardt(
        trainer.residuals,
        trainer.equations,
        start,
        iterations=steps,
        bayesian=bayesian,
        tolerance=P["tol"],
    )
    units = zip(graph.units, np.split(fit.weights, trainer.cuts), strict=True)
    graph = replace(graph, units=tuple(Unit(u.form, u.inputs, c) for u, c in units))
    values = graph.nodes(features)[len(graph.columns) :]
    error = float(np.mean(np.square(target - values[-1])))
    share = fit.effective_parameters / len(target) if bayesian else 0
    return Polished(graph.with_bounds(*bounds(values)), error / max(1 - share, 1e-3) ** P["price"])


def finish(sample: Sample, graph: Graph, closing: Closing, rng: np.random.Generator) -> Graph:
    """The polished graph, with a closing unit if that pays for its parameters."""
    rows = sample.split.distinct
    features, target = sample.features[:, rows], sample.target[rows]
    plain = polish(
        graph,
        features,
        target,
        min(P["first"], closing.steps) if closing.nodes else closing.steps,
        closing.bayesian,
    )
    candidates = [plain]
    if closing.nodes and len(sample.columns):
        for closed in _closings(
            plain.graph.widened(sample.columns.tolist()), closing, len(rows), rng
        ):
            candidates.append(polish(closed, features, target, closing.steps, closing.bayesian))
    return min(candidates, key=lambda candidate: candidate.score).graph


def _closings(graph: Graph, closing: Closing, rows: int, rng: np.random.Generator) -> list[Graph]:
    leader = len(graph) - 1
    inputs = (*range(len(graph.columns)), leader)
    nodes = min(closing.nodes, P["weights"] // (len(inputs) + 2))
    if closing.classes:
        c = np.zeros(len(inputs) + 3)
        c[1:3] = 1, -2
        c[-1] = 4
        return [graph.extended(Unit(FIXED_FORMS["logistic"], inputs, c))]
    if nodes < 2:
        return [graph.extended(Unit(linear(len(inputs)), inputs, np.eye(len(inputs) + 1)[-1]))]
    hidden = rng.normal(0, 1, (nodes, len(inputs) + 1)) * P["w"] * 2 / np.sqrt(len(inputs))
    c = np.concatenate([hidden.ravel(), rng.normal(0, P["out"] / np.sqrt(nodes), nodes + 1)])
    wide = Unit(Perceptron((nodes,)), inputs, c)
    return [graph.extended(wide, Unit(linear(2), (leader, leader + 1), np.array([0.0, 1, 1])))]


class _Trainer:
    """Residuals and normal equations of a graph, by backpropagation in single precision.

    Units are not clipped here: a clipped unit has no gradient to lead it back.
    """

    def __init__(self, graph: Graph, features: Floats, target: Floats) -> None:
        self.graph, self.target = graph, target
        self.cuts = np.cumsum([len(unit.coefficients) for unit in graph.units])[:-1]
        self.blocks = [slice(at, at + BLOCK_ROWS) for at in range(0, len(target), BLOCK_ROWS)]
        self.values = np.empty((len(graph), len(target)), np.float32)
        self.values[: len(graph.columns)] = features[list(graph.columns)]
        self.weights = np.empty(0)
        self.responses: list[list[Response]] = []

    def residuals(self, weights: Floats) -> Floats:
        coefficients = np.split(weights.astype(np.float32), self.cuts)
        self.weights = weights
        self.responses = [self._forward(coefficients, self.values[:, b]) for b in self.blocks]
        return self.target - self.values[-1]

    def equations(self, weights: Floats, errors: Floats) -> tuple[Floats, Floats]:
        if weights is not self.weights:
            self.residuals(weights)
        blocks = zip(self.responses, self.blocks, strict=True)
        return normal_equations((self._jacobian(r).T, errors[block]) for r, block in blocks)

    def _forward(self, coefficients: list[Floats], values: Floats) -> list[Response]:
        responses = []
        for node, (unit, c) in enumerate(zip(self.graph.units, coefficients, strict=True)):
            responses.append(unit.form.evaluate(c, values.take(unit.inputs, axis=0)))
            output = responses[-1].output
            rejected = isinstance(unit.form, Rational) and unit.form.has_pole(c, output)
            values[len(self.graph.columns) + node] = np.nan if rejected else output
        return responses

    def _jacobian(self, responses: list[Response]) -> Floats:
        features, rows = len(self.graph.columns), len(responses[0].output)
        jacobian = np.empty((len(self.weights), rows), np.float32)
        influence = np.zeros((len(responses), rows), np.float32)
        influence[-1] = 1
        parts = np.split(jacobian, self.cuts)
        for at, unit in reversed(list(enumerate(self.graph.units))):
            np.multiply(responses[at].by_coefficient(), influence[at], out=parts[at])
            if fed := [
                (i, node - features) for i, node in enumerate(unit.inputs) if node >= features
            ]:
                slopes = responses[at].by_input()
                for position, source in fed:
                    influence[source] += slopes[position] * influence[at]
        return jacobian
