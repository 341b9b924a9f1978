"""Levenberg-Marquardt least squares, with Bayesian regularisation or a fixed weight decay.

The model is given as two callables, so the same loop trains a network or a whole GAME graph.
The regularisation follows MacKay (1992) and Foresee and Hagan (1997): minimise
beta·eᵀe + alpha·wᵀw, and re-estimate alpha and beta from the evidence after every step.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats

Residuals = Callable[[Floats], Floats]
"""weights -> e, the targets less the model's outputs."""

NormalEquations = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""(weights, e at those weights) -> (JᵀJ, Jᵀe), where J is the Jacobian of the *outputs*."""

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 0.005, 1e-12, 1e10
# Steps in a row that may gain less than the tolerance before training stops.
PATIENCE = 6
# Curvature below this share of the mean is rounding noise in a float32 JᵀJ, not information.
CURVATURE_FLOOR = 1e-7
# Keeps alpha and beta finite when the fit is exact or every weight has decayed to zero.
TINY = 1e-30


@dataclass(frozen=True)
class Fit:
    """Trained weights and what the evidence says about them.

    The weights' prior variance is 1/(2·alpha) and the noise variance is 1/(2·beta). Without
    Bayesian regularisation alpha/beta is the fixed decay, and every parameter counts as effective.
    """

    weights: Floats
    alpha: float
    beta: float
    effective_parameters: float
    iterations: int


def normal_equations(blocks: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Sum JᵀJ and Jᵀe in float64 over blocks of (Jacobian, rows × weights; their residuals).

    Products are taken in the Jacobian's own precision, so float32 blocks halve the cost.
    """
    gram = gradient = np.zeros(())
    for jacobian, errors in blocks:
        # NumPy sends a matrix times its own transpose to BLAS syrk, without a copy.
        gram = gram + jacobian.T @ jacobian
        gradient = gradient + errors.astype(jacobian.dtype) @ jacobian
    return gram, gradient


def levenberg_marquardt(
    residuals: Residuals,
    equations: NormalEquations,
    weights: Floats,
    *,
    iterations: int = 100,
    bayesian: bool = True,
    decay: float | None = None,
    tolerance: float = 1e-4,
    repeats: float = 1.0,
    held: int = 0,
) -> Fit:
    """Minimise the squared residuals, starting from `weights`.

    `decay` is the first alpha/beta. With `bayesian=False` it stays fixed (default 0). Training
    stops when steps lower the objective by less than the share `tolerance`. A trial step whose
    residuals are not finite is rejected. Where residuals move together, `repeats` says how many
    carry the evidence of one; otherwise the penalty comes out far too light. The first `held` steps
    keep the first decay: where a linear fit has been taken out, the evidence would else shrink
    every weight to zero before anything nonlinear is found.
    """
    from scipy.linalg import lapack

    weights = np.array(weights, dtype=np.float64)
    errors = residuals(weights)
    gram, gradient = equations(weights, errors)
    if decay is None:
        # A light first penalty: a heavy one shrinks every weight to zero before any has learned.
        decay = 0.01 * float(errors @ errors) / len(errors) if bayesian else 0.0
    fit = _evidence(weights, errors, gram, decay, bayesian, 0, repeats)
    damping, stalls = FIRST_DAMPING, 0

    for iteration in range(1, iterations + 1):
        objective = errors @ errors + decay * (weights @ weights)
        while damping <= MOST_DAMPING:
            factor = _cholesky(gram, decay + damping)
            if factor is not None:
                trial = weights + lapack.dpotrs(factor, gradient - decay * weights, lower=1)[0]
                with np.errstate(all="ignore"):
                    trial_errors = residuals(trial)
                    reached = trial_errors @ trial_errors + decay * (trial @ trial)
                if reached < objective:
                    break
            damping *= 10
        else:
            break
        weights, errors, damping = trial, trial_errors, max(damping / 10, LEAST_DAMPING)
        gram, gradient = equations(weights, errors)
        fit = _evidence(weights, errors, gram, decay, bayesian, iteration, repeats)
        if bayesian and iteration > held:
            decay = fit.alpha / fit.beta
        stalls = stalls + 1 if objective - reached < tolerance * objective else 0
        if stalls >= PATIENCE:
            break
    return fit


def posterior_factor(gram: Floats, decay: float) -> Floats:
    """R with RᵀR = (JᵀJ + decay·I)⁻¹, the weights' covariance in units of the noise variance."""
    from scipy.linalg import lapack

    ridge = _resolvable(gram, decay)
    while (factor := _cholesky(gram, ridge)) is None and ridge < np.inf:
        ridge *= 10
    return np.zeros_like(gram) if factor is None else lapack.dtrtri(factor, lower=1)[0]


def _evidence(
    weights: Floats,
    errors: Floats,
    gram: Floats,
    decay: float,
    bayesian: bool,
    iteration: int,
    repeats: float,
) -> Fit:
    effective = float(len(weights))
    if bayesian:
        trace = float(np.square(posterior_factor(gram, decay)).sum())
        effective = float(np.clip(effective - _resolvable(gram, decay) * trace, 1e-3, len(errors)))
    beta = max(len(errors) - effective, 1.0) / repeats / (2 * float(errors @ errors) + TINY)
    alpha = effective / (2 * float(weights @ weights) + TINY) if bayesian else decay * beta
    return Fit(weights, alpha, beta, effective, iteration)


def _resolvable(gram: Floats, decay: float) -> float:
    return max(decay, CURVATURE_FLOOR * float(np.trace(gram)) / len(gram), TINY)


def _cholesky(gram: Floats, ridge: float) -> Floats | None:
    from scipy.linalg import lapack

    damped = np.array(gram, dtype=np.float64)
    damped.flat[:: len(gram) + 1] += ridge
    # The transpose of a symmetric C-ordered matrix is the same matrix in LAPACK's order.
    factor, failed = lapack.dpotrf(damped.T, lower=1, overwrite_a=1)
    return None if failed else factor
