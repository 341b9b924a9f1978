"""The transfer functions of GAME's eight unit types, with analytic derivatives.

Coefficients have shape (..., P) and inputs (..., width, rows), so one call evaluates a single unit
or a whole population. A unit with fewer inputs than its batch is padded with inputs of zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.distances import squared_distances

# Guards that keep every unit finite; a fitted unit does not reach them on its own data.
MAX_EXPONENT = 20.0
MIN_DENOMINATOR = 0.05

Term: TypeAlias = tuple[int, ...]
"""A monomial as its factors: (0, 0, 2) is x₀²·x₂."""


class Response(NamedTuple):
    """A unit's output (..., rows), and its derivatives, computed on demand."""

    output: Floats
    by_coefficient: Callable[[], Floats]  # (..., P, rows)
    by_input: Callable[[], Floats]  # (..., width, rows)


@dataclass(frozen=True)
class Polynomial:
    """a₀ + Σₖ aₖ·termₖ. With terms of the first degree only, it is the linear unit."""

    terms: tuple[Term, ...]

    @property
    def name(self) -> str:
        return "linear" if all(len(term) == 1 for term in self.terms) else "polynomial"

    def evaluate(self, c: Floats, x: Floats) -> Response:
        design = np.stack([_product(x, term) for term in ((), *self.terms)], axis=-2)

        def by_input() -> Floats:
            slopes = np.zeros_like(x)
            for k, term in enumerate(self.terms, start=1):
                for at, factor in enumerate(term):
                    rest = term[:at] + term[at + 1 :]
                    slopes[..., factor, :] += c[..., k, None] * _product(x, rest)
            return slopes

        return Response(_dot(c, design), lambda: design, by_input)


@dataclass(frozen=True)
class SingleIndex:
    """a₀ + b·f(d + Σaᵢxᵢ) for f a sine, a logistic or an exponential (which needs no d).

    Coefficients: a₀, b, then d if any, then the aᵢ.
    """

    name: str

    @property
    def _head(self) -> int:
        return 2 if self.name == "exponential" else 3

    def owners(self, width: int) -> Ints:
        """For each coefficient, the last input that it touches, or -1."""
        return _owners(self._head, range(width))

    def start(self, draws: Floats, width: int) -> Floats:
        """First coefficients, from draws of U(−⅓, ⅓)."""
        # With a gain near zero the weights would have no gradient; the offset centres the output.
        draws[..., :2] += {"sine": (0, 1), "logistic": (-1, 2), "exponential": (-1, 1)}[self.name]
        if self.name == "sine":
            # No descent finds a high frequency from a low one, so some units start there.
            draws[..., 2:] *= np.exp(9 * np.maximum(draws[..., :1], 0)) * 2
            draws[..., 0] = 0
        return draws

    def evaluate(self, c: Floats, x: Floats) -> Response:
        gain, weights = c[..., 1, None], c[..., self._head :]
        total = _dot(weights, x)
        if self.name == "exponential":
            shape = np.exp(np.minimum(total, MAX_EXPONENT))
        else:
            total += c[..., 2, None]
            shape = np.sin(total) if self.name == "sine" else 0.5 + 0.5 * np.tanh(0.5 * total)

        def slope() -> Floats:
            if self.name == "exponential":
                return gain * shape * (total < MAX_EXPONENT)
            return gain * (np.cos(total) if self.name == "sine" else shape * (1 - shape))

        def by_coefficient() -> Floats:
            by_total = slope()
            return _jacobian([shape, by_total][: self._head - 1], by_total[..., None, :] * x)

        return Response(
            c[..., 0, None] + gain * shape,
            by_coefficient,
            lambda: weights[..., None] * slope()[..., None, :],
        )


