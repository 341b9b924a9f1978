"""The lasting part of the process: what the whole history says about any date and weather."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.driver_terms import with_real_drivers
from foreload.forecasting.experts.gaussian_process.days import (
    Days,
    observed_conditions,
    parts_of_day,
)
from foreload.forecasting.experts.gaussian_process.kernel import Kernel, total
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.robust import local_departures

# The cost of a fit grows as the cube of the days learned; a fifth year added nothing.
MOST_DAYS = 1480
# A day counts less once it stands out from its fortnight by so many mean departures.
OUTLIER = 3.0
# Days worked out at once, which bounds memory.
CHUNK = 256
_UNKNOWN = 1e4  # The noise that makes a day count for nothing.


@dataclass(frozen=True, eq=False)
class PosteriorMean:
    """The posterior mean: a daily `profile`, and `weights` (days × slots) on the covariances
    with the days learned."""

    kernel: Kernel
    days: Days
    conditions: Floats
    profile: Floats
    weights: Floats

    @classmethod
    def fit(cls, latest: ForecastBatch, rng: np.random.Generator) -> "PosteriorMean":
        """Learn from the complete days that the single issue of `latest` knows."""
        from scipy.linalg import cho_factor, cho_solve

        from foreload.forecasting.experts.gaussian_process.marginal_likelihood import tuned

        today = int(latest.clock.day(latest.last_observed)[0])
        index = np.arange(max(today - MOST_DAYS, 0), today)
        load, residuals = _history(latest, latest.clock.whole_days(index))
        seen = ~np.isnan(residuals).all(axis=1)
        index, load, residuals = index[seen], load[seen], residuals[seen]
        # Half precision is ample, and halves what a model file must keep of every day.
        conditions = observed_conditions(latest, index).astype(np.float16)
        days, parts = Days.of(latest.baseline, index), parts_of_day(load.shape[1])
        profile = pd.DataFrame(load).mean().fillna(0).to_numpy()
        load = (load - profile).astype(np.float32)
        by_part = np.stack([load[:, part].mean(axis=1) for part in parts], axis=1)
        kernel = tuned(days, conditions, by_part, rng)

        # The factorisation reads only the upper triangle, which is filled in strips of rows.
        strips = [(slice(at, at + CHUNK), slice(at, None)) for at in range(0, len(index), CHUNK)]
        covariance, shared, ageing = np.zeros((3, len(index), len(index)), np.float32)
        for a, b in strips:
            pair = days[a], days[b]
            shared[a, b] = total(kernel.wandering(*pair) | kernel.recurring(*pair))
            ageing[a, b] = kernel.ageing(*pair)
        noise = kernel.noise(days)[:, None] + _outlier_noise(residuals)
        weights = np.nan_to_num(load)
        for part, slots in enumerate(parts):
            for a, b in strips:
                response = kernel.response(conditions[a, part], conditions[b, part], ageing[a, b])
                covariance[a, b] = response[0] + shared[a, b]
            covariance.flat[:: len(index) + 1] += noise[:, part]
            factor = cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
            weights[:, slots] = cho_solve(factor, weights[:, slots], check_finite=False)
        return cls(kernel, days, conditions, profile, weights)

    def on(self, days: Days, conditions: Floats) -> Floats:
        """Days × slots, for a row of days with their conditions."""
        kernel, values = self.kernel, np.tile(self.profile, (len(conditions), 1))
        weights = self.weights.astype(float)  # They are large and cancel.
        for start in range(0, len(values), CHUNK):
            rows = slice(start, start + CHUNK)
            values[rows] += total(kernel.recurring(days[rows], self.days)) @ weights
            ageing = kernel.ageing(days[rows], self.days)
            for part, slots in enumerate(parts_of_day(len(self.profile))):
                alike = kernel.response(conditions[rows, part], self.conditions[:, part], ageing)[0]
                values[rows, slots] += alike @ weights[:, slots]
        return values.astype(np.float32)


def _history(latest: ForecastBatch, positions: Ints) -> tuple[Floats, Floats]:
    """The gross load, days × slots, and the baseline's mean residual in each part of the day.

    A part is known as a whole or not at all, so a gap within one follows the readings beside it.
    """
    baseline, parts = latest.baseline, parts_of_day(positions.shape[1])
    residuals = latest.residuals(positions[None])[0]
    usable = with_real_drivers(~np.isnan(residuals), latest.drivers, latest.asof, positions)
    residuals[~usable] = np.nan
    means = np.stack([pd.DataFrame(residuals[:, part]).mean(axis=1) for part in parts], axis=1)
    beside = np.repeat(means, [part.stop - part.start for part in parts], axis=1)
    expected = baseline.calendar_effect(positions) + baseline.weather.take(positions, mode="clip")
    expected = expected + baseline.generation.take(positions, mode="clip")
    return expected + np.where(usable, residuals, beside), means


def _outlier_noise(residuals: Floats) -> Floats:
    """Days × parts: the variance to add for an outage, or anything else that will not recur."""
    apart = local_departures(pd.DataFrame(residuals)).abs()
    excess = (apart - OUTLIER * apart.mean()).clip(lower=0)
    return (excess**2).fillna(_UNKNOWN).to_numpy()
