"""A driver's feed that changes its unit or goes wrong.

One pass follows the feed from its first value, and keeps it in the unit that it began in. Each
value is judged by those up to it, so a verdict never changes and holds for every issue time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.repairs import Change, Repair
from foreload.data.units import DriverKind, per_degree

AS_IT_IS = Change()
# Nothing is judged before so many days are seen. Records count in full after the second number.
LEAST_DAYS, RECORD_DAYS = 7, 330
# The norm of a day is the last weeks, and so many days around its date in each earlier year.
SEASON_DAYS, YEAR_DAYS = 30, 365
# A leap is so many times the largest steps of recent days. Lower takes fronts for faults.
LEAP, LEAST_DEGREES = 2.5, 5
# A conversion must remove all but this share of a leap, which in degrees is at least the second.
LEAP_LEFT, LEAST_CONVERTED_DEGREES = 0.25, 10
# A leap of so many times the year's largest step is no weather, even if it ends in the norm.
RECORD_LEAP = 2.0
# A temperature is wrong this far outside its norm, or by the norm's width if that is more.
MARGIN_DEGREES = 15
# Another driver is wrong at so many times its norm's highest value; on a short history, the second.
MARGIN_FACTORS = (2.0, 4.0)
# Evidence from whole days is a sum of log-likelihood ratios, each day's at most this.
MOST_EVIDENCE = 6.0
# How much it takes to leave the first unit, and to go on from another. Lower converts storms.
EVIDENCE_TO_LEAVE, EVIDENCE_TO_GO_ON = 22.0, 8.0
# A day is evidence if its level is in this share at either end of the year's.
RARE_SHARE = 0.03
# The weights of a record, and of a dull day. Higher takes a storm or a dull week for a new unit.
RECORD_WEIGHT, DULL_WEIGHT = 1.25, 0.55
STEADY = 4  # A driver whose levels are all within this factor is judged on a short history too.
# The least spread of daily levels, in degrees and in logarithms, and that of a day's mean step.
SPREAD_DEGREES, SPREAD_LOG, SPREAD_STEPS = 3.0, 0.3, 0.5
# A wrong feed that looks right again without a leap is believed after the first number of days.
# After the second it is judged afresh.
DOUBTED_DAYS, WRONG_DAYS = 3, 56
SPIKE_HOURS = 6  # What is wrong for less than this is listed as a spike.

# A run asks about each column many times, and a fleet's meters share their weather.
_JUDGED: dict[tuple[bytes, int, str], list[Repair]] = {}
_MOST_JUDGED = 256

_POWERS = {Change(10.0**-n): f"{10.0**n:g} times its unit" for n in (1, -1, 2, -2, 3, -3)}
_UNITS: dict[DriverKind | None, dict[Change, str]] = {
    "temperature": {
        Change(5 / 9, -160 / 9): "°F in place of °C",
        Change(9 / 5, 32): "°C in place of °F",
        Change(1, -273.15): "K in place of °C",
        Change(1, 273.15): "°C in place of K",
        Change(9 / 5, -459.67): "K in place of °F",
        Change(5 / 9, 459.67 * 5 / 9): "°F in place of K",
    },
    "wind": {Change(1 / 3.6): "km/h in place of m/s", Change(3.6): "m/s in place of km/h"},
    "sun": {
        Change(1 / 0.36): "J/cm² an hour in place of W/m²",
        Change(0.36): "W/m² in place of J/cm² an hour",
        Change(1 / 3600): "J/m² an hour in place of W/m²",
        Change(3600): "W/m² in place of J/m² an hour",
    },
}


def conversions(kind: DriverKind | None) -> dict[Change, str]:
    """What undoes each change of unit that such a driver may have, and its name."""
    flipped = {Change(-1): "the opposite sign"} if kind == "temperature" else {}
    return {AS_IT_IS: ""} | _UNITS.get(kind, {}) | _POWERS | flipped


def rarity(kind: DriverKind | None) -> Floats:
    """A cost for each of the `conversions`, which settles a close choice."""
    usual = {AS_IT_IS: 0.0} | dict.fromkeys(_UNITS.get(kind, {}), 0.2)
    return np.array([usual.get(change, 0.7) for change in conversions(kind)])


@dataclass(frozen=True, eq=False)
class Norm:
    """What is usual for a driver on each day, from the days before it.

    A day is `per_day` positions. Its level is a temperature's mean, and else the highest value.
    """

    values: Floats
    per_day: int
    kind: DriverKind | None

    @property
    def thermal(self) -> bool:
        return self.kind == "temperature"

    def by_day(self, values: Floats) -> Floats:
        padding = np.full(-len(values) % self.per_day, np.nan)
        return np.append(values, padding).reshape(-1, self.per_day)

    def means(self, values: Floats) -> Floats:
        """Of each day that has most of its values."""
        days = self.by_day(values)
        counts = (~np.isnan(days)).sum(axis=1)
        return np.where(counts > self.per_day / 2, np.nansum(days, axis=1), np.nan) / counts.clip(1)

    def levels(self, values: Floats) -> Floats:
        """NaN for a day on which the feed stood still."""
        days, means = self.by_day(values), self.means(values)
        low, high = np.fmin.reduce(days, axis=1), np.fmax.reduce(days, axis=1)
        level = means if self.thermal else np.maximum(high, -low)
        still = (low == high) & ((self.per_day > 1) | (high == 0))
        return np.where(np.isnan(means) | still, np.nan, level)

    @cached_property
    def level(self) -> Floats:
        return self.levels(self.values)

    @cached_property
    def days_seen(self) -> Ints:
        return np.r_[0, np.cumsum(~np.isnan(self.level))[:-1]]

    @cached_property
    def steps(self) -> Floats:
        return np.abs(np.diff(self.values, prepend=np.nan))

    @cached_property
    def typical(self) -> tuple[Floats, Floats]:
        """The middle and the spread of recent levels; in logarithms, unless they are degrees."""
        level = self.level if self.thermal else np.log(self.level)
        low, middle, high = (_before(level, MEMORY_DAYS, share) for share in (0.1, 0.5, 0.9))
        spread = (high - low) / 2.56  # Of a normal distribution.
        if self.thermal:
            return middle, np.maximum(spread, SPREAD_DEGREES)
        return _settled(middle), _settled(np.maximum(spread, SPREAD_LOG))

    @cached_property
    def usual_step(self) -> Floats:
        return _before(self.means(self.steps), MEMORY_DAYS, 0.5)

    @cached_property
    def large_step(self) -> Floats:
        return _before(np.fmax.reduce(self.by_day(self.steps), axis=1), MEMORY_DAYS, 0.85)

    @cached_property
    def record_step(self) -> Floats:
        return _before(np.fmax.reduce(self.by_day(self.steps), axis=1), YEAR_DAYS, 1)

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """The lowest and highest level of one day."""
        return self._extremes(self.level)

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """What real weather stays within: a day's mean temperature, or else any value's size."""
        low, high = self.range
        if self.thermal:
            margin = np.maximum(high - low, MARGIN_DEGREES)
            return low - margin, high + margin
        factor = np.where(self.days_seen < RECORD_DAYS, MARGIN_FACTORS[1], MARGIN_FACTORS[0])
        factor = np.where(self.days_seen < MEMORY_DAYS, np.nan, factor * (1 if self.kind else 2))
        least = np.fmin.reduce(self.by_day(np.abs(self.values)), axis=1)
        # Only what never comes near zero, as humidity and pressure, has a lower limit.
        return _before(least, YEAR_DAYS, 0) / (2 * factor) * (not self.kind), high * factor

    @cached_property
    def strangeness(self) -> Floats:
        """The weight of each day as evidence: most at a level never seen, none at a common one."""
        level, (low, high) = self.level, map(_settled, self.range)
        if self.thermal:
            return np.where((level < low) | (level > high), RECORD_WEIGHT, 1)
        # Weeks of calm, cloud or clear sky are real, so only a high record counts for more.
        if self.kind == "sun":
            return np.where(level > high, RECORD_WEIGHT, DULL_WEIGHT)
        rare = [_settled(_before(level, YEAR_DAYS, at)) for at in (RARE_SHARE, 1 - RARE_SHARE)]
        weights = np.where(level > high, RECORD_WEIGHT, (level < rare[0]) | (level > rare[1]))
        sure = (self.days_seen >= RECORD_DAYS) | (high < STEADY * low)
        return weights * (sure | (level > MARGIN_FACTORS[0] * high))

    def outside(self, values: Floats, day: Ints | int) -> Bools:
        """Flag single values, which stray further than a day's mean."""
        low, high = (limit[day] for limit in self.limits)
        if not self.thermal:
            return (np.abs(values) > high) | ((np.abs(values) < low) & (values != 0))
        swing = MARGIN_DEGREES * (self.per_day > 1)
        return (values < low - swing) | (values > high + swing)

    def costs(self, levels: Floats, steps: Floats, day: Ints | int) -> Floats:
        """The negative log-likelihood of days with these `levels` and mean `steps`."""
        middle, spread = (each[day] for each in self.typical)
        with np.errstate(divide="ignore", invalid="ignore"):
            costs = (((levels if self.thermal else np.log(np.abs(levels))) - middle) / spread) ** 2
            if self.thermal and self.per_day > 1:
                costs += (np.log(steps / self.usual_step[day]) / SPREAD_STEPS) ** 2
        return costs / 2

    def _extremes(self, daily: Floats) -> tuple[Floats, Floats]:
        if self.kind not in ("temperature", "sun"):
            return _before(daily, YEAR_DAYS, 0), _before(daily, YEAR_DAYS, 1)
        low, high = _before(daily, MEMORY_DAYS, 0), _before(daily, MEMORY_DAYS, 1)
        season = pd.Series(daily).rolling(2 * SEASON_DAYS, min_periods=1)
        lows, highs = season.min().to_numpy(), season.max().to_numpy()
        for back in range(YEAR_DAYS - SEASON_DAYS, len(daily), YEAR_DAYS):
            low[back:] = np.fmin(low[back:], lows[:-back])
            high[back:] = np.fmax(high[back:], highs[:-back])
        return low, high


