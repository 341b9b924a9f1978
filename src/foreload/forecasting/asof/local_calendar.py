"""The local day and time of day of each grid position."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid, to_wall


@dataclass(frozen=True, eq=False)
class Clock:
    """Lookups for the positions from `origin` on. A slot is a local time of day."""

    origin: int
    slots: int
    first_day: int
    summer_time: Floats  # For each day from `first_day`: hours that the clock is ahead of winter.
    _day: Ints
    _slot: Ints
    _position: Ints  # Days × slots.

    @classmethod
    @lru_cache(maxsize=8)  # The meters of a fleet mostly have one grid.
    def spanning(cls, grid: Grid, origin: int, stop: int) -> "Clock":
        slots = grid.step.per_day
        positions = np.arange(origin - slots, stop + 2 * slots)
        minutes = grid.wall(positions).to_numpy().astype("datetime64[m]").astype(np.int64)
        day, minute = np.divmod(minutes, MINUTES_PER_DAY)
        slot = np.minimum(minute // grid.step.minutes, slots - 1)
        table = np.full((day[-1] - day[0] + 1) * slots, positions[0])
        table[(day - day[0]) * slots + slot] = positions
        # The hour that spring skips stands for the one before it.
        table = np.maximum.accumulate(table).reshape(-1, slots)
        noons = grid.times(table[:, slots // 2])
        ahead = (to_wall(noons, grid.zone) - to_wall(noons, None)).total_seconds().to_numpy()
        seasons = [
            pd.Timestamp(noons[-1].year, month, 1, tz=grid.zone or "UTC") for month in (1, 7)
        ]
        winter = min(stamp.utcoffset() for stamp in seasons)
        summer_time = np.clip((ahead - winter.total_seconds()) / 3600, 0, 1)
        return cls(int(positions[0]), slots, int(day[0]), summer_time, day, slot, table)

    @property
    def days(self) -> Ints:
        """Every day covered, as days since 1970."""
        return self.first_day + np.arange(len(self._position))

    def day(self, positions: Ints) -> Ints:
        """Local day, counted from `first_day`."""
        return self._day.take(positions - self.origin, mode="clip") - self.first_day

    def slot(self, positions: Ints) -> Ints:
        return self._slot.take(positions - self.origin, mode="clip")

    def at(self, day: Ints, slot: Ints) -> Ints:
        """Position of a slot on a day counted from `first_day`; before the span, its origin."""
        return self._position.ravel().take(day * self.slots + slot, mode="clip")

    def whole_days(self, day: Ints) -> Ints:
        """The positions of all slots, on one more axis."""
        return self.at(day[..., None], np.arange(self.slots))

    def slot_ages(self, last_observed: Ints) -> Floats:
        """Issues × slots: how many hours before the last reading each slot last occurred."""
        last = self.slot(last_observed[:, None] - 1)
        return (last - np.arange(self.slots)) % self.slots * 24 / self.slots

    def days_before(self, positions: Ints, days: int | Ints) -> Ints:
        """The same local time so many days earlier."""
        return self.at(self.day(positions) - days, self.slot(positions))

    def latest_days(self, last_observed: Ints, count: int) -> tuple[Ints, Ints]:
        """Day and position of the last `count` occurrences of each slot before `last_observed`.

        Both are issues × count × slots, newest first.
        """
        slot = np.arange(self.slots)
        last = last_observed[:, None] - 1
        newest = self.day(last) - (slot > self.slot(last))
        day = newest[:, None, :] - np.arange(count)[:, None]
        return day, self.at(day, slot)
