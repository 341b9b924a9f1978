"""The hybrid NARX: clustering finds the types of day, and networks forecast with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting import documents
from foreload.forecasting.day_types import DayTypes, TypeClassifier
from foreload.forecasting.experts.gates import gates_in
from foreload.forecasting.experts.narx import DirectNarx
from foreload.forecasting.view import View
from foreload.learners.network import Network, train_network

# A type's network learns from the rows with at least this probability of being of that type...
LEAST_GATE = 0.1
# ...if they add up to this many for each weight. Otherwise the common network stands in.
ROWS_PER_WEIGHT = 1.0


@dataclass
class HybridNarx(DirectNarx):
    """The probabilities of the day types are inputs, and gates over one network for each type.

    A type's network starts from a common one and takes `type_iterations` steps on its own days.
    The forecast is halfway between the two, which keeps a small type from overfitting.
    """

    type_iterations: int = 4

    @cached_property
    def classifier(self) -> TypeClassifier:
        return documents.build(TypeClassifier, self.classifier_)

    def day_types(self, view: View, rng: np.random.Generator) -> DayTypes:
        return DayTypes.mine(view.latest, rng)

    def fit(self, view: View, rng: np.random.Generator) -> None:
        self.classifier = TypeClassifier.fit(view, self.day_types(view, rng))
        self.classifier_ = documents.dump(self.classifier)
        super().fit(view, rng)

    def table(self, view: View) -> Floats:
        gates = self.classifier.probabilities(view)
        return np.concatenate([super().table(view), gates], axis=-1, dtype=np.float32)

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        super().fit_rows(X, y, rng)
        network, gates = Network(X.shape[1], self.hidden), self._gates(X)
        self.type_weights_ = np.repeat(self.weights_[None], gates.shape[1], axis=0)
        for own, gate in zip(self.type_weights_, (gates * (gates >= LEAST_GATE)).T, strict=True):
            if ROWS_PER_WEIGHT * network.size <= gate.sum() and gates.shape[1] > 1:
                for weights in own:
                    weights[:] = train_network(
                        network,
                        X,
                        y,
                        weights=weights,
                        sample_weight=gate,
                        iterations=self.type_iterations,
                    ).weights

    def predict_rows(self, X: Floats) -> Floats:
        network = Network(X.shape[1], self.hidden)
        by_type = [[network.forward(w, X) for w in own] for own in self.type_weights_]
        gated = (np.mean(by_type, axis=1).T * self._gates(X)).sum(axis=1)
        return (super().predict_rows(X) + gated) / 2

    def _gates(self, X: Floats) -> Floats:
        return gates_in(self, X, len(self.classifier.names))
