"""Cumulative meter registers: the use in each interval, through resets and rollovers."""

import numpy as np

from foreload.arrays import Floats, Ints

_FEWEST_READINGS = 24  # Fewer may well rise throughout by chance.
_RISES_PER_FALL = 50  # A register is reset seldom; a load falls about as often as it rises.
_LARGEST_USE = 3  # An interval's use is plausible up to this multiple of the usual high.


def looks_cumulative(values: Floats) -> bool:
    changes = np.diff(values[~np.isnan(values)])
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    often = rises >= min(_FEWEST_READINGS, len(changes) / 2)
    enough = len(changes) + 1 >= _FEWEST_READINGS
    return bool(enough and often and falls * _RISES_PER_FALL <= rises)


def use_per_interval(register: Floats) -> Floats:
    """The next reading minus this one. It is unknown across a gap, a reset or a stray reading."""
    use = np.diff(register, append=np.nan)
    top = np.nanmax(np.abs(register), initial=1)
    use = np.round(use, 13 - int(np.log10(top)))  # Takes off the noise of the subtraction.
    present = np.flatnonzero(~np.isnan(register))
    values, ordinary = register[present], use[use > 0]
    plausible = (
        _LARGEST_USE * np.quantile(ordinary, 0.99, method="lower") if len(ordinary) else np.inf
    )
    falls = np.flatnonzero(np.diff(values) < 0)
    for fall, next_fall in zip(falls, [*falls[1:], len(values)][: len(falls)], strict=True):
        high, low = values[fall], values[fall + 1]
        if present[fall + 1] == present[fall] + 1:
            use[present[fall]] = _rolled_over(high, low, float(plausible))
        if fall and values[fall - 1] <= low:  # A stray high reading, and back.
            use[present[fall - 1]] = np.nan
        elif np.isnan(use[present[fall]]):  # After stray low readings, a leap to the old level.
            back = fall + 1 + np.searchsorted(values[fall + 1 : next_fall + 1], high)
            if back < len(values) and values[back] - values[back - 1] > (high - low) / 2:
                stray = use[present[fall] : present[back]]
                stray[(stray == 0) | (stray > (high - low) / 2)] = np.nan
    return use


def register_at(edges: Ints, times: Ints, register: Floats) -> Floats:
    """The register at the `edges` of intervals, from the readings on either side of each."""
    rows = np.flatnonzero(~np.isnan(register))
    rows = rows[np.argsort(times[rows], kind="stable")]
    times, register = times[rows], register[rows]
    if len(times) < 2 or len(edges) < 2:
        return np.full(len(edges), np.nan)
    after = np.clip(np.searchsorted(times, edges), 1, len(times) - 1)
    rise, gap = register[after] - register[after - 1], times[after] - times[after - 1]
    # Across a longer gap, the use would be spread evenly and pass for a measurement.
    known = (rise == 0) | ((rise > 0) & (gap <= 2 * (edges[1] - edges[0]))) | np.isin(edges, times)
    return np.where(known, np.interp(edges, times, register, np.nan, np.nan), np.nan)


def _rolled_over(high: float, low: float, plausible: float) -> float:
    """The use if the dials ran past their last digit, else NaN."""
    if high > 0 and low >= 0:
        for capacity in (10 ** (np.floor(np.log10(high)) + 1), 2.0**16, 2.0**32):
            use = capacity - high + low
            if high < capacity and use <= min(plausible, capacity / 10):
                return round(use, 9)
    return np.nan
