"""How far a water district's steady flow has risen, and how far it may before that is an alarm.

A leak adds the same flow to every hour. The hours that vary least, which are those of the night,
show it best, so each hour's rise counts in inverse proportion to its variance. Each day is compared
only with the days before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.explain.history import History, trailing
from foreload.forecasting.features.day_types.profiles import part_means, part_starts
from foreload.forecasting.numerics.robust import MAD_TO_SIGMA
from foreload.metrics import MAE_TO_SIGMA

CONFIRMING_DAYS = 3
LEVEL_DAYS, LIKE_WEEKS, WEIGHT_DAYS, NOISE_DAYS, SHARED_DAYS = 7, 12, 42, 56, 120
YEAR_DAYS = 365
NIGHT_ENDS = 6
# An alarm takes a rise of this share of the mean flow plus so many standard deviations. Lower
# values find smaller leaks, and raise more false alarms.
LEAST_RISE, DEVIATIONS = 0.026, 1.0
# In a district that often rises by itself, it also takes more than this share of its past rises.
OWN_QUANTILE = 0.97
# The night alone must show this share of the threshold, which rules out mere daytime use.
NIGHT_SHARE = 0.3
# A day counts if its readings hold this share of the weight.
LEAST_WEIGHT = 0.3
# Added to each hour's scatter, as a share of the mean flow, so that no hour takes all the weight.
LEAST_SCATTER = 0.003
LEAST_OTHERS = 2


@dataclass(frozen=True, eq=False)
class Rises:
    """One district, with an entry for each day in `dates`. Flows are in the load's unit.

    `rises` and `night` are 3 × days: the rise of the day and of the two before it, over the level
    before all three. `flow` is each day's flow by the hour, freed of the weekly pattern.
    """

    dates: Ints
    rises: Floats
    night: Floats
    night_flow: Floats
    mean_flow: Floats
    flow: Floats
    level: Floats
    weights: Floats

    @cached_property
    def noise(self) -> Floats:
        return MAD_TO_SIGMA * _earlier(np.abs(self.rises[1]), NOISE_DAYS, 7)

    @cached_property
    def scale(self) -> Floats:
        """A steadier measure of the noise, by which districts are compared."""
        return MAE_TO_SIGMA * _earlier(np.abs(self.rises[1]), SHARED_DAYS, 7, "mean")

    @cached_property
    def sustained(self) -> Floats:
        """The rise that all three days reach."""
        return self.rises.min(axis=0)

    @cached_property
    def threshold(self) -> Floats:
        own = pd.Series(self.sustained).rolling(YEAR_DAYS, min_periods=NOISE_DAYS)
        usual = LEAST_RISE * self.mean_flow + DEVIATIONS * self.noise
        past = own.quantile(OWN_QUANTILE).shift(CONFIRMING_DAYS).fillna(0).to_numpy()
        return np.maximum(usual, past)

    @property
    def headroom(self) -> Floats:
        """The further flow on all three days that would raise an alarm; negative in an alarm."""
        nights = pd.DataFrame(self.night).mean().to_numpy()
        by_night = np.nan_to_num(NIGHT_SHARE * self.threshold - nights, nan=-np.inf)
        return np.maximum(self.threshold - self.sustained, by_night)

    def since(self, day: int, count: int) -> Floats:
        """The rise of `count` days from the first of the three up to `day`, over the same level."""
        first = day - CONFIRMING_DAYS + 1
        return _weighted(self.flow[first : first + count] - self.level[day], self.weights[day])


def rises_of(history: History) -> Rises:
    """From the days that have ended."""
    clock, starts = history.clock, part_starts(history.clock.slots)
    ended = history.days < clock.day(np.array(history.cutoff))
    days, dates = history.days[ended], history.dates[ended]
    load = part_means(history.load(history.positions[ended]), starts) * history.customers
    closed = (history.asof.holidays[days] == 1) | history.asof.special_days[days]
    kinds, apart = np.where(closed, 6, weekdays(dates)), load - trailing(load, LEVEL_DAYS, 3)
    flow = load.copy()
    for kind in np.unique(kinds):
        flow[kinds == kind] -= np.nan_to_num(trailing(apart[kinds == kind], LIKE_WEEKS, 3))
    week, latest = _earlier(flow, LEVEL_DAYS, 3), _earlier(flow, 2, 1, "mean")
    level = np.where(np.isnan(latest), week, (week + latest) / 2)
    by_hour = np.array([_shifted(flow, back) - level for back in range(CONFIRMING_DAYS)][::-1])
    daily = pd.DataFrame(np.abs(load)).mean(axis=1).to_numpy()
    mean_flow = _earlier(daily, YEAR_DAYS, 3, "mean")
    scatter = _earlier(np.abs(by_hour[1]), WEIGHT_DAYS, 7, "mean")
    weights = np.nan_to_num((scatter + LEAST_SCATTER * mean_flow[:, None] + 1e-9) ** -2.0)
    at_night = 1.0 * (24 * starts / clock.slots < NIGHT_ENDS)
    rises, night = _weighted(by_hour, weights), _weighted(by_hour, weights * at_night)
    return Rises(dates, rises, night, _weighted(load, at_night), mean_flow, flow, level, weights)


def less_shared(districts: Sequence[Rises]) -> list[Rises]:
    """Take from each district what it usually shares with the others, such as a dry spell."""
    if len(districts) <= LEAST_OTHERS:
        return list(districts)
    dates = np.unique(np.concatenate([district.dates for district in districts]))
    columns = [np.searchsorted(dates, district.dates) for district in districts]
    scores = np.full((len(districts), CONFIRMING_DAYS, len(dates)), np.nan)
    for own, district, at in zip(scores, districts, columns, strict=True):
        own[:, at] = district.rises / (district.scale + 1e-12)
    ordered, counts = np.sort(scores, axis=0), (~np.isnan(scores)).sum(axis=0)
    corrected = []
    for own, district, at in zip(scores, districts, columns, strict=True):
        shared = _median_of_others(ordered, counts, own)[:, at]
        # The district's own leaks and faults must not set how far it follows the others.
        limit = 3 * district.noise + np.abs(shared[1]) * district.scale
        rise = np.clip(district.rises[1], -limit, limit) / (district.scale + 1e-12)
        together = _earlier(rise * shared[1], SHARED_DAYS, 14, "sum")
        slope = together / (_earlier(shared[1] ** 2 + 0 * rise, SHARED_DAYS, 14, "sum") + 2)
        part = np.nan_to_num(slope.clip(0) * district.scale) * shared
        corrected.append(
            replace(district, rises=district.rises - part, night=district.night - part)
        )
    return corrected


def _median_of_others(ordered: Floats, counts: Ints, own: Floats) -> Floats:
    """From all districts' values, sorted along the first axis; 0 where there are too few others."""
    others = counts - ~np.isnan(own)
    middle = np.array([(others - 1) // 2, others // 2]).clip(0, len(ordered) - 2 + np.isnan(own))
    middle += np.take_along_axis(ordered, middle, axis=0) >= own
    return np.where(others >= LEAST_OTHERS, np.take_along_axis(ordered, middle, 0).mean(axis=0), 0)


def _earlier(table: Floats, days: int, least: int, statistic: str = "median") -> Floats:
    """A statistic of the days before the latest three."""
    return _shifted(trailing(table, days, least, statistic), CONFIRMING_DAYS - 1)


def _shifted(table: Floats, days: int) -> Floats:
    return pd.DataFrame(table).shift(days).to_numpy().reshape(table.shape)


def _weighted(values: Floats, weights: Floats) -> Floats:
    """The mean over the last axis; NaN where too little of the weight has a value."""
    held = (weights * ~np.isnan(values)).sum(axis=-1)
    enough = held > LEAST_WEIGHT * weights.sum(axis=-1)
    return np.nansum(weights * values, axis=-1) / np.where(enough, held, np.nan)
