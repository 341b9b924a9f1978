"""The network whose outputs are quantiles."""

import numpy as np
from scipy.stats import norm

from foreload.forecasting.experts import quantile_network as network
from foreload.forecasting.results.distribution import GRID_LEVELS, HIGH, LOW


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = [w + rng.normal(0, 0.3, w.shape) for w in network.initial_weights(5, (6, 4), rng)]
    inputs, targets, importance = rng.normal(size=(20, 5)), rng.normal(size=20), rng.random(20)

    def loss():
        errors = targets[:, None] - network.quantiles(weights, inputs)
        pinball = np.maximum(GRID_LEVELS * errors, (GRID_LEVELS - 1) * errors)
        return (pinball.sum(axis=1) * importance).mean()

    found = network.gradients(weights, inputs, targets, importance)
    for part, gradient in zip(weights, found, strict=True):
        for at in np.ndindex(part.shape):
            part[at] += 1e-6
            above = loss()
            part[at] -= 2e-6
            np.testing.assert_allclose(gradient[at], (above - loss()) / 2e-6, atol=1e-5)
            part[at] += 1e-6


def test_it_learns_a_spread_that_depends_on_an_input():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (8000, 2)).astype(np.float32)
    mean, spread = inputs[:, 0], 1 + 0.7 * inputs[:, 1]
    targets = rng.normal(mean, spread).astype(np.float32)
    start = network.initial_weights(2, (16,), rng)
    weights = network.trained(start, inputs, targets, np.ones(8000, np.float32), 800, rng)
    true = mean[:, None] + spread[:, None] * norm.ppf([0.1, 0.9])
    assert np.abs(network.quantiles(weights, inputs)[:, [LOW, HIGH]] - true).mean() < 0.1
