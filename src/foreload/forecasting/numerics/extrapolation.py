"""How far a forecast's conditions lie outside those that were learned from."""

import numpy as np

from foreload.arrays import Floats

# Credibility halves this share of the range seen beyond its end.
HALVING = 0.15


def unfamiliarity(values: Floats, low: float, high: float) -> Floats:
    """0 within the range seen, and growing beyond it. Credibility is divided by 1 plus this."""
    beyond = np.maximum(np.maximum(low - values, values - high), 0)
    return beyond / (HALVING * (high - low) + 1e-9)
