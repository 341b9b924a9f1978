"""The one way to call LightGBM. A model is its text form, which goes into model files as it is."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foreload.arrays import Floats
from foreload.errors import UnsuitableError

NEEDS_OPENMP = "LightGBM needs OpenMP (libgomp1 on Debian, libomp on macOS)"
# The same trees on any machine, and nothing printed.
_REPRODUCIBLE = {"num_threads": 1, "force_col_wise": True, "deterministic": True, "verbosity": -1}


def train(
    X: Floats, y: ArrayLike, rounds: int, seed: int, weights: Floats | None = None, **settings: Any
) -> str:
    """Boosted trees as text. `settings` are LightGBM's parameters.

    Raises:
        UnsuitableError: LightGBM cannot be loaded. The caller goes on without trees.
    """
    lightgbm = _library()
    rows = lightgbm.Dataset(X, y, weight=weights)
    settings |= _REPRODUCIBLE | {"seed": seed % 2**31}
    return str(lightgbm.train(settings, rows, rounds).model_to_string())


def predict(trees: str, X: Floats) -> Floats:
    """A value for each row, or rows × classes for a multiclass model. Raises as `train` does."""
    return np.asarray(_booster(trees).predict(X, num_threads=1))


def is_available() -> bool:
    """Whether LightGBM loads. A model may be trained where it does, and used where it does not."""
    try:
        return bool(_library())
    except UnsuitableError:
        return False


@lru_cache(maxsize=8)
def _booster(trees: str) -> Any:
    return _library().Booster(model_str=trees)


def _library() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise UnsuitableError(NEEDS_OPENMP, code="no-openmp") from error
    return lightgbm
