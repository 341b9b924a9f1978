"""The combinatorial algorithm: the subset of a library of monomials with the lowest criterion."""

from itertools import combinations, combinations_with_replacement
from math import comb

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.graph import Graph, Unit
from foreload.learners.ranking import Grown, niche_votes, reach
from foreload.learners.ridge import solve_ridge
from foreload.learners.sampling import LEAST_GAIN, Sample, screen_columns
from foreload.learners.units import Polynomial, Term

# Subsets tried at each size. While there are no more, the search is exhaustive; beyond that it
# extends the best subsets of the size before.
SUBSETS = 4000
MAX_LIBRARY, MAX_TERMS = 700, 60
VOTING_SUBSETS = 15
# The most that a term is asked to gain; more drops real terms from small tables.
LUCKY_GAIN = 0.03
BLOCK_ROWS = 4096
RIDGE = 1e-10


def grow_combi(sample: Sample, degree: int) -> Grown:
    """Try subsets in order of size, until a size brings no lower error on the check rows."""
    usable = max(
        n for n in range(1, len(sample.columns) + 1) if n == 1 or comb(n + degree, n) <= MAX_LIBRARY
    )
    columns = screen_columns(sample.features, sample.target, sample.split, usable)
    library = _library(sample.features[columns], degree)
    fit, check = (
        _gram(sample, columns, library, rows) for rows in (sample.split.fit, sample.split.check)
    )
    reaches = [reach(term, [1 << column for column in range(len(columns))]) for term in library]
    niches, best, ranked = np.zeros(len(columns)), np.inf, np.zeros((1, 0), int)
    # The best of many useless terms lowers the error by luck, and more so on few rows.
    least_gain = np.clip(2 / len(sample.split.check), LEAST_GAIN, LUCKY_GAIN)
    # A fit with a term for each row is exact and says nothing.
    for size in range(1, min(len(library) - 1, MAX_TERMS, max(len(sample.split.fit) // 2, 1)) + 1):
        subsets = _subsets(len(library), size, ranked)
        solved, criteria = _solve(fit, check, np.pad(subsets, ((0, 0), (1, 0))))
        order = np.argsort(criteria, kind="stable")
        if criteria[order[0]] >= (1 - least_gain) * best - RIDGE:
            break
        ranked, best, coefficients = subsets[order], criteria[order[0]], solved[order[0]]
        voters = ranked[: min(VOTING_SUBSETS, len(ranked) // 4 + 1)]
        niches += niche_votes((reach(subset, reaches) for subset in voters), len(columns))

    terms = [library[index] for index in ranked[0]]
    inputs = tuple(sorted({factor for term in terms for factor in term}))
    form = Polynomial(tuple(tuple(map(inputs.index, term)) for term in terms))
    return Grown(Graph(tuple(columns.tolist()), (Unit(form, inputs, coefficients),)), niches, [1.0])


def _library(x: Floats, degree: int) -> list[Term]:
    """All monomials up to `degree`, but no power of a flag: that is the same flag, rescaled."""
    flags = [at for at, row in enumerate(x) if np.isin(row, (row.min(), row.max())).all()]
    return [
        term
        for power in range(degree + 1)
        for term in combinations_with_replacement(range(len(x)), power)
        if all(term.count(flag) < 2 for flag in flags)
    ]


def _gram(sample: Sample, columns: Ints, library: list[Term], rows: Ints) -> Floats:
    """Mean products of the library's terms and, last, the target."""
    position = {term: index for index, term in enumerate(library)}
    gram = np.zeros((len(library) + 1,) * 2)
    for block in np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS)):
        x, design = sample.features[np.ix_(columns, block)], np.ones((len(gram), len(block)))
        for index, term in enumerate(library[1:], start=1):
            np.multiply(design[position[term[:-1]]], x[term[-1]], out=design[index])
        design[-1] = sample.target[block]
        gram += design @ design.T
    return gram / len(rows)


def _subsets(library: int, size: int, ranked: Ints) -> Ints:
    """Rows of term numbers; term 0, the constant, is in every model and is not listed."""
    if comb(library - 1, size) <= SUBSETS:
        return np.array(list(combinations(range(1, library), size)))
    parents = map(frozenset, ranked[: max(SUBSETS // library, 1)].tolist())
    children = {parent | {term} for parent in parents for term in range(1, library)}
    return np.array(sorted(sorted(child) for child in children if len(child) == size))


def _solve(fit: Floats, check: Floats, subsets: Ints) -> tuple[Floats, Floats]:
    """Each subset's coefficients and criterion, from sub-blocks of the two Gram matrices."""
    block = subsets[:, :, None], subsets[:, None, :]
    solved = solve_ridge(fit[block], fit[subsets, -1], RIDGE)
    pull = (check[block] @ solved[..., None])[..., 0] - 2 * check[subsets, -1]
    return solved, check[-1, -1] + np.vecdot(solved, pull)
