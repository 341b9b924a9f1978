"""From a blended value to quantiles: a learned error scale, the errors' shape, a coverage check."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.numerics.subsampling import INDEPENDENT_PER_DAY
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, HIGH, LOW, MEDIAN

# Signs of how large an error will be, each with its effect on the log scale before any evidence.
PREDICTORS = {
    "volatility": 0.3,
    "recent_error": 0.25,
    "latest_error": 0.1,
    "disagreement": 0.15,
    "correction": 0.05,
    "lead": 0.15,
    "level": 0.0,
    "unusual_day": 0.3,
    "working": 0.0,
    "weather_change": 0.0,
    "driver": 0.0,
    "driver_squared": 0.0,
    "hour_sin": 0.0,
    "hour_cos": 0.0,
    "half_day_sin": 0.0,
    "half_day_cos": 0.0,
}
PRIOR = np.array(list(PREDICTORS.values()))
LEAD, VOLATILITY = list(PREDICTORS).index("lead"), list(PREDICTORS).index("volatility")
# The prior counts as this many days of evidence.
PRIOR_DAYS = 15.0
HALF_LIFE_DAYS = 180
# Memory of the check on coverage, and the days of evidence at which it is half believed.
COVERAGE_DAYS, SHIFT_DOUBT_DAYS, WIDTH_DOUBT_DAYS = 45.0, 40.0, 5.0
LEAN_DOUBT = 12.0  # Higher keeps the median closer to the blend.
# Quantiles of Student's t with 5 degrees of freedom (Fisher's expansion): the shape of the errors
# where there are too few to show it.
_REFERENCE = (
    GRID_SCORES
    + (GRID_SCORES**3 + GRID_SCORES) / 20
    + (5 * GRID_SCORES**5 + 16 * GRID_SCORES**3 + 3 * GRID_SCORES) / 2400
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The mean absolute error is exp(intercept + slopes · (cues − centre)), and `shape` holds the
    quantiles of errors divided by it. `days` says how much evidence there was."""

    centre: Floats
    intercept: float
    slopes: Floats
    shape: Floats
    days: float

    @classmethod
    def unseen(cls, predictors: Floats) -> "Calibration":
        """Before any error is known: half again as wide as the load's own recent scatter."""
        centre = _centre(predictors)
        return cls(centre, float(centre[VOLATILITY]) + 0.4, PRIOR, _REFERENCE, 0.0)

    @classmethod
    def fit(
        cls, predictors: Floats, errors: Floats, age_days: Floats, days: float, lasting: float = 1.0
    ) -> "Calibration":
        """A gamma regression of |error| on the cues (rows × cues), from `days` of evidence."""
        centre, sizes = _centre(predictors), np.abs(errors)
        weights = 0.5 ** ((age_days - age_days.min()) / HALF_LIFE_DAYS)
        weights *= days / len(weights)
        design = np.column_stack([np.nan_to_num(predictors - centre), np.ones(len(predictors))])
        penalty = np.diag([*[PRIOR_DAYS] * len(PRIOR), 0.0])
        inverse = np.linalg.inv((design.T * weights) @ design + penalty)
        prior = np.r_[PRIOR, np.log(sizes.mean() + 1e-300)]
        slopes = prior
        for _ in range(4):
            surplus = np.minimum(sizes / np.exp(design @ slopes), 8) - 1
            slopes = slopes + inverse @ (
                design.T @ (weights * surplus) - penalty @ (slopes - prior)
            )
        slopes[LEAD] = max(slopes[LEAD], 0.02)
        shape = _shape(errors / np.exp(design @ slopes), days * INDEPENDENT_PER_DAY, lasting)
        return cls(centre, float(slopes[-1]), slopes[:-1], shape, days)

    @property
    def supported_level(self) -> float:
        """The highest level that the errors seen have passed a few times."""
        return max(0.5, 1 - 3 / (self.days * INDEPENDENT_PER_DAY + 1))

    @property
    def allowance(self) -> float:
        """A width estimated from few days is itself uncertain, as in Student's t."""
        return 1 + 1.8 / (self.days + 8)

    def scale(self, predictors: Floats) -> Floats:
        effect = np.nan_to_num(predictors - self.centre) @ self.slopes
        return np.exp(self.intercept + np.clip(effect, -5, 3))


def correction(
    actual: Floats, band: Floats, age_days: Floats, rows_per_day: float, lasting: float
) -> tuple[float, float]:
    """How recent 80% intervals (`band`: rows × low, median, high) had to change in order to hold:
    a shift, as a share of their width, and a factor on the width. An error that is `lasting`
    for several days, as far ahead they are, is that much less evidence of a lean."""
    usable = (band[:, 0] < band[:, 1]) & (band[:, 1] < band[:, 2])
    if not usable.any():
        return 0.0, 1.0
    low, median, high = band.T[:, usable]
    errors = actual[usable] - median
    weights = np.exp((age_days.min() - age_days[usable]) / COVERAGE_DAYS)
    days = weights.sum() / rows_per_day

    def quantile(values: Floats, level: float) -> float:
        order = np.argsort(values)  # Thrice as quick as `np.quantile` with weights.
        below = np.cumsum(weights[order])
        return float(values[order[np.searchsorted(below, level * below[-1])]])

    shift = quantile(errors / (high - low), 0.5) * days / (days + SHIFT_DOUBT_DAYS * lasting)
    factor = quantile(np.abs(errors) / np.where(errors > 0, high - median, median - low), 0.8)
    return shift, float(np.clip(factor, 0.6, 4)) ** (days / (days + WIDTH_DOUBT_DAYS))


def _centre(predictors: Floats) -> Floats:
    return np.nansum(predictors, axis=0, dtype=float) / np.maximum(
        (~np.isnan(predictors)).sum(axis=0), 1
    )


def _shape(standardised: Floats, independent: float, lasting: float) -> Floats:
    """Observed quantiles, handing over to the reference where few errors reach so far out."""
    ordered = np.sort(standardised)
    observed = np.interp(GRID_LEVELS * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    median = observed[MEDIAN]
    apart = observed - median
    reach = np.where(GRID_SCORES > 0, apart[HIGH], -apart[LOW])
    trust = independent / (independent + 60)
    reach = trust * reach + (1 - trust) * max(reach.mean(), np.abs(ordered - median).mean() * 1.4)
    reference = _REFERENCE / _REFERENCE[HIGH] * reach
    beyond = independent * np.minimum(GRID_LEVELS, 1 - GRID_LEVELS)
    # A tail that is heavier than the reference is believed sooner than a lighter one.
    weight = beyond / (beyond + np.where(np.abs(apart) > np.abs(reference), 1, 5))
    # A lean of the median is believed as far as it stands out from chance.
    lean = median**3 / (median**2 + LEAN_DOUBT * lasting / independent)
    return np.maximum.accumulate(lean + weight * apart + (1 - weight) * reference)
