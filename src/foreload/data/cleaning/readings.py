"""A column's readings by local day and slot, and what was usual in the days before each day.

Every detector judges a reading against whole days that ended before it. That makes it causal,
bounds its memory, and lets one sort serve all the readings of a day.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.memory import HIGH, LOW, MEDIAN, MEMORY_DAYS, recent, recent_sum
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step


@dataclass(frozen=True, eq=False)
class Readings:
    """Values with their grid positions. With a step of a day or more, each is a day of its own."""

    step: Step
    positions: Ints
    day: Ints  # From 0, never falling.
    slot: Ints
    values: Floats

    @classmethod
    @lru_cache(maxsize=2)  # A series' columns, and the meters of a fleet, ask for the same.
    def blank(cls, grid: Grid, start: int, stop: int) -> Self:
        """The layout of the positions from `start` up to `stop`, for any column to `fill`."""
        positions = np.arange(start, stop)
        day, slot = positions, np.zeros_like(positions)
        if grid.step.minutes < MINUTES_PER_DAY:
            minutes = grid.wall(positions).to_numpy().astype("datetime64[m]").astype(np.int64)
            day, minute = np.divmod(minutes, MINUTES_PER_DAY)
            day, slot = np.maximum.accumulate(day), minute // grid.step.minutes
        return cls(grid.step, positions, day - day[:1], slot, np.full(len(day), np.nan))

    def fill(self, values: Floats) -> Self:
        return replace(self, values=values).without(np.isnan(values))

    def without(self, dropped: Bools) -> Self:
        if not dropped.any():
            return self
        kept = ~dropped
        return type(self)(
            self.step, self.positions[kept], self.day[kept], self.slot[kept], self.values[kept]
        )

    def part(self, rows: slice, first_day: int) -> Self:
        """Some readings in a row, with their days counted from `first_day`."""
        day = self.day[rows] - first_day
        return type(self)(self.step, self.positions[rows], day, self.slot[rows], self.values[rows])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_days(self) -> int:
        return int(self.day[-1]) + 1 if len(self) else 0

    @cached_property
    def day_starts(self) -> Ints:
        """Index of the first reading of each day that has one."""
        return np.flatnonzero(np.r_[True, self.day[1:] != self.day[:-1]])

    def count(self, hours: float, at_least: int = 1) -> int:
        """How many readings make up `hours`."""
        return max(at_least, round(hours * 60 / self.step.minutes))

    def table(self, values: np.ndarray) -> Floats:
        """One value per reading, laid out as days by slots."""
        table = np.full((self.n_days, -(-MINUTES_PER_DAY // self.step.minutes)), np.nan)
        table[self.day, self.slot] = values
        return table

    def daily(self, reducer: np.ufunc, values: np.ndarray) -> Floats:
        """One value per reading, reduced to one per day; NaN for a day without readings."""
        result = np.full(self.n_days, np.nan)
        result[self.day[self.day_starts]] = reducer.reduceat(values, self.day_starts, dtype=float)
        return result

    def daily_mean(self, values: np.ndarray) -> Floats:
        return self.daily(np.add, values) / np.maximum(np.bincount(self.day), 1)

    def recent_count(self, flags: Bools) -> Floats:
        """For each day, the flagged readings in the days before it."""
        return recent_sum(np.nan_to_num(self.daily(np.add, flags)))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """For each day, the lowest and highest value that was usual before it."""
        (low,) = recent(self.daily(np.fmin, self.values), LOW)
        (high,) = recent(self.daily(np.fmax, self.values), HIGH)
        return low, high

    def outside(self, reach: Floats, days: Ints) -> Bools:
        """Flag the readings more than `reach` beyond `bounds`, each on its own entry of `days`."""
        low, high = self.bounds
        return (self.values > (high + reach)[days]) | (self.values < (low - reach)[days])

    @cached_property
    def level(self) -> Floats:
        """For each day, the usual size of a value before it."""
        return recent(self.daily_mean(np.abs(self.values)), MEDIAN)[0]

    @cached_property
    def days_seen(self) -> Floats:
        """For each day, how many of the days before it have a reading."""
        return recent_sum(np.bincount(self.day) > 0)

    def reference_days(self, needed: int) -> tuple[Ints, Ints]:
        """For each reading, the day whose past it is judged by, and the first cut that allows it.

        That is its own day if `needed` days were seen before. The readings that open a series
        wait for the first such day. The cut is -1 where none follows within memory.
        """
        ready = self.day_starts[self.days_seen[self.day[self.day_starts]] >= needed]
        days = np.arange(self.n_days)
        first = np.r_[ready, 0][np.searchsorted(self.day[ready], days)]
        wait = self.day[first] - days
        possible = np.isin(first, ready) & (wait >= 0) & (wait <= MEMORY_DAYS)
        cut = np.where(possible, self.positions[first] + 1, -1)
        return self.day[first][self.day], cut[self.day]

    def within(self, spans: Sequence[tuple[int, int]]) -> Bools:
        """Flag the readings that lie in any of the stretches of positions."""
        flags = np.zeros(len(self), dtype=bool)
        for first, stop in np.searchsorted(self.positions, spans).tolist():
            flags[first:stop] = True
        return flags

    def at(self, start: int, stop: int) -> Floats:
        """The value at each of the positions from `start` up to `stop`; NaN where there is none."""
        rows, values = (
            slice(*np.searchsorted(self.positions, [start, stop])),
            np.full(stop - start, np.nan),
        )
        values[self.positions[rows] - start] = self.values[rows]
        return values

    def spans(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        """The stretches of positions that the readings from index `first` up to `stop` occupy."""
        positions = self.positions[first:stop]
        if positions[-1] - positions[0] == stop - first - 1:
            yield int(positions[0]), int(positions[-1]) + 1
            return
        for piece in np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1):
            yield int(piece[0]), int(piece[-1]) + 1


def stretches(flags: Bools) -> list[tuple[int, int]]:
    """Start and stop of each run of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
