"""The distribution of a year's peak, against weather whose true peaks can be counted."""

import numpy as np
import pytest
from scipy.signal import lfilter

from foreload.planning.extremes import AnnualPeak

SEASON = 2 * np.cos(2 * np.pi * np.arange(365) / 365 - np.pi)


def daily_peaks(years, rng):
    return 20 + SEASON + lfilter([0.6], [1, -0.8], rng.standard_normal((years, 365)))


@pytest.mark.slow
@pytest.mark.parametrize("years", [2, 10])
def test_rare_peaks_are_passed_as_often_as_they_say_however_few_the_years(years):
    rng, chances = np.random.default_rng(years), np.array([0.5, 0.1, 0.05])
    truth = daily_peaks(4000, rng).max(axis=1)
    fits = [AnnualPeak.fit(daily_peaks(years, rng), years, 0.0) for _ in range(200)]
    passed = np.mean([truth[:, None] > fit.passed_with(chances) for fit in fits], axis=(0, 1))
    assert passed == pytest.approx(chances, rel=0.3)
    ranges = np.array([fit.range_of(0.1, 0.0) for fit in fits])
    true = np.quantile(truth, 0.9)
    assert 0.73 <= np.mean((ranges[:, 0] < true) & (true < ranges[:, 1])) <= 0.9


def test_a_load_that_never_varies_has_one_peak():
    peak = AnnualPeak.fit(np.full((7, 365), 3.0), 1, 0.0)
    assert peak.passed_with(np.array([0.5, 0.01])) == pytest.approx(3)
    assert (peak.chance_above(3.001), peak.chance_above(2.999)) == (0, 1)
