"""An echo state network (Jaeger): a fixed random reservoir, and a linear readout."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.experts.regression import RowExpert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.learners.ridge import ridge_layer

# The reservoir takes a step an hour, or one a reading if those are rarer, and starts from rest so
# many steps before the issue. By then it has forgotten its start, so no state is carried over.
RUN_IN_STEPS = 72
INPUTS = 8
# The share of links in the reservoir, and the spread of input weights: higher is more nonlinear.
DENSITY, INPUT_SPREAD = 0.15, 0.5
# The slowest unit's leak rate: lower remembers further back.
SLOWEST_LEAK = 0.05
# Residuals are clipped at so many standard deviations, then scaled by this to suit the tanh.
RESIDUAL_LIMIT, RESIDUAL_WEIGHT = 4, 0.5


@dataclass
class EchoState(RowExpert):
    """The reservoir runs through the last days and on over the horizon, for all issues at once.

    The readout sees its state at each target beside the usual feature row.
    """

    units: int = 80
    radius: float = 0.9  # Below 1, the past fades; nearer 1, more slowly.
    penalty: float = 0.05

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        recurrent = rng.standard_normal((self.units, self.units))
        recurrent *= rng.random(recurrent.shape) < DENSITY
        recurrent *= self.radius / np.abs(np.linalg.eigvals(recurrent)).max()
        self.recurrent_ = recurrent.astype(np.float32)
        self.incoming_ = rng.normal(0, INPUT_SPREAD, (INPUTS, self.units)).astype(np.float32)
        self.leaks_ = np.geomspace(SLOWEST_LEAK, 1, self.units, dtype=np.float32)
        self.noise_ = float(np.nanstd(batch.outcomes - batch.expected)) + 1e-6
        super().fit(batch, rng)

    def table(self, batch: ForecastBatch) -> Floats:
        stride = max(1, batch.per_day // 24)
        wanted = RUN_IN_STEPS + (batch.targets - batch.cutoffs[:, None]) // stride
        positions = batch.cutoffs[:, None] + stride * (np.arange(wanted.max() + 1) - RUN_IN_STEPS)
        state = np.zeros((len(positions), self.units), np.float32)
        states = np.empty((*wanted.shape, self.units), np.float32)
        for step, inputs in enumerate(self._inputs(batch, positions)):
            drive = np.tanh(inputs @ self.incoming_ + state @ self.recurrent_)
            state += self.leaks_ * (drive - state)
            issues, leads = np.nonzero(wanted == step)
            states[issues, leads] = state[issues]
        return np.concatenate([super().table(batch), states], axis=-1)

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        self.readout_ = ridge_layer(X, y, self.penalty)

    def predict_rows(self, X: Floats) -> Floats:
        return X @ self.readout_[:-1] + self.readout_[-1]

    def _inputs(self, batch: ForecastBatch, positions: Ints) -> Floats:
        """Steps × issues × inputs. An unknown residual is flagged and left at zero."""
        clock = batch.clock
        residuals = batch.residuals(positions)
        known = ~np.isnan(residuals)
        level = np.nansum(residuals, axis=1, keepdims=True) / (known.sum(axis=1)[:, None] + 1e-9)
        earlier = batch.residuals(clock.days_before(positions, 2))
        scaled = (np.nan_to_num(values - level) / self.noise_ for values in (residuals, earlier))
        columns = [RESIDUAL_WEIGHT * np.clip(v, -RESIDUAL_LIMIT, RESIDUAL_LIMIT) for v in scaled]
        angle = 2 * np.pi * clock.slot(positions) / clock.slots
        driver = batch.driver(0, positions)[0] if batch.drivers else 0 * angle
        working = batch.workday_weight(positions)
        columns += [known, np.sin(angle), np.cos(angle), working, driver, np.ones(angle.shape)]
        return np.stack(columns, axis=-1, dtype=np.float32).swapaxes(0, 1)
