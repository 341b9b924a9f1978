"""Weights for the experts, from how their recent errors vary together."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.numerics.nonnegative import solve_nonnegative

MEMORY = 0.98  # Daily discount: lower follows the best expert sooner, and more erratically.
# The covariance is drawn toward its diagonal, which spreads weight over similar experts.
SHRINKAGE = 0.02
# Until this many days of errors are in, the weights stay close to equal.
PRIOR_DAYS = 3.0
PRIOR_DECAY = 1.5  # The prior fades as the days to this power.
# Added to each row's error size, as a share of the mean: more aims at squared error.
SIZE_FLOOR = 0.5


def blend_weights(
    errors: Floats, age_days: Floats, rows_per_day: float, relevance: Floats | float = 1.0
) -> Floats:
    """Non-negative weights that sum to one, from errors (rows × experts) and each row's age."""
    count = errors.shape[1]
    if count == 1 or not len(errors):
        return np.full(count, 1 / count)
    # Dividing by each row's size aims at absolute error, and keeps one wild day from deciding.
    size = np.abs(errors).mean(axis=1)
    floor = SIZE_FLOOR * np.mean(relevance * size) + 1e-30
    weights = relevance * MEMORY ** (age_days - age_days.min()) / (size + floor)
    covariance = (errors.T * weights) @ errors
    variances = np.diag(covariance)
    if not variances.min() > 0:
        return (variances == 0) / np.sum(variances == 0)
    prior = np.median(variances) * PRIOR_DAYS / (len(errors) / rows_per_day) ** PRIOR_DECAY
    covariance = covariance + np.diag(SHRINKAGE * variances + prior)
    # min wᵀCw over the simplex is a multiple of the non-negative solution of Cw ≈ 1.
    solution = solve_nonnegative(covariance / variances.min(), np.ones(count))
    return solution / solution.sum()
