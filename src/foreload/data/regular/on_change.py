"""Signals that are logged only when they change, as historians and home systems do."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import DAY, HOUR

_SILENCES_HELD = 4  # A silence this many times as long as a signal's usual longest is an outage.
_DAYS_PER_HABIT = 8  # A silence that comes more often than this is usual, as a weekend's is.
_FEWEST_SILENCES = 5
_FEWEST_SMALL_CHANGES = 20


def longest_silence(times: Ints) -> int:
    """For how long a signal with these times may be silent before that is an outage."""
    gaps = np.sort(np.diff(times))[::-1]
    usual = max(3, len(np.unique(times // DAY)) // _DAYS_PER_HABIT)
    return max(HOUR, _SILENCES_HELD * int(gaps[:usual][-1])) if len(gaps) else HOUR


def is_logged_on_change(times: Ints, values: Floats, register: bool) -> bool:
    """Whether rows are absent because nothing changed, rather than because they were lost."""
    gaps, changes = np.diff(times), np.abs(np.diff(values))
    if len(gaps) < _FEWEST_SILENCES or np.median(gaps) >= 23 * HOUR:
        return False
    silent = gaps > 1.5 * (np.median(gaps) if register else gaps.min())
    repeats = np.count_nonzero(changes[~silent] == 0)
    if silent.sum() < _FEWEST_SILENCES or not changes.any():
        return False
    if register:  # It rises hardly more across a silence than from one row to the next.
        most = min(2, 0.7 * np.mean(gaps[silent]) / np.median(gaps))
        alike = np.mean(changes[silent]) < most * np.mean(changes[~silent])
        return bool(alike and 20 * repeats < len(gaps))
    # A signal that often moves by the least that it can would often not move at all.
    small = np.count_nonzero((changes > 0) & (changes <= 2 * changes[changes > 0].min()))
    at_rest = np.mean((values[:-1] == 0) & (values[1:] != 0), where=silent) > 0.8
    return bool(20 * repeats < small and (small >= _FEWEST_SMALL_CHANGES or at_rest))
