"""Euclidean distances between rows."""

import numpy as np

from foreload.arrays import Floats, Ints


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """Rows × others."""
    lengths = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.maximum(lengths - 2 * rows @ others.T, 0)


def nearest(rows: Floats, prototypes: Floats) -> Ints:
    """The index of each row's closest prototype."""
    return squared_distances(rows, prototypes).argmin(axis=1)
