"""Particle swarms and ant colonies, each run for a whole batch of units at once."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.optimisers.problem import Problem, Record, pick, scatter

# Every swarm gets the same number of loss evaluations for each unit.
EVALUATIONS = 3000
# The swarms have no inertia to calm them, so this clamp sets how finely they search.
MAX_SPEED = 0.15


def particle_swarm(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Ten particles, each drawn to its own best place and to the swarm's."""
    record = Record(problem, start)
    swarm = _Swarm(record, scatter(start, 10, rng))
    for _ in range(EVALUATIONS // 10):
        swarm.fly(rng)
        swarm.score()
        if record.stalled:
            break
    return record.best


def genetic_particle_swarm(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """HGAPSO (Juang): of 100 particles the better half flies, and breeds the other half."""
    record, (units, size), half = Record(problem, start), start.shape, 50
    swarm = _Swarm(record, scatter(start, 2 * half, rng))
    for _ in range(EVALUATIONS // (2 * half)):
        swarm.reorder(swarm.losses.argsort(axis=1))
        swarm.fly(rng)
        # The swarm is sorted, so the lower index wins a tournament.
        mothers, fathers = rng.integers(half, size=(2, units, half, 2)).min(axis=-1)
        cuts = rng.integers(size + 1, size=(2, units, half, 1))
        swapped = (np.arange(size) < cuts[0]) != (np.arange(size) < cuts[1])
        born = np.where(swapped, pick(swarm.places, fathers), pick(swarm.places, mothers))
        born += (rng.random(born.shape) < 0.1) * rng.normal(0, 0.3, born.shape)
        swarm.places[:, half:], swarm.speeds[:, half:] = born, 0
        swarm.own_losses[:, half:] = np.inf
        swarm.score()
    return record.best


def ant_colony(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """ACO for real numbers (Socha and Dorigo): sample around a ranked archive of solutions."""
    record, size, ants = Record(problem, start), 60, 30
    locality, reach = 0.8, 0.4  # The paper's q and ξ: lower values converge sooner.
    archive = scatter(start, size, rng)
    losses = record.score(archive)
    odds = np.exp(-0.5 * (np.arange(size) / (locality * size)) ** 2)
    for _ in range(EVALUATIONS // ants):
        kept = losses.argsort(axis=1)[:, :size]
        archive, losses = pick(archive, kept), pick(losses, kept)
        guides = pick(archive, rng.choice(size, (len(start), ants), p=odds / odds.sum()))
        offsets = guides - archive.mean(axis=1, keepdims=True)
        born = rng.normal(guides, reach * np.sqrt(offsets**2 + archive.var(axis=1, keepdims=True)))
        archive, losses = np.hstack([archive, born]), np.hstack([losses, record.score(born)])
        if record.stalled:
            break
    return record.best


def continuous_ant_colony(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """CACO (Bilchev and Parmee): ants follow 20 trails from a nest, by their pheromone."""
    record, units, ants = Record(problem, start), np.arange(len(start)), 5
    trails = scatter(start, 20, rng)
    losses = record.score(trails)
    pheromone, radius = np.ones_like(losses), 1.0
    for step in range(1, EVALUATIONS // ants + 1):
        chosen = (pheromone / rng.exponential(size=pheromone.shape)).argmax(axis=1)  # a roulette
        moves = rng.normal(size=(len(start), ants, start.shape[1]))
        moves *= radius * rng.random((len(start), ants, 1))
        tried = trails[units, chosen][:, None] + moves / np.sqrt(start.shape[1])
        reached = record.score(tried)
        won = reached.min(axis=1) < losses[units, chosen]
        trails[won, chosen[won]] = tried[won, reached[won].argmin(axis=1)]
        losses[won, chosen[won]] = reached[won].min(axis=1)
        pheromone[won, chosen[won]] += 1
        if step % 30 == 0:
            pheromone, radius = 0.9 * pheromone, 0.8 * radius
    return record.best


class _Swarm:
    def __init__(self, record: Record, places: Floats) -> None:
        self.record, self.places, self.speeds = record, places, np.zeros_like(places)
        self.losses = record.score(places)
        self.own_places, self.own_losses = places.copy(), self.losses.copy()

    def fly(self, rng: np.random.Generator) -> None:
        own, shared = 2 * rng.random((2, *self.places.shape))
        self.speeds += own * (self.own_places - self.places)
        self.speeds += shared * (self.record.best[:, None] - self.places)
        self.places += np.clip(self.speeds, -MAX_SPEED, MAX_SPEED, out=self.speeds)

    def score(self) -> None:
        self.losses = self.record.score(self.places)
        better = self.losses < self.own_losses
        self.own_places[better], self.own_losses[better] = self.places[better], self.losses[better]

    def reorder(self, order: Ints) -> None:
        self.places, self.speeds = pick(self.places, order), pick(self.speeds, order)
        self.own_places = pick(self.own_places, order)
        self.own_losses = pick(self.own_losses, order)
