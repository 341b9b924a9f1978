"""Ridge solves against slow, obvious answers."""

import numpy as np

from foreload.forecasting.numerics import blocks
from foreload.forecasting.numerics.ridge import grouped_gram, solve_slots

rng = np.random.default_rng


def test_slot_regressions_equal_separate_least_squares():
    rows, groups, weights = rng(0).normal(size=(300, 4)), np.arange(300) % 3, rng(1).random(300)
    solved = solve_slots(grouped_gram(rows, weights, groups, 3), ((np.inf, 5.0), (0.0, 1e-9)))
    for slot in range(3):
        own = (rows * np.sqrt(weights)[:, None])[groups == slot]
        np.testing.assert_allclose(solved[slot], np.linalg.lstsq(own[:, :-1], own[:, -1])[0])


def test_slots_solved_in_blocks_equal_those_solved_at_once(monkeypatch):
    gram = grouped_gram(rng(0).normal(size=(900, 4)), np.ones(900), np.arange(900) % 24, 24)
    levels = ((np.inf, 5.0), (2.5, 1.0), (0.0, 0.5))
    at_once = solve_slots(gram, levels)
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 5 * gram[0].size)
    np.testing.assert_allclose(solve_slots(gram, levels), at_once)
