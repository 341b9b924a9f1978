"""Gradient-boosted trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.regression import RowExpert
from foreload.learners import boosting

# Shared among the trees: higher fits the training rows more closely.
TOTAL_LEARNING_RATE = 12
# Random splits on few, coarse features are quick and learn little noise.
SETTINGS: dict[str, Any] = {
    "objective": "huber",
    "alpha": 1.0,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 4000,
}


@dataclass
class LightGBM(RowExpert):
    trees: int = 150
    leaves: int = 31

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        self.model_ = boosting.train(
            X,
            y,
            self.trees,
            int(rng.integers(2**31)),
            learning_rate=TOTAL_LEARNING_RATE / self.trees,
            num_leaves=self.leaves,
            **SETTINGS,
        )

    def predict_rows(self, X: Floats) -> Floats:
        return boosting.predict(self.model_, X)
