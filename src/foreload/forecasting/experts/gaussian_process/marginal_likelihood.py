"""Choosing the kernel's sizes and lengths by the marginal likelihood of the history."""

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_DETAIL
from foreload.forecasting.experts.gaussian_process.days import Days
from foreload.forecasting.experts.gaussian_process.kernel import (
    PARAMETERS,
    RECURRING,
    USUAL,
    USUAL_REACH,
    Kernel,
    total,
)

# Each step of Adam sees one part of the day on a sample of days, whose cost grows as their cube.
STEPS, SAMPLE_DAYS, RATE = 40, 240, 0.25
# Logs of the values are held toward the usual ones as by a normal prior of this variance.
PRIOR_VARIANCE = 1.0
# Days of the history that count against the prior, and independent parts in each.
COUNTED_DAYS, INDEPENDENT_PARTS = 700, 4
# Surprises are weighed as under Student's t with so many degrees of freedom.
TAILS = 4.0
# Adam's memories of the gradient and of its square: longer is smoother, and slower to turn.
BETA_1, BETA_2 = 0.6, 0.9
# The rate holds for about half the steps, and then falls evenly to this share.
LAST_RATE = 0.1
_GOLDEN = 0.381966  # Its multiples visit the parts of the day evenly.


def tuned(days: Days, conditions: Floats, load: Floats, rng: np.random.Generator) -> Kernel:
    """From `conditions` and the centred `load`, days × parts, which is NaN where unknown."""
    prior = np.log([*(USUAL[name] for name in PARAMETERS), *[USUAL_REACH] * conditions.shape[2]])
    logs, mean, square = prior, 0 * prior, 0 * prior
    # In one year, what recurs looks like a spell of weather, and would be forecast for the next.
    held = [] if np.ptp(days.number) >= DAYS_FOR_DETAIL else list(map(PARAMETERS.index, RECURRING))
    for step in range(1, STEPS + 1):
        part = int(step * _GOLDEN % 1 * load.shape[1])
        known = np.flatnonzero(~np.isnan(load[:, part]))
        if not len(known):
            continue
        rows = known[_sample(days.number[known], bool(step % 2), rng)]
        slope = gradient(_kernel(logs), days[rows], conditions[rows, part], load[rows, part])
        slope *= INDEPENDENT_PARTS * min(len(known), COUNTED_DAYS) / len(rows)
        slope -= (logs - prior) / PRIOR_VARIANCE
        slope[held] = 0
        mean = BETA_1 * mean + (1 - BETA_1) * slope
        square = BETA_2 * square + (1 - BETA_2) * slope**2
        direction = mean / (1 - BETA_1**step) / np.sqrt(square / (1 - BETA_2**step) + 1e-8)
        logs = logs + RATE * min(1, 2 + LAST_RATE - 2 * step / STEPS) * direction
    return _kernel(logs)


def gradient(
    kernel: Kernel, days: Days, conditions: Floats, load: Floats, tails: float | None = TAILS
) -> Floats:
    """Of the log marginal likelihood, by the logs of `PARAMETERS` and then of the reaches.

    Each is ½ Σ W ∘ ∂K, with W = ααᵀ − K⁻¹ and α = K⁻¹ load (Rasmussen and Williams, 5.9).
    """
    ageing, noise = kernel.ageing(days, days), kernel.noise(days)
    response, fading = kernel.response(conditions, conditions, ageing)
    parts = kernel.wandering(days, days) | kernel.recurring(days, days)
    parts["response"] = response, {"response_days": ageing}
    lower = cholesky(total(parts) + np.diag(noise), lower=True, check_finite=False)
    surprises = solve_triangular(lower, load, lower=True, check_finite=False)
    if tails is not None:
        surprises *= np.sqrt((tails + 1) / (tails - 1 + surprises**2))
    inverse = lapack.strtri(lower, lower=True)[0]
    alpha = inverse.T @ surprises
    W = np.outer(alpha, alpha) - inverse.T @ inverse

    extra = (kernel.values["unusual"] * days.unusual) ** 2
    by_noise = kernel.values["noise"] ** 2 * np.diag(W)
    slopes = {"noise": by_noise @ (1 + extra), "unusual": by_noise @ extra}
    for name, (covariance, lengths) in parts.items():
        weighted = W * covariance
        slopes[name] = weighted.sum()
        slopes |= {length: np.vdot(weighted, change) / 2 for length, change in lengths.items()}
    M, X = W * fading, kernel.scaled(conditions)
    by_reach = M.sum(axis=1) @ X**2 - (X * (M @ X)).sum(axis=0)
    return np.r_[[slopes[name] for name in PARAMETERS], by_reach].astype(float)


def _kernel(logs: Floats) -> Kernel:
    values = np.exp(logs)
    return Kernel(dict(zip(PARAMETERS, values.tolist(), strict=False)), values[len(PARAMETERS) :])


def _sample(number: Floats, in_a_row: bool, rng: np.random.Generator) -> Ints:
    """Recent days in a row, which show what wanders; or one season of every year."""
    count = len(number)
    if count <= SAMPLE_DAYS:
        return np.arange(count)
    if in_a_row:
        stop = rng.integers(max(SAMPLE_DAYS, count - 3 * SAMPLE_DAYS), count + SAMPLE_DAYS // 2)
        return np.arange(count)[:stop][-SAMPLE_DAYS:]
    return np.sort(np.argsort((number - rng.integers(365)) % 365, kind="stable")[:SAMPLE_DAYS])
