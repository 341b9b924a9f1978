"""How far the gross load, the solar output and the wind's stray from what is expected of them."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.generation.output import Output

DRIFT_DAYS = 7  # A change of level that holds for about so many days either side is no error.
LARGEST_ERROR = 3  # In standard deviations. Higher lets one outage widen every interval.
ROUNDS = 4
NEARBY_HOURS = 1.0  # The gross load's variance is pooled over about so many hours.
LEAST_GROSS_SHARE = 0.3  # Of its mean, at any time of day.
# The range of a source's variance, as a share of the most that its bounds allow.
SHARES = (0.01, 0.6)
UNKNOWN_WEATHER = 0.35  # That share, where the weather is missing.


@dataclass(frozen=True, eq=False)
class Spread:
    """The three errors are independent. `gross` is a variance for each slot, in the load's unit.

    A source's variance is a share of the most that an output within its bounds can have, so it is
    small near either bound, and solar has none at night.
    """

    gross: Floats
    solar: float
    wind: float

    @classmethod
    def fit(
        cls, errors: Floats, output: Output, slot: Ints, day: Ints, slots: int, half_life: float
    ) -> "Spread":
        """From the `errors` of the net load, by weighted least squares on their squares. An error
        counts half after `half_life` days."""
        from scipy.optimize import nnls

        size, recency = float(errors.var()) + 1e-30, 0.5 ** ((day[-1] - day) / half_life)
        sources = [output.solar_range.most_variance, output.wind_range.most_variance]
        design = np.column_stack([np.full(len(errors), size), *sources]) / size
        variance = np.ones(len(errors))
        for _ in range(ROUNDS):
            squares = (errors - local_level(errors, 1 / variance, day, DRIFT_DAYS)) ** 2 / size
            held = np.minimum(squares, LARGEST_ERROR**2 * variance)
            weights = np.sqrt(recency) / variance
            shares = nnls(design * weights[:, None], held * weights)[0]
            shares = np.r_[max(shares[0], 1e-3), np.clip(shares[1:], *SHARES)]
            variance = design @ shares
        apart = np.abs(np.subtract.outer(np.arange(slots), np.arange(slots))) * 24 / slots
        nearby = np.exp(-0.5 * (np.minimum(apart, 24 - apart) / NEARBY_HOURS) ** 2)
        weights = recency / variance**2
        left, count = (np.bincount(slot, weights * own, slots) for own in (held - variance, 1))
        gross = shares[0] + nearby @ left / (nearby @ count + 1e-300)
        gross = size * np.maximum(gross, LEAST_GROSS_SHARE * shares[0])
        return cls(gross, float(shares[1]), float(shares[2]))

    def variances(self, output: Output, slot: Ints) -> Floats:
        """Those of gross load, solar and wind, on a new first axis."""
        solar, wind = output.solar_range.most_variance, output.wind_range.most_variance
        return np.array([self.gross[slot], self.solar * solar, self.wind * wind])


def local_level(errors: Floats, weights: Floats, day: Ints, days: float) -> Floats:
    """For each error, the weighted mean of those within about so many `days`."""
    from scipy.ndimage import gaussian_filter1d

    day = day - day[0]
    sums = [np.bincount(day, own).astype(float) for own in (weights * errors, weights)]
    total, count = gaussian_filter1d(sums, days)
    return np.asarray(total / (count + 1e-300))[day]
