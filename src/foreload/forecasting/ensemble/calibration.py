"""From a blended value to quantiles: a learned error scale, the errors' shape, a coverage check."""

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

# The error's scale. Each predictor of it, with its prior effect on the logarithm of the scale.
_PRIOR_EFFECTS = (
    ("volatility", 0.3),
    ("recent_error", 0.25),
    ("latest_error", 0.1),
    ("disagreement", 0.15),
    ("correction", 0.05),
    ("lead", 0.15),
    ("level", 0.0),
    ("unusual_day", 0.3),
    *((name, 0.0) for name in ("working", "weather_change", "driver", "driver_squared")),
    *((name, 0.0) for name in ("hour_sin", "hour_cos", "half_day_sin", "half_day_cos")),
)
IN_LOAD_UNITS = ("volatility", "recent_error", "latest_error", "disagreement")  # As logarithms.
PRIOR_DAYS = 15.0  # The prior counts as so many days of errors: more learns slower, and steadier.
HALF_LIFE_DAYS = 180  # Shorter follows a change sooner, from fewer errors.
SCORING_STEPS = 4  # Of the gamma regression: more costs time and changes little.
LARGEST_ERROR = 8  # In scales. Higher lets one wild day widen every interval.
LEAST_LEAD_EFFECT = 0.02  # Intervals widen with the lead, whatever a few errors suggest.
EFFECT_RANGE = (-5, 3)  # Limits the scale where the predictors are unlike any seen.
UNSEEN_EFFECT = 0.4  # Before any error is known, intervals are half again the load's own scatter.
# A width from few days is itself uncertain, as in Student's t: it grows by this / (days + those).
ALLOWANCE, ALLOWANCE_DAYS = 1.8, 8

# The errors' shape. A `DOUBT` is the count of independent errors at which it is half believed.
WIDTH_DOUBT = 60  # Of the 10 and 90% quantiles; until then they are taken as symmetric...
WIDTH_PER_MEAN_ERROR = 1.4  # ...and at least so many mean absolute errors from the median.
HEAVY_TAIL_DOUBT, LIGHT_TAIL_DOUBT = 1, 5  # A tail too light costs more than one too heavy.
LEAN_DOUBT = 12.0  # Higher keeps the median closer to the blend.
SUPPORTING_ERRORS = 3  # A level counts as observed once so many errors should have passed it.

# The coverage check. Its memory, and the days of errors at which each correction is half believed.
COVERAGE_DAYS, SHIFT_DOUBT_DAYS, FACTOR_DOUBT_DAYS = 45.0, 40.0, 5.0
FACTOR_RANGE = (0.6, 4)  # Intervals may widen quickly, and narrow only a little.

