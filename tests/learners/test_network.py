import numpy as np
import pytest
from scipy.optimize import approx_fprime

from foreload.errors import InputError
from foreload.learners.network import Network, train_network

SHAPES = [Network(3, (4,)), Network(3, (4, 3), skip=True), Network(3, (3, 2, 2))]


@pytest.mark.parametrize("network", SHAPES, ids=str)
def test_derivatives_match_finite_differences(network):
    rng = np.random.default_rng(0)
    weights, X = rng.normal(size=network.size), rng.normal(size=(7, 3))
    by_weight = approx_fprime(weights, lambda w: network.forward(w, X))
    np.testing.assert_allclose(network.jacobian(weights, X), by_weight, atol=1e-5)
    np.testing.assert_allclose(network.jacobian(weights, X.astype("f4")), by_weight, atol=1e-4)


def test_blocks_sum_to_the_whole_normal_equations():
    rng, network = np.random.default_rng(0), SHAPES[1]
    weights, X = network.initial(rng), rng.normal(size=(2500, 3))
    errors, scale = rng.normal(size=2500), rng.random(2500)
    whole = network.jacobian(weights, X) * scale[:, None]
    gram, gradient = network.equations(weights, X, errors, scale)
    np.testing.assert_allclose(gram, whole.T @ whole, atol=1e-9)
    np.testing.assert_allclose(gradient, whole.T @ errors, atol=1e-9)


def test_training_recovers_a_curve_from_noisy_rows():
    rng, network = np.random.default_rng(0), Network(1, (5,))
    X = rng.uniform(-2, 2, (300, 1))
    truth = np.sin(2 * X[:, 0])
    fit = train_network(network, X, truth + rng.normal(0, 0.05, 300), rng=rng)
    assert np.std(network.forward(fit.weights, X) - truth) < 0.02


def test_four_layers_are_refused():
    with pytest.raises(InputError, match="one to three"):
        Network(2, (2, 2, 2, 2))
