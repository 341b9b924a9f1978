import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from foreload.forecasting.numerics.circular import circular_max, circular_mean

SHAPES = [(1, 0), (1, 1), (3, 2), (24, 1), (1440, 90)]


@pytest.mark.parametrize(("slots", "reach"), SHAPES)
def test_the_mean_wraps_around_midnight(slots, reach):
    values = np.random.default_rng(0).normal(size=(2, 3, slots)).astype(np.float32)
    found = circular_mean(values, reach)
    assert found.dtype == np.float32
    assert np.allclose(found, uniform_filter1d(values, 2 * reach + 1, mode="wrap"), atol=1e-6)


@pytest.mark.parametrize(("slots", "reach"), SHAPES)
def test_the_highest_value_passes_over_gaps(slots, reach):
    values = np.random.default_rng(0).normal(size=(6, slots))
    values[values > 0.3] = np.nan
    expected = maximum_filter1d(np.nan_to_num(values, nan=-9), 2 * reach + 1, mode="wrap")
    assert np.array_equal(np.nan_to_num(circular_max(values, reach), nan=-9), expected)
