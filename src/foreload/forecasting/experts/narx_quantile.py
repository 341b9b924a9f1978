"""A NARX network whose outputs are quantiles, so that skew and bounds can differ row by row."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts import quantile_network
from foreload.forecasting.experts.base import LEAST_DAYS, DistributionExpert, training_rows
from foreload.forecasting.features.batch import ForecastBatch

HIDDEN = (32,)
MOST_ROWS = 20_000
# Training takes each row so often, within so many steps. More learns the noise of a rough load.
PASSES, STEPS, RATE = 12, (60, 400), 0.01
# The readings at the target's time of day, on so many days of its kind, are inputs in rising order.
DAYS, RANKS = 28, np.array([0.1, 0.3, 0.5, 0.7, 0.9])
LEAST_SPREAD = 0.3  # Of the mean spread, added to each row's: a quiet time is not magnified.
RAMPED_DRIVERS = 6  # The known drivers whose ramps are inputs.
INPUT_LIMIT = 4.0  # In standard deviations.


class QuantileNarx(DistributionExpert):
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        rows = training_rows(batch, LEAST_DAYS, MOST_ROWS)
        asof, used = batch.asof, [term.name for term in batch.drivers]
        known = [name for name in asof.known if name not in asof.series.categories]
        self.ramped_ = sorted(known, key=lambda name: name not in used)[:RAMPED_DRIVERS]
        self.least_spread_ = LEAST_SPREAD * float(batch.features.volatility[rows].mean()) + 1e-9
        inputs, centre, spread = (own[rows] for own in self._inputs(batch))
        self.mean_, self.deviation_ = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-12)
        targets = ((batch.outcomes[rows] - centre) / spread).astype(np.float32)
        steps = int(np.clip(PASSES * len(targets) / quantile_network.BATCH_ROWS, *STEPS))
        self.weights_ = quantile_network.trained(
            quantile_network.initial_weights(inputs.shape[1], HIDDEN, rng),
            self._scaled(inputs),
            targets,
            (spread / spread.mean()).astype(np.float32),
            steps,
            rng,
            RATE,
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
        features, ranked = batch.features, _ranked_readings(batch)
        ranked = np.where(np.isnan(ranked), features.anchor[..., None], ranked)
        centre = features.anchor
        spread = features.volatility + self.least_spread_
        sizes = np.dstack(
            [features.table([*features.state, *features.effects]), ranked - centre[..., None]]
        )
        columns = [
            np.arcsinh(sizes / spread[..., None]),
            features.table([*features.drivers, *features.calendar]),
            np.log(spread),
            *self._ramps(batch),
        ]
        return np.dstack(columns).astype(np.float32), centre, spread

    def _ramps(self, batch: ForecastBatch) -> list[Floats]:
        """A driver may leave the mean alone yet move the spread, as ramps move the reserve."""
        hindsight = batch.outcomes_as_of if isinstance(batch.outcomes_as_of, int) else 0
        columns = []
        for name in self.ramped_:
            before, now, after = (
                batch.asof.driver(name, batch.targets + step, batch.issues, hindsight)[0]
                for step in (-1, 0, 1)
            )
            columns += [now, now - before, after - now]
        return [np.nan_to_num(column) for column in columns]


def _ranked_readings(batch: ForecastBatch) -> Floats:
    """Issues × leads × `RANKS`; NaN where no day of the target's kind has a reading."""
    clock, targets = batch.clock, batch.targets
    newest = clock.day(batch.last_observed - 1)[:, None, None] - np.arange(DAYS)
    positions = clock.at(newest, clock.slot(targets)[..., None])
    kind = (
        batch.baseline.working.take(newest, mode="clip") - batch.workday_weight(targets)[..., None]
    )
    load = np.sort(np.where(np.abs(kind) < 0.5, batch.load(positions), np.nan))
    counts = (~np.isnan(load)).sum(axis=-1, keepdims=True)
    return np.take_along_axis(load, (RANKS * counts).astype(int), -1)