def _before(daily: Floats, days: int, level: float) -> Floats:
    """For each day, a quantile of the last so many days before it that have a value."""
    present = ~np.isnan(daily)
    windows = pd.Series(daily[present]).rolling(days, min_periods=LEAST_DAYS)
    found = windows.max() if level == 1 else windows.quantile(level) if level else windows.min()
    return np.r_[np.nan, found][np.cumsum(present) - present]


def _settled(daily: Floats) -> Floats:
    """As it was a week before, so that a change does not become its own norm while it is judged."""
    return pd.Series(daily).shift(LEAST_DAYS).to_numpy()


def judge_feed(values: Floats, per_day: int, name: str, kind: DriverKind | None) -> list[Repair]:
    """The stretches that are in another `unit`, each with its conversion, or are `implausible`."""
    key = blake2b(values.tobytes()).digest(), per_day, name
    if (repairs := _JUDGED.get(key)) is None:
        if len(_JUDGED) >= _MOST_JUDGED:
            _JUDGED.clear()
        repairs = _JUDGED[key] = _judged(values, per_day, name, kind)
    return list(repairs)


def repaired(values: Floats, repairs: Iterable[Repair]) -> Floats:
    """A driver's values in its first unit, with NaN for those that are masked."""
    values = values.copy()
    for repair in repairs:
        span = slice(repair.start, repair.stop)
        if repair.masks:
            values[span] = np.nan
        elif repair.change is not None:
            values[span] = repair.change(values[span])
    return values


