"""A tanh network with one output, on a flat weight vector, and its training.

Inputs and target should be standardised: all weights share one prior.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.learners.levenberg import Fit, levenberg_marquardt, normal_equations

# Rows of the Jacobian held at once: enough for BLAS to run at full speed, few enough for the cache.
BLOCK_ROWS = 1024
# Pruned units decay towards zero; their products would be float32 denormals, which are very slow.
NEGLIGIBLE_WEIGHT = 1e-7


@dataclass(frozen=True)
class Network:
    """The shape of a network: one to three tanh layers, then a linear output.

    `skip` adds a linear term from the inputs straight to the output. The weight vector holds each
    layer's (units × inputs) matrix and then its biases, layer by layer, and the skip weights last.
    `X` is always rows × inputs.
    """

    inputs: int
    hidden: tuple[int, ...] = (12,)
    skip: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.hidden) <= 3 or min(self.hidden) < 1:
            raise InputError(
                f"hidden must give the sizes of one to three layers, such as (12,), "
                f"not {self.hidden}."
            )

    @property
    def size(self) -> int:
        """The number of weights."""
        layered = sum(units * (feeds + 1) for feeds, units in self._shapes)
        return layered + self.inputs * self.skip

    @property
    def _shapes(self) -> list[tuple[int, int]]:
        return list(pairwise((self.inputs, *self.hidden, 1)))

    def initial(self, rng: np.random.Generator) -> Floats:
        """Random weights that leave each unit in the responsive part of its tanh."""
        weights = np.zeros(self.size)
        for matrix, bias in self.layers(weights):
            matrix[:] = rng.normal(0, 0.7 / np.sqrt(max(matrix.shape[1], 1)), matrix.shape)
            bias[:] = rng.normal(0, 0.5, bias.shape)
        return weights

    def layers(self, weights: Floats) -> list[tuple[Floats, Floats]]:
        """Views of each layer's matrix and biases; further axes of `weights` are kept."""
        views, start = [], 0
        for feeds, units in self._shapes:
            end = start + units * feeds
            matrix = weights[start:end].reshape(units, feeds, *weights.shape[1:])
            views.append((matrix, weights[end : end + units]))
            start = end + units
        return views

    def forward(self, weights: Floats, X: Floats) -> Floats:
        """The output for each row."""
        layers = self.layers(weights)
        matrix, bias = layers[-1]
        output = matrix[0] @ _activations(layers, X.T)[-1] + bias[0]
        return output + X @ weights[self.size - self.inputs :] if self.skip else output

    def jacobian(self, weights: Floats, X: Floats) -> Floats:
        """d output / d weights, rows × weights: float32 if `X` is, otherwise float64."""
        if X.dtype == np.float32:
            weights = np.where(np.abs(weights) < NEGLIGIBLE_WEIGHT, 0, weights).astype(np.float32)
        layers = self.layers(weights)
        feeds = _activations(layers, np.ascontiguousarray(X.T))
        # Weights × rows, so that each broadcast product runs along contiguous memory.
        transposed = np.empty((self.size, len(X)), dtype=weights.dtype)
        for (by_matrix, by_bias), feed, slope in zip(
            self.layers(transposed), feeds, _slopes(layers, feeds), strict=True
        ):
            np.multiply(slope[:, None], feed, out=by_matrix)
            by_bias[:] = slope
        if self.skip:
            transposed[self.size - self.inputs :] = feeds[0]
        return transposed.T

    def equations(
        self, weights: Floats, X: Floats, errors: Floats, row_scale: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """JᵀJ and Jᵀe, with each row of J multiplied by `row_scale`, in blocks of rows."""

        def block(rows: slice) -> tuple[Floats, Floats]:
            jacobian = self.jacobian(weights, X[rows])
            if row_scale is not None:
                jacobian *= row_scale[rows, None].astype(jacobian.dtype)
            return jacobian, errors[rows]

        starts = range(0, len(X), BLOCK_ROWS)
        return normal_equations(block(slice(start, start + BLOCK_ROWS)) for start in starts)


def train_network(
    network: Network,
    X: Floats,
    y: Floats,
    *,
    rng: np.random.Generator,
    iterations: int = 100,
    tolerance: float = 1e-4,
    repeats: float = 1.0,
    held: int = 0,
) -> Fit:
    """Train by Bayesian-regularised `levenberg_marquardt`, from weights drawn from `rng`."""
    exact = np.asfortranarray(X, dtype=np.float64)
    single = exact.astype(np.float32)  # Enough for the Jacobian, which takes most of the time.
    return levenberg_marquardt(
        lambda weights: y - network.forward(weights, exact),
        lambda weights, errors: network.equations(weights, single, errors),
        network.initial(rng),
        iterations=iterations,
        tolerance=tolerance,
        repeats=repeats,
        held=held,
    )


def _activations(layers: list[tuple[Floats, Floats]], inputs: Floats) -> list[Floats]:
    """What feeds each layer, as units × rows."""
    feeds = [inputs]
    for matrix, bias in layers[:-1]:
        total = matrix @ feeds[-1]
        total += bias[:, None]
        feeds.append(np.tanh(total, out=total))
    return feeds


def _slopes(layers: list[tuple[Floats, Floats]], feeds: list[Floats]) -> list[Floats]:
    """Backpropagation: d output / d each layer's weighted sums, as units × rows."""
    slopes = [np.ones((1, feeds[-1].shape[1]), dtype=feeds[-1].dtype)]
    for (matrix, _), feed in zip(layers[:0:-1], feeds[:0:-1], strict=True):
        slopes.insert(0, (matrix.T @ slopes[0]) * (1 - feed * feed))
    return slopes
