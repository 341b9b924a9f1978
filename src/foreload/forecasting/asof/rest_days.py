"""What a rest day is.

A day's workday weight runs from 1 for an ordinary working day to 0 for the quietest weekday or a
holiday. The baseline learns one for each weekday, since weekends differ between countries and
sites. Methods that have no baseline use the usual week.
"""

import numpy as np
from numpy.typing import ArrayLike

from foreload.arrays import Bools, Ints

# Monday to Sunday, until the readings show otherwise.
USUAL_WORKDAY_WEIGHTS = (1, 1, 1, 1, 1, 0.3, 0)
# A day with less weight is a rest day. Higher also counts half days, such as a short Friday.
REST_BELOW = 0.6


def is_rest_day(workday_weight: ArrayLike) -> Bools:
    return np.asarray(workday_weight) < REST_BELOW


def is_usual_rest_day(weekday: Ints, holiday: Bools | bool = False) -> Bools:
    """In the usual week, where Monday is 0: Saturdays, Sundays and holidays."""
    return is_rest_day(np.array(USUAL_WORKDAY_WEIGHTS)[weekday]) | holiday
