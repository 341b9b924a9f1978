"""Differential evolution and its variants."""

import numpy as np

from foreload.arrays import Floats
from foreload.learners.optimisers.problem import EVALUATIONS, LIMIT, Problem, Record, pick, scatter

MAX_GENERATIONS = 300  # A search that stalls ends sooner.
# Members, mutation (F) and crossover (CR): higher values explore more, and converge later.
DE_MEMBERS, DE_MUTATION, DE_CROSSOVER = 10, 0.6, 0.85
# These two have so many members for each coefficient.
PAL_MEMBERS, PAL_MUTATION, PAL_CROSSOVER = 5, 0.7, 0.9
SADE_MEMBERS, SADE_MUTATION = 10, 0.3
# SADE's newcomers for each coefficient that refine rather than explore: by jitter of this size,
# and down the gradient by a step between these powers of ten.
SADE_JITTERED, SADE_JITTER = 1, 0.1
SADE_DESCENDING, SADE_STEP_POWERS = 3, (-2, 2)


def differential_evolution(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Storn and Price's rand/1/bin."""
    first = scatter(start, DE_MEMBERS, rng)
    return _evolve(problem, first, rng, "rand1bin", DE_MUTATION, DE_CROSSOVER)


def pal_differential_evolution(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """The PAL library's variant: current-to-best/1/bin."""
    first = scatter(start, PAL_MEMBERS * start.shape[1], rng)
    return _evolve(problem, first, rng, "currenttobest1bin", PAL_MUTATION, PAL_CROSSOVER)


def simplified_atavistic(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """SADE (Hrstka and Kučerová): double the population, then halve it by random duels.

    Newcomers are jittered members, steps down the gradient from the best, and x₃ + F·(x₂ − x₁).
    """
    record, units, size = Record(problem, start), len(start), SADE_MEMBERS * start.shape[1]
    jittered, descending = SADE_JITTERED * start.shape[1], SADE_DESCENDING * start.shape[1]
    members = scatter(start, size, rng)
    losses = record.score(members)
    for _ in range(max(EVALUATIONS // size, 1)):
        first, second, third = (pick(members, i) for i in rng.integers(size, size=(3, units, size)))
        born = third + SADE_MUTATION * (second - first)
        born[:, :jittered] = rng.normal(third[:, :jittered], SADE_JITTER)
        lengths = 10 ** rng.uniform(*SADE_STEP_POWERS, (units, descending, 1))
        gradient = problem.linearise(record.best)[1]
        born[:, -descending:] = record.best[:, None] - lengths * gradient[:, None]
        members, losses = np.hstack([members, born]), np.hstack([losses, record.score(born)])
        left, right = np.hsplit(rng.random(losses.shape).argsort(axis=1), 2)
        winners = np.where(pick(losses, left) <= pick(losses, right), left, right)
        members, losses = pick(members, winners), pick(losses, winners)
    return record.best


def _evolve(
    problem: Problem,
    first: Floats,
    rng: np.random.Generator,
    strategy: str,
    mutation: float,
    crossover: float,
) -> Floats:
    from scipy.optimize import differential_evolution as evolve

    def fit(index: int) -> Floats:
        record = Record(problem.unit(index), first[index, :1])
        evolve(
            lambda members: record.score(members.T[None])[0],
            [(-LIMIT, LIMIT)] * first.shape[2],
            strategy=strategy,
            maxiter=MAX_GENERATIONS,
            mutation=mutation,
            recombination=crossover,
            seed=rng,
            callback=lambda intermediate_result: record.stalled,
            polish=False,
            init=first[index],
            updating="deferred",
            vectorized=True,
        )
        return record.best[0]

    return np.array([fit(index) for index in range(len(first))])
