"""Differential evolution and its variants."""

import numpy as np

from foreload.arrays import Floats
from foreload.learners.optimisers.problem import LIMIT, Problem, Record, pick, scatter

MAX_GENERATIONS = 300
SADE_EVALUATIONS = 3000


def differential_evolution(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """rand/1/bin with ten members."""
    return _evolve(problem, scatter(start, 10, rng), rng, "rand1bin", 0.6, 0.85)


def pal_differential_evolution(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """The PAL library's variant: current-to-best/1/bin with five members a coefficient."""
    first = scatter(start, 5 * start.shape[1], rng)
    return _evolve(problem, first, rng, "currenttobest1bin", 0.7, 0.9)


def simplified_atavistic(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """SADE (Hrstka and Kučerová): double the population, then halve it by random duels.

    Newcomers are jittered members (10%), steps down the gradient from the best (30%), and
    differences x₃ + 0.3·(x₂ − x₁).
    """
    record, units, size = Record(problem, start), len(start), 10 * start.shape[1]
    jittered, descending = size // 10, 3 * size // 10
    members = scatter(start, size, rng)
    losses = record.score(members)
    for _ in range(max(SADE_EVALUATIONS // size, 1)):
        first, second, third = (pick(members, i) for i in rng.integers(size, size=(3, units, size)))
        born = third + 0.3 * (second - first)
        born[:, :jittered] = third[:, :jittered] + rng.normal(0, 0.1, third[:, :jittered].shape)
        lengths = 10 ** rng.uniform(-2, 2, (units, descending, 1))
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
