"""Gram matrices in a quarter of the space, rounded in a way that a ridge regression can bear."""

from functools import lru_cache

import numpy as np

from foreload.arrays import Bools, Floats

# Added to the diagonal, as a share of it, so that a singular matrix has a factor too.
JITTER = 1e-10


def pack(gram: Floats) -> tuple[Floats, Floats]:
    """The columns' lengths, and the Cholesky factors' triangles in half precision, for each matrix.

    Rounding the factor is like rounding the data, to one part in 2,000. Rounding the matrix itself
    would make it indefinite where columns are nearly dependent.
    """
    size = gram.shape[1]
    lengths = np.sqrt(np.diagonal(gram, axis1=1, axis2=2)).clip(1e-30).astype(np.float32)
    inverse = 1 / lengths.astype(float)
    scaled = gram * inverse[:, :, None]
    scaled *= inverse[:, None, :]
    scaled.reshape(len(gram), -1)[:, :: size + 1] += JITTER
    factor = np.linalg.cholesky(scaled).reshape(len(gram), -1)
    return lengths, factor.compress(_lower(size), axis=1).astype(np.float16)


def unpack(lengths: Floats, triangles: Floats) -> Floats:
    """The matrices that `pack` took: groups × columns × columns."""
    count, size = lengths.shape
    factor = np.zeros((count, size, size))
    factor.reshape(count, -1)[:, _lower(size)] = triangles
    factor *= lengths[:, :, None]
    return factor @ factor.transpose(0, 2, 1)


@lru_cache
def _lower(size: int) -> Bools:
    return np.tri(size, dtype=bool).ravel()
