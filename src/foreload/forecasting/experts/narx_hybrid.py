"""The hybrid NARX: clustering finds the types of day, and networks forecast with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreload import serialization
from foreload.arrays import Floats
from foreload.forecasting.experts.bias_correction import BiasCorrected
from foreload.forecasting.experts.narx import DirectNarx
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.day_types import DayTypes, TypeClassifier
from foreload.learners.levenberg import levenberg_marquardt
from foreload.learners.network import Network

# A type's network learns from the rows with at least this probability of being of that type.
LEAST_GATE = 0.1
# Its weight decay, for each row that a day has. The evidence would set it far too low, since it
# takes the rows of a day for independent; with few days, that means learning them by heart.
DECAY_PER_DAY = 4.0


@dataclass
class HybridNarx(BiasCorrected, DirectNarx):
    """The probabilities of the day types are inputs, and gates over one small network for each.

    The forecast lies halfway between the gated networks and the common ones, which see all days.
    """

    type_hidden: tuple[int, ...] = (4,)

    @cached_property
    def classifier(self) -> TypeClassifier:
        return serialization.build(TypeClassifier, self.classifier_)

    def day_types(self, batch: ForecastBatch, rng: np.random.Generator) -> DayTypes:
        return DayTypes.mine(batch.latest, rng)

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        self.classifier = TypeClassifier.fit(batch, self.day_types(batch, rng))
        self.classifier_ = serialization.dump(self.classifier)
        super().fit(batch, rng)

    def table(self, batch: ForecastBatch) -> Floats:
        gates = self.classifier.probabilities(batch)
        return np.concatenate([super().table(batch), gates], axis=-1, dtype=np.float32)

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        super().fit_rows(X, y, rng)
        gates = self.gates(X, len(self.classifier.names))
        self.type_weights_ = np.array([self._type_weights(X, y, gate, rng) for gate in gates.T])

    def predict_rows(self, X: Floats) -> Floats:
        network = Network(X.shape[1], self.type_hidden)
        by_type = np.array([network.forward(weights, X) for weights in self.type_weights_])
        gated = (by_type.T * self.gates(X, len(by_type))).sum(axis=1)
        return (super().predict_rows(X) + gated) / 2

    def _type_weights(self, X: Floats, y: Floats, gate: Floats, rng: np.random.Generator) -> Floats:
        network, own = Network(X.shape[1], self.type_hidden), gate >= LEAST_GATE
        if not own.any():
            return np.zeros(network.size)
        X, y, scale = X[own], y[own], np.sqrt(gate[own])
        return levenberg_marquardt(
            lambda weights: scale * (y - network.forward(weights, X)),
            lambda weights, errors: network.equations(weights, X, errors, scale),
            network.initial(rng),
            iterations=self.iterations,
            bayesian=False,
            decay=DECAY_PER_DAY * self.rows_per_day_,
        ).weights