def _judged(values: Floats, per_day: int, name: str, kind: DriverKind | None) -> list[Repair]:
    parts = per_degree(name)
    feed, repairs = _Feed(values / parts, per_day, kind), []
    while feed.advance():
        pass
    for (start, change), (stop, _) in pairwise([*feed.turns, (len(values), None)]):
        if start < stop and change is None:
            brief = stop < len(values) and (stop - start) * 24 <= max(SPIKE_HOURS * per_day, 24)
            fault, present = "spike" if brief else "implausible", values[start:stop]
            for value in present[~np.isnan(present)][:1]:
                repairs.append(Repair(fault, start, stop, 0, name, detail=f"reads {value:.10g}"))
        elif start < stop and change is not None and change != AS_IT_IS:
            detail = conversions(kind)[change]
            undoing = Change(change.factor, change.offset * parts)  # In the column's own unit.
            repairs.append(Repair("unit", start, stop, 0, name, None, False, detail, undoing))
    return repairs


class _Feed:
    """`turns` holds each position from which another conversion applies; None if none does."""

    def __init__(self, raw: Floats, per_day: int, kind: DriverKind | None) -> None:
        self.raw, self.per_day, self.kind = raw, per_day, kind
        self.changes, self.rarity = list(conversions(kind)), rarity(kind)
        self.factors = np.array([change.factor for change in self.changes])
        self.offsets = np.array([change.offset for change in self.changes])
        self.turns: list[tuple[int, Change | None]] = []
        self.values, self.at, self.change = raw.copy(), 0, AS_IT_IS

    def advance(self) -> bool:
        """Go on to the next turn, if there is one."""
        norm = Norm(self.values, self.per_day, self.kind)
        self.present = np.flatnonzero(~np.isnan(self.values))
        since, position, change = self._turn_by_days(norm)
        for at in self._leaps(norm, position):
            if (found := self._after_leap(norm, at)) != self.change:
                since, position, change = at, at, found
                if found is not None and found != AS_IT_IS:  # One value alone may be a spike.
                    self.turns.append((at, None))
                    position, change = at + 1, self._confirmed(found, at)
                break
        if position >= len(self.raw):
            return False
        if change is None:
            self.turns.append((position, None))
            position, change = self._recovery(norm, position)
        self.turns.append((position, change))
        self.values = self.values.copy()
        self.values[since:position] = np.nan  # What showed the fault is no part of the norm.
        self.values[position:] = change(self.raw[position:])
        self.at, self.change = position + (since == position), change
        return True

    def _leaps(self, norm: Norm, stop: int) -> list[int]:
        """Where a value is far from the one before it, or outside the limits."""
        present = self.present[self.present < stop]
        values, at = self.values[present], present[1:]
        day = at // self.per_day
        far = norm.outside(values[1:], day)
        if norm.thermal:
            far |= np.abs(np.diff(values)) > np.maximum(norm.large_step, LEAST_DEGREES)[day]
        elif abs(np.log10(self.change.factor)) >= 1:  # It may change back.
            sizes = np.abs(values) + 1e-300
            far |= np.abs(np.diff(np.log10(sizes))) > abs(np.log10(self.change.factor)) - 0.3
        return at[far & (at >= self.at)].tolist()

    def _after_leap(self, norm: Norm, position: int) -> Change | None:
        """The conversion that makes the feed go on smoothly; None if the value cannot be right."""
        day = position // self.per_day
        before = self.present[np.searchsorted(self.present, position) - 1]
        last, value, gap = self.values[before], self.values[position], position - before
        large, recent, leap = norm.large_step[day], self._recent(position), abs(value - last)
        if gap > 1:  # Across a gap, weather may go anywhere in its range.
            large = min(large * gap**0.5, np.ptp(recent))
        wrong = bool(norm.outside(value, day))
        left = np.abs(self.raw[position] * self.factors + self.offsets - last)
        if norm.thermal:
            left *= np.sqrt(np.abs(self.change.factor / self.factors)).clip(1)  # All shrinks to 0.
            scaling = (self.offsets == 0) & (np.abs(self.factors) != 1) & (not wrong)
            possible = left < np.minimum(LEAP_LEFT * leap, np.where(scaling, 1, LEAP) * large)
            possible[1:] &= (self.offsets != 0)[1:] | (abs(last) > SPREAD_DEGREES / 2)
            steep = leap > max((LEAP if gap == 1 else 1) * large, LEAST_CONVERTED_DEGREES)
            if gap == 1 and norm.days_seen[day] >= RECORD_DAYS:
                wrong |= leap > RECORD_LEAP * norm.record_step[day]
            # A front that begins or ends near zero looks like a factor, so that takes more.
            strange = self.per_day > 1 and not recent.min() <= value <= recent.max()
            possible[1:] &= (wrong | (steep & (strange | (self.offsets != 0))))[1:]
            wrong |= self.raw[position] == 0 and leap > LEAP * large
        else:  # Near zero, every unit reads alike.
            possible = (left < min(abs(last) / 2, LEAP_LEFT * leap)) & (
                abs(last) > np.abs(recent).mean() / 2
            )
            possible[1:] &= wrong & (np.abs(np.log10(self.factors / self.change.factor)) >= 1)[1:]
        if possible.any() and self.raw[position] != 0:
            costs = left / (large + 1e-300) + self.rarity
            return self.changes[int(np.where(possible, costs, np.inf).argmin())]
        return None if wrong and self.kind else self.change

    def _confirmed(self, change: Change, leap: int) -> Change:
        """`change`, unless the value after the `leap` is back where the feed was."""
        index = int(np.searchsorted(self.present, leap))
        if index + 1 == len(self.present):
            return change
        last, following = self.values[self.present[index - 1]], self.raw[self.present[index + 1]]
        return min((change, self.change), key=lambda each: abs(each(following) - last))

    def _recent(self, position: int) -> Floats:
        """The last weeks of values before `position`, however long ago they were."""
        stop = int(np.searchsorted(self.present, position))
        return self.values[self.present[max(stop - MEMORY_DAYS * self.per_day, 0) : stop]]

    def _costs(self, norm: Norm, raw: Floats, day: Ints | int) -> Floats:
        """Conversions × the days of `raw`: how unlike the norm of `day` each is."""
        levels = norm.levels(raw) * self.factors[:, None] + self.offsets[:, None]
        steps = norm.means(np.abs(np.diff(raw, prepend=np.nan))) * np.abs(self.factors[:, None])
        return norm.costs(levels, steps, day)

    def _turn_by_days(self, norm: Norm) -> tuple[int, int, Change | None]:
        """From where to where whole days have shown another conversion, or that none fits."""
        first, count = -(-self.at // self.per_day), len(norm.level)
        days = np.arange(first, count)
        turns: list[tuple[int, int, Change | None]] = [(count, count, self.change)]
        if len(days):
            costs = self._costs(norm, self.raw[first * self.per_day :], days)
            costs = np.minimum(costs, MOST_EVIDENCE + np.fmin.reduce(costs, axis=0).clip(max=2))
            ratios = np.nan_to_num(costs[self.changes.index(self.change)] - costs)
            ratios = ratios.clip(max=MOST_EVIDENCE)
            if self.change == AS_IT_IS:
                ratios = np.where(ratios > 0, ratios * norm.strangeness[days], ratios)
            sums = np.cumsum(ratios - self.rarity[:, None], axis=1)
            evidence = sums - np.minimum.accumulate(sums, axis=1).clip(max=0)
            if self.change == AS_IT_IS:
                evidence[self._like_weather(norm)] = 0
                evidence[:, norm.days_seen[days] < 2 * MEMORY_DAYS] /= 2
            needed = EVIDENCE_TO_LEAVE if self.change == AS_IT_IS else EVIDENCE_TO_GO_ON
            for end in np.flatnonzero(evidence.max(axis=0) > needed)[:1].tolist():
                best = int(evidence[:, end].argmax())
                begin = np.flatnonzero(np.r_[0, evidence[best, :end]] == 0)[-1]
                turns.append((first + begin, first + end + 1, self.changes[best]))
        if norm.thermal:
            odd = (norm.level < norm.limits[0]) | (norm.level > norm.limits[1])
            for day in days[odd[first:]][:1].tolist():
                fit = costs[:, day - first] + self.rarity
                change = self.changes[int(fit.argmin())] if fit.min() < MOST_EVIDENCE / 2 else None
                turns.append((day, day + 1, None if change == self.change else change))
        since, day, change = min(turns, key=lambda turn: turn[1])
        return int(since * self.per_day), int(day * self.per_day), change

    def _like_weather(self, norm: Norm) -> Bools:
        """The conversions that a long spell of real weather could pass for."""
        if norm.thermal:
            return (self.factors == -1) | ((self.offsets == 0) & (self.per_day == 1))
        return (self.per_day == 1) & (self.factors > 0.05) & (self.factors < 20)

    def _recovery(self, norm: Norm, start: int) -> tuple[int, Change]:
        """Where a feed that went wrong at `start` can be used again, and how."""
        day, raw = start // self.per_day, self.raw[start : start + WRONG_DAYS * self.per_day]
        ends = [(len(raw), self.change)]
        costs = self._costs(norm, raw, day) + self.rarity[:, None]
        if norm.thermal and self.per_day > 1 and not np.isnan(self.values[start - 1]):
            # It went wrong by a leap that no conversion explains, as a lasting offset does.
            offered = [c in (AS_IT_IS, self.change) or not c.offset for c in self.changes]
            costs[~np.array(offered)] = np.inf
        for index in np.flatnonzero(np.fmin.reduce(costs, axis=0) < MOST_EVIDENCE / 2).tolist():
            change = self.changes[int(np.nanargmin(costs[:, index]))]
            if change != self.change or index + 1 >= DOUBTED_DAYS or not norm.thermal:
                ends.append((min((index + 1) * self.per_day, len(raw)), change))
                break
        present, recent = np.flatnonzero(~np.isnan(raw)), self._recent(start)
        values, slack = self.change(raw[present]), norm.large_step[day]
        if len(values):
            back = np.abs(np.diff(values)) > abs(values[0] - recent[-1]) / 2
            back |= (raw[0] == 0) & (raw[present[1:]] != 0)
            back &= (values[1:] >= recent.min() - slack) & (values[1:] <= recent.max() + slack)
            if not norm.thermal:  # Darkness and calm are in the range in any unit.
                back[SPIKE_HOURS * self.per_day // 48 + 1 :] = False
            ends += [(int(at), self.change) for at in present[1:][back][:1]]
        length, change = min(ends, key=lambda end: end[0])
        return start + length, change
