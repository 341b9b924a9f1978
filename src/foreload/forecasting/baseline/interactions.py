"""What the linear baseline misses: small networks on the interplay of weather and calendar."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.learners.network import Network, train_network

# Larger values fit the interplay more closely, and make each refit slower.
HIDDEN, MEMBERS, ROWS, ITERATIONS = (10,), 4, 6000, 15
# Residuals are clipped at so many standard deviations, so that a few wild days do not rule.
RESIDUAL_LIMIT = 3
# With less history a network learns the weather of particular days rather than its effect.
LEAST_DAYS = 300


@dataclass(frozen=True, eq=False)
class Interactions:
    """Averaged Bayesian-regularised networks, each trained on its own sample of the rows."""

    low: Floats
    high: Floats
    size: float
    weights: Floats

    @classmethod
    def fit(
        cls, X: Floats, residuals: Floats, chances: Floats, rng: np.random.Generator
    ) -> "Interactions":
        """Learn the `residuals` from rows drawn in proportion to `chances`."""
        network, size = Network(X.shape[1], HIDDEN), float(residuals.std()) + 1e-12
        target, members = np.clip(residuals / size, -RESIDUAL_LIMIT, RESIDUAL_LIMIT), []
        for _ in range(MEMBERS):
            rows = np.argsort(rng.exponential(size=len(X)) / chances)[:ROWS]
            fit = train_network(network, X[rows], target[rows], iterations=ITERATIONS, rng=rng)
            members.append(fit.weights)
        return cls(X.min(axis=0), X.max(axis=0), size, np.array(members, np.float32))

    def effect(self, X: Floats) -> Floats:
        """For inputs on the last axis, which are held to their training range."""
        rows = np.clip(X, self.low, self.high).reshape(-1, X.shape[-1])
        network = Network(X.shape[-1], HIDDEN)
        mean = np.mean([network.forward(weights, rows) for weights in self.weights], axis=0)
        return (self.size * mean).reshape(X.shape[:-1])
