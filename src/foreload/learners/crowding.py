"""The population of one layer: deterministic crowding (Mahfoud), or a plain genetic algorithm."""

from dataclasses import dataclass
from operator import attrgetter

from foreload.arrays import Floats
from foreload.learners.genome import GenePool, Genome

NICHING = ("both", "genotype", "error", "none")
# Features reached through ancestors say more about a unit than the nodes that it reads.
REACH_WEIGHT = 3
# Evolution stops once diversity falls below this share of its first value.
LEAST_DIVERSITY = 0.05
# How strongly distance from the survivors so far makes up for a higher error.
NOVELTY_WEIGHT = 10

by_criterion = attrgetter("criterion")


@dataclass(frozen=True, eq=False, slots=True)
class Individual:
    """A fitted unit. `mask` and `reach` are bit sets: its input nodes, and the features behind."""

    genome: Genome
    coefficients: Floats
    criterion: float
    mask: int
    reach: int
    probe: Floats  # outputs on a few check rows; they differ between units as their errors do


def genotype_distance(a: Individual, b: Individual) -> float:
    """Hamming distance of the input masks plus that of the features reached."""
    return (a.mask ^ b.mask).bit_count() + REACH_WEIGHT * (a.reach ^ b.reach).bit_count()


def error_distance(a: Individual, b: Individual) -> float:
    """Squared distance between two units' errors on the same rows."""
    gap = a.probe - b.probe
    return float(gap.dot(gap))


class Population:
    """Alternate `breed` and `select` until `converged`; then take the `survivors`."""

    def __init__(self, members: list[Individual], genes: GenePool, niching: str) -> None:
        self.members, self.genes, self.niching = members, genes, niching
        self._distances = {"genotype": [genotype_distance], "error": [error_distance]}.get(
            niching, [genotype_distance, error_distance]
        )
        self._first_spreads = self._spreads()
        self.history: list[tuple[float, float]] = []
        """For each generation: diversity as a share of the first, and the best criterion."""
        self._record()

    @property
    def converged(self) -> bool:
        return self.history[-1][0] < LEAST_DIVERSITY

    def breed(self) -> list[Genome]:
        """Two children for each pair of parents, in the order that `select` expects."""
        random = self.genes.random
        random.shuffle(self.members)
        parents = self.members
        if self.niching == "none":
            parents = [min(random.choices(parents, k=2), key=by_criterion) for _ in parents]
        pairs = zip(parents[::2], parents[1::2], strict=False)
        return [child for a, b in pairs for child in self.genes.cross(a.genome, b.genome)]

    def select(self, children: list[Individual]) -> None:
        """Let each child replace the parent most like it, if it is better.

        Without niching, the children replace all but the best member.
        """
        if self.niching == "none":
            elite = min(self.members, key=by_criterion)
            self.members = sorted([elite, *children], key=by_criterion)[: len(self.members)]
        else:
            for at in range(0, len(children), 2):
                pair = children[at : at + 2]
                if self._closer_crossed(*self.members[at : at + 2], *pair):
                    pair.reverse()
                for place, child in enumerate(pair, start=at):
                    if child.criterion < self.members[place].criterion:
                        self.members[place] = child
        self._record()

    def survivors(self, count: int, worst: float) -> list[Individual]:
        """The leader, then good units unlike those before them: one a mask, none above `worst`."""
        chosen = [min(self.members, key=by_criterion)]
        rest = [member for member in self.members if member.criterion <= worst]
        while len(chosen) < count and (rest := [m for m in rest if m.mask != chosen[-1].mask]):
            merits = [member.criterion for member in rest]
            if self.niching != "none":
                novelty = self._novelty(rest, chosen)
                merits = [
                    m / (1 + NOVELTY_WEIGHT * n) for m, n in zip(merits, novelty, strict=True)
                ]
            chosen.append(rest[merits.index(min(merits))])
        return chosen

    def _closer_crossed(self, a: Individual, b: Individual, c: Individual, d: Individual) -> bool:
        lead = 0.0
        for distance in self._distances:
            straight, crossed = distance(a, c) + distance(b, d), distance(a, d) + distance(b, c)
            lead += (straight - crossed) / (max(straight, crossed) or 1)
        return lead > 0

    def _novelty(self, rest: list[Individual], chosen: list[Individual]) -> list[float]:
        shares = []
        for distance in self._distances:
            totals = [sum(distance(member, other) for other in chosen) for member in rest]
            shares.append([total / (max(totals) or 1) for total in totals])
        return [sum(share) / len(share) for share in zip(*shares, strict=True)]

    def _spreads(self) -> list[float]:
        leader = min(self.members, key=by_criterion)
        return [sum(distance(leader, m) for m in self.members) for distance in self._distances]

    def _record(self) -> None:
        spreads = zip(self._spreads(), self._first_spreads, strict=True)
        shares = [now / first for now, first in spreads if first] or [1.0]
        self.history.append((sum(shares) / len(shares), min(map(by_criterion, self.members))))
