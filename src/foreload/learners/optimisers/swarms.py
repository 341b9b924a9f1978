"""Particle swarms and ant colonies, each run for a whole batch of units at once."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.optimisers.problem import EVALUATIONS, Problem, Record, pick, scatter

# The evaluations are fixed, so a larger population searches more widely for fewer rounds.
PSO_PARTICLES, HGAPSO_PARENTS, ACO_ANTS, ACO_ARCHIVE, CACO_ANTS, CACO_TRAILS = 10, 50, 30, 60, 5, 20
# The swarms have no inertia to calm them, so this clamp sets how finely they search.
MAX_SPEED = 0.15
# HGAPSO mutates this share of a child's coefficients by so much: more explores, and settles later.
MUTATED_SHARE, MUTATION_SIZE = 0.1, 0.3
ACO_LOCALITY, ACO_REACH = 0.8, 0.4  # The paper's q and ξ: lower values converge sooner.
# Every so many rounds CACO keeps these shares of its pheromone and radius: less narrows it sooner.
CACO_ROUNDS, PHEROMONE_KEPT, RADIUS_KEPT = 30, 0.9, 0.8


def particle_swarm(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """Each particle is drawn to its own best place and to the swarm's."""
    record = Record(problem, start)
    swarm = _Swarm(record, scatter(start, PSO_PARTICLES, rng))
    for _ in range(EVALUATIONS // PSO_PARTICLES):
        swarm.fly(rng)
        swarm.score()
        if record.stalled:
            break
    return record.best


def genetic_particle_swarm(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """HGAPSO (Juang): the better half of the particles flies, and breeds the other half."""
    record, (units, size), half = Record(problem, start), start.shape, HGAPSO_PARENTS
    swarm = _Swarm(record, scatter(start, 2 * half, rng))
    for _ in range(EVALUATIONS // (2 * half)):
        swarm.reorder(swarm.losses.argsort(axis=1))
        swarm.fly(rng)
        # The swarm is sorted, so the lower index wins a tournament.
        mothers, fathers = rng.integers(half, size=(2, units, half, 2)).min(axis=-1)
        cuts = rng.integers(size + 1, size=(2, units, half, 1))
        swapped = (np.arange(size) < cuts[0]) != (np.arange(size) < cuts[1])
        born = np.where(swapped, pick(swarm.places, fathers), pick(swarm.places, mothers))
        born += (rng.random(born.shape) < MUTATED_SHARE) * rng.normal(0, MUTATION_SIZE, born.shape)
        swarm.places[:, half:], swarm.speeds[:, half:] = born, 0
        swarm.own_losses[:, half:] = np.inf
        swarm.score()
    return record.best


def ant_colony(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """ACO for real numbers (Socha and Dorigo): sample around a ranked archive of solutions."""
    record, size, ants = Record(problem, start), ACO_ARCHIVE, ACO_ANTS
    archive = scatter(start, size, rng)
    losses = record.score(archive)
    odds = np.exp(-0.5 * (np.arange(size) / (ACO_LOCALITY * size)) ** 2)
    for _ in range(EVALUATIONS // ants):
        kept = losses.argsort(axis=1)[:, :size]
        archive, losses = pick(archive, kept), pick(losses, kept)
        guides = pick(archive, rng.choice(size, (len(start), ants), p=odds / odds.sum()))
        offsets = guides - archive.mean(axis=1, keepdims=True)
        spread = np.sqrt(offsets**2 + archive.var(axis=1, keepdims=True))
        born = rng.normal(guides, ACO_REACH * spread)
        archive, losses = np.hstack([archive, born]), np.hstack([losses, record.score(born)])
        if record.stalled:
            break
    return record.best


def continuous_ant_colony(problem: Problem, start: Floats, rng: np.random.Generator) -> Floats:
    """CACO (Bilchev and Parmee): ants follow trails from a nest, by their pheromone."""
    record, units, ants = Record(problem, start), np.arange(len(start)), CACO_ANTS
    trails = scatter(start, CACO_TRAILS, rng)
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
        if step % CACO_ROUNDS == 0:
            pheromone, radius = PHEROMONE_KEPT * pheromone, RADIUS_KEPT * radius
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
