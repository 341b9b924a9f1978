"""Ivakhnenko's multilayered iterative algorithm: layers of two-input polynomials."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.graph import Graph, Unit
from foreload.learners.ranking import Grown, merits, niche_votes, reach
from foreload.learners.ridge import solve_ridge
from foreload.learners.sampling import LEAST_GAIN, Sample
from foreload.learners.scaling import bounds
from foreload.learners.units import Polynomial

# 1, u, v, uv, u², v² as powers of (u, v).
POWERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)])
TERMS = ((0,), (1,), (0, 1), (0, 0), (1, 1))
# Later layers hold near copies of one signal; this ridge keeps their coefficients moderate.
RIDGE = 1e-8
# By default a layer keeps as many units as there are features, within these bounds.
FEWEST_KEPT, MOST_KEPT = 4, 24


def grow_mia(sample: Sample, degree: int, survivors: int | None, max_layers: int) -> Grown:
    """Add layers while the best unit's error on the check rows falls."""
    form = Polynomial(TERMS if degree > 1 else TERMS[:2])
    size, split = len(form.terms) + 1, len(sample.split.fit)
    values, target = sample.take(np.concatenate([sample.split.fit, sample.split.check]))
    values = values.astype(float)
    graph, best = Graph(tuple(sample.columns.tolist()), ()), np.inf
    kept = survivors or min(max(len(graph), FEWEST_KEPT), MOST_KEPT)
    reaches = [1 << node for node in range(len(graph))]
    niches, unit_merits = np.zeros(len(graph)), []
    for _ in range(max_layers):
        # With very few inputs, a unit may also take one twice, so that a layer has several units.
        pairs = np.transpose(np.triu_indices(len(values), k=int(len(values) > 2)))
        gram, moment = _normal_equations(values[:, :split], target[:split], pairs, size)
        solved = solve_ridge(gram, moment, RIDGE * split)
        gram, moment = _normal_equations(values[:, split:], target[split:], pairs, size)
        excess = np.vecdot(solved, (gram @ solved[..., None])[..., 0] - 2 * moment)
        chosen = np.argsort(excess, kind="stable")[:kept]

        outputs = np.array([form.evaluate(solved[at], values[pairs[at]]).output for at in chosen])
        low, high = bounds(outputs[:, :split])
        np.clip(outputs, low[:, None], high[:, None], out=outputs)
        criteria = np.square(outputs[:, split:] - target[split:]).mean(axis=1)
        if criteria.min() >= (1 - LEAST_GAIN) * best:
            break
        order, first = np.argsort(-criteria), len(graph) - len(values)  # the leader comes last
        for at in order:
            inputs = tuple((first + pairs[chosen[at]]).tolist())
            graph = graph.extended(
                Unit(form, inputs, solved[chosen[at]], *map(float, (low[at], high[at])))
            )
            reaches.append(reach(inputs, reaches))
        niches += niche_votes(reaches[-len(order) :], len(niches))
        unit_merits += merits(criteria[order])
        values, best = outputs[order], criteria.min()
    return Grown(graph, niches, unit_merits)


def _normal_equations(x: Floats, y: Floats, pairs: Ints, size: int) -> tuple[Floats, Floats]:
    """XᵀX and Xᵀy for every pair, read from two products of the inputs' powers.

    Each entry is a sum of uᵃvᵇ or y·uᵃvᵇ, so the rows are passed over once, not once a pair.
    """
    count, powers = len(x), POWERS[:size]
    highest = 2 * powers.max()
    stacked = np.ones((1 + highest * count, x.shape[1]))
    stacked[1 : 1 + count] = x
    for at in range(1 + count, len(stacked), count):
        np.multiply(stacked[at - count : at], x, out=stacked[at : at + count])
    sums, weighted = stacked @ stacked.T, (stacked[: 1 + count] * y) @ stacked.T

    def row(power: Ints, node: Ints) -> Ints:
        return np.where(power > 0, 1 + (power - 1) * count + node, 0)

    both = powers[:, None] + powers
    u, v = pairs.T[..., None]
    gram = sums[row(both[..., 0], u[..., None]), row(both[..., 1], v[..., None])]
    rows = row(powers[:, 0], u), row(powers[:, 1], v)
    return gram, weighted[np.minimum(*rows), np.maximum(*rows)]
