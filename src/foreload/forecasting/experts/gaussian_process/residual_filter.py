"""The passing part of the process: how the last weeks' departures from the pattern will go on."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.gaussian_process.days import (
    Days,
    foreseen_conditions,
    observed_conditions,
)
from foreload.forecasting.experts.gaussian_process.kernel import Kernel, total
from foreload.forecasting.experts.gaussian_process.posterior_mean import PosteriorMean
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.blocks import row_blocks

WINDOW_DAYS = 42
# The share of the response's variance that is open to change between fits. More follows a new
# habit or an unheard-of heat wave sooner, and mistakes more outages for one.
OPEN_RESPONSE = 0.04
# Working days may part from rest days by this share of the level's variance, though the history
# shows no such thing: a lockdown, a new shift or a school holiday comes unannounced.
OPEN_REST = 0.2


@dataclass(frozen=True, eq=False)
class Outlook:
    """Issues × days × slots. The `coming` days start with that of each issue's first target, and
    the past ones end with that of its last reading."""

    coming_pattern: Floats
    coming_departures: Floats
    past_surprises: Floats


def outlook(pattern: PosteriorMean, batch: ForecastBatch) -> Outlook:
    """The process on the days that `batch` forecasts, given the weeks before each issue."""
    baseline, clock = batch.baseline, batch.clock
    day, newest = clock.day(batch.targets), clock.day(batch.last_observed - 1)[:, None]
    over = newest + np.arange(1 - WINDOW_DAYS, 0)
    open_days = np.c_[newest, day[:, :1] + np.arange((day - day[:, :1]).max() + 1)]
    # Issues agree on a day that is over, so it is worked out once.
    distinct, inverse = np.unique(over, return_inverse=True)
    foreseen = foreseen_conditions(batch, open_days)
    conditions = np.r_[observed_conditions(batch, distinct), np.concatenate(foreseen)]
    expected = pattern.on(Days.of(baseline, np.r_[distinct, open_days.ravel()]), conditions)
    own = len(distinct) + np.arange(open_days.size).reshape(open_days.shape)
    rows, index = np.c_[inverse.reshape(over.shape), own], np.c_[over, open_days]

    departures = np.empty((len(index), WINDOW_DAYS, clock.slots), np.float32)
    for issues in row_blocks(len(index), WINDOW_DAYS * clock.slots):
        positions = clock.whole_days(index[issues, :WINDOW_DAYS])
        load = batch.take(issues).load(positions) + baseline.generation.take(positions, mode="clip")
        departures[issues] = load - expected[rows[issues, :WINDOW_DAYS]]
    covariance = _covariance(pattern.kernel, Days.of(baseline, index), conditions.mean(1)[rows])
    return Outlook(expected[rows[:, WINDOW_DAYS:]], *filtered(covariance, departures))


def filtered(covariance: Floats, departures: Floats) -> tuple[Floats, Floats]:
    """The departures to expect on the days of `covariance` (issues × days × days) that follow
    those given (issues × fewer days × slots), and the surprise that each given one brought.

    With the covariance as L Lᵀ the departures are L z, and z is found day by day, as in a Kalman
    filter; it is 0 for a missing reading. A surprise on a day known to be noisy is scaled down.
    """
    lower, count = np.linalg.cholesky(covariance), departures.shape[1]
    spread = np.diagonal(lower, axis1=1, axis2=2)[:, :count, None]
    z = np.zeros_like(departures)
    for day in range(count):
        surprise = departures[:, day] - (lower[:, day, None, :day] @ z[:, :day])[:, 0]
        np.copyto(z[:, day], surprise / spread[:, day], where=~np.isnan(surprise))
    expected = (lower[:, count:, :count].astype(float) @ z).astype(z.dtype)
    return expected, z * spread.min(axis=1, keepdims=True) ** 2 / spread


def _covariance(kernel: Kernel, days: Days, conditions: Floats) -> Floats:
    """One for all times of day, from each day's mean conditions."""
    covariance = OPEN_RESPONSE * kernel.response(conditions, conditions, 0.0)[0]
    wandering = kernel.wandering(days, days)
    covariance += total(wandering) + OPEN_REST * wandering["level"][0] * days.alike(days)
    diagonal = np.arange(covariance.shape[1])
    covariance[:, diagonal, diagonal] += kernel.noise(days)
    return covariance
