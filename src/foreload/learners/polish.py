"""Train all coefficients of a graph together, by Bayesian-regularised Levenberg-Marquardt."""

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from foreload.arrays import Floats
from foreload.learners.graph import Graph, Unit
from foreload.learners.levenberg import levenberg_marquardt, normal_equations, posterior_factor
from foreload.learners.scaling import bounds
from foreload.learners.units import FIXED_FORMS, Rational, Response

BLOCK_ROWS = 2048
# Steps that gain less than this share no longer change the error on new rows.
TOLERANCE = 1e-3
# For classes the weight decay starts here, and is re-estimated after every few steps.
FIRST_DECAY, LEAST_DECAY, STEPS_PER_DECAY = 0.5, 1e-3, 6
# A rational unit with a pole is shrunk by this until it has none: lower takes fewer tries.
FLATTENING = 0.8


class Polished(NamedTuple):
    """A trained graph, and its misfit once its parameters are paid for: −2·log-evidence or so."""

    graph: Graph
    cost: float


def polish_numbers(
    graph: Graph, features: Floats, target: Floats, steps: int, regularised: bool
) -> Polished:
    """Minimise the squared error of the graph's output."""
    trainer = _Trainer(_without_poles(graph.pruned(), features), features, target)
    if not trainer.can_start():
        return Polished(trainer.graph, np.inf)
    fit = levenberg_marquardt(
        trainer.residuals,
        trainer.equations,
        trainer.start,
        iterations=steps,
        bayesian=regularised,
        tolerance=TOLERANCE,
    )
    errors, used = trainer.residuals(fit.weights), fit.effective_parameters * regularised
    noise = (float(errors @ errors) + 1e-12) / max(len(target) - used, 1)
    return Polished(bounded(trainer.trained(fit.weights), features), len(target) * np.log(noise))


def polish_classes(
    graph: Graph, features: Floats, target: Floats, steps: int, regularised: bool
) -> Polished:
    """Minimise the log loss of 0/1 targets. The last unit, a linear one, becomes a logistic."""
    trainer = _LogitTrainer(_without_poles(graph.pruned(), features), features, target)
    weights, decay, cost = trainer.start, FIRST_DECAY if regularised else LEAST_DECAY, np.inf
    for _ in range(0, steps if trainer.can_start() else 0, STEPS_PER_DECAY):
        weights = levenberg_marquardt(
            trainer.residuals,
            trainer.equations,
            weights,
            iterations=STEPS_PER_DECAY,
            bayesian=False,
            decay=decay,
        ).weights
        errors, before = trainer.residuals(weights), cost
        cost = float(errors @ errors + decay * (weights @ weights))
        if regularised:  # MacKay's evidence for classifiers, where the noise level is known
            factor = posterior_factor(trainer.equations(weights, errors)[0], decay)
            cost -= np.log(decay * np.diag(factor) ** 2).sum()
            used = len(weights) - decay * np.square(factor).sum()
            decay = max(used / (weights @ weights + 1e-9), LEAST_DECAY)
            if abs(cost - before) < 1:
                break
    graph = trainer.trained(weights)
    *hidden, last = graph.units
    return Polished(bounded(replace(graph, units=(*hidden, logistic_of(last))), features), cost)


def logistic_of(logit: Unit) -> Unit:
    """The unit that gives the probability for which a linear one gives the logit."""
    return Unit(FIXED_FORMS["logistic"], logit.inputs, np.append([0, 1], logit.coefficients))


def _without_poles(graph: Graph, features: Floats) -> Graph:
    """Flatten each rational unit until it has no pole on rows that its own fit did not see."""
    values, units = list(features[list(graph.columns)].astype(float)), []
    for unit in graph.units:
        x, c = np.array([values[node] for node in unit.inputs]), unit.coefficients.copy()
        output = unit.form.evaluate(c, x).output
        while isinstance(unit.form, Rational) and unit.form.has_pole(c, output):
            c[2:] *= FLATTENING
            output = unit.form.evaluate(c, x).output
        values.append(output)
        units.append(replace(unit, coefficients=c))
    return replace(graph, units=tuple(units))


def bounded(graph: Graph, features: Floats) -> Graph:
    """The graph with each unit held near its range on these rows."""
    return graph.with_bounds(*bounds(graph.nodes(features)[len(graph.columns) :]))


