"""A forecast that trusts the last days over everything learned before."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch


class Tracker(Expert):
    """The structure, shifted and resized to fit the last days.

    It is poor in ordinary times. After a break, which no regression has seen enough of to learn
    from, it is the first to be right again.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, batch: ForecastBatch) -> Floats:
        features = batch.features
        return features.anchor + features.state["rescaled"] + features.state["rescaled_lately"]
