"""Values that each belong to a span of time, and their shares of the intervals of a grid."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.regular.resampling import SHARE_FOR_A_MEAN


@dataclass(frozen=True, eq=False)
class Spans:
    """Value i stands for the time from `starts[i]` to `ends[i]`. They are in order, apart."""

    starts: Ints
    ends: Ints

    def onto(self, edges: Ints, values: Floats, amounts: bool) -> Floats:
        """The sum or the mean between each two edges. A sum needs all its time to be covered."""
        kept = ~np.isnan(values) & (self.ends > self.starts)
        if not kept.any():
            return np.full(len(edges) - 1, np.nan)
        starts, lengths, values = self.starts[kept], (self.ends - self.starts)[kept], values[kept]
        # Cut at every edge and start, each piece lies in one interval and begins in one span.
        cuts = np.union1d(edges, starts[(starts > edges[0]) & (starts < edges[-1])])
        span = np.maximum(np.searchsorted(starts, cuts[:-1], "right") - 1, 0)
        overlap = np.minimum(cuts[1:], (starts + lengths)[span]) - np.maximum(
            cuts[:-1], starts[span]
        )
        overlap = np.maximum(overlap, 0)
        bins = np.searchsorted(edges, cuts[:-1], "right") - 1
        covered = np.bincount(bins, overlap, len(edges) - 1)
        weights = overlap / (lengths[span] if amounts else np.maximum(covered[bins], 1))
        enough = covered >= np.diff(edges) * (1 if amounts else SHARE_FOR_A_MEAN)
        enough &= edges[1:] <= starts[-1] + lengths[-1]  # Else the interval is still under way.
        return np.where(enough, np.bincount(bins, weights * values[span], len(covered)), np.nan)


def spans_of(times: Ints, ends: bool, hold: float, last: int) -> Spans:
    """Each value lasts to the next row, or from the one before if stamps are `ends`.

    One that would last longer than `hold` lasts only for `last`, as the outermost does.
    """
    gaps = np.diff(times)
    lengths = np.where(gaps <= hold, gaps, last)
    if ends:
        return Spans(times - np.insert(lengths, 0, last), times)
    return Spans(times, times + np.append(lengths, last))
