"""A feed-forward graph of units: what every GMDH and GAME algorithm produces."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from foreload.arrays import Floats
from foreload.learners.units import FIXED_FORMS, Form, Perceptron, Polynomial, RadialBasis


@dataclass(frozen=True, eq=False)
class Unit:
    """One fitted node. Its output is clipped to [low, high]."""

    form: Form
    inputs: tuple[int, ...]
    coefficients: Floats
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes are numbered features first (`columns` of the table), then `units` in order.

    A unit reads earlier nodes only, and the last unit is the output.
    """

    columns: tuple[int, ...]
    units: tuple[Unit, ...]

    def __len__(self) -> int:
        return len(self.columns) + len(self.units)

    def nodes(self, features: Floats) -> Floats:
        """Every node's value (nodes, rows), from scaled features (table columns, rows)."""
        values = np.empty((len(self), features.shape[1]))
        values[: len(self.columns)] = features[list(self.columns)]
        for node, unit in enumerate(self.units, start=len(self.columns)):
            output = unit.form.evaluate(unit.coefficients, values[list(unit.inputs)]).output
            np.clip(output, unit.low, unit.high, out=values[node])
        return values

    def predict(self, features: Floats) -> Floats:
        """The output on each row."""
        return self.nodes(features)[-1]

    def extended(self, *units: Unit) -> Self:
        """This graph with more units, the last of them its new output."""
        return replace(self, units=(*self.units, *units))

    def ancestors(self) -> list[int]:
        """The output and every node that it depends on, in order."""
        needed = {len(self) - 1}
        for node in reversed(range(len(self.columns), len(self))):
            if node in needed:
                needed.update(self.units[node - len(self.columns)].inputs)
        return sorted(needed)

    def pruned(self) -> Self:
        """The same function, without the nodes that the output does not depend on."""
        number = {node: new for new, node in enumerate(self.ancestors())}
        return replace(
            self,
            columns=tuple(column for node, column in enumerate(self.columns) if node in number),
            units=tuple(
                replace(unit, inputs=tuple(number[source] for source in unit.inputs))
                for node, unit in enumerate(self.units, start=len(self.columns))
                if node in number
            ),
        )

    def widened(self, columns: list[int]) -> Self:
        """The same function on `columns`, which include the present ones."""
        number = [*map(columns.index, self.columns), *range(len(columns), len(columns) + len(self))]
        units = tuple(replace(u, inputs=tuple(number[n] for n in u.inputs)) for u in self.units)
        return replace(self, columns=tuple(columns), units=units)

    def with_bounds(self, low: Floats, high: Floats) -> Self:
        """The same units, with a new clipping range for each."""
        units = zip(self.units, low.tolist(), high.tolist(), strict=True)
        return replace(self, units=tuple(replace(u, low=a, high=b) for u, a, b in units))

    def limited(self, low: float, high: float) -> Self:
        """The same graph, with its output clipped to [low, high] instead."""
        return replace(self, units=(*self.units[:-1], replace(self.units[-1], low=low, high=high)))

    def to_state(self) -> dict[str, Any]:
        """The graph as JSON values."""
        units = [
            {
                "type": unit.form.name,
                "terms": [list(term) for term in getattr(unit.form, "terms", ())],
                "hidden": list(getattr(unit.form, "hidden", ())),
                "inputs": list(unit.inputs),
                "coefficients": unit.coefficients.tolist(),
                "range": [unit.low, unit.high],
            }
            for unit in self.units
        ]
        return {"columns": list(self.columns), "units": units}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`."""
        units = tuple(
            Unit(_form(u), tuple(u["inputs"]), np.array(u["coefficients"], float), *u["range"])
            for u in state["units"]
        )
        return cls(tuple(state["columns"]), units)


def _form(unit: dict[str, Any]) -> Form:
    if unit["type"] in ("linear", "polynomial"):
        return Polynomial(tuple(map(tuple, unit["terms"])))
    if unit["type"] == "perceptron":
        return Perceptron(tuple(unit["hidden"]))
    if unit["type"] == "radial":
        return RadialBasis((len(unit["coefficients"]) - 1) // (len(unit["inputs"]) + 1))
    return FIXED_FORMS[unit["type"]]
