"""The optimisers that fit a unit's coefficients; which one does is a gene.

Each takes a batch of units, their first coefficients (units, P) and a random generator, and
returns better coefficients of the same shape.
"""

from collections.abc import Callable

import numpy as np

from foreload.arrays import Floats
from foreload.learners.optimisers import descent, differential, swarms
from foreload.learners.optimisers.problem import Problem

Optimiser = Callable[[Problem, Floats, np.random.Generator], Floats]

OPTIMISERS: dict[str, Optimiser] = {
    "LM": descent.levenberg_marquardt,
    "QN": descent.quasi_newton,
    "CG": descent.conjugate_gradients,
    "DE": differential.differential_evolution,
    "palDE": differential.pal_differential_evolution,
    "SADE": differential.simplified_atavistic,
    "PSO": swarms.particle_swarm,
    "HGAPSO": swarms.genetic_particle_swarm,
    "ACO": swarms.ant_colony,
    "CACO": swarms.continuous_ant_colony,
    "OS": descent.orthogonal_search,
    "SOS": descent.stochastic_orthogonal_search,
}