class _Trainer:
    """Residuals and normal equations of a graph, by backpropagation in single precision.

    Units are not clipped here: a clipped unit has no gradient to lead it back.
    """

    def __init__(self, graph: Graph, features: Floats, target: Floats) -> None:
        self.graph, self.target = graph, target
        ends = accumulate((len(unit.coefficients) for unit in graph.units), initial=0)
        self.parts = [slice(*span) for span in pairwise(ends)]
        self.sources = [np.array(unit.inputs, dtype=int) for unit in graph.units]
        self.blocks = [slice(at, at + BLOCK_ROWS) for at in range(0, len(target), BLOCK_ROWS)]
        self.values = np.empty((len(graph), len(target)), np.float32)
        self.values[: len(graph.columns)] = features[list(graph.columns)]
        self.start = np.concatenate([unit.coefficients for unit in graph.units])
        self.weights: Floats = np.empty(0)
        self.responses: list[list[Response]] = []

    def can_start(self) -> bool:
        """False if the graph, unclipped, overflows on some row."""
        with np.errstate(all="ignore"):
            return bool(np.isfinite(self.residuals(self.start)).all())

    def trained(self, weights: Floats) -> Graph:
        units = zip(self.graph.units, (weights[part] for part in self.parts), strict=True)
        return replace(self.graph, units=tuple(Unit(u.form, u.inputs, c) for u, c in units))

    def residuals(self, weights: Floats) -> Floats:
        single = weights.astype(np.float32)
        coefficients = [single[part] for part in self.parts]
        self.weights = weights
        self.responses = [self._forward(coefficients, self.values[:, b]) for b in self.blocks]
        return self.target - self.values[-1]

    def equations(self, weights: Floats, errors: Floats) -> tuple[Floats, Floats]:
        if weights is not self.weights:
            self.residuals(weights)
        scale, errors = self._weighted(errors)
        blocks = zip(self.responses, self.blocks, strict=True)
        return normal_equations((self._jacobian(r, scale[b]).T, errors[b]) for r, b in blocks)

    def _weighted(self, errors: Floats) -> tuple[Floats, Floats]:
        """The factor on each row of the Jacobian, and the residuals that go with it."""
        return np.ones(len(errors)), errors

    def _forward(self, coefficients: list[Floats], values: Floats) -> list[Response]:
        responses = []
        for node, (unit, c) in enumerate(zip(self.graph.units, coefficients, strict=True)):
            responses.append(unit.form.evaluate(c, values.take(self.sources[node], axis=0)))
            output = responses[-1].output
            rejected = isinstance(unit.form, Rational) and unit.form.has_pole(c, output)
            values[len(self.graph.columns) + node] = np.nan if rejected else output
        return responses

    def _jacobian(self, responses: list[Response], scale: Floats) -> Floats:
        features, rows = len(self.graph.columns), len(responses[0].output)
        jacobian = np.empty((len(self.weights), rows), np.float32)
        influence = np.zeros((len(responses), rows), np.float32)
        influence[-1] = scale
        parts = [jacobian[part] for part in self.parts]
        for at, unit in reversed(list(enumerate(self.graph.units))):
            np.multiply(responses[at].by_coefficient(), influence[at], out=parts[at])
            if fed := [
                (i, node - features) for i, node in enumerate(unit.inputs) if node >= features
            ]:
                slopes = responses[at].by_input()
                for position, source in fed:
                    influence[source] += slopes[position] * influence[at]
        return jacobian


class _LogitTrainer(_Trainer):
    """The output is a logit: squared residuals sum to the deviance, and steps are Fisher's."""

    def residuals(self, weights: Floats) -> Floats:
        super().residuals(weights)
        return np.sqrt(2 * np.logaddexp(0, (1 - 2 * self.target) * self.values[-1]))

    def _weighted(self, errors: Floats) -> tuple[Floats, Floats]:
        probability = np.clip(0.5 + 0.5 * np.tanh(self.values[-1] / 2, dtype=float), 1e-7, 1 - 1e-7)
        deviation = np.sqrt(probability * (1 - probability))
        return deviation, (self.target - probability) / deviation
