"""What a method has learned from, in brief, so that a change to that past is noticed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.repairs import Change
from foreload.forecasting.asof.judged import LATE_DAYS, JudgedSeries

# Revisions are material once they add up to this many days' load, with each day counting for at
# most a part of one. Lower learns afresh more often, for a smaller gain.
MATERIAL_DAYS, MOST_OF_A_DAY = 0.5, 0.3
# So are readings that appear or vanish on this many days, as when a long gap is filled.
FILLED_DAYS = 14
# So is a driver whose means over spans of so many days have moved, on average, by this share of its
# standard deviation: it was sent again in another unit, or from another source.
DRIVER_DAYS, DRIVER_SHIFT = 28, 0.2


@dataclass(frozen=True, eq=False)
class LearnedPast:
    """For each day's worth of positions before `cutoff`, the `counts` and `means` of the readings
    that could be learned from; and where the steps began, which `change` sums up."""

    cutoff: int
    counts: Ints
    means: Floats
    steps: Ints
    change: Change
    drivers: dict[str, Floats]  # Each one's standard deviation, then its mean in each span.

    @classmethod
    def of(cls, judged: JudgedSeries, cutoff: int) -> "LearnedPast":
        """`judged` has no step taken out, so that finding one changes no mean."""
        per_day, readings = judged.grid.step.per_day, judged.learnable(cutoff)
        days = readings[: len(readings) // per_day * per_day].reshape(-1, per_day)
        counts, level = (~np.isnan(days)).sum(axis=1), judged.at_level_of(cutoff)
        means = (np.nansum(days, axis=1) / np.maximum(counts, 1)).astype(np.float32)
        steps = np.array([step.start for step in level.steps], np.int64)
        span = DRIVER_DAYS * per_day
        drivers = {name: _summary(values[:cutoff], span) for name, values in judged.drivers.items()}
        return cls(cutoff, counts.astype(np.int32), means, steps, level.total_change, drivers)

    def carried_to(self, now: "LearnedPast", per_day: int) -> Change | None:
        """How the level has moved since, or None if what was learned no longer holds."""
        settled = self.cutoff - LATE_DAYS * per_day
        if not np.array_equal(self.steps[self.steps < settled], now.steps[now.steps < settled]):
            return None
        if any(_has_moved(old, now.drivers.get(name, old)) for name, old in self.drivers.items()):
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


def _summary(values: Floats, span: int) -> Floats:
    spans = values[: len(values) // span * span].reshape(-1, span)
    with np.errstate(invalid="ignore"):
        means = np.nansum(spans, axis=1) / (~np.isnan(spans)).sum(axis=1)
    return np.r_[pd.Series(values).std(), means].astype(np.float32)


def _has_moved(old: Floats, new: Floats) -> bool:
    count = min(len(old), len(new))
    return bool(pd.Series(np.abs(new[1:count] - old[1:count])).mean() > DRIVER_SHIFT * old[0])
