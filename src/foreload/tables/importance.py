"""How much a model relies on each input, by permutation."""

import numpy as np

from foreload.arrays import Floats
from foreload.tables.examples import Examples
from foreload.tables.features import strongest_columns
from foreload.tables.fitted import Fitted

# Each column costs one prediction of this many rows; of a wider table, the likeliest are tried.
ROWS, MAX_COLUMNS = 600, 60


def permutation_importance(fitted: Fitted, tested: Examples, seed: int) -> Floats:
    """Each column's share of the squared error that is added when its values are shuffled."""
    rng, training = np.random.default_rng(seed), fitted.examples
    # A small test set is shuffled several times over.
    tested = tested.take(np.resize(rng.permutation(len(tested)), ROWS))

    def error(X: Floats) -> float:
        return float(np.square(fitted.answers(X) - tested.outcomes).mean())

    intact, added = error(tested.X), np.zeros(len(training.columns))
    for column in strongest_columns(training, MAX_COLUMNS):
        X = tested.X.copy()
        X[:, column] = rng.choice(training.X[:, column], ROWS)
        added[column] = max(error(X) - intact, 0)
    return added / (added.sum() or 1)
