"""Divides a surprise in the net load between the gross load, solar and wind."""

from dataclasses import astuple

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.generation.output import Output
from foreload.forecasting.generation.spread import DRIFT_DAYS, Spread, local_level

LEVEL_DAYS = 1.0  # An error that holds for about so many days either side is the gross load's.


def attributed(errors: Floats, output: Output, slot: Ints, day: Ints, slots: int) -> Floats:
    """Solar and wind × consecutive intervals: the expected `output`, with its share of the net
    load's `errors` (NaN without a reading). Each takes a share in proportion to its variance."""
    read = ~np.isnan(errors)
    errors, own = np.nan_to_num(errors), Output(*(part[read] for part in astuple(output)))
    spread = Spread.fit(errors[read], own, slot[read], day[read], slots, np.inf)
    variances = spread.variances(output, slot)
    shares = variances / variances.sum(axis=0)
    errors = errors - local_level(errors, read / variances.sum(axis=0), day, DRIFT_DAYS)
    errors -= shares[0].mean() * local_level(errors, read * shares[0] ** 2, day, LEVEL_DAYS)
    errors *= read
    found = np.array([output.solar, output.wind])
    for row, source in enumerate((output.solar_range, output.wind_range)):
        share, sign = shares[1 + row], np.sign(source.highest)
        left = np.sqrt(variances[1 + row] * (1 - share)) + 1e-12
        bounded = bounded_mean(sign * (found[row] - share * errors), left, np.abs(source.highest))
        found[row, read] = (sign * bounded[0])[read]
    return found


def bounded_mean(mean: Floats, spread: Floats, highest: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of a normal distribution that is cut off at zero and `highest`."""
    from scipy.special import log_ndtr

    flipped = mean < highest / 2  # The tail that is far out is taken on its exact side.
    centre = np.where(flipped, highest - mean, mean)
    low, high = -centre / spread, np.maximum((highest - centre) / spread, -centre / spread + 1e-4)
    mass = log_ndtr(high) + np.log(-np.expm1(np.minimum(log_ndtr(low) - log_ndtr(high), -1e-300)))
    at_low, at_high = (np.exp(-(edge**2) / 2 - mass) / np.sqrt(2 * np.pi) for edge in (low, high))
    moved = np.clip(centre + spread * (at_low - at_high), 0, highest)
    variance = spread**2 * (1 + low * at_low - high * at_high - (at_low - at_high) ** 2)
    return np.where(flipped, highest - moved, moved), np.clip(variance, 0, highest**2 / 4)
