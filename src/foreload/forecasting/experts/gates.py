"""Probabilities that serve an expert both as inputs and as gates over several models."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.regression import RowExpert


def gates_in(expert: RowExpert, X: Floats, count: int) -> Floats:
    """Rows × `count` probabilities, from the last columns of the expert's standardised rows."""
    gates = X[:, -count:] * expert.spread_[-count:] + expert.centre_[-count:]
    gates = np.maximum(gates, 1e-9)
    return gates / gates.sum(axis=1, keepdims=True)
