"""A forecast that trusts the last days over everything learned before."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.view import View


class Tracker(Expert):
    """The structure, shifted and resized to fit the last days.

    It is poor in ordinary times. After a break, which no regression has seen enough of to learn
    from, it is the first to be right again.
    """

    def fit(self, view: View, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def predict(self, view: View) -> Floats:
        features = view.features
        return features.anchor + features.state["rescaled"] + features.state["rescaled_lately"]
