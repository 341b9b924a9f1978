"""What an optimiser sees: the losses of a batch of units of one form."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.learners.units import Iterative

# Finite, so that line searches and rankings can do arithmetic on a failed evaluation, and a
# power of two, so that it is the same number in single precision.
FAILED = 2.0**40
# Scaled data need no larger coefficient; the derivative-free searches stay within it.
LIMIT = 20.0
# The swarms and SADE get the same number of loss evaluations for each unit.
EVALUATIONS = 3000
# A search has stalled after this many rounds in a row that gain less than this share.
STALL_ROUNDS, STALL_GAIN = 20, 1e-3


@dataclass(frozen=True)
class Problem:
    """For each unit, minimise mean((y − f(c, x))²) + decay·|c|² over its coefficients c."""

    form: Iterative
    x: Floats  # (units, width, rows)
    y: Floats  # (units, rows)
    decay: Floats  # (units,)
    free: Bools  # (units, P); the other coefficients belong to padding and stay zero

    def losses(self, candidates: Floats) -> Floats:
        """The loss of several candidates for each unit: (units, K, P) -> (units, K)."""
        c = (candidates * self.free[:, None]).astype(self.x.dtype)
        errors = self.y[:, None] - self.form.evaluate(c, self.x[:, None]).output
        return self._loss(c, errors, self.decay[:, None])

    def linearise(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Loss (units,), its gradient (units, P) and the outputs' Jacobian (units, P, rows)."""
        c = (coefficients * self.free).astype(self.x.dtype)
        response = self.form.evaluate(c, self.x)
        errors, jacobian = self.y - response.output, response.by_coefficient()
        pull = (jacobian @ errors[..., None])[..., 0] / errors.shape[-1]
        gradient = 2 * (self.decay[:, None] * c - pull)
        gradient[~np.isfinite(gradient)] = 0
        return self._loss(c, errors, self.decay), gradient, jacobian

    def unit(self, index: int) -> Self:
        """The batch that holds this unit alone."""
        one = slice(index, index + 1)
        return replace(
            self, x=self.x[one], y=self.y[one], decay=self.decay[one], free=self.free[one]
        )

    def as_float64(self) -> Self:
        """In double precision, which line searches need."""
        return replace(self, x=self.x.astype(float), y=self.y.astype(float))

    @staticmethod
    def _loss(c: Floats, errors: Floats, decay: Floats) -> Floats:
        loss = np.vecdot(errors, errors) / errors.shape[-1] + decay * np.vecdot(c, c)
        return np.fmin(loss, FAILED)


class Record:
    """The best candidate that a search has seen for each unit, and whether it has stalled."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        self.problem, self.best = problem, start.copy()
        self.loss = problem.losses(start[:, None])[:, 0]
        self._idle = 0

    def score(self, candidates: Floats) -> Floats:
        """The candidates' losses; one call counts as one round."""
        losses = self.problem.losses(candidates)
        winner, least = losses.argmin(axis=1), losses.min(axis=1)
        self._idle = 0 if (least < (1 - STALL_GAIN) * self.loss).any() else self._idle + 1
        better = least < self.loss
        self.best[better], self.loss[better] = candidates[better, winner[better]], least[better]
        return losses

    @property
    def stalled(self) -> bool:
        return self._idle >= STALL_ROUNDS


def scatter(start: Floats, size: int, rng: np.random.Generator) -> Floats:
    """A first population (units, size, P) around `start`, which is its first member."""
    offsets = rng.uniform(-1, 1, (len(start), size, start.shape[1]))
    offsets[:, 0] = 0
    return np.clip(start[:, None] + offsets, -LIMIT, LIMIT)


def pick(values: Floats, members: Ints) -> Floats:
    """For each unit, the listed members (units, K) of its own population."""
    return values[np.arange(len(values))[:, None], members]
