"""Statistics that a few outlying values do not move."""

from typing import TypeVar

import numpy as np
import pandas as pd

from foreload.arrays import Floats

# A normal distribution's standard deviation over its median absolute deviation.
MAD_TO_SIGMA = 1.48
# A normal distribution's variance over its squared mean absolute error: π/2.
MAE_TO_VARIANCE = 1.57
# A day is compared with the week on either side of it.
SURROUNDING_DAYS = 15

Daily = TypeVar("Daily", pd.Series, pd.DataFrame)


def local_median(daily: Daily, days: int = SURROUNDING_DAYS, whole: bool = False) -> Daily:
    """The median of the `days` rows centred on each row.

    Near either end the window shrinks, or with `whole` the nearest whole window serves.
    """
    if whole:
        return daily.rolling(min(days, len(daily)), center=True).median().ffill().bfill()
    return daily.rolling(days, center=True, min_periods=1).median()


def local_departures(daily: Daily, days: int = SURROUNDING_DAYS, whole: bool = False) -> Daily:
    """How far each day lies above its `local_median`: large for an outage or a holiday."""
    return daily - local_median(daily, days, whole)


def robust_sigma(departures: Floats) -> float:
    """The standard deviation of values around zero, from their median size."""
    return float(MAD_TO_SIGMA * np.median(np.abs(departures)))


def huber_weights(errors: Floats, typical: Floats | float, limit: float) -> Floats:
    """1 for errors within `limit` times the typical size, and less beyond."""
    return 1 / np.maximum(1, np.abs(errors) / (limit * typical + 1e-9))
