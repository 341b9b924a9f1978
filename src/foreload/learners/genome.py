"""A unit's chromosome, and the genetic operators on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from foreload.learners.units import FIXED_FORMS, Form, Perceptron, Polynomial, Term

# Few shapes keep the batches large; these span one and two hidden layers.
PERCEPTRON_SHAPES = ((2,), (4,), (3, 2))
MASK_MUTATION = 0.8
TERM_MUTATION = 0.3
# Higher powers and more terms rarely win on held-out rows, and slow every batch down.
MAX_DEGREE, MAX_TERMS = 4, 5


class Genome(NamedTuple):
    """`terms` are a polynomial's products of nodes, beyond the linear terms that it always has."""

    inputs: tuple[int, ...]
    unit: str
    optimiser: str = ""
    terms: tuple[Term, ...] = ()
    hidden: tuple[int, ...] = ()

    @property
    def form(self) -> Form:
        if self.unit == "perceptron":
            return Perceptron(self.hidden)
        if self.unit in FIXED_FORMS:
            return FIXED_FORMS[self.unit]
        return Polynomial(tuple(tuple(map(self.inputs.index, term)) for term in self.monomials))

    @property
    def monomials(self) -> tuple[Term, ...]:
        """All terms of a linear or polynomial unit."""
        return (*((node,) for node in self.inputs), *self.terms)


@dataclass(frozen=True)
class GenePool:
    """What the units of one layer may be made of.

    `layers` lists the nodes of each earlier layer, the features first; `limit` is the most inputs
    that a unit may have.
    """

    layers: Sequence[Sequence[int]]
    limit: int
    units: Sequence[str]
    optimisers: Sequence[str]
    random: Random

    def draw(self, from_last_layer: int = 0) -> Genome:
        """A random unit: each input comes from a random layer, or first from the last one."""
        choice, last = self.random.choice, self.layers[-1]
        inputs = set(self.random.sample(last, min(from_last_layer, len(last))))
        while len(inputs) < min(self.limit, sum(map(len, self.layers))):
            inputs.add(choice(choice(self.layers)))
        return self._assemble(inputs, choice(self.units), choice(self.optimisers), [], ())

    def cross(self, mother: Genome, father: Genome) -> tuple[Genome, Genome]:
        """Two mutated children."""
        cut = self.random.choice(mother.inputs + father.inputs)
        dealt: tuple[list[Term], list[Term]] = ([], [])
        for term in mother.terms + father.terms:
            self.random.choice(dealt).append(term)
        first = self._child(mother, father, cut, dealt[0])
        return first, self._child(father, mother, cut, dealt[1])

    def _child(self, head: Genome, tail: Genome, cut: int, terms: list[Term]) -> Genome:
        choice, chance = self.random.choice, self.random.random
        inputs = {i for i in head.inputs if i < cut} | {i for i in tail.inputs if i >= cut}
        if chance() < MASK_MUTATION:
            (inputs.add if chance() < 0.5 else inputs.discard)(choice(choice(self.layers)))
        while len(inputs) > self.limit:
            inputs.remove(choice(sorted(inputs)))
        inputs = inputs or {choice(choice(self.layers))}
        parent = choice((head, tail))
        unit = parent.unit if chance() < 0.5 else choice(self.units)
        optimiser = choice((head, tail)).optimiser if chance() < 0.5 else ""
        return self._assemble(inputs, unit, optimiser, terms, parent.hidden)

    def _assemble(
        self, mask: set[int], unit: str, optimiser: str, terms: list[Term], hidden: tuple[int, ...]
    ) -> Genome:
        """Genes that the type does not express stay blank, so equal units compare equal."""
        inputs = tuple(sorted(mask))
        if unit == "linear":
            return Genome(inputs, unit)
        if unit == "polynomial":
            return Genome(inputs, unit, terms=self._mutated_terms(terms, inputs))
        hidden = (hidden or self.random.choice(PERCEPTRON_SHAPES)) if unit == "perceptron" else ()
        return Genome(inputs, unit, optimiser or self.random.choice(self.optimisers), (), hidden)

    def _mutated_terms(self, terms: list[Term], inputs: tuple[int, ...]) -> tuple[Term, ...]:
        choice, chance = self.random.choice, self.random.random
        factors = [[node for node in term if node in inputs] for term in terms]
        factors = [term for term in factors if len(term) > 1][:MAX_TERMS]
        if factors and chance() < TERM_MUTATION:
            term = choice(factors)
            if chance() < len(term) / MAX_DEGREE:
                term.remove(choice(term))
            else:
                term.append(choice(inputs))
        factors = [term for term in factors if len(term) > 1 and chance() > TERM_MUTATION / 3]
        if not factors or (len(factors) < MAX_TERMS and chance() < TERM_MUTATION):
            factors.append(self.random.choices(inputs, k=choice((2, 2, 3))))
        return tuple(sorted({tuple(sorted(term)) for term in factors}))
