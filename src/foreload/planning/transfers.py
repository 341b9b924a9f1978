"""Load that was switched over and, days or months later, switched back.

As it comes, such a transfer cannot be told from a hot or cold spell. In hindsight it can: it begins
and ends within an hour, by about the same amount, where weather comes and goes by degrees.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.repairs import Repair
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.numerics.robust import robust_sigma

SHORTEST_DAYS, LONGEST_DAYS = 2, 200
# A switching moves the day after it from the day before by so many standard deviations of such
# changes, and the next reading by the second figure of theirs. Lower also removes weather's peaks.
DAY_DEVIATIONS, READING_DEVIATIONS = 4.0, 6.0
# The share of a switching that comes at once, that the switching back must undo, and that must hold
# in between.
LEAST_SHARE = 0.65
# More than so many a year are how the load is run.
MOST_A_YEAR = 2
LATE_DAYS = 28  # A step may be dated so long after the switching that caused it.


def transfers(residuals: Floats, per_day: int) -> list[range]:
    """Their positions, from the `residuals` of hourly or finer readings."""
    if per_day < 24 or np.isnan(residuals).all():
        return []
    level = pd.Series(residuals).rolling(per_day, per_day // 2).median().to_numpy()
    found: list[range] = []
    for (start, there), (stop, back) in pairwise(_switchings(residuals, level, per_day)):
        lasts = SHORTEST_DAYS * per_day <= stop - start <= LONGEST_DAYS * per_day
        if lasts and LEAST_SHARE < -back / there < 1 / LEAST_SHARE:
            held = np.nanmedian(residuals[start:stop]) - level[start - 1]
            if held / there > LEAST_SHARE and not (found and found[-1].stop == start):
                found.append(range(start, stop))
    year = YEAR_DAYS * per_day
    if len(found) > MOST_A_YEAR * np.isfinite(residuals).sum() / year:
        return []
    return [span for span in found if not any(_recurs(span, other, year) for other in found)]


def outside(steps: list[Repair], spans: list[range], per_day: int) -> list[Repair]:
    """The judged `steps` that are not the start or the end of one of these transfers."""
    near = [range(span.start - per_day, span.stop + LATE_DAYS * per_day) for span in spans]
    return [step for step in steps if not any(int(step.start) in span for span in near)]


def _switchings(residuals: Floats, level: Floats, per_day: int) -> list[tuple[int, float]]:
    """Each one's position and size. `level` is the median of the day up to each position."""
    sizes = np.nan_to_num(pd.Series(level).shift(1 - per_day) - pd.Series(level).shift())
    # Over two readings, since a switching seldom falls on the start of an interval.
    jumps = np.nan_to_num(pd.Series(residuals).diff(2).shift(-1)) * np.sign(sizes)
    read = np.isfinite(residuals)
    moves = pd.Series(residuals).diff()
    # Readings move more in some seasons, such as those of solar.
    nearby = moves.abs().rolling(4 * per_day, 1, center=True).median() / moves.abs().median()
    usual_move = robust_sigma(np.diff(residuals[read])) * np.fmax(nearby.to_numpy(), 1)
    sudden = (
        (np.abs(sizes) > DAY_DEVIATIONS * robust_sigma(sizes[read]))
        & (jumps > READING_DEVIATIONS * usual_move)
        & (jumps > LEAST_SHARE * np.abs(sizes))
    )
    scores = pd.Series(np.where(sudden, jumps, 0))
    best = sudden & (scores == scores.rolling(2 * per_day + 1, 1, center=True).max())
    return [(int(at), float(sizes[at])) for at in np.flatnonzero(best)]


def _recurs(span: range, other: range, year: float) -> bool:
    """Whether `other` has some of the same dates in another year, as a seasonal customer does."""
    years = round((other.start - span.start) / year)
    shift = years * year
    return years != 0 and other.start - shift < span.stop and span.start < other.stop - shift
