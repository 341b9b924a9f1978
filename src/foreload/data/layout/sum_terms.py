"""What a blank or a zero means in one of the columns that add up to a meter."""

from collections.abc import Collection

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.regular.on_change import longest_silence
from foreload.data.regular.registers import without_offline_zeros


def with_offline_blank(terms: Floats, times: Ints, meters: Collection[Ints]) -> Floats:
    """Registers, one in each row of `terms`. One that is offline would pass unseen in their sum."""
    terms = terms.copy()
    for rows in meters:
        for term in terms:
            if np.nan_to_num(term[rows]).any():
                term[rows] = without_offline_zeros(times[rows], term[rows])
    return terms


def with_values_held(terms: Floats, times: Ints, meters: Collection[Ints], hold: int) -> Floats:
    """Signals that are each logged on change: a value holds while the others have their rows.

    It does so for `hold` microseconds, or as long as the signal's own silences suggest.
    """
    terms = terms.copy()
    for rows in meters:
        for term in terms:
            read = rows[~np.isnan(term[rows])]
            if not len(read):
                continue
            read = read[np.argsort(times[read], kind="stable")]
            blank = rows[np.isnan(term[rows])]
            latest = read[np.maximum(np.searchsorted(times[read], times[blank], "right") - 1, 0)]
            age = times[blank] - times[latest]
            holds = (age >= 0) & (age <= max(hold, longest_silence(times[read])))
            term[blank[holds]] = term[latest[holds]]
    return terms
