"""Quantile grids against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats

from foreload.forecasting.results.distribution import (
    GRID_LEVELS,
    at_scores,
    mean_of,
    normal_scores,
    weighted_quantile,
)

rng = np.random.default_rng


def test_the_quantile_grid_gives_any_level_and_the_mean():
    law, levels = stats.lognorm(0.3), [0.0002, 0.033, 0.62, 0.937]
    quantile_grid = law.ppf(GRID_LEVELS)[None]
    np.testing.assert_allclose(
        at_scores(quantile_grid, normal_scores(levels))[0], law.ppf(levels), 0.01
    )
    assert mean_of(quantile_grid)[0] == pytest.approx(law.mean(), rel=0.003)


def test_weighted_quantiles_agree_with_numpy():
    values, weights = rng(8).normal(size=500), rng(9).random(500)
    expected = np.quantile(values, GRID_LEVELS, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(weighted_quantile(values, GRID_LEVELS, weights), expected)
