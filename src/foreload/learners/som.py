"""A self-organising map (Kohonen), trained in batches."""

import numpy as np

from foreload.arrays import Floats
from foreload.learners.distances import nearest, squared_distances

# The neighbourhood's last width, in cells: wider gives a smoother map that fits the rows less.
FINAL_WIDTH = 0.4


def train_som(rows: Floats, shape: tuple[int, int] = (6, 4), epochs: int = 20) -> Floats:
    """The prototypes of a rectangular map, cell by cell in row order.

    The map starts on the first two principal components, so there is nothing random in it.
    """
    cells = np.indices(shape).reshape(2, -1).T.astype(float)
    centre = rows.mean(axis=0)
    _, sizes, axes = np.linalg.svd(rows - centre, full_matrices=False)
    plane = (sizes[:, None] * axes / np.sqrt(len(rows)))[:2]
    spread = 3 * (cells - cells.mean(axis=0)) / np.array(shape)
    prototypes = centre + spread[:, : len(plane)] @ plane
    apart = squared_distances(cells, cells)
    for width in np.geomspace(max(shape) / 2, FINAL_WIDTH, epochs):
        pull = np.exp(-apart / (2 * width**2))[:, nearest(rows, prototypes)] + 1e-300
        prototypes = pull @ rows / pull.sum(axis=1, keepdims=True)
    return prototypes
