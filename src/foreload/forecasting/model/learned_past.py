"""What a method has learned from, in brief, so that a change to that past is noticed."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.repairs import Change
from foreload.forecasting.asof.judged import LATE_DAYS, JudgedSeries

# Revisions are material once they add up to this many days' load, with each day counting for at
# most a part of one. Lower learns afresh more often, for a smaller gain.
MATERIAL_DAYS, MOST_OF_A_DAY = 0.5, 0.3
# So are readings that appear or vanish on this many days, as when a long gap is filled.
FILLED_DAYS = 14


@dataclass(frozen=True, eq=False)
class LearnedPast:
    """For each day's worth of positions before `cutoff`, the `counts` and `means` of the readings
    that could be learned from; and where the steps began, which `change` sums up."""

    cutoff: int
    counts: Ints
    means: Floats
    steps: Ints
    change: Change

    @classmethod
    def of(cls, judged: JudgedSeries, cutoff: int) -> "LearnedPast":
        """`judged` has no step taken out, so that finding one changes no mean."""
        per_day, readings = judged.grid.step.per_day, judged.learnable(cutoff)
        days = readings[: len(readings) // per_day * per_day].reshape(-1, per_day)
        counts, level = (~np.isnan(days)).sum(axis=1), judged.at_level_of(cutoff)
        means = (np.nansum(days, axis=1) / np.maximum(counts, 1)).astype(np.float32)
        steps = np.array([step.start for step in level.steps], np.int64)
        return cls(cutoff, counts.astype(np.int32), means, steps, level.total_change)

    def carried_to(self, now: "LearnedPast", per_day: int) -> Change | None:
        """How the level has moved since, or None if what was learned no longer holds."""
        settled = self.cutoff - LATE_DAYS * per_day
        if not np.array_equal(self.steps[self.steps < settled], now.steps[now.steps < settled]):
            return None
        days = min(len(self.counts), len(now.counts))
        counts, means = now.counts[:days], now.means[:days]
        if np.count_nonzero((self.counts[:days] > 0) != (counts > 0)) >= FILLED_DAYS:
            return None
        alike = (self.counts[:days] == counts) & (counts > 0)
        before, after = self.means[:days][alike], means[alike]
        sizes = np.maximum(np.abs(before), np.abs(before).mean() / 10 if alike.any() else 0)
        revised = np.minimum(np.abs(after - before) / (sizes + 1e-30), MOST_OF_A_DAY)
        if revised.sum() >= MATERIAL_DAYS:
            return None
        return Change() if now.change == self.change else self.change.inverse.then(now.change)
