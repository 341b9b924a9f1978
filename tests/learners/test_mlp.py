import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from foreload.errors import LimitError
from foreload.learners.mlp import BayesianMLPRegressor


@parametrize_with_checks([BayesianMLPRegressor(hidden=(3,), restarts=1, max_iter=15)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_recovers_a_function_its_noise_and_honest_intervals():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1300, 2))
    truth = 100 + 10 * np.sin(X[:, 0]) * X[:, 1]
    y = truth + rng.normal(0, 1, 1300)
    model = BayesianMLPRegressor(restarts=2, random_state=0).fit(X[:300], y[:300])
    mean, std = model.predict(X[300:], return_std=True)
    assert np.std(mean - truth[300:]) < 0.5
    assert model.noise_std_ == pytest.approx(1, rel=0.15)
    assert np.mean(np.abs(y[300:] - mean) < 1.645 * std) == pytest.approx(0.9, abs=0.04)
    assert model.effective_parameters_ < model.network_.size
    far_mean, far_std = model.predict([[1e9, -1e9]], return_std=True)
    assert 60 < far_mean[0] < 140
    assert far_std[0] > std.mean()


def test_a_constant_target_is_returned():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert BayesianMLPRegressor(restarts=1).fit(X, np.full(20, 7)).predict(X) == pytest.approx(7)


def test_too_many_weights_are_refused():
    with pytest.raises(LimitError, match="fewer inputs"):
        BayesianMLPRegressor().fit(np.eye(500), np.arange(500))