PREDICTORS = tuple(name for name, _ in _PRIOR_EFFECTS)
COLUMN = {name: index for index, name in enumerate(PREDICTORS)}
PRIOR = np.array([effect for _, effect in _PRIOR_EFFECTS])
# Quantiles of Student's t with 5 degrees of freedom (Fisher's expansion): the shape of the errors
# where there are too few to show it.
_REFERENCE = (
    GRID_SCORES
    + (GRID_SCORES**3 + GRID_SCORES) / 20
    + (5 * GRID_SCORES**5 + 16 * GRID_SCORES**3 + 3 * GRID_SCORES) / 2400
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The error's scale, exp(intercept + slopes · (predictors − centre)), and in `shape` the
    quantiles of errors divided by it. Both were learned from so many `days` of errors."""

    centre: Floats
    intercept: float
    slopes: Floats
    shape: Floats
    days: float

    @classmethod
    def unseen(cls, predictors: Floats) -> "Calibration":
        """The calibration before any error is known, from the load's own recent scatter."""
        centre = _centre(predictors)
        return cls(
            centre, float(centre[COLUMN["volatility"]]) + UNSEEN_EFFECT, PRIOR, _REFERENCE, 0.0
        )

    @classmethod
    def fit(
        cls, predictors: Floats, errors: Floats, age_days: Floats, days: float, lasting: float = 1.0
    ) -> "Calibration":
        """A gamma regression of |error| on rows × `PREDICTORS`, from `days` of errors."""
        centre, sizes = _centre(predictors), np.abs(errors)
        weights = 0.5 ** ((age_days - age_days.min()) / HALF_LIFE_DAYS)
        weights *= days / len(weights)
        design = np.column_stack([np.nan_to_num(predictors - centre), np.ones(len(predictors))])
        penalty = np.diag([*[PRIOR_DAYS] * len(PRIOR), 0.0])
        inverse = np.linalg.inv((design.T * weights) @ design + penalty)
        prior = np.r_[PRIOR, np.log(sizes.mean() + 1e-300)]
        slopes = prior
        for _ in range(SCORING_STEPS):
            surplus = np.minimum(sizes / np.exp(design @ slopes), LARGEST_ERROR) - 1
            gradient = design.T @ (weights * surplus) - penalty @ (slopes - prior)
            slopes = slopes + inverse @ gradient
        slopes[COLUMN["lead"]] = max(slopes[COLUMN["lead"]], LEAST_LEAD_EFFECT)
        shape = _shape(errors / np.exp(design @ slopes), days * INDEPENDENT_PER_DAY, lasting)
        return cls(centre, float(slopes[-1]), slopes[:-1], shape, days)

    @property
    def supported_level(self) -> float:
        """The highest level that the errors seen have passed a few times."""
        return max(0.5, 1 - SUPPORTING_ERRORS / (self.days * INDEPENDENT_PER_DAY + 1))

    @property
    def allowance(self) -> float:
        """The factor on the width for having learned it from few days."""
        return 1 + ALLOWANCE / (self.days + ALLOWANCE_DAYS)

    def scale(self, predictors: Floats) -> Floats:
        effect = np.nan_to_num(predictors - self.centre) @ self.slopes
        return np.exp(self.intercept + np.clip(effect, *EFFECT_RANGE))


def correction(
    actual: Floats, band: Floats, age_days: Floats, rows_per_day: float, lasting: float
) -> tuple[float, float]:
    """The shift (in widths) and the factor on the width with which recent 80% intervals held.

    `band` is rows × low, median, high. Errors that last `lasting` days, as those far ahead do, are
    that much less evidence of a bias.
    """
    usable = (band[:, 0] < band[:, 1]) & (band[:, 1] < band[:, 2])
    if not usable.any():
        return 0.0, 1.0
    low, median, high = band.T[:, usable]
    errors = actual[usable] - median
    weights = np.exp((age_days.min() - age_days[usable]) / COVERAGE_DAYS)
    days = weights.sum() / rows_per_day
    shift = float(weighted_quantile(errors / (high - low), 0.5, weights))
    reach = np.abs(errors) / np.where(errors > 0, high - median, median - low)
    factor = float(np.clip(weighted_quantile(reach, 0.8, weights), *FACTOR_RANGE))
    shift = shift * days / (days + SHIFT_DOUBT_DAYS * lasting)
    return shift, factor ** (days / (days + FACTOR_DOUBT_DAYS))


def _centre(predictors: Floats) -> Floats:
    counts = (~np.isnan(predictors)).sum(axis=0)
    return np.nansum(predictors, axis=0, dtype=float) / np.maximum(counts, 1)


def _shape(standardised: Floats, independent: float, lasting: float) -> Floats:
    """Observed quantiles, handing over to the reference where few errors reach so far out."""
    ordered = np.sort(standardised)
    observed = np.interp(GRID_LEVELS * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    median = observed[MEDIAN]
    apart = observed - median
    reach = np.where(GRID_SCORES > 0, apart[HIGH], -apart[LOW])
    trust = independent / (independent + WIDTH_DOUBT)
    symmetric = max(reach.mean(), np.abs(ordered - median).mean() * WIDTH_PER_MEAN_ERROR)
    reference = _REFERENCE / _REFERENCE[HIGH] * (trust * reach + (1 - trust) * symmetric)
    beyond = independent * np.minimum(GRID_LEVELS, 1 - GRID_LEVELS)
    doubt = np.where(np.abs(apart) > np.abs(reference), HEAVY_TAIL_DOUBT, LIGHT_TAIL_DOUBT)
    weight = beyond / (beyond + doubt)
    # A bias of the median is believed as far as it stands out from chance.
    lean = median**3 / (median**2 + LEAN_DOUBT * lasting / independent)
    return np.maximum.accumulate(lean + weight * apart + (1 - weight) * reference)
