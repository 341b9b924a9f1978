"""The self-organising map, the radial basis network and the Boltzmann machine."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from foreload.learners import CRBMRegressor, RBFRegressor
from foreload.learners.distances import nearest
from foreload.learners.som import train_som


def test_neighbours_on_the_map_are_neighbours_in_the_data():
    rows = np.random.default_rng(0).uniform(0, [3, 2], (1500, 2))
    prototypes = train_som(rows, (6, 4))
    grid = prototypes.reshape(6, 4, 2)
    for steps in (np.diff(grid[..., 0], axis=0), np.diff(grid[..., 1], axis=1)):
        assert abs(np.sign(steps).mean()) == 1
    # A perfect grid of half-unit cells leaves 0.19.
    assert np.linalg.norm(rows - prototypes[nearest(rows, prototypes)], axis=1).mean() < 0.21


@pytest.mark.parametrize(("model", "least"), [(RBFRegressor, 0.9), (CRBMRegressor, 0.7)])
def test_a_curve_is_learned_that_no_line_fits(model, least):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1.7, 1.7, (3000, 3))
    y = X[:, 0] ** 2 + 0.5 * X[:, 1] + rng.normal(0, 0.1, len(X))  # A line explains a quarter.
    assert model(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > least


@pytest.mark.slow
@pytest.mark.parametrize("model", [RBFRegressor(), CRBMRegressor(steps=300)])
def test_they_are_scikit_learn_estimators(model):
    check_estimator(model, on_skip=None)
