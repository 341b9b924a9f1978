"""Trees that learn how large a load near zero may become, with its shape at each such size."""

from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.experts.base import LEAST_DAYS, DistributionExpert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.spread import ramped_drivers, ramps, recent_readings
from foreload.learners import boosting

HALF_LIFE_DAYS = 365  # Long, since bursts are rare and each is worth keeping.
MOST_ROWS, TREES = 20_000, 150  # These bound the time of a fit.
# Large leaves and random splits, as a single burst must not make a leaf.
BOOSTING: dict[str, Any] = {
    "objective": "poisson",
    "num_leaves": 15,
    "min_data_in_leaf": 100,
    "extra_trees": True,
    "max_bin": 63,
}
# The trees learn the mean of the load to this power: higher attends more to the large bursts.
POWER = 1.5
# Rows of like size that show a distribution's shape, and the most such groups.
GROUP_ROWS, MOST_GROUPS = 300, 10


class SizeTrees(DistributionExpert):
    """All levels stretch with one size, so even the outer ones are learned from every row."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        rows, model = training_rows(batch, LEAST_DAYS, MOST_ROWS), batch.baseline.model
        load = batch.asof.load(batch.targets, batch.outcomes_as_of)[rows]
        if model.scale.knee is not None or load.min() < 0 or not load.any():
            raise UnsuitableError("it needs a load that comes near zero and never falls below")
        self.ramped_ = ramped_drivers(batch)
        table = self._table(batch)[rows]
        age = (batch.targets.max() - batch.targets[rows]) / batch.per_day
        target, weights = (load / load.mean()) ** POWER, 0.5 ** (age / HALF_LIFE_DAYS)
        self.trees_ = boosting.train(
            table, target, TREES, int(rng.integers(2**31)), weights, **BOOSTING
        )
        sizes = self._sizes(table)
        groups = np.array_split(np.argsort(sizes), np.clip(len(load) // GROUP_ROWS, 1, MOST_GROUPS))
        # Kept on the experts' scale, so that they follow a later step of the load.
        self.sizes_ = np.array([sizes[own].mean() for own in groups])
        shapes = np.array([np.quantile(load[own] / sizes[own], self.levels) for own in groups])
        self.shapes_, self.zero_ = (
            model.scale.forward(shapes),
            float(model.scale.forward(np.zeros(()))),
        )

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        sizes = self._sizes(self._table(batch).reshape(batch.targets.size, -1))
        shapes = [np.interp(sizes, self.sizes_, own) for own in self.shapes_.T - self.zero_]
        scaled = self.zero_ + sizes[:, None] * np.transpose(shapes)
        return batch.baseline.model.scale.inverse(scaled.reshape(*batch.targets.shape, -1))

    def _sizes(self, table: Floats) -> Floats:
        return boosting.predict(self.trees_, table) ** (1 / POWER)

    def _table(self, batch: ForecastBatch) -> Floats:
        calendar = batch.features.table(["hour", "weekday", "working"])
        columns = [calendar, recent_readings(batch), *ramps(batch, self.ramped_)]
        return np.dstack(columns).astype(np.float32)
