"""The load that the last four weeks lead one to expect: the yardstick for events and steps.

It needs no fitted model, so `inspect` and every forecasting method judge readings alike.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.data.cleaning.memory import HIGH, LOW, MEDIAN, MEMORY_DAYS, recent, recent_sum
from foreload.data.cleaning.readings import Readings

LEVEL_DAYS = 3  # The level is their median: one odd day cannot move it, and a season can.
LEAST_DAYS = 4  # Of errors, before their usual size is trusted.
WEATHER_RIDGE = 0.05  # Higher trusts a month's response to temperature less.
LEAST_TOLERANCE = 0.01  # Of the level, so that a very steady load is not judged by its rounding.
LARGEST_SHARE = 0.5  # Of a day's largest error, so that a bursty one is not judged by its lulls.


@dataclass(frozen=True, eq=False)
class Context:
    """What may explain the readings. `first_day` is the readings' day 0, in days since 1970."""

    first_day: int
    holidays: Bools  # For each day.
    weather: Floats  # Readings × terms; there may be none.

    def window(self, rows: slice, day: int) -> "Context":
        return Context(self.first_day + day, self.holidays[day:], self.weather[rows])


class UsualLoad:
    """For each reading, judged by the days before its own. NaN values are left out.

    The expectation is the same weekday's middle reading of the last four weeks, moved by the
    weather and to the level of the last days. A holiday is expected to be like a Sunday.
    """

    def __init__(self, readings: Readings, context: Context) -> None:
        self.readings, cells = readings, (readings.day, readings.slot)
        table = readings.table(readings.values)
        days = np.arange(len(table))
        holidays = context.holidays[: len(days)]
        self.holiday = holidays[readings.day]
        latest = days - np.where(holidays, weekdays(context.first_day + days) + 1, 7)
        like = latest - np.arange(0, MEMORY_DAYS, 7)[:, None]
        earlier = np.where(((like < 0) | holidays[like.clip(0)])[..., None], np.nan, 1)
        weights = _middle(earlier * table[like.clip(0)])

        def on_like_days(values: Floats) -> Floats:
            return np.einsum("kds,kds->ds", weights, np.nan_to_num(values)[like.clip(0)])

        self.profile = on_like_days(table)[cells]
        terms = [term - on_like_days(readings.table(term))[cells] for term in context.weather.T]
        self._terms = np.nan_to_num([*terms, np.ones(len(readings))]).T
        self._slopes = self._regression(readings.values - self.profile)
        self.expected = self.profile + (self._terms * self._slopes[readings.day]).sum(axis=1)

        errors = readings.table(np.abs(readings.values - self.expected))
        (by_slot,), (low, high) = recent(errors, HIGH), recent(table, LOW, HIGH)
        self.low, self.high = low[cells], high[cells]
        self.level = readings.level[readings.day]
        tolerance = (by_slot + _mean(by_slot, axis=1)[:, None]) / 2
        tolerance[recent_sum(np.isfinite(errors).sum(axis=1) > 0) < LEAST_DAYS] = np.nan
        (largest,) = recent(np.fmax.reduce(errors, axis=1), MEDIAN)
        least = np.fmax(LEAST_TOLERANCE * self.level, LARGEST_SHARE * largest[readings.day])
        self.tolerance = np.maximum(tolerance[cells], least) + 1e-300
        """The error that is passed about one day in ten."""

    def foreseen(self, rows: slice) -> Floats:
        """The expectation over up to a week, as it stood on the day of the first row."""
        return self.profile[rows] + self._terms[rows] @ self._slopes[self.readings.day[rows.start]]

    def _regression(self, change: Floats) -> Floats:
        """Days × terms: the response to the weather terms, and last the level."""
        readings, known = self.readings, ~np.isnan(change)
        rows = np.c_[self._terms, np.nan_to_num(change)] * known[:, None]
        count = rows.shape[1]
        grams = np.zeros((readings.n_days, count, count))
        grams[readings.day[readings.day_starts]] = np.add.reduceat(
            rows[:, :, None] * rows[:, None, :], readings.day_starts
        )
        sums = recent_sum(grams)
        penalty = np.eye(count - 1) * (WEATHER_RIDGE * sums[:, :-1, :-1] + 1e-6)
        slopes = np.linalg.solve(sums[:, :-1, :-1] + penalty, sums[:, :-1, -1:])[..., 0]
        slopes[:, -1] = 0
        with np.errstate(invalid="ignore"):  # The constant's row holds each day's sums.
            means = grams[:, -2] / grams[:, -2, -2:-1]
        before: Ints = np.arange(len(means))[:, None] - np.arange(1, LEVEL_DAYS + 1)
        last = np.where((before < 0)[..., None], np.nan, means[before.clip(0)])
        left = (last[..., -1] - np.einsum("dkt,dt->dk", last[..., :-1], slopes)).T
        slopes[:, -1] = np.nan_to_num((_middle(left) * np.nan_to_num(left)).sum(axis=0))
        return slopes


def _middle(values: Floats) -> Floats:
    """Weights along the first axis that leave out NaN and, of three or more, both extremes."""
    known = ~np.isnan(values)
    order = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    highest = np.where(known, values, -np.inf).argmax(axis=0)
    lowest = np.where(known, values, np.inf).argmin(axis=0)
    kept = known & ((known.sum(axis=0) < 3) | ((order != highest) & (order != lowest)))
    with np.errstate(invalid="ignore"):
        return kept / kept.sum(axis=0)


def _mean(values: Floats, axis: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)
