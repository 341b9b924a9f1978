"""Cumulative meter registers: the use in each interval, through resets and rollovers."""

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints

_FEWEST_READINGS = 24  # Fewer may well rise throughout by chance.
_RISES_PER_FALL = 50  # A register is reset seldom; a load falls about as often as it rises.
_FEWEST_RESTARTS, _RISES_PER_RESTART = 3, 8
_FIRST_READINGS = 20_000  # So many show whether a counter restarts.
_LEAST_RANGE = 10_000  # Of a register among several. A smaller fall of their sum is a correction.
_LARGEST_USE = 3  # An interval's use is plausible up to this multiple of the usual high.


def looks_cumulative(values: Floats, fewest: int = _FEWEST_READINGS) -> bool:
    """Whether at least `fewest` values rise as a register does. Zeros may be a meter offline."""

    def changes_in(some: Floats) -> Floats:
        return np.diff(some[np.abs(some) > 0])

    if np.count_nonzero(changes_in(values[: len(values) // 10]) < 0) * _RISES_PER_FALL > len(
        values
    ):
        return False  # A load shows itself early.
    changes = changes_in(values)
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    often = rises >= min(_FEWEST_READINGS, len(changes) / 2)
    enough = len(changes) + 1 >= fewest
    return bool(enough and often and falls * _RISES_PER_FALL <= rises)


def looks_restarted(values: Floats) -> bool:
    """Whether values count up from nothing again and again, as "energy today" does."""
    values = values[:_FIRST_READINGS][~np.isnan(values[:_FIRST_READINGS])]
    changes = np.diff(values)
    falls, rises = np.flatnonzero(changes < 0), changes[changes > 0]
    if len(falls) < _FEWEST_RESTARTS or len(rises) < _RISES_PER_RESTART * len(falls):
        return False
    highs, lows = values[falls], values[falls + 1]
    restarts = (lows >= 0) & (lows <= _plausible_use(rises)) & (lows < highs / 4)
    # A made-up ramp is the same each time; a day's use is not.
    return bool(restarts.mean() > 0.9 and len(np.unique(highs)) > len(highs) / 2)


def without_offline_zeros(times: Ints, register: Floats) -> Floats:
    """A zero is no reading, unless the register goes on to count up from it."""
    if register.all():
        return register
    rows = np.flatnonzero(~np.isnan(register))
    rows = rows[np.argsort(times[rows], kind="stable")]
    counted = rows[register[rows] != 0]
    following = pd.Series(register[rows]).replace(0, np.nan).bfill().abs().to_numpy()
    restarts = following <= _plausible_use(np.abs(np.diff(register[counted])), unknown=0)
    result = register.copy()
    result[rows[(register[rows] == 0) & ~restarts]] = np.nan
    return result


def net_use(register: Floats) -> Floats:
    """The use of a register that runs both ways. A leap is a rollover, or else a new meter."""
    use = _differences(register)
    if np.count_nonzero(np.abs(use) > 0) < _FEWEST_READINGS:
        return use
    # Import and export may all but cancel for long, so the margin is wider than for one of them.
    plausible = _plausible_use(np.abs(use))
    for at in np.flatnonzero(np.abs(use) > _LARGEST_USE * plausible):
        capacity = 10 ** np.round(np.log10(abs(use[at])))
        rest = round(use[at] - np.sign(use[at]) * capacity, 9)
        use[at] = rest if abs(rest) <= min(plausible, capacity / 10) else np.nan
    return use


def _differences(register: Floats) -> Floats:
    top = np.nanmax(np.abs(register), initial=1)
    # Rounding takes off the noise of the subtraction.
    return np.round(np.diff(register, append=np.nan), 13 - int(np.log10(top)))


def _plausible_use(rises: Floats, unknown: float = np.inf) -> float:
    rises = rises[rises > 0]
    return _LARGEST_USE * float(np.quantile(rises, 0.99, method="lower")) if len(rises) else unknown


def use_per_interval(register: Floats, several: bool = False) -> Floats:
    """The next reading minus this one. It is unknown across a gap, a reset or a stray reading.

    A sum of `several` registers falls by the whole range of the one that rolls over.
    """
    use = _differences(register)
    present = np.flatnonzero(~np.isnan(register))
    values, plausible = register[present], _plausible_use(use)
    falls = np.flatnonzero(np.diff(values) < 0)
    for fall, next_fall in zip(falls, [*falls[1:], len(values)][: len(falls)], strict=True):
        high, low = values[fall], values[fall + 1]
        is_back = fall and values[fall - 1] <= low  # From a stray high reading.
        if present[fall + 1] == present[fall] + 1:
            others = low if several else 0
            use[present[fall]] = _rolled_over(high - others, low - others, plausible)
            if several and (is_back or high - low < _LEAST_RANGE / 2):
                use[present[fall]] = np.nan
        if is_back:
            use[present[fall - 1]] = np.nan
        elif several or np.isnan(use[present[fall]]):  # Stray low readings, and a leap back.
            back = fall + 1 + np.searchsorted(values[fall + 1 : next_fall + 1], high)
            if back < len(values) and values[back] - values[back - 1] > (high - low) / 2:
                stray = use[present[fall] : present[back]]
                stray[(stray == 0) | (stray > (high - low) / 2)] = np.nan
    return use


def estimated_use(counts: Bools) -> Bools:
    """An interval's use is an estimate if the count at either of its ends is."""
    return counts | np.append(counts[1:], False)


def with_silences(times: Ints, register: Floats, usual: int, hold: float) -> tuple[Ints, Floats]:
    """A register that is logged on change, with the unmoved value put back before each new one.

    A silence that ends in a leap was an outage. With too few rises to tell, `hold` decides.
    """
    gaps, rises = np.diff(times), np.abs(np.diff(register))
    ordinary = rises[gaps <= 1.5 * usual]
    still = rises <= _plausible_use(ordinary) if len(ordinary) >= _FEWEST_READINGS else gaps <= hold
    at = np.flatnonzero((gaps > 1.5 * usual) & still) + 1
    return np.insert(times, at, times[at] - usual), np.insert(register, at, register[at - 1])


def register_at(edges: Ints, times: Ints, register: Floats, longest: float, net: bool) -> Floats:
    """The register at the `edges` of intervals, from the ordered readings on either side of each.

    Across a gap of more than `longest`, the use would be spread evenly and pass for a measurement.
    """
    if len(times) < 2:
        return np.where(np.isin(edges, times), register.sum(), np.nan)
    after = np.clip(np.searchsorted(times, edges), 1, len(times) - 1)
    rise, gap = register[after] - register[after - 1], times[after] - times[after - 1]
    known = (rise == 0) | (((rise > 0) | net) & (gap <= longest)) | np.isin(edges, times)
    return np.where(known, np.interp(edges, times, register, np.nan, np.nan), np.nan)


def _rolled_over(high: float, low: float, plausible: float) -> float:
    """The use if the dials ran past their last digit, else NaN."""
    if high > 0 and low >= 0:
        for capacity in (10 ** (np.floor(np.log10(high)) + 1), 2.0**16, 2.0**32):
            use = capacity - high + low
            if high < capacity and use <= min(plausible, capacity / 10):
                return round(use, 9)
    return np.nan