@dataclass(frozen=True)
class Gaussian:
    """a₀ + b·exp(−c²·Σ(xᵢ−aᵢ)²). Coefficients: a₀, b, c, then the aᵢ."""

    name = "gaussian"

    def owners(self, width: int) -> Ints:
        return _owners(3, range(width))

    def start(self, draws: Floats, width: int) -> Floats:
        draws[..., 1] += np.sign(draws[..., 1])
        draws[..., 2] += 0.8
        draws[..., 3:] *= 2
        return draws

    def evaluate(self, c: Floats, x: Floats) -> Response:
        gain, sharpness, offsets = c[..., 1, None], c[..., 2, None], x - c[..., 3:, None]
        distance = np.square(offsets).sum(axis=-2)
        bell = np.exp(-np.minimum(sharpness**2 * distance, MAX_EXPONENT))

        def by_centre() -> Floats:
            return (2 * gain * sharpness**2 * bell)[..., None, :] * offsets

        return Response(
            c[..., 0, None] + gain * bell,
            lambda: _jacobian([bell, -2 * gain * sharpness * bell * distance], by_centre()),
            lambda: -by_centre(),
        )


@dataclass(frozen=True)
class Rational:
    """a₀ + b/(1 + Σaᵢxᵢ + Σaᵢⱼxᵢxⱼ), j ≤ i. Coefficients: a₀, b, the aᵢ, then the aᵢⱼ."""

    name = "rational"

    def owners(self, width: int) -> Ints:
        return _owners(2, [*range(width), *_pairs(width)[0]])

    def start(self, draws: Floats, width: int) -> Floats:
        draws[..., :2] += (-1, 1)
        draws[..., 2:] *= 0.1
        return draws

    def evaluate(self, c: Floats, x: Floats) -> Response:
        width = x.shape[-2]
        first, second = _pairs(width)
        terms = np.concatenate([x, x[..., first, :] * x[..., second, :]], axis=-2)
        denominator = 1 + _dot(c[..., 2:], terms)
        inverse = 1 / np.maximum(denominator, MIN_DENOMINATOR)

        def slope() -> Floats:
            return (-c[..., 1, None] * inverse**2 * (denominator > MIN_DENOMINATOR))[..., None, :]

        def by_input() -> Floats:
            square = np.zeros((*c.shape[:-1], width, width), c.dtype)
            square[..., first, second] = c[..., 2 + width :]
            return slope() * (c[..., 2 : 2 + width, None] + (square + square.mT) @ x)

        return Response(
            c[..., 0, None] + c[..., 1, None] * inverse,
            lambda: _jacobian([inverse], slope() * terms),
            by_input,
        )

    def has_pole(self, c: Floats, output: Floats) -> Any:
        """Whether the denominator falls to its floor on any row behind `output`."""
        height = np.abs(output - c[..., 0, None]).max(axis=-1)
        return height * MIN_DENOMINATOR > 0.999 * np.abs(c[..., 1])


