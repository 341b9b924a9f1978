"""The quantiles of errors divided by their scale, apart for low and high load."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.numerics.sampling import INDEPENDENT_PER_DAY
from foreload.forecasting.results.distribution import (
    GRID_LEVELS,
    GRID_SCORES,
    HIGH,
    LOW,
    MEDIAN,
    weighted_quantile,
)

# A `DOUBT` is the count of independent errors at which it is half believed.
WIDTH_DOUBT = 60  # Of the 10 and 90% quantiles; until then they are taken as symmetric...
WIDTH_PER_MEAN_ERROR = 1.4  # ...and at least so many mean absolute errors from the median.
HEAVY_TAIL_DOUBT, LIGHT_TAIL_DOUBT = 1, 5  # A tail too light costs more than one too heavy.
LEAN_DOUBT = 12.0  # Higher keeps the median closer to the blend.
# The rows are split by the load expected into so many groups. More follow it closer, from fewer.
GROUPS = 4
GROUP_DOUBT, GROUP_LEAN_DOUBT = 3, 40  # Of a group's own spread at a level, and of its own median.
OUTER_LEVELS = 4  # No group shows so many levels of each tail: they follow the next one.

_TAIL_SHARES = np.minimum(GRID_LEVELS, 1 - GRID_LEVELS)
# Quantiles of Student's t with 5 degrees of freedom (Fisher's expansion): the shape of the errors
# where there are too few to show it.
_REFERENCE = (
    GRID_SCORES
    + (GRID_SCORES**3 + GRID_SCORES) / 20
    + (5 * GRID_SCORES**5 + 16 * GRID_SCORES**3 + 3 * GRID_SCORES) / 2400
)


@dataclass(frozen=True, eq=False)
class ErrorShape:
    """`quantiles` is rising `loads` × `GRID_LEVELS`, with the loads on the experts' scale.

    Errors are skewed away from the load's limits: upward near its floor, downward near its top.
    """

    loads: Floats
    quantiles: Floats

    @classmethod
    def unseen(cls) -> "ErrorShape":
        return cls(np.zeros(1), _REFERENCE[None])

    @classmethod
    def fit(
        cls,
        standardised: Floats,
        weights: Floats,
        loads: Floats,
        independent: float,
        lasting: float,
    ) -> "ErrorShape":
        """From rows that hold so many `independent` errors, each of which is `lasting` days."""
        independent *= weights.mean() ** 2 / np.mean(weights**2)  # Kish's effective count.
        pooled = weighted_quantile(standardised, GRID_LEVELS, weights)
        mean_error = np.average(np.abs(standardised - pooled[MEDIAN]), weights=weights)
        shape = _shrunk(pooled, float(mean_error), independent, lasting)
        groups = np.array_split(np.argsort(loads, kind="stable"), GROUPS)
        own = np.array(
            [weighted_quantile(standardised[g], GRID_LEVELS, weights[g]) for g in groups]
        )
        median, beyond = own[:, [MEDIAN]], independent / GROUPS * _TAIL_SHARES
        ratio = (np.abs(own - median) + 1e-3) / (np.abs(pooled - pooled[MEDIAN]) + 1e-3)
        stretch = (ratio ** (beyond / (beyond + GROUP_DOUBT)))[:, OUTER_LEVELS:-OUTER_LEVELS]
        stretch = np.pad(stretch, [(0, 0), (OUTER_LEVELS, OUTER_LEVELS)], "edge")
        evidence = beyond[MEDIAN] / lasting
        lean = (median - pooled[MEDIAN]) * evidence / (evidence + GROUP_LEAN_DOUBT)
        quantiles = np.sort(shape[MEDIAN] + lean + (shape - shape[MEDIAN]) * stretch)
        return cls(np.array([loads[g].mean(dtype=float) for g in groups]), quantiles)

    def at(self, loads: Floats) -> Floats:
        """Rows × `GRID_LEVELS`."""
        shares = [np.interp(loads, self.loads, own) for own in np.eye(len(self.loads))]
        return np.transpose(shares) @ self.quantiles


def independent_per_day(errors: Floats, age_days: Floats) -> float:
    """More than usual where errors cancel within a day, as those of a single home do."""
    day = age_days.astype(int)
    counts = np.bincount(day)
    means = np.bincount(day, errors)[day] / counts[day]
    return max(errors.var() / (np.mean(means**2) + 1e-300), INDEPENDENT_PER_DAY)


def _shrunk(observed: Floats, mean_error: float, independent: float, lasting: float) -> Floats:
    """Observed quantiles, handing over to the reference where few errors reach so far out."""
    median = observed[MEDIAN]
    apart = observed - median
    reach = np.where(GRID_SCORES > 0, apart[HIGH], -apart[LOW])
    trust = independent / (independent + WIDTH_DOUBT)
    symmetric = max(reach.mean(), mean_error * WIDTH_PER_MEAN_ERROR)
    reference = _REFERENCE / _REFERENCE[HIGH] * (trust * reach + (1 - trust) * symmetric)
    beyond = independent * _TAIL_SHARES
    doubt = np.where(np.abs(apart) > np.abs(reference), HEAVY_TAIL_DOUBT, LIGHT_TAIL_DOUBT)
    weight = beyond / (beyond + doubt)
    # A bias of the median is believed as far as it stands out from chance.
    lean = median**3 / (median**2 + LEAN_DOUBT * lasting / independent)
    return np.maximum.accumulate(lean + weight * apart + (1 - weight) * reference)
