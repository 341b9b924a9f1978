"""Names for the array types that signatures use, and a lookup that may reach past the ends."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def values_at(values: Floats, positions: Ints) -> Floats:
    """NaN at the positions that lie outside `values`."""
    inside = (positions >= 0) & (positions < len(values))
    return np.where(inside, values.take(positions, mode="clip"), np.nan)
