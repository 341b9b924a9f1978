"""Local searches: with the gradient (LM, QN, CG) and along the axes (OS, SOS)."""

from collections.abc import Callable, Iterable

import numpy as np

from foreload.arrays import Floats
from foreload.learners.optimisers.problem import STALL_GAIN, Problem

# Enough to rank candidates; more steps cost as much as more generations and gain less.
LM_STEPS = 6
# With so few steps none should be wasted, so the first is a cautious one.
FIRST_DAMPING = 0.05
# What multiplies the damping after a step that helped, and after one that did not.
EASING, TIGHTENING = 0.2, 8.0
# Where QN and CG stop, and the searches along the axes. Finer fits take longer and rank alike.
MAX_ITERATIONS, GRADIENT_TOLERANCE = 150, 1e-4
MAX_SWEEPS, AXIS_TOLERANCE = 10, 1e-3
AXIS_STEPS = (-2, 2)  # The range of one step: a wider one may leap into another valley.


def levenberg_marquardt(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Damped Gauss-Newton steps for all units at once, each with its own damping."""
    best, diagonal = start.copy(), np.arange(start.shape[1])
    rows, damping = problem.y.shape[1], np.full(len(start), FIRST_DAMPING)
    loss, gradient, jacobian = problem.linearise(best)
    gram = jacobian @ jacobian.mT
    for step in range(1, LM_STEPS + 1):
        hessian = gram.astype(float) / rows
        hessian[:, diagonal, diagonal] *= 1 + 1e-5  # above the rounding of a float32 product
        hessian[:, diagonal, diagonal] += (problem.decay + damping)[:, None]
        trial = best - 0.5 * np.linalg.solve(hessian, gradient[..., None])[..., 0]
        if step == LM_STEPS:
            return np.where(problem.losses(trial[:, None]) < loss[:, None], trial, best)
        trial_loss, trial_gradient, jacobian = problem.linearise(trial)
        better = trial_loss < loss
        damping *= np.where(better, EASING, TIGHTENING)
        np.copyto(loss, trial_loss, where=better)
        np.copyto(best, trial, where=better[:, None])
        np.copyto(gradient, trial_gradient, where=better[:, None])
        np.copyto(gram, jacobian @ jacobian.mT, where=better[:, None, None])
    return best


def quasi_newton(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Limited-memory BFGS."""
    return _minimise_sum("L-BFGS-B", problem.as_float64(), start)


def conjugate_gradients(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Polak-Ribière conjugate gradients with a line search."""
    return _minimise_sum("CG", problem.as_float64(), start)


def orthogonal_search(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Minimise along one coefficient after another."""
    return _along_axes(problem.as_float64(), start, list)


def stochastic_orthogonal_search(
    problem: Problem, start: Floats, rng: np.random.Generator
) -> Floats:
    """Orthogonal search in a new random order on each sweep."""
    return _along_axes(problem.as_float64(), start, rng.permutation)


def _minimise_sum(method: str, problem: Problem, start: Floats) -> Floats:
    """The units are independent, so one SciPy call on the sum of their losses fits them all."""
    from scipy.optimize import minimize

    def total(flat: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = problem.linearise(flat.reshape(start.shape))
        return loss.sum(), gradient.ravel()

    options = {"maxiter": MAX_ITERATIONS, "gtol": GRADIENT_TOLERANCE}
    found = minimize(total, start.ravel(), jac=True, method=method, options=options)
    return found.x.reshape(start.shape)


def _along_axes(problem: Problem, start: Floats, order: Callable[..., Iterable[int]]) -> Floats:
    from scipy.optimize import minimize_scalar

    def moved(step: float, unit: Problem, point: Floats, axis: int) -> float:
        trial = point.copy()
        trial[axis] += step
        return unit.losses(trial[None, None]).item()

    best, search = start.copy(), {"bounds": AXIS_STEPS, "options": {"xatol": AXIS_TOLERANCE}}
    for index, point in enumerate(best):
        unit = problem.unit(index)
        loss = moved(0.0, unit, point, 0)
        for _ in range(MAX_SWEEPS):
            before = loss
            for axis in order(np.flatnonzero(unit.free[0])):
                found = minimize_scalar(moved, args=(unit, point, axis), **search)
                if found.fun < loss:
                    point[axis], loss = point[axis] + found.x, found.fun
            if loss > (1 - STALL_GAIN) * before:
                break
    return best
