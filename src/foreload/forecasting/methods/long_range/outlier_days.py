"""Days far from those around them, such as a storm's outage, which say nothing of the level."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.numerics.robust import local_departures, robust_sigma

# A departure that has lasted more than so many days is a new level.
LONGEST_DAYS = 7
# An outlying day lies so many standard deviations, and this share of the load, from its neighbours.
# Lower also sets aside ordinary odd days; higher lets a small outage pull the level.
DEVIATIONS, LEAST_SHARE = 4.0, 0.01
# A departure is steady while it stays within this share of its latest size.
STEADY_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class OutlierDays:
    """Which readings lie on `calm` days. A departure of size `latest` may still be under way, and
    `chance` is that of its being a lasting step."""

    calm: Bools
    latest: float
    chance: float

    @classmethod
    def find(cls, residuals: Floats, days: Ints, load_size: float) -> "OutlierDays":
        """`days` holds each residual's day, and `load_size` is on their scale."""
        daily = pd.Series(residuals).groupby(days).mean()
        apart = local_departures(daily, 2 * LONGEST_DAYS + 1, whole=True).to_numpy()
        outlying = np.abs(apart) > DEVIATIONS * robust_sigma(apart) + LEAST_SHARE * load_size
        calm = ~np.isin(days, daily.index[outlying])
        if not outlying[-1]:
            return cls(calm, 0.0, 0.0)
        steady = np.abs(apart[-LONGEST_DAYS:] / apart[-1] - 1) < STEADY_SHARE
        return cls(calm, float(apart[-1]), float(steady.sum()) / (LONGEST_DAYS + 1))
