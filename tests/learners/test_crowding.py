from random import Random

import numpy as np
import pytest

from foreload.learners.crowding import Individual, Population
from foreload.learners.genome import MAX_DEGREE, GenePool, Genome
from foreload.learners.units import UNIT_TYPES


def pool():
    return GenePool([range(6), range(6, 9)], 3, UNIT_TYPES, ["LM", "DE"], Random(0))


def individual(feature, criterion):
    bit, probe = 1 << feature, np.eye(6)[feature]
    return Individual(Genome((feature,), "linear"), np.zeros(2), criterion, bit, bit, probe)


def test_children_stay_valid_and_explore_every_gene():
    genes = pool()
    pair, seen = (genes.draw(), genes.draw()), []
    for _ in range(300):
        seen += (pair := genes.cross(*pair))
    assert {len(genome.inputs) for genome in seen} == {1, 2, 3}
    assert {node for genome in seen for node in genome.inputs} == set(range(9))
    assert {genome.unit for genome in seen} == set(UNIT_TYPES)
    assert {genome.optimiser for genome in seen} == {"", "LM", "DE"}
    for genome in seen:
        assert all(set(t) <= set(genome.inputs) and len(t) <= MAX_DEGREE for t in genome.terms)


@pytest.mark.parametrize("niching", ["both", "genotype", "error"])
def test_a_child_competes_only_with_the_parent_that_it_resembles(niching):
    weak, strong = individual(0, 0.9), individual(1, 0.2)
    population = Population([weak, strong], pool(), niching)
    like_strong, like_weak = individual(1, 0.3), individual(0, 0.8)
    population.select([like_strong, like_weak])
    assert population.members == [like_weak, strong]


def test_survivors_differ_in_their_inputs_and_beat_the_last_layer():
    members = [individual(*genes) for genes in [(0, 0.1), (0, 0.11), (1, 0.3), (2, 0.6)]]
    assert Population(members, pool(), "both").survivors(3, worst=0.5) == [members[0], members[2]]
