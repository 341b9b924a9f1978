"""Order the columns of a wide table by how much each adds to those before it."""

import numpy as np

from foreload.arrays import Floats, Ints

# Steps of boosting, and the share of each that is taken: shorter ones let similar columns share.
STEPS, RATE = 40, 0.5
# A bend or a product must fit better than a trend to be chosen, as it is the rarer truth and
# there are more products to fit by luck.
BEND_WEIGHT, PRODUCT_WEIGHT = 0.8, 0.7
# Products are sought among so many columns, at a cost of their square; the best few are kept.
PAIRED_COLUMNS, PRODUCTS = 300, 10


def by_relevance(features: Floats, target: Floats) -> Ints:
    """The numbers of `features` (columns, rows), the most useful first.

    First come those that componentwise boosting (Bühlmann and Yu, 2003) picks, from a trend and a
    bend in each column and from products of two. The others follow by their own fit.
    """
    count, residual = len(features), target - target.mean()
    scores = _unit_length(features) * len(target) ** 0.5
    trends, bells = _unit_length(np.tanh(scores)), _unit_length(np.exp(-np.square(scores) / 2))
    bends = _unit_length(bells - np.vecdot(bells, trends)[:, None] * trends)
    shapes = np.concatenate([trends, BEND_WEIGHT * bends])
    alone = np.square(shapes @ residual).reshape(2, count).sum(axis=0)

    pairs = _best_pairs(trends, residual, np.argsort(-alone)[:PAIRED_COLUMNS])
    shapes = np.concatenate([shapes, PRODUCT_WEIGHT * _unit_length(trends[pairs].prod(axis=1))])
    owners, gains = [*range(count), *range(count), *pairs], np.zeros(count)
    for _ in range(STEPS):
        fits = shapes @ residual
        best = np.abs(fits).argmax()
        gains[owners[best]] += fits[best] ** 2
        residual -= RATE * fits[best] * shapes[best]
    return np.lexsort((-alone, -gains))


def _best_pairs(trends: Floats, target: Floats, among: Ints) -> Ints:
    """(pairs, 2): the columns whose products go most closely with the target."""
    first, second = np.triu_indices(len(among), 1)
    fits = np.abs((trends[among] * target) @ trends[among].T)[first, second]
    best = np.argpartition(-fits, PRODUCTS)[:PRODUCTS]
    return among[np.c_[first[best], second[best]]]


def _unit_length(rows: Floats) -> Floats:
    """Centred and scaled; what varies by rounding alone becomes zero."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(lengths > 1e-3, lengths, np.inf)
