"""Finish an evolved graph: polish it, and close it with a unit that reads every feature.

A unit in layer l has at most l inputs, so evolution misses features that each help a little and
bends that pay only in combination. The closing unit catches both, if it pays for its parameters.
"""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats
from foreload.learners.graph import Graph, Unit
from foreload.learners.polish import Polished, polish_classes, polish_numbers
from foreload.learners.sampling import Sample
from foreload.learners.units import UNIT_TYPES, Perceptron, linear
from foreload.learners.wide import WideSample

# A step costs the square of the number of weights, so wide tables get fewer nodes, or none.
MAX_CLOSING_WEIGHTS = 160
# Steps that settle the evolved graph before it is closed.
SETTLING_STEPS = 10
# The closing unit must remove this share of the squared error to be worth a longer equation.
LEAST_GAIN = 0.03
# Without a criterion: the most closing units, and the largest error that counts as fitted.
MAX_CASCADE, FITTED_CLASS, FITTED_NUMBER = 12, 0.25, 1e-3


@dataclass(frozen=True)
class Closing:
    """`steps` of Levenberg-Marquardt, and at most `nodes` in the closing perceptron."""

    steps: int
    nodes: int
    classes: bool
    regularised: bool


def finish(sample: Sample, graph: Graph, closing: Closing, rng: np.random.Generator) -> Graph:
    """The final model, from an unpruned graph on all of the sample's columns."""
    if not closing.steps:
        return graph
    rows = sample.split.distinct
    task = graph, sample.features[:, rows], sample.target[rows], closing, rng
    if closing.nodes and not closing.regularised:
        return _cascade(*task)
    close = _for_classes if closing.classes else _for_numbers
    if not isinstance(sample, WideSample):
        return close(*task).graph
    if not sample.comparable:
        return sample.kernel.graph
    closed = close(*task)
    cost = closed.cost if closing.classes else closed.cost + _choices(graph)
    return closed.graph if cost < sample.kernel.cost else sample.kernel.graph


def _for_numbers(
    graph: Graph, features: Floats, target: Floats, closing: Closing, rng: np.random.Generator
) -> Polished:
    if closing.nodes:
        steps = min(SETTLING_STEPS, closing.steps)
        settled = polish_numbers(graph, features, target, steps, closing.regularised)
        graph = _closed(settled.graph.widened(list(graph.columns)), closing.nodes, False, rng)
        closed = polish_numbers(graph, features, target, closing.steps, closing.regularised)
        if closed.cost < settled.cost - LEAST_GAIN * len(target):
            return closed
        graph = settled.graph
    return polish_numbers(graph, features, target, closing.steps, closing.regularised)


def _for_classes(
    graph: Graph, features: Floats, target: Floats, closing: Closing, rng: np.random.Generator
) -> Polished:
    """By their evidence, the closed graph or the closing units alone, under a logistic output."""

    def polish(candidate: Graph) -> Polished:
        return polish_classes(candidate, features, target, closing.steps, closing.regularised)

    if not closing.nodes:
        # σ(4u − 2) matches u near ½, so the leader's 0-to-1 output becomes a logit.
        logit = Unit(linear(1), (len(graph) - 1,), np.array([-2.0, 4.0]))
        return polish(graph.extended(logit))
    width, nodes = len(graph.columns), closing.nodes // 2  # a label says less than a number
    evolved = polish(_closed(graph, nodes, True, rng))
    plain = replace(graph, units=(Unit(linear(width), tuple(range(width)), np.zeros(width + 1)),))
    candidates = [polish(plain), evolved._replace(cost=evolved.cost + _choices(graph))]
    if _affordable(nodes, width):
        candidates.append(polish(_closed(plain, nodes, True, rng)))
    return min(candidates, key=lambda candidate: candidate.cost)


def _choices(graph: Graph) -> float:
    """The evidence pays for coefficients; this is for having chosen each unit's type and inputs."""
    kind, source = np.log(len(UNIT_TYPES)), np.log(len(graph.columns))
    return sum(kind + len(unit.inputs) * source for unit in graph.pruned().units)


def _cascade(
    graph: Graph, features: Floats, target: Floats, closing: Closing, rng: np.random.Generator
) -> Graph:
    """With no criterion to satisfy, stack closing units until the training rows are fitted.

    Each is trained on the frozen graph below it, as in Fahlman and Lebiere's cascade.
    """
    polish = polish_classes if closing.classes else polish_numbers
    enough = FITTED_CLASS if closing.classes else FITTED_NUMBER
    for _ in range(MAX_CASCADE):
        values, nodes = graph.nodes(features), list(range(len(graph)))
        if np.abs(values[-1] - target).max() < enough:
            break
        added = _closed(graph, closing.nodes, closing.classes, rng).units[len(graph.units) :]
        top = polish(Graph(tuple(nodes), added), values, target, closing.steps, False).graph
        graph = graph.extended(*top.widened(nodes).units)
    return graph


def _closed(graph: Graph, nodes: int, logit: bool, rng: np.random.Generator) -> Graph:
    """Add a perceptron on the features and the leader, and a linear output that joins the two.

    The output reads the features too if it is a logit, or if they are too many for a perceptron.
    """
    features, leader = range(len(graph.columns)), len(graph) - 1
    nodes = _affordable(nodes, len(features))
    gain, offset = (2.0, -1.0) if logit else (1.0, 0.0)  # A logit is centred on a leader of ½.
    weights = dict.fromkeys(features if logit or not nodes else (), 0.0) | {leader: gain}
    if nodes:
        hidden = rng.normal(0, 2 / np.sqrt(len(features) + 1), nodes * (len(features) + 2))
        start = np.append(hidden, rng.normal(0, 0.3 / np.sqrt(nodes), nodes + 1))
        graph = graph.extended(Unit(Perceptron((nodes,)), (*features, leader), start))
        weights[leader + 1] = 1.0
    coefficients = np.array([offset, *weights.values()])
    return graph.extended(Unit(linear(len(weights)), tuple(weights), coefficients))


def _affordable(nodes: int, features: int) -> int:
    """How many of `nodes` fit the budget of weights; none if that is under three."""
    most = MAX_CLOSING_WEIGHTS // (features + 3)
    return min(nodes, most) if most >= 3 else 0
