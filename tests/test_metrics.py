import numpy as np
import pytest
from sklearn import metrics as reference

from foreload import metrics


def test_scores_match_scikit_learn_and_skip_missing_pairs():
    actual, forecast = np.random.default_rng(0).uniform(1, 2, (2, 50))
    gappy = np.r_[actual, np.nan, 1], np.r_[forecast, 1, np.nan]
    for ours, theirs, scale in [
        (metrics.mae, reference.mean_absolute_error, 1),
        (metrics.rmse, reference.root_mean_squared_error, 1),
        (metrics.mape, reference.mean_absolute_percentage_error, 100),
        (metrics.r2, reference.r2_score, 1),
    ]:
        assert ours(*gappy) == pytest.approx(scale * theirs(actual, forecast))
        assert np.isnan(ours([np.nan], [1]))
    loss = reference.mean_pinball_loss(actual, forecast, alpha=0.9)
    assert metrics.pinball(*gappy, 0.9) == pytest.approx(loss)


def test_scores_worked_by_hand():
    assert metrics.bias([1, 2], [2, 4]) == 1.5

    assert metrics.coverage([1, 5, np.nan], 1, 2) == 0.5
    assert metrics.pinball([1], [[0, 3]], [0.1, 0.9]) == pytest.approx(0.15)
    days = [1, 5, 2, np.nan, 7, 3], [4, 3, 1, 99, 4, 3], list("aaabbb")
    assert metrics.peak_error(*days) == 2
    assert metrics.peak_hour_error(*days, hours=[0, 8, 16] * 2) == 4


def test_undefined_scores_are_nan():
    assert np.isnan(metrics.mape([0, 1], [1, 1]))
    assert np.isnan(metrics.r2([7, 7], [7, 7]))
    assert np.isnan(metrics.peak_error([], [], []))


def test_diebold_mariano_keeps_its_size_on_persistent_errors_and_finds_a_real_gain():
    shocks = np.random.default_rng(0).standard_normal((300, 2, 1011))
    errors = np.lib.stride_tricks.sliding_window_view(shocks, 12, axis=2).sum(axis=3)
    alarms = [metrics.diebold_mariano(0, one, other).p_value < 0.05 for one, other in errors]
    assert 0.02 < np.mean(alarms) < 0.10
    better = metrics.diebold_mariano(0, errors[0, 0] / 2, errors[0, 1])
    assert better.statistic < 0 and better.p_value < 0.01
