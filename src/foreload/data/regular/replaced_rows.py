"""Which kept rows of a resampled series new ones replace, even if their stamps are not the same."""

import numpy as np

from foreload.arrays import Bools, Floats, Ints, values_at
from foreload.data.series import LoadSeries, SourceRows
from foreload.data.timing.instants import HOUR, MINUTE, as_index, as_micros
from foreload.data.units import parse_unit

# So many rows at a longer step, of at most an hour, are an export at that step. Fewer or sparser
# ones are single corrections.
LEAST_ROWS, LONGEST_STEP = 6, HOUR
EVEN_SHARE = 0.8  # Of the gaps between them.
LEAST_MEANS = 3


def replaced_rows(
    kept: SourceRows, times: Ints, values: Floats, old: LoadSeries, ends: bool
) -> Bools:
    """Flag the `kept` rows that have the `times` of new `values`, or that these make needless."""
    same = np.isin(kept.times, times)
    if len(kept.times) < 2 or not len(times) or times.min() > kept.times.max():
        return same
    step, length = float(np.median(np.diff(kept.times))), 0
    if old.register is None and not kept.spanning:
        if _are_totals(kept, times, values, old, ends, step):
            return np.ones(len(same), bool)
        length = _longer_step(times, step)
    rounded = not (times % MINUTE).any() and (kept.times % MINUTE).any()
    # With end stamps, time is counted backwards, so that each row covers what follows it.
    sign, margin = -1 if ends else 1, min(MINUTE, step / 2) * rounded
    times = np.unique(sign * times)
    at = np.searchsorted(times - margin, sign * kept.times, "right") - 1
    return same | ((at >= 0) & (sign * kept.times < times[at] + max(length - margin, margin)))


def _longer_step(times: Ints, step: float) -> int:
    """That of the new rows, if they keep to one that is longer than the kept ones'; else 0."""
    gaps = np.diff(np.unique(times)).astype(np.int64)
    usual = int(np.median(gaps)) if len(gaps) + 1 >= LEAST_ROWS else 0
    is_longer = 1.5 * step < usual <= LONGEST_STEP
    return usual if is_longer and (gaps == usual).mean() >= EVEN_SHARE else 0


def _are_totals(
    kept: SourceRows, times: Ints, values: Floats, old: LoadSeries, ends: bool, step: float
) -> bool:
    """Whether rows on the edges of intervals are of the whole of each. An amount shows it by its
    size, and a rate only by several intervals in a row."""
    at = old.grid.locate(as_index(times - ends))
    if (as_micros(old.grid.times(at + ends)) != times).any():
        return False
    if not (old.unit and parse_unit(old.unit).is_amount):
        return len(at) >= LEAST_MEANS and bool((np.diff(np.sort(at)) == 1).all())
    rows = kept.readings.take(np.searchsorted(kept.times, times - step / 2), mode="clip")
    totals = values_at(old.readings, at)
    return bool(np.nansum(np.abs(values - totals) - np.abs(values - rows)) < 0)
