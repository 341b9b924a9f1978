"""LightGBM with a state of plain text, which its scikit-learn wrappers cannot be restored from."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from foreload.arrays import Floats
from foreload.learners import boosting

# Classes get fewer rounds: more of them sharpen the probabilities past what the data support.
NUMBER_ROUNDS, CLASS_ROUNDS, LEARNING_RATE = 400, 150, 0.05
# Beyond so many rows the learning rate is doubled, as the rounds would no longer suffice.
MANY_ROWS = 20_000
# Leaves grow with the root of the rows, and their size with the rows: larger trees learn noise.
ROOT_ROWS_PER_LEAF, LEAVES = 3, (4, 63)
ROWS_PER_LEAF_ROW, LEAF_ROWS = 60, (2, 20)
FEATURE_SHARE = 0.7  # Tried at each split: fewer make the trees differ, and each of them weaker.


class Boosting:
    """For `classes` classes numbered from 0, or for a number if that is 0."""

    def __init__(self, classes: int, seed: int = 0) -> None:
        self.classes, self.seed = classes, seed

    def fit(self, X: Floats, y: Floats) -> Self:
        objective = {0: "regression", 2: "binary"}.get(self.classes, "multiclass")
        settings: dict[str, Any] = {
            "objective": objective,
            "num_class": self.classes if objective == "multiclass" else 1,
            "learning_rate": LEARNING_RATE * (2 if len(X) > MANY_ROWS else 1),
            "num_leaves": int(np.clip(np.sqrt(len(X)) / ROOT_ROWS_PER_LEAF, *LEAVES)),
            "min_data_in_leaf": int(np.clip(len(X) // ROWS_PER_LEAF_ROW, *LEAF_ROWS)),
            "min_data_in_bin": 1,
            "feature_fraction_bynode": FEATURE_SHARE,
        }
        rounds = CLASS_ROUNDS if self.classes else NUMBER_ROUNDS
        self._trees = boosting.train(X, y, rounds, self.seed, **settings)
        return self

    def predict(self, X: Floats) -> Floats:
        return boosting.predict(self._trees, X)

    def predict_proba(self, X: Floats) -> Floats:
        scores = self.predict(X)
        return np.c_[1 - scores, scores] if self.classes == 2 else scores

    def to_state(self) -> dict[str, Any]:
        return {"classes": self.classes, "trees": self._trees}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        model = cls(state["classes"])
        model._trees = state["trees"]
        return model
