"""NARX networks, trained by Levenberg-Marquardt with Bayesian regularisation.

Both feed back the residual of the baseline, never the load's level, which would leave the
range they were trained on after a lasting change.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.experts.regression import RowExpert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.sampling import INDEPENDENT_PER_DAY
from foreload.learners.network import Network, train_network

# Steps before the evidence sets the penalty: fewer lose what is purely nonlinear, more overfit.
HELD_STEPS = 4
# The closed loop needs more days than the direct network, and sees only the strongest drivers.
CLOSED_LEAST_DAYS, CLOSED_DRIVERS = 28, 2
FEEDBACK = (
    "day_1",
    "week_ago",
    "last_like_day",
    "like_days",
    "last_reading",
    "last_hours",
    "last_day",
    "last_week",
    "rescaled_lately",
    "median_of_7",
    "last_reading_1.5h",
)
CONTEXT = (
    "hour_sin",
    "hour_cos",
    "working",
    "day_effect",
    "usual",
    "year_sin",
    "year_cos",
    "weather_effect",
    "weather_vs_like_days",
    "driver0",
    "driver0_slow",
    "weather_next_4h",
    "driver1",
    "driver2",
)


def _train(
    network: Network,
    X: Floats,
    y: Floats,
    restarts: int,
    iterations: int,
    rng: np.random.Generator,
    repeats: float = 1.0,
) -> tuple[Floats, float]:
    """Restarts × weights, and the mean number of weights that the data determine."""
    fits = [
        train_network(
            network, X, y, iterations=iterations, rng=rng, repeats=repeats, held=HELD_STEPS
        )
        for _ in range(restarts)
    ]
    effective = float(np.mean([fit.effective_parameters for fit in fits]))
    return np.array([fit.weights for fit in fits]), effective


def _mean_output(network: Network, weights: Floats, X: Floats) -> Floats:
    return np.mean([network.forward(own, X) for own in weights], axis=0)


@dataclass
class DirectNarx(RowExpert):
    """Direct multistep: only feedback delays that reach behind the issue time, for every lead."""

    hidden: tuple[int, ...] = (8,)
    feedback: tuple[str, ...] = FEEDBACK
    restarts: int = 2
    iterations: int = 12
    most_rows: int = 8000

    def columns(self, batch: ForecastBatch) -> list[str]:
        wanted = {*self.feedback, *CONTEXT}
        if batch.schedule.steps > batch.per_day:
            wanted.add("lead")
        return [name for name in super().columns(batch) if name in wanted]

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        network = Network(X.shape[1], self.hidden)
        repeats = max(1.0, self.rows_per_day_ / INDEPENDENT_PER_DAY)
        self.weights_, self.effective_ = _train(
            network, X, y, self.restarts, self.iterations, rng, repeats
        )

    def predict_rows(self, X: Floats) -> Floats:
        return _mean_output(Network(X.shape[1], self.hidden), self.weights_, X)


@dataclass
class RecurrentNarx(Expert):
    """Trained open loop on measured values, one step ahead, and run closed loop on its own output.

    Feedback delays are the last `steps` intervals and the same time `days` back, each with the
    interval before it. Drivers enter now, a step ago and a day ago.
    """

    hidden: tuple[int, ...] = (8,)
    steps: int = 3
    days: tuple[int, ...] = (1, 2, 7)
    restarts: int = 3
    iterations: int = 20
    most_rows: int = 8000

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        usable = training_rows(batch, CLOSED_LEAST_DAYS, self.most_rows)
        targets, latest = np.unique(batch.targets[usable])[None], batch.latest
        past = latest.residuals(targets[..., None] - self._delays(batch))[0]
        level = np.nan_to_num(past).mean(axis=1, keepdims=True)
        X = np.hstack([past - level, self._exogenous(latest, targets)[0]])
        y = latest.residuals(targets)[0] - level[:, 0]
        complete = ~np.isnan(X).any(axis=1) & ~np.isnan(y)
        X, y = X[complete], y[complete]
        self.size_ = float(y.std()) + 1e-9
        X[:, : past.shape[1]] /= self.size_
        self.low_, self.high_ = X.min(axis=0), X.max(axis=0)
        network = Network(X.shape[1], self.hidden, skip=True)
        self.weights_, self.effective_ = _train(
            network, X, y / self.size_, self.restarts, self.iterations, rng
        )

    def predict(self, batch: ForecastBatch) -> Floats:
        delays = self._delays(batch)
        back = int(delays[-1])
        path = batch.residuals(batch.cutoffs[:, None] + np.arange(-back, batch.window.shape[1]))
        recent = (batch.features.anchor - batch.expected)[:, :1]
        path = np.where(np.isnan(path), recent, path)
        exogenous = self._exogenous(batch, batch.window)
        network = Network(len(self.low_), self.hidden, skip=True)
        for step in range(batch.window.shape[1]):
            past = path[:, back + step - delays]
            level = past.mean(axis=1, keepdims=True)
            X = np.hstack([(past - level) / self.size_, exogenous[:, step]])
            output = _mean_output(network, self.weights_, np.clip(X, self.low_, self.high_))
            path[:, back + step] = level[:, 0] + self.size_ * output
        return batch.expected + batch.at_targets(path[:, back:])

    def _delays(self, batch: ForecastBatch) -> Ints:
        seasons = batch.per_day * np.array(self.days)
        return np.unique(np.r_[1 : self.steps + 1, seasons, seasons + 1])

    def _exogenous(self, batch: ForecastBatch, positions: Ints) -> Floats:
        clock = batch.clock
        angle = 2 * np.pi * clock.slot(positions) / clock.slots
        columns = [np.sin(angle), np.cos(angle), batch.workday_weight(positions)]
        for rank in range(min(CLOSED_DRIVERS, len(batch.drivers))):
            columns += [batch.driver(rank, positions - d)[0] for d in sorted({0, 1, clock.slots})]
        return np.stack(columns, axis=-1)