@dataclass(frozen=True)
class Perceptron:
    """Layers of tanh nodes (logistic ones, rescaled) and a linear output.

    Coefficients: for each node in turn, its bias and then its weights.
    """

    hidden: tuple[int, ...]
    name = "perceptron"

    def owners(self, width: int) -> Ints:
        sizes = (*self.hidden, 1)
        later = sum((fan_in + 1) * size for fan_in, size in pairwise(sizes))
        return np.array([*range(-1, width)] * sizes[0] + [-1] * later)

    def start(self, draws: Floats, width: int) -> Floats:
        draws[..., : -self.hidden[-1] - 1] *= 3
        return draws

    def matrices(self, c: Floats, width: int) -> list[Floats]:
        """One (..., nodes, 1 + inputs) matrix for each layer, the output included."""
        matrices, at = [], 0
        for size in (*self.hidden, 1):
            end = at + size * (width + 1)
            matrices.append(c[..., at:end].reshape(*c.shape[:-1], size, width + 1))
            at, width = end, size
        return matrices

    def evaluate(self, c: Floats, x: Floats) -> Response:
        matrices, signals = self.matrices(c, x.shape[-2]), [x]
        for matrix in matrices:
            total = matrix[..., 1:] @ signals[-1]
            total += matrix[..., :1]
            signals.append(total if matrix is matrices[-1] else np.tanh(total, out=total))

        def by_totals() -> list[Floats]:
            deltas = [np.ones_like(signals[-1])]
            for matrix, signal in zip(matrices[:0:-1], signals[-2:0:-1], strict=True):
                weights = matrix[..., 1:].mT
                back = weights if matrix is matrices[-1] else weights @ deltas[0]
                deltas.insert(0, back * (1 - signal * signal))
            return deltas

        def by_coefficient() -> Floats:
            jacobian, at = np.empty((*c.shape, x.shape[-1]), x.dtype), 0
            for delta, signal in zip(by_totals(), signals, strict=False):
                shape = (*c.shape[:-1], delta.shape[-2], signal.shape[-2] + 1, x.shape[-1])
                block = jacobian[..., at : (at := at + shape[-3] * shape[-2]), :].reshape(shape)
                block[..., 0, :] = delta
                np.multiply(delta[..., None, :], signal[..., None, :, :], out=block[..., 1:, :])
            return jacobian

        return Response(
            signals[-1][..., 0, :], by_coefficient, lambda: matrices[0][..., 1:].mT @ by_totals()[0]
        )


@dataclass(frozen=True)
class RadialBasis:
    """Σⱼ bⱼ·exp(−c·Σᵢ(xᵢ−aⱼᵢ)²) over `nodes` centres. Coefficients: c, the bⱼ, then each centre.

    It is solved directly and never evolved, so it takes one unit at a time and has no derivatives.
    """

    nodes: int
    name = "radial"

    def parts(self, c: Floats) -> tuple[float, Floats, Floats]:
        """The sharpness c, the heights (nodes,) and the centres (nodes, width)."""
        return float(c[0]), c[1 : self.nodes + 1], c[self.nodes + 1 :].reshape(self.nodes, -1)

    def evaluate(self, c: Floats, x: Floats) -> Response:
        sharpness, heights, centres = self.parts(c)

        def no_derivatives() -> Floats:
            raise NotImplementedError

        output = heights @ np.exp(-sharpness * squared_distances(centres, x.T))
        return Response(output, no_derivatives, no_derivatives)


Iterative: TypeAlias = SingleIndex | Gaussian | Rational | Perceptron
"""The forms that need an optimiser; a polynomial is solved directly."""
Form: TypeAlias = Polynomial | RadialBasis | Iterative

FIXED_FORMS: dict[str, Iterative] = {
    form.name: form
    for form in (
        Gaussian(),
        SingleIndex("sine"),
        SingleIndex("logistic"),
        SingleIndex("exponential"),
        Rational(),
    )
}
UNIT_TYPES = ("linear", "polynomial", *FIXED_FORMS, "perceptron")


def linear(width: int) -> Polynomial:
    """The linear unit on `width` inputs."""
    return Polynomial(tuple((i,) for i in range(width)))


def _dot(weights: Floats, x: Floats) -> Floats:
    return (weights[..., None, :] @ x)[..., 0, :]


def _product(x: Floats, term: Term) -> Floats:
    return x[..., term[0], :] if len(term) == 1 else x[..., list(term), :].prod(axis=-2)


def _jacobian(head: list[Floats], tail: Floats) -> Floats:
    """Rows for a₀, for the coefficients in `head`, and for those in `tail`."""
    rows = [row[..., None, :] for row in (np.ones_like(head[0]), *head)]
    return np.concatenate([*rows, tail], axis=-2)


def _owners(shared: int, owned: Sequence[int]) -> Ints:
    return np.array([-1] * shared + list(owned))


@cache
def _pairs(width: int) -> tuple[Ints, ...]:
    return np.tril_indices(width)
