import numpy as np
import pytest

from foreload.forecasting.numerics.packed_gram import pack, unpack


@pytest.mark.parametrize("memory", [0.96, 0.993])
def test_a_regression_hardly_moves_though_its_gram_matrix_is_packed_at_every_update(memory):
    rng = np.random.default_rng(0)

    def rows(count):
        """Columns of unlike sizes, one that repeats another, one of zeros, and the target."""
        free = rng.normal(size=(count, 6)) * [1e-2, 1, 1, 1, 1, 1e2]
        target = free[:, 1] - 2 * free[:, 2] + rng.normal(0, 0.1, count)
        return np.column_stack([free, free[:, 1], np.zeros(count), target])

    def forecasts(gram):
        return unseen[:, :-1] @ np.linalg.solve(gram[:-1, :-1] + 0.01 * np.eye(8), gram[:-1, -1])

    unseen, exact = rows(200), np.zeros((9, 9))
    packed = pack(exact[None])
    for _ in range(300):
        new = rows(4)
        exact = memory * exact + new.T @ new
        packed = pack(memory * unpack(*packed) + new.T @ new)
    errors = [np.abs(forecasts(gram) - unseen[:, -1]).mean() for gram in (exact, *unpack(*packed))]
    assert errors[1] == pytest.approx(errors[0], rel=0.01)
