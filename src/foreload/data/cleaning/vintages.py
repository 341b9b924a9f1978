"""Weather forecasts in another unit than the driver's history, each judged as it was issued."""

from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.cleaning.feeds import (
    AS_IT_IS,
    LEAP,
    LEAP_LEFT,
    LEAST_CONVERTED_DEGREES,
    MOST_EVIDENCE,
    Norm,
    conversions,
    rarity,
)
from foreload.data.cleaning.readings import stretches
from foreload.data.grid import Grid
from foreload.data.repairs import Repair
from foreload.data.series import Vintages
from foreload.data.timing.instants import as_index
from foreload.data.units import driver_kind

# Forecasts are converted if that would have left only this share of their error over the last
# days: so many for a temperature, and the second number for weather that is often missed by far.
ERROR_LEFT, HINDSIGHT_DAYS = 0.4, (1, 5)
# No temperature is forecast to lie this many degrees from that of a day before its issue.
DAY_TO_DAY_DEGREES = 18
_LEFT_OUT = -1


class DriverForecasts:
    """The entries of one driver's vintages that have a value, by issue and then by position."""

    def __init__(self, grid: Grid, vintages: Vintages, values: Floats, name: str) -> None:
        kept = np.flatnonzero(~np.isnan(values) & (vintages.positions >= 0))
        self.order = kept[np.lexsort((vintages.positions[kept], vintages.issued[kept]))]
        self.given, self.values = values, values[self.order]
        self.issued, self.positions = vintages.issued[self.order], vintages.positions[self.order]
        self.grid, self.name, self.kind = grid, name, driver_kind(name)
        self.issued_at = grid.locate(as_index(self.issued)).clip(0, self.positions.max(initial=0))
        self.changes = list(conversions(self.kind))
        self.factors, self.offsets = np.array([(c.factor, c.offset) for c in self.changes]).T

    @cached_property
    def latest(self) -> Floats:
        """For each position, the last forecast that was made by its time."""
        latest = np.full(self.positions.max(initial=0) + 1, np.nan)
        ahead = self.positions >= self.issued_at
        latest[self.positions[ahead]] = self.values[ahead]
        return latest

    def judged(self, history: Floats) -> tuple[Floats, list[Repair]]:
        """The values in the unit of `history`, which is as long as `latest`; and the verdicts."""
        norm = Norm(history, self.grid.step.per_day, self.kind)
        days = self.issued_at // norm.per_day
        chosen = self._by_hindsight(norm)[days]
        values = self.values * self.factors[chosen] + self.offsets[chosen]
        heads = np.diff(self.issued, prepend=-1) != 0
        ends = np.r_[np.flatnonzero(heads)[1:], len(heads)][np.cumsum(heads) - 1]
        odd = norm.outside(values, days)
        if norm.thermal:
            # A vintage goes on from the same time on the last day before its issue.
            back = ((self.positions - self.issued_at) // norm.per_day + 1) * norm.per_day
            earlier = history.take(self.positions - back, mode="clip")
            earlier = np.where(np.isnan(earlier), norm.typical[0][days], earlier)
            reach = np.maximum(LEAP * norm.large_step, LEAST_CONVERTED_DEGREES)[days]
            reach = np.where(heads, np.maximum(reach, DAY_TO_DAY_DEGREES), reach)
            odd |= np.abs(values - np.where(heads, earlier, np.roll(values, 1))) > reach
        for at in np.flatnonzero(odd).tolist():
            rest, outside = slice(at, ends[at]), norm.outside(values[at], days[at])
            if norm.thermal:
                last = earlier[at] if heads[at] or np.isnan(values[at - 1]) else values[at - 1]
                if not outside and not abs(values[at] - last) > reach[at]:
                    continue
                left = np.abs(self.values[at] * self.factors + self.offsets - last)
                fits = left < LEAP_LEFT * (1 + heads[at]) * abs(values[at] - last)
                fits[1:] &= outside | (self.offsets != 0)[1:]
                costs = np.where(fits, left / reach[at] + rarity(self.kind), np.inf)
            elif outside:
                level = np.abs(self.values[rest]).max() * self.factors
                costs = norm.costs(level, level, days[at]) + rarity(self.kind)
            else:
                continue
            if costs.min() < MOST_EVIDENCE / 2:
                chosen[rest] = best = int(costs.argmin())
                values[rest] = self.changes[best](self.values[rest])
            elif outside and self.kind:
                chosen[at], values[at] = _LEFT_OUT, np.nan
        result = self.given.copy()
        result[self.order] = values
        return result, self._repairs(chosen)

    def _by_hindsight(self, norm: Norm) -> Ints:
        """For each day, the conversion that the forecasts of the days before it needed."""
        misses = [np.abs(change(self.latest) - norm.values) for change in self.changes]
        errors = pd.DataFrame(np.transpose([norm.means(each) for each in misses])).dropna()
        days = HINDSIGHT_DAYS[not norm.thermal]
        sums = errors.rolling(days).sum().to_numpy()
        # Where the forecasts are all the history there is, its own verdicts fit them exactly.
        clear = sums.min(axis=1) < ERROR_LEFT * sums[:, 0]
        if norm.thermal:
            # A day that is partly in each unit shows neither.
            least = np.fmin.reduce(norm.by_day(misses[0]), axis=1)[errors.index]
            clear &= (sums[:, 0] > LEAST_CONVERTED_DEGREES) & (least > sums.min(axis=1) / 2)
        best = np.r_[0, np.where(clear, np.nan_to_num(sums).argmin(axis=1), 0)]
        return best[np.searchsorted(errors.index, np.arange(len(norm.level)))]

    def _repairs(self, chosen: Ints) -> list[Repair]:
        repairs = []
        for index in np.unique(chosen[chosen != self.changes.index(AS_IT_IS)]).tolist():
            known = np.full(len(self.latest), np.inf)
            np.minimum.at(known, self.positions[chosen == index], self.issued_at[chosen == index])
            for start, stop in stretches(np.isfinite(known)):
                span = start, stop, int(known[start:stop].min()), self.name
                if index == _LEFT_OUT:
                    repairs.append(Repair("implausible", *span, detail="in its forecasts"))
                else:
                    change = self.changes[index]
                    detail = f"{conversions(self.kind)[change]}, in its forecasts"
                    repairs.append(Repair("unit", *span, None, False, detail, change))
        return repairs
