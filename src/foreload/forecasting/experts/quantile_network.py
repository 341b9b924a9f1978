"""A feed-forward network whose outputs are quantiles that cannot cross, trained on pinball loss."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, MEDIAN

Weights: TypeAlias = list[Floats]
"""Each layer's matrix and bias in turn, then the matrix from the inputs straight to the median."""

BATCH_ROWS = 512
RATE, DECAY = 3e-3, 0.1  # Of AdamW (Loshchilov and Hutter, 2019), at the start.
WARM_UP_SHARE = 0.03
_MOMENTUM, _SQUARES = 0.9, 0.99

# An untrained network gives these quantiles, which have tails like those of forecast errors.
_START = np.sinh(0.55 * GRID_SCORES) / 0.55
_AT = np.arange(len(GRID_LEVELS))
# Output n is the step to quantile n from its neighbour on the median's side.
_STEPS = _START - _START[_AT - np.sign(_AT - MEDIAN)]
_OUTWARD = np.where(_AT[:, None] > MEDIAN, _AT[:, None] <= _AT, _AT[:, None] >= _AT)
_SUMS = (_OUTWARD * _STEPS[:, None] / np.log(2)).astype(np.float32)
_LEVELS = GRID_LEVELS.astype(np.float32)


def initial_weights(inputs: int, hidden: Sequence[int], rng: np.random.Generator) -> Weights:
    weights = []
    for size, following in pairwise([inputs, *hidden]):
        weights += [rng.normal(0, size**-0.5, (size, following)), np.zeros(following)]
    weights += [np.zeros((hidden[-1], len(_LEVELS))), np.zeros(len(_LEVELS)), np.zeros(inputs)]
    return [part.astype(np.float32) for part in weights]


def quantiles(weights: Weights, inputs: Floats) -> Floats:
    """Rows × `GRID_LEVELS`."""
    return _forward(weights, inputs)[0]


def gradients(weights: Weights, inputs: Floats, targets: Floats, importance: Floats) -> Weights:
    """Of the pinball loss, summed over the levels and averaged over rows times `importance`."""
    predicted, layers, slopes = _forward(weights, inputs)
    errors = ((predicted > targets[:, None]) - _LEVELS) * (importance / len(targets))[:, None]
    by_median = errors.sum(axis=1)
    errors = errors @ _SUMS.T * slopes
    errors[:, MEDIAN] = by_median
    found = [by_median @ inputs]
    for at in reversed(range(len(layers))):
        found += [np.ones(len(errors), errors.dtype) @ errors, layers[at].T @ errors]
        if at:
            errors = errors @ weights[2 * at].T
            errors *= layers[at] > 0
    return found[::-1]


def trained(
    weights: Weights,
    inputs: Floats,
    targets: Floats,
    importance: Floats,
    steps: int,
    rng: np.random.Generator,
    rate: float = RATE,
    decay: float = DECAY,
    among: Ints | None = None,
) -> Weights:
    """`weights` after so many steps of AdamW, at a rate that falls to zero.

    With `among`, only those rows are learned from.
    """
    among = np.arange(len(targets)) if among is None else among
    weights = [part.copy() for part in weights]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step, rows in enumerate(_batches(among, steps, rng), 1):
        found = gradients(weights, inputs.take(rows, axis=0), targets[rows], importance[rows])
        pace = rate * min(step / (WARM_UP_SHARE * steps), 1) * (1 - step / (steps + 1))
        unbiased = pace * (1 - _SQUARES**step) ** 0.5 / (1 - _MOMENTUM**step)
        for part, gradient, mean, square in zip(weights, found, means, squares, strict=True):
            gradient += 1e-12  # A dead unit's moments would sink to subnormals, which are slow.
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SQUARES) * (gradient * gradient - square)
            if part.ndim > 1:
                part *= 1 - pace * decay
            part -= unbiased * mean / (np.sqrt(square) + 1e-6)
    return weights


def _batches(among: Ints, steps: int, rng: np.random.Generator) -> Iterator[Ints]:
    order = among[:0]
    for _ in range(steps):
        if len(order) < BATCH_ROWS:
            order = rng.permutation(among)
        yield order[:BATCH_ROWS]
        order = order[BATCH_ROWS:]


def _forward(weights: Weights, inputs: Floats) -> tuple[Floats, list[Floats], Floats]:
    """The quantiles, each layer's inputs, and the slopes of the steps between quantiles."""
    layers = [inputs]
    for matrix, bias in zip(weights[:-3:2], weights[1:-3:2], strict=True):
        sums = layers[-1] @ matrix
        sums += bias
        layers.append(np.maximum(sums, 0, out=sums))
    outputs = layers[-1] @ weights[-3] + weights[-2]
    grown = np.exp(np.clip(outputs, -20, 20))
    steps = np.maximum(np.log(1 + grown), outputs)  # Softplus.
    median = outputs[:, MEDIAN] + inputs @ weights[-1]
    return steps @ _SUMS + median[:, None], layers, grown / (1 + grown)
