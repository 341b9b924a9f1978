"""Transfers in residuals that wander as those of real loads do."""

import numpy as np
import pytest
from scipy.signal import lfilter

from foreload.planning.transfers import transfers

YEAR = 8766


@pytest.fixture
def residuals():
    return lfilter([0.3], [1, -0.95], np.random.default_rng(0).standard_normal(3 * YEAR))


@pytest.mark.parametrize(("hours", "size"), [(100, 8), (1700, 8), (1700, -8)])
def test_a_transfer_is_found_from_its_start_to_its_end(residuals, hours, size):
    residuals[5000 : 5000 + hours] += size
    (span,) = transfers(residuals, 24)
    assert (span.start, span.stop) == pytest.approx((5000, 5000 + hours), abs=1)


def test_a_spell_a_step_and_a_seasonal_customer_are_no_transfers(residuals):
    residuals[1000:1200] += 12 * np.hanning(200)
    residuals[22000:] += 7
    for start in (5000, 5200 + YEAR):
        residuals[start : start + 1000] += 7
    assert transfers(residuals, 24) == []
