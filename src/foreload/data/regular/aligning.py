"""A driver at any step, brought onto the grid of a load without looking ahead.

An interval takes the mean of the values stamped within it. An interval with none keeps the value
before it, for as long as that value's own step lasts. Nothing is interpolated, because that would
let a later observation into an earlier interval.
"""

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.timing.instants import DAY, HOUR, MINUTE, as_index, commonest

_LONGEST_LATE_STEP = 6 * HOUR  # Weather forecasts thin out to this step at long leads.
_SHARE_OF_A_DAY = 0.75  # The mean of less of a day would be biased by the hours that it has.


def align(
    grid: Grid, times: Ints, values: Floats, issues: Ints, categorical: bool
) -> tuple[Ints, Ints, Floats]:
    """(issue, position, value) for each interval that an issue's values reach."""
    present = np.flatnonzero(~np.isnan(values))
    rows = present[np.lexsort((times[present], issues[present]))]
    times, values, issues = times[rows], values[rows], issues[rows]
    last = np.ones(len(times), bool)
    last[:-1] = (times[1:] != times[:-1]) | (issues[1:] != issues[:-1])
    times, values, issues = times[last], values[last], issues[last]
    if not len(times):
        return issues, times, values
    reach = _reach(times, issues, grid.step.minutes * MINUTE)
    own = grid.locate(as_index(times))
    counts = np.maximum(grid.locate_next(as_index(times + reach)) - own, 1)
    source = np.repeat(np.arange(len(times)), counts)
    later = np.arange(len(source)) - np.repeat(np.cumsum(counts) - counts, counts)
    entries = pd.DataFrame(
        {
            "own": np.where(later == 0, values[source], np.nan),
            "kept": values[source],
            "covered": reach[source],
        }
    ).groupby([issues[source], own[source] + later])
    merged = entries["own"].agg("first" if categorical else "mean").fillna(entries["kept"].last())
    if grid.step.unit != "minute" and not categorical:
        merged = merged[entries["covered"].sum() >= _SHARE_OF_A_DAY * grid.step.minutes * MINUTE]
    index = merged.index
    return (
        index.get_level_values(0).to_numpy(),
        index.get_level_values(1).to_numpy(),
        merged.to_numpy(),
    )


def align_observed(
    grid: Grid, length: int, times: Ints, values: Floats, categorical: bool
) -> Floats:
    """`align` for values with no issue times, as the first `length` positions of `grid`."""
    _, positions, values = align(grid, times, values, np.zeros(len(times), np.int64), categorical)
    inside = (positions >= 0) & (positions < length)
    result = np.full(length, np.nan)
    result[positions[inside]] = values[inside]
    return result


def _reach(times: Ints, issues: Ints, fallback: int) -> Ints:
    """How long each value holds: until the next one, but not across a gap."""
    gaps = np.where(issues[1:] == issues[:-1], np.diff(times), 0)
    usual = commonest(gaps[gaps > 0]) if gaps.any() else fallback
    after, before = np.append(gaps, 0), np.insert(gaps, 0, 0)
    repeated = (after == before) | (after == np.append(after[1:], 0))
    steady = (after <= usual + _leeway(usual)) | (repeated & (after <= _LONGEST_LATE_STEP))
    final = np.where(np.insert((repeated & steady)[:-1], 0, False), before, usual)
    return np.where(after == 0, final, np.where(steady, after, usual))


def _leeway(step: int) -> int:
    """By how much a step may run over: months differ in length, clocks change and loggers lag."""
    if step >= 28 * DAY:
        return 3 * DAY
    return HOUR if step >= 23 * HOUR else step // 10
