"""From a blended value to quantiles: a learned error scale, the errors' shape, a coverage check."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.ensemble.error_shape import ErrorShape, independent_per_day
from foreload.forecasting.numerics.sampling import INDEPENDENT_PER_DAY
from foreload.forecasting.results.distribution import (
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
    ("generation", 0.6),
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

SUPPORTING_ERRORS = 3  # A level counts as observed once so many errors should have passed it.

# The coverage check. Its memory, and the days of errors at which each correction is half believed.
COVERAGE_DAYS, SHIFT_DOUBT_DAYS, FACTOR_DOUBT_DAYS = 45.0, 40.0, 5.0
FACTOR_RANGE = (0.6, 4)  # Intervals may widen quickly, and narrow only a little.
MOST_SHIFT = 0.5  # In widths. A larger lean is an incident, which the experts will follow.
# The median moves from the blend by half of what is learned after so many days of errors.
MOVE_DOUBT_DAYS = 7.0

# A day is an incident where its errors are so many times those of the day at this level among all.
# Lower also discounts ordinary bad days, which the tails need.
INCIDENT_SIZE, USUAL_LEVEL = 4.0, 0.5
# Errors no larger than those of the last so many days count in full: it may not be over.
ONGOING_DAYS = 2

PREDICTORS = tuple(name for name, _ in _PRIOR_EFFECTS)
COLUMN = {name: index for index, name in enumerate(PREDICTORS)}
PRIOR = np.array([effect for _, effect in _PRIOR_EFFECTS])


@dataclass(frozen=True, eq=False)
class Calibration:
    """The error's scale, exp(intercept + slopes · (predictors − centre)), and in `shape` the
    quantiles of errors divided by it. Both were learned from so many `days` of errors."""

    centre: Floats
    intercept: float
    slopes: Floats
    shape: ErrorShape
    days: float

    @classmethod
    def unseen(cls, predictors: Floats) -> "Calibration":
        """The calibration before any error is known, from the load's own recent scatter."""
        centre = _centre(predictors)
        intercept = float(centre[COLUMN["volatility"]]) + UNSEEN_EFFECT
        return cls(centre, intercept, PRIOR, ErrorShape.unseen(), 0.0)

    @classmethod
    def fit(
        cls,
        predictors: Floats,
        errors: Floats,
        age_days: Floats,
        days: float,
        lasting: float = 1.0,
        relevance: Floats | float = 1.0,
    ) -> "Calibration":
        """A gamma regression of |error| on rows × `PREDICTORS`, from `days` of errors."""
        centre, sizes = _centre(predictors), np.abs(errors)
        weights = relevance * 0.5 ** ((age_days - age_days.min()) / HALF_LIFE_DAYS)
        weights *= days / len(weights)
        design = np.column_stack([np.nan_to_num(predictors - centre), np.ones(len(predictors))])
        penalty = np.diag([*[PRIOR_DAYS] * len(PRIOR), 0.0])
        inverse = np.linalg.inv((design.T * weights) @ design + penalty)
        prior = np.r_[PRIOR, np.log(np.mean(relevance * sizes) / np.mean(relevance) + 1e-300)]
        slopes = prior
        for _ in range(SCORING_STEPS):
            surplus = np.minimum(sizes / np.exp(design @ slopes), LARGEST_ERROR) - 1
            gradient = design.T @ (weights * surplus) - penalty @ (slopes - prior)
            slopes = slopes + inverse @ gradient
        slopes[COLUMN["lead"]] = max(slopes[COLUMN["lead"]], LEAST_LEAD_EFFECT)
        scale, level = np.exp(design @ slopes), predictors[:, COLUMN["level"]]
        independent = days * independent_per_day(errors, age_days)
        # Weighted by its scale, an error counts as it does in the load's unit. Otherwise a surprise
        # at a quiet time, of many scales, would give busy times an impossible tail.
        weights = relevance * (scale / scale.max())
        shape = ErrorShape.fit(errors / scale, weights, level, independent, lasting)
        return cls(centre, float(slopes[-1]), slopes[:-1], shape, days)

    @property
    def supported_level(self) -> float:
        """The highest level that the errors seen have passed a few times."""
        return max(0.5, 1 - SUPPORTING_ERRORS / (self.days * INDEPENDENT_PER_DAY + 1))

    @property
    def allowance(self) -> float:
        """The factor on the width for having learned it from few days."""
        return 1 + ALLOWANCE / (self.days + ALLOWANCE_DAYS)

    @property
    def belief(self) -> float:
        """The share of a learned move of the median that is made."""
        return self.days**2 / (self.days**2 + MOVE_DOUBT_DAYS**2)

    def errors(self, predictors: Floats, widening: Floats) -> Floats:
        """Rows × `GRID_LEVELS`: the quantiles of the error."""
        shape = self.shape.at(predictors[:, COLUMN["level"]])
        return (self.scale(predictors) * widening)[:, None] * shape

    def scale(self, predictors: Floats) -> Floats:
        effect = np.nan_to_num(predictors - self.centre) @ self.slopes
        return np.exp(self.intercept + np.clip(effect, *EFFECT_RANGE))


def relevance_of(errors: Floats, age_days: Floats) -> Floats:
    """Each error's weight in learning: 1, but falling toward 0 on the days of an incident.

    A day is judged by the mean root of its errors, so that one real peak does not discount it.
    """
    day = age_days.astype(int)
    counts = np.bincount(day)
    sizes = (np.bincount(day, np.sqrt(np.abs(errors))) / np.maximum(counts, 1)) ** 2
    if not sizes.any():
        return np.ones(len(errors))
    limit = INCIDENT_SIZE * np.quantile(sizes[sizes > 0], USUAL_LEVEL, method="lower")
    limit = max(limit, sizes[counts > 0][:ONGOING_DAYS].max())
    return ((limit / np.maximum(sizes, limit)) ** 2)[day]


def correction(
    actual: Floats,
    band: Floats,
    age_days: Floats,
    rows_per_day: float,
    lasting: float,
    relevance: Floats | float = 1.0,
) -> tuple[float, float]:
    """The shift (in widths) and the factor on the width with which recent 80% intervals held.

    `band` is rows × low, median, high, and `relevance` their weights. Errors that last `lasting`
    days, as those far ahead do, are that much less evidence of a bias.
    """
    usable = (band[:, 0] < band[:, 1]) & (band[:, 1] < band[:, 2])
    if not usable.any():
        return 0.0, 1.0
    low, median, high = band.T[:, usable]
    errors = actual[usable] - median
    weights = (relevance * np.exp((age_days.min() - age_days) / COVERAGE_DAYS))[usable]
    days = weights.sum() / rows_per_day
    shift = float(weighted_quantile(errors / (high - low), 0.5, weights))
    reach = np.abs(errors) / np.where(errors > 0, high - median, median - low)
    factor = float(np.clip(weighted_quantile(reach, 0.8, weights), *FACTOR_RANGE))
    shift = (
        float(np.clip(shift, -MOST_SHIFT, MOST_SHIFT)) * days / (days + SHIFT_DOUBT_DAYS * lasting)
    )
    return shift, factor ** (days / (days + FACTOR_DOUBT_DAYS))


def _centre(predictors: Floats) -> Floats:
    counts = (~np.isnan(predictors)).sum(axis=0)
    return np.nansum(predictors, axis=0, dtype=float) / np.maximum(counts, 1)
