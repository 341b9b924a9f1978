"""A fitted ensemble as plain data: all that predictions, equations and plots need."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from foreload.arrays import Floats
from foreload.learners.graph import Graph
from foreload.learners.scaling import Scaling

BLOCK_ROWS = 8192
# Added to every class's score, so that a row which no class claims gets equal probabilities.
LEAST_SCORE = 1e-9


@dataclass(frozen=True)
class Ensemble:
    """`graphs[member][output]`. An output times `scale` plus `centre` is in the target's units.

    A classifier has one output for each class, or for the second alone if there are two.
    """

    graphs: list[list[Graph]]
    weights: Floats
    inputs: Scaling
    centre: float = 0.0
    scale: float = 1.0

    def outputs(self, table: Floats) -> Floats:
        """Every graph's output (members, outputs, rows), on the scaled target."""
        blocks = []
        for at in range(0, len(table), BLOCK_ROWS):
            features = self.inputs.apply(table[at : at + BLOCK_ROWS])
            blocks.append([[graph.predict(features) for graph in row] for row in self.graphs])
        return np.concatenate(blocks, axis=-1)

    def average(self, values: Floats) -> Floats:
        """The weighted mean over members, which are the first axis."""
        return np.tensordot(self.weights, values, axes=1)

    def to_state(self) -> dict[str, Any]:
        """The ensemble as JSON values."""
        return {
            "graphs": [[graph.to_state() for graph in member] for member in self.graphs],
            "weights": self.weights.tolist(),
            "inputs": {name: values.tolist() for name, values in asdict(self.inputs).items()},
            "centre": self.centre,
            "scale": self.scale,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`."""
        return cls(
            [[Graph.from_state(graph) for graph in member] for member in state["graphs"]],
            np.array(state["weights"], float),
            Scaling(**{name: np.array(values, float) for name, values in state["inputs"].items()}),
            float(state["centre"]),
            float(state["scale"]),
        )
