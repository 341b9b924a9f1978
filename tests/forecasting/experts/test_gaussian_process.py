"""The Gaussian process's algebra, against slow and obvious answers."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.signal import lfilter
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from foreload.forecasting.experts.gaussian_process.days import Days
from foreload.forecasting.experts.gaussian_process.kernel import (
    FEAST_ACROSS_WEEK,
    PARAMETERS,
    RECURRING,
    USUAL,
    Kernel,
    total,
)
from foreload.forecasting.experts.gaussian_process.marginal_likelihood import gradient, tuned
from foreload.forecasting.experts.gaussian_process.residual_filter import filtered


def some_days(count, rng, span=None):
    number = np.sort(rng.choice(span or count, count, replace=False)) + 19_000
    weekday, holiday = number % 7, rng.random(count) < 0.1
    terms = np.c_[np.eye(7)[weekday] * ~holiday[:, None], holiday]
    fields = number, (weekday < 5) & ~holiday, holiday, terms
    return Days(*(np.asarray(field, np.float32) for field in fields))


def covariance(kernel, days, conditions):
    response = kernel.response(conditions, conditions, kernel.ageing(days, days))[0]
    parts = kernel.wandering(days, days) | kernel.recurring(days, days)
    return (response + total(parts) + np.diag(kernel.noise(days))).astype(float)


def test_the_response_is_a_matern_covariance():
    rng = np.random.default_rng(0)
    a, b, reaches = rng.normal(size=(6, 3)), rng.normal(size=(4, 3)), np.array([0.5, 2, 7])
    ours = Kernel(USUAL, reaches).response(a, b, 0.0)[0]
    theirs = USUAL["response"] ** 2 * Matern(reaches, nu=1.5)(a, b)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_the_gradient_matches_finite_differences_of_the_evidence():
    rng = np.random.default_rng(1)
    days, conditions = some_days(60, rng, span=500), rng.normal(size=(60, 2))
    load = rng.normal(0, 0.3, 60).astype(np.float32)

    def kernel(logs):
        return Kernel(dict(zip(PARAMETERS, np.exp(logs).tolist(), strict=False)), np.exp(logs[-2:]))

    def log_evidence(logs):
        return multivariate_normal(cov=covariance(kernel(logs), days, conditions)).logpdf(load)

    logs = np.log([*(USUAL[name] for name in PARAMETERS), 2.0, 4.0])
    steps = 0.01 * np.eye(len(logs))
    numeric = [(log_evidence(logs + step) - log_evidence(logs - step)) / 0.02 for step in steps]
    found = gradient(kernel(logs), days, conditions, load, tails=None)
    np.testing.assert_allclose(found, numeric, rtol=0.03, atol=0.1)


def test_tuning_finds_the_noise_and_the_condition_that_matters():
    rng = np.random.default_rng(2)
    days, conditions = some_days(300, rng), rng.normal(size=(300, 1, 2))
    load = np.sin(1.5 * conditions[..., 0]) + rng.normal(0, 0.2, (300, 1))
    kernel = tuned(days, conditions, load.astype(np.float32), rng)
    assert np.hypot(kernel.values["noise"], kernel.values["spell"]) == pytest.approx(0.2, rel=0.25)
    assert kernel.reaches[1] > 3 * kernel.reaches[0]


def test_filtering_day_by_day_gives_the_conditional_mean():
    rng = np.random.default_rng(3)
    K = covariance(Kernel(USUAL, np.ones(1)), some_days(12, rng), rng.normal(size=(12, 1)))
    departures = rng.normal(size=(10, 2))
    departures[-1, 1] = np.nan  # The later slot of the last day is still to come.
    expected = filtered(K[None], departures[None])[0][0]
    for slot, known in enumerate((10, 9)):
        direct = K[10:, :known] @ np.linalg.solve(K[:known, :known], departures[:known, slot])
        np.testing.assert_allclose(expected[:, slot], direct)


def test_what_recurs_is_not_tuned_on_a_single_year():
    rng = np.random.default_rng(4)
    spells = lfilter([1], [1, -0.8], rng.normal(0, 0.2, (400, 1)), axis=0).astype(np.float32)
    kernel = tuned(some_days(400, rng), np.zeros((400, 1, 1)), spells, rng)
    assert [kernel.values[name] for name in RECURRING] == pytest.approx(
        [USUAL[name] for name in RECURRING]
    )
    assert kernel.values["spell"] > 2 * USUAL["spell"]


def test_a_feast_shares_its_effect_with_itself_in_other_years_only():
    # Good Friday twice, Christmas Day on a Monday and on a Sunday, and New Year's Day.
    dates = ["2023-04-07", "2024-03-29", "2023-12-25", "2022-12-25", "2024-01-01"]
    number = np.array(dates, "datetime64[D]").astype(np.float32)
    days = Days(number, np.zeros(5, np.float32), np.ones(5, np.float32), np.zeros((5, 8)))
    shared = Kernel(USUAL, np.ones(1)).recurring(days, days)["feast"][0] / USUAL["feast"] ** 2
    across = [[1, FEAST_ACROSS_WEEK], [FEAST_ACROSS_WEEK, 1]]
    np.testing.assert_allclose(shared, block_diag(np.ones((2, 2)), across, 1), atol=1e-6)
