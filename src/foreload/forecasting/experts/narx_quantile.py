"""A NARX network whose outputs are quantiles, so that skew and bounds can differ row by row."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts import quantile_network
from foreload.forecasting.experts.base import LEAST_DAYS, DistributionExpert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.spread import (
    MEDIAN_COLUMN,
    ramped_drivers,
    ramps,
    recent_readings,
)

HIDDEN = (32,)
MOST_ROWS = 20_000
# Training takes each row so often, within so many steps. More learns the noise of a rough load.
PASSES, STEPS = 16, (60, 600)
RATE, DECAY = 0.007, 1.5  # More decay is better alone, but adds less that the blend lacks.
HALF_LIFE_DAYS = 365
CENTRE_SHARE = 0.2  # Of the recent readings' median in the value corrected; the rest is the anchor.
LEAST_SPREAD = 0.3  # Of the mean spread, added to each row's: a quiet time is not magnified.
INPUT_LIMIT = 4.0  # In standard deviations.


class QuantileNarx(DistributionExpert):
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        rows = training_rows(batch, LEAST_DAYS, MOST_ROWS)
        self.ramped_ = ramped_drivers(batch)
        self.least_spread_ = LEAST_SPREAD * float(batch.features.volatility[rows].mean()) + 1e-9
        inputs, centre, spread = (own[rows] for own in self._inputs(batch))
        self.mean_, self.deviation_ = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-12)
        targets = ((batch.outcomes[rows] - centre) / spread).astype(np.float32)
        age = (batch.targets.max() - batch.targets[rows]) / batch.per_day
        importance = spread * 0.5 ** (age / HALF_LIFE_DAYS)
        steps = int(np.clip(PASSES * len(targets) / quantile_network.BATCH_ROWS, *STEPS))
        self.weights_ = quantile_network.trained(
            quantile_network.initial_weights(inputs.shape[1], HIDDEN, rng),
            self._scaled(inputs),
            targets,
            (importance / importance.mean()).astype(np.float32),
            steps,
            rng,
            RATE,
            DECAY,
        )

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        inputs, centre, spread = self._inputs(batch)
        rows = self._scaled(inputs).reshape(centre.size, -1)
        grid = quantile_network.quantiles(self.weights_, rows).reshape(*centre.shape, -1)
        return batch.baseline.model.scale.inverse(centre[..., None] + spread[..., None] * grid)

    def _scaled(self, inputs: Floats) -> Floats:
        return np.clip((inputs - self.mean_) / self.deviation_, -INPUT_LIMIT, INPUT_LIMIT)

    def _inputs(self, batch: ForecastBatch) -> tuple[Floats, Floats, Floats]:
        """Issues × leads × inputs, and the centre and spread by which the outputs are measured."""
        features, recent = batch.features, recent_readings(batch)
        anchor = features.anchor[..., None]
        recent = np.where(np.isnan(recent), anchor, recent)
        centre = features.anchor + CENTRE_SHARE * (recent[..., MEDIAN_COLUMN] - features.anchor)
        spread = features.volatility + self.least_spread_
        state = features.table([*features.state, *features.effects])
        sizes = np.dstack([state, np.dstack([recent, anchor]) - centre[..., None]])
        columns = [
            np.arcsinh(sizes / spread[..., None]),
            features.table([*features.drivers, *features.calendar]),
            np.log(spread),
            *map(np.nan_to_num, ramps(batch, self.ramped_)),
        ]
        return np.dstack(columns).astype(np.float32), centre, spread
