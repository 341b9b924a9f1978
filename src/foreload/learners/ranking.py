"""A grown model, with the evidence that it gives about each feature."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Floats
from foreload.learners.graph import Graph

TINY = 1e-30


@dataclass(frozen=True)
class Grown:
    """The outcome of a structure search, before any fit that has seen the check rows.

    `graph` is not yet pruned. `niches` counts votes for each of its columns, and `merits` has,
    for each of its units, its layer's best criterion over its own. `history` has rows of (layer,
    generation, diversity, best criterion).
    """

    graph: Graph
    niches: Floats
    merits: list[float]
    history: list[tuple[int, int, float, float]] = field(default_factory=list)

    def structure(self) -> Floats:
        """For each column, the summed merit of the retained units that reach it."""
        features = len(self.graph.columns)
        reaches = [1 << column for column in range(features)]
        for unit in self.graph.units:
            reaches.append(reach(unit.inputs, reaches))
        scores = np.zeros(features)
        for node in self.graph.ancestors():
            if node >= features:
                scores[_set_bits(reaches[node])] += self.merits[node - features]
        return scores


def reach(inputs: Iterable[int], reaches: list[int]) -> int:
    """The bit set of the features behind `inputs`, given that of every node."""
    features = 0
    for node in inputs:
        features |= reaches[node]
    return features


def _set_bits(bits: int) -> list[int]:
    """The positions in a bit set."""
    return [position for position in range(bits.bit_length()) if bits >> position & 1]


def niche_votes(reaches: Iterable[int], features: int) -> Floats:
    """Each unit splits one vote equally among the features that it reaches."""
    votes = np.zeros(features)
    for bits in filter(None, reaches):
        votes[_set_bits(bits)] += 1 / bits.bit_count()
    return votes


def merits(criteria: Iterable[float]) -> list[float]:
    """For the units of one layer, the best criterion over each one's own."""
    values = [max(criterion, TINY) for criterion in criteria]
    return [min(values) / value for value in values]
