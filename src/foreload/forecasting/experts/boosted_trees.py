"""Gradient-boosted trees."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.regression import RowExpert


@dataclass
class LightGBM(RowExpert):
    trees: int = 150
    leaves: int = 31

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        import lightgbm

        settings = {
            "objective": "huber",
            "alpha": 1.0,
            "learning_rate": 12 / self.trees,
            "num_leaves": self.leaves,
            "min_data_in_leaf": 40,
            "feature_fraction": 0.4,
            "extra_trees": True,
            "max_bin": 63,
            "bin_construct_sample_cnt": 4000,
            "seed": int(rng.integers(2**31)),
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        self.model_ = lightgbm.train(settings, lightgbm.Dataset(X, y), self.trees).model_to_string()

    def predict_rows(self, X: Floats) -> Floats:
        return np.asarray(booster(self.model_).predict(X, num_threads=1))


@lru_cache(maxsize=8)
def booster(text: str) -> Any:
    """The LightGBM model that `text` describes."""
    import lightgbm

    return lightgbm.Booster(model_str=text)
