"""Grow the members of an ensemble on bootstrap samples, and try them on the rows left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.graph import Graph, Unit
from foreload.learners.ranking import Grown
from foreload.learners.sampling import Sample, draw_split, screen_columns
from foreload.learners.units import linear
from foreload.progress import report

# Models grown in step: more make larger batches, and hold more memory.
MODELS_AT_ONCE = 32
# Held-out errors are measured on at most this many rows.
PROBED_ROWS = 5000


@dataclass(frozen=True)
class Method:
    """A structure search, and the last fit of its result on all of a sample's rows.

    `prepare` may first narrow a sample to the columns that are worth the search.
    """

    grow: Callable[[Sequence[Sample], np.random.Generator], list[Grown]]
    finish: Callable[[Sample, Graph, np.random.Generator], Graph]
    criterion: str = "held-out"
    prepare: Callable[[Sample, np.random.Generator], Sample] = lambda sample, _: sample


@dataclass(frozen=True)
class Bag:
    """The members' graphs, and what was learned on the way."""

    graphs: list[list[Graph]]  # [member][output]
    probed: Ints  # rows of the table
    held_out: Floats  # (members, outputs, probed rows); NaN where the member saw the row
    errors: Floats  # each member's held-out MSE
    votes: Floats  # (2, columns): shares by niches and by structure
    history: Floats  # rows of (member, output, layer, generation, diversity, best criterion)


def bag(
    features: Floats,
    targets: Floats,
    strata: Ints,
    limits: tuple[float, float],
    members: int,
    method: Method,
    rng: np.random.Generator,
) -> Bag:
    """Model each of `targets` (outputs, rows) `members` times; a lone member takes all rows."""
    splits = [draw_split(strata, members > 1, method.criterion, rng) for _ in range(members)]
    probed = rng.permutation(len(strata))[:PROBED_ROWS]
    tasks = list(product(range(members), range(len(targets))))
    graphs: list[list[Graph]] = [[] for _ in splits]
    held_out = np.full((members, len(targets), len(probed)), np.nan)
    votes, history = np.zeros((2, len(features))), []
    for at in range(0, len(tasks), MODELS_AT_ONCE):
        group = tasks[at : at + MODELS_AT_ONCE]
        samples = [
            Sample(features, targets[k], splits[m], screen_columns(features, targets[k], splits[m]))
            for m, k in group
        ]
        samples = [method.prepare(sample, rng) for sample in samples]
        searched = zip(group, samples, _search(samples, method, rng), strict=True)
        for done, ((member, output), sample, grown) in enumerate(searched, start=at + 1):
            graph = grown.graph
            if graph.columns:
                graph = method.finish(sample, graph, rng)
            graph = graph.pruned().limited(*limits)
            graphs[member].append(graph)
            unseen = ~np.isin(probed, sample.split.distinct)
            if not unseen.any():  # the check rows are unseen too, by the graph before its last fit
                unseen = np.isin(probed, sample.split.check)
                graph = grown.graph.limited(*limits)
            held_out[member, output, unseen] = graph.predict(features[:, probed[unseen]])
            votes[:, list(grown.graph.columns)] += _shares([grown.niches, grown.structure()])
            history += [(member, output, *row) for row in grown.history]
            report("Growing models", done / len(tasks))
    errors = np.nanmean(np.square(held_out - targets[:, probed]), axis=(1, 2))
    return Bag(graphs, probed, held_out, errors, _shares(votes), np.array(history))


def _search(samples: list[Sample], method: Method, rng: np.random.Generator) -> list[Grown]:
    """A sample with nothing to learn from, or on which every unit fails, gets its mean."""
    learnable = [sample for sample in samples if len(sample.columns)]
    found = iter(method.grow(learnable, rng) if learnable else [])
    results = []
    for sample in samples:
        if not len(sample.columns) or not (grown := next(found)).graph.units:
            mean = Unit(linear(0), (), sample.target[sample.split.distinct].mean(keepdims=True))
            grown = Grown(Graph((), (mean,)), np.zeros(0), [1.0])
        results.append(grown)
    return results


def _shares(rows: Floats | list[Floats]) -> Floats:
    totals = np.sum(rows, axis=1, keepdims=True)
    return rows / np.where(totals > 0, totals, 1)
