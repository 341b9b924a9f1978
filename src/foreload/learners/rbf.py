"""A radial basis function network (Moody and Darken)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from foreload.arrays import Floats
from foreload.learners.checks import validated
from foreload.learners.distances import squared_distances
from foreload.learners.ridge import ridge_layer
from foreload.threads import one_thread


@dataclass(eq=False, repr=False)
class RBFRegressor(RegressorMixin, BaseEstimator):
    """Gaussian units on k-means centres, and a linear output. Standardise the inputs first.

    Args:
        units: the most centres.
        width: of each unit, as a multiple of the rows' typical distance from their nearest centre.
        penalty: ridge penalty of the output, per row.
        random_state: seed of k-means.

    Examples:
        `make_pipeline(StandardScaler(), RBFRegressor(units=50)).fit(X, y).predict(new)`
    """

    units: int = 200
    width: float = 2.0
    penalty: float = 1e-5
    random_state: Any = None

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Place the centres without regard to the target, then solve for the output."""
        rows, target = validated(self, X, y=y, y_numeric=True)
        distinct = np.unique(rows, axis=0)
        count = min(self.units, len(distinct) // 4 + 1)
        means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=self.random_state)
        self.centres_ = means.fit(distinct).cluster_centers_
        self.radius_ = self.width * np.sqrt(means.inertia_ / len(distinct)) or 1.0
        self.weights_ = ridge_layer(self._activations(rows), target, self.penalty)
        return self

    @one_thread()
    def predict(self, X: ArrayLike) -> Floats:
        """The output for each row; far from every centre it returns to a constant."""
        check_is_fitted(self)
        rows = validated(self, X, reset=False)
        return self._activations(rows) @ self.weights_[:-1] + self.weights_[-1]

    def _activations(self, rows: Floats) -> Floats:
        return np.exp(-squared_distances(rows, self.centres_) / (2 * self.radius_**2))
