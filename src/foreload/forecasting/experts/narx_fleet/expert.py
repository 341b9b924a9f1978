"""The fleet's network as one expert of a series' blend."""

import numpy as np

from foreload.arrays import Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.experts.base import LEAST_DAYS, DistributionExpert, training_rows
from foreload.forecasting.experts.narx_fleet.fitted import (
    LEAST_TO_RACE,
    NAME,
    FleetNetwork,
    FleetSeries,
    in_parts,
)
from foreload.forecasting.experts.narx_fleet.windows import Conditions
from foreload.forecasting.features.batch import ForecastBatch


class FleetExpert(DistributionExpert):
    """It learns nothing itself: the network comes with the series, and is trained for the fleet."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        if (network := _network(batch)) is None:
            raise UnsuitableError(f"it needs a fleet of {LEAST_TO_RACE} series", code="needs-fleet")
        if network.series == 1:  # It has then had no more to learn from than any other expert.
            training_rows(batch, LEAST_DAYS)

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        asof, grid = batch.asof, np.full((*batch.targets.shape, len(self.levels)), np.nan)
        if (network := _network(batch)) is None:
            return grid
        for part in in_parts(batch.issues, asof.per_day, batch.targets.shape[1]):
            issues, ends, targets = (
                batch.issues[part],
                batch.last_observed[part],
                batch.targets[part],
            )
            conditions = Conditions.of(asof, issues, ends, targets, network.drivers.names)
            grid[part] = network.forecast(conditions.with_load(asof), issues.micros)[0]
        return np.maximum(grid, 0) if batch.baseline.model.never_negative else grid


def _network(batch: ForecastBatch) -> FleetNetwork | None:
    series = batch.asof.series
    network = series.network if isinstance(series, FleetSeries) else None
    return network if network and (network.races or NAME in batch.asof.settings.models) else None
