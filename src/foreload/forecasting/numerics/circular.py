"""Moving statistics over the times of day, which wrap around at midnight."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreload.arrays import Floats


def circular_mean(by_slot: Floats, reach: int) -> Floats:
    """Along the last axis, the mean of the slots up to `reach` to either side. None may be NaN."""
    width, slots = 2 * reach + 1, by_slot.shape[-1]
    wrapped = by_slot.take(np.arange(-reach - 1, slots + reach), axis=-1, mode="wrap")
    sums = np.cumsum(wrapped, axis=-1, dtype=float)
    return ((sums[..., width:] - sums[..., :slots]) / width).astype(by_slot.dtype)


def circular_max(by_slot: Floats, reach: int) -> Floats:
    """The same for the highest value, passing over NaN."""
    wrapped = by_slot.take(np.arange(-reach, by_slot.shape[-1] + reach), axis=-1, mode="wrap")
    return np.fmax.reduce(sliding_window_view(wrapped, by_slot.shape[-1], axis=-1), axis=-2)
