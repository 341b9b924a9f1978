"""A graph's units as SymPy expressions."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Self

import sympy
from sympy import Expr, Symbol

from foreload.learners.graph import Graph, Unit
from foreload.learners.units import (
    MAX_EXPONENT,
    MIN_DENOMINATOR,
    Gaussian,
    Perceptron,
    Polynomial,
    RadialBasis,
    Rational,
)

Step = tuple[Symbol, Expr]

# Undefined functions: SymPy's own Min and Max spend seconds trying to order their arguments.
clip, smaller, larger = sympy.Function("clip"), sympy.Function("min"), sympy.Function("max")


class SquaredDistance(sympy.AtomicExpr):
    """Σ(node − centre)², kept whole: SymPy would take minutes over a radial unit's terms."""

    __slots__ = ("terms",)
    is_commutative, is_number = True, False
    terms: tuple[tuple[Symbol, float], ...]

    def __new__(cls, terms: Iterable[tuple[Symbol, float]]) -> Self:
        distance = super().__new__(cls)
        distance.terms = tuple(terms)
        return distance

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.terms,)

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.terms

    def written(self, printer: Any, power: str) -> str:
        """In the printer's symbols and numbers; `power` has places for a base and an exponent."""
        symbol, number = printer._print_Symbol, printer._print_Float
        gaps = (f"({symbol(s)} {'+' if at < 0 else '-'} {number(abs(at))})" for s, at in self.terms)
        return " + ".join(power.format(gap, 2) for gap in gaps)


def graph_steps(graph: Graph, features: Sequence[Symbol], prefix: str) -> list[Step]:
    """One assignment for each unit and each hidden node; the last is the output."""
    nodes = list(features)
    steps: list[Step] = []
    for number, unit in enumerate(graph.units, start=1):
        name, x = f"{prefix}{number}", [nodes[source] for source in unit.inputs]
        if isinstance(unit.form, Perceptron):
            *hidden, last = unit.form.matrices(unit.coefficients, len(x))
            for letter, matrix in zip("hk", hidden, strict=False):
                layer = [
                    (Symbol(f"{name}{letter}{i}"), sympy.tanh(_affine(row, x), evaluate=False))
                    for i, row in enumerate(matrix.tolist(), start=1)
                ]
                steps, x = steps + layer, [symbol for symbol, _ in layer]
            value = _affine(last[0].tolist(), x)
        elif isinstance(unit.form, RadialBasis):
            sharpness, heights, centres = unit.form.parts(unit.coefficients)
            distances = sympy.symbols(f"{name}d1:{len(centres) + 1}")
            steps += [
                (symbol, SquaredDistance(zip(x, centre, strict=True)))
                for symbol, centre in zip(distances, centres.tolist(), strict=True)
            ]
            bells = (sympy.exp(-sharpness * symbol, evaluate=False) for symbol in distances)
            value = weighted_sum(heights.tolist(), bells)
        else:
            value = _expression(unit, x)
        steps.append((Symbol(name), clip(value, unit.low, unit.high)))
        nodes.append(steps[-1][0])
    return steps


def weighted_sum(weights: Iterable[float], terms: Iterable[Expr]) -> Expr:
    """Σ weight·term."""
    return sympy.Add(*(w * term for w, term in zip(weights, terms, strict=True)))


def _affine(coefficients: list[float], terms: Sequence[Expr]) -> Expr:
    return coefficients[0] + weighted_sum(coefficients[1:], terms)


def _expression(unit: Unit, x: list[Symbol]) -> Expr:
    form, coefficients = unit.form, unit.coefficients.tolist()
    if isinstance(form, Polynomial):
        return _affine(coefficients, [sympy.Mul(*(x[i] for i in term)) for term in form.terms])
    offset, gain, *rest = coefficients
    if isinstance(form, Gaussian):
        distance = sympy.Add(*((node - at) ** 2 for node, at in zip(x, rest[1:], strict=True)))
        exponent = sympy.Mul(rest[0] ** 2, distance, evaluate=False)
        shape = sympy.exp(-smaller(exponent, MAX_EXPONENT), evaluate=False)
    elif isinstance(form, Rational):
        squares = [x[i] * x[j] for i, j in product(range(len(x)), repeat=2) if j <= i]
        shape = 1 / larger(1 + weighted_sum(rest, x + squares), MIN_DENOMINATOR)
    elif form.name == "exponential":
        shape = sympy.exp(smaller(weighted_sum(rest, x), MAX_EXPONENT), evaluate=False)
    elif form.name == "sine":
        shape = sympy.sin(_affine(rest, x), evaluate=False)
    else:
        # The logistic written with tanh, which cannot overflow.
        shape = (1 + sympy.tanh(_affine([value / 2 for value in rest], x), evaluate=False)) / 2
    return offset + gain * shape
