"""Fit and score many units at once, across all the models of an ensemble."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.genome import Genome
from foreload.learners.optimisers import OPTIMISERS
from foreload.learners.optimisers.problem import FAILED, Problem
from foreload.learners.scaling import bounds
from foreload.learners.units import Iterative, Rational

# The last two nodes of every model hold constants, to pad short terms and short input lists.
ONE, ZERO = -2, -1
# Most values gathered for one batch: bounds the memory, and keeps the Jacobians in cache.
BATCH_VALUES = 250_000


@dataclass(frozen=True)
class Workbench:
    """The rows that units are fitted on (the first `fit_rows`) and checked on (the rest)."""

    values: Floats  # (models, nodes, rows)
    targets: Floats  # (models, rows)
    fit_rows: int
    decay: Floats  # (models,): the ridge penalty on a unit's coefficients


class Request(NamedTuple):
    """A unit to fit for one model, from `start` if given."""

    model: int
    genome: Genome
    start: Floats | None = None


class Fitted(NamedTuple):
    """A fitted unit: `output` is clipped to [low, high], and `error` is its MSE on check rows."""

    coefficients: Floats
    output: Floats
    low: float
    high: float
    error: float


def fit_units(
    bench: Workbench, requests: Sequence[Request], rng: np.random.Generator
) -> list[Fitted]:
    """Fit every request, in one batch for each form and optimiser."""
    batches = defaultdict(list)
    for index, (_, genome, _) in enumerate(requests):
        batches[genome.unit, genome.hidden, genome.optimiser].append(index)
    fitted: dict[int, Fitted] = {}
    for indices in batches.values():
        width = max(len(requests[i].genome.inputs) for i in indices)
        size = max(BATCH_VALUES // (width * bench.targets.shape[1]), 1)
        for at in range(0, len(indices), size):
            batch = indices[at : at + size]
            with np.errstate(all="ignore"):
                results = _fit_batch(bench, [requests[i] for i in batch], rng)
            fitted.update(zip(batch, results, strict=True))
    return [fitted[index] for index in range(len(requests))]


def _fit_batch(bench: Workbench, batch: list[Request], rng: np.random.Generator) -> list[Fitted]:
    models, form = np.array([request.model for request in batch]), batch[0].genome.form
    if isinstance(form, Iterative):
        coefficients, outputs = _optimise(bench, models, batch, form, rng)
    else:
        coefficients, outputs = _least_squares(bench, models, batch)
    low, high = bounds(outputs[:, : bench.fit_rows])
    outputs = np.clip(outputs, low[:, None], high[:, None])
    misses = (bench.targets[models] - outputs)[:, bench.fit_rows :]
    errors = np.fmin(np.vecdot(misses, misses) / misses.shape[1], FAILED)
    return list(map(Fitted, coefficients, outputs, low.tolist(), high.tolist(), errors.tolist()))


def _least_squares(
    bench: Workbench, models: Ints, batch: list[Request]
) -> tuple[list[Floats], Floats]:
    terms = [((ONE,), *request.genome.monomials) for request in batch]
    count, degree = max(map(len, terms)), max(len(term) for unit in terms for term in unit)
    padded = [(*unit, *[(ZERO,)] * (count - len(unit))) for unit in terms]
    nodes = np.array([[term + (ONE,) * (degree - len(term)) for term in unit] for unit in padded])
    design = bench.values[models[:, None], nodes[..., 0]]
    for factor in range(1, degree):
        design *= bench.values[models[:, None], nodes[..., factor]]
    known = design[..., : bench.fit_rows].astype(float)
    gram, diagonal = known @ known.mT, np.arange(1, count)
    gram[:, diagonal, diagonal] *= 1 + 1e-10
    gram[:, diagonal, diagonal] += bench.fit_rows * bench.decay[models, None]
    solved = np.linalg.solve(gram, known @ bench.targets[models, : bench.fit_rows, None])
    outputs = (solved.mT.astype(design.dtype) @ design)[:, 0]
    return [row[: len(unit), 0] for row, unit in zip(solved, terms, strict=True)], outputs


def _optimise(
    bench: Workbench, models: Ints, batch: list[Request], form: Iterative, rng: np.random.Generator
) -> tuple[list[Floats], Floats]:
    inputs = [request.genome.inputs for request in batch]
    widths = np.array([len(nodes) for nodes in inputs])
    width = int(widths.max())
    x = bench.values[models[:, None], [nodes + (ZERO,) * (width - len(nodes)) for nodes in inputs]]
    free = form.owners(width) < widths[:, None]
    start = form.start(rng.uniform(-1 / 3, 1 / 3, free.shape), width) * free
    for row, mask, request in zip(start, free, batch, strict=True):
        if request.start is not None:
            row[mask] = request.start
    known = np.ascontiguousarray(x[..., : bench.fit_rows])
    problem = Problem(
        form, known, bench.targets[models, : bench.fit_rows], bench.decay[models], free
    )
    found = OPTIMISERS[batch[0].genome.optimiser](problem, start, rng) * free
    outputs = form.evaluate(found.astype(x.dtype), x).output
    if isinstance(form, Rational):
        outputs[form.has_pole(found, outputs)] = np.nan
    return [row[mask] for row, mask in zip(found, free, strict=True)], outputs
