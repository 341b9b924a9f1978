"""The regular time axis of a series: whole-number positions that stand for intervals."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foreload.arrays import Floats, Ints
from foreload.data.timing.zone_rules import prefer_newer_rules
from foreload.errors import InputError

prefer_newer_rules()

MINUTES_PER_DAY = 1440
FEW_POSITIONS = 200  # Their times are remembered: the meters of a fleet ask for the same ones.
_NOMINAL_MINUTES = {"minute": 1, "day": 1440, "week": 10080, "month": 43830}


@dataclass(frozen=True)
class Step:
    """The length of an interval: elapsed minutes, or local calendar days, weeks or months."""

    count: int
    unit: Literal["minute", "day", "week", "month"] = "minute"

    @property
    def minutes(self) -> int:
        """Nominal length; a calendar step's true length varies."""
        return self.count * _NOMINAL_MINUTES[self.unit]

    @property
    def per_day(self) -> int:
        """Intervals in an ordinary day, and 1 for a day or longer."""
        return max(1, MINUTES_PER_DAY // self.minutes)

    def __str__(self) -> str:
        count, unit = self.count, str(self.unit)
        if unit == "minute" and count % 60 == 0:
            count, unit = count // 60, "hour"
        return f"{count} {unit}{'s' * (count != 1)}"


def to_wall(instants: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    """What the local clock shows at each UTC instant."""
    return instants.tz_convert(zone or "UTC").tz_localize(None)


def from_wall(wall: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    """UTC instants of clock times: the first of a doubled time, the end of an absent one."""
    first = np.ones(len(wall), dtype=bool)
    local = wall.tz_localize(zone or "UTC", ambiguous=first, nonexistent="shift_forward")
    return local.tz_convert("UTC").as_unit("us")


@dataclass(frozen=True)
class Grid:
    """Intervals numbered from `start` (UTC, position 0). Positions may be negative.

    `zone` is the IANA name of the local clock. `None` is a clock without changes, whose stamps
    are held as if they were UTC and shown without an offset.
    """

    start: pd.Timestamp
    step: Step
    zone: str | None = None

    def times(self, positions: ArrayLike) -> pd.DatetimeIndex:
        """UTC start of each interval."""
        counts = np.asarray(positions, dtype=np.int64).ravel()
        if len(counts) <= FEW_POSITIONS:
            return _few_times(self, counts.tobytes()).view()
        return self._times(counts)

    def _times(self, counts: Ints) -> pd.DatetimeIndex:
        if self.step.unit == "minute":
            elapsed = counts * np.timedelta64(self.step.count, "m")
            return pd.DatetimeIndex(self._origin + elapsed, tz="UTC")
        origin = self._wall_origin
        if self.step.unit == "month":
            month = origin.astype("datetime64[M]")
            months = month + counts * np.timedelta64(self.step.count, "M")
            wall = months.astype("datetime64[us]") + (origin - month)
        else:
            wall = origin + counts * np.timedelta64(self.step.minutes, "m")
        return from_wall(pd.DatetimeIndex(wall), self.zone)

    def locate(self, instants: pd.DatetimeIndex) -> Ints:
        """Position of the interval that holds each instant."""
        elapsed = instants.as_unit("us").asi8.view("datetime64[us]") - self._origin
        positions = elapsed // np.timedelta64(self.step.minutes, "m")
        if self.step.unit != "minute":  # The nominal length is off by less than one step.
            positions = positions + (self.times(positions + 1) <= instants)
            positions = positions - (self.times(positions) > instants)
        return positions

    def locate_next(self, instants: pd.DatetimeIndex) -> Ints:
        """Position of the first interval that starts at or after each instant."""
        positions = self.locate(instants)
        return positions + (self.times(positions) < instants)

    def wall(self, positions: ArrayLike) -> pd.DatetimeIndex:
        """Local clock time at the start of each interval, without a zone."""
        return to_wall(self.times(positions), self.zone)

    def hours(self, positions: ArrayLike) -> Floats:
        """True length of each interval in hours."""
        spans = self.times(np.asarray(positions) + 1) - self.times(positions)
        return spans.total_seconds().to_numpy() / 3600

    def stamps(self, positions: ArrayLike) -> pd.DatetimeIndex:
        """Start of each interval as the user sees it."""
        return self.shown(self.times(positions))

    def shown(self, instants: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """UTC instants as the user sees them: in the local zone, or with none."""
        return instants.tz_convert(self.zone)

    def instant(self, time: str | datetime) -> pd.Timestamp:
        """The UTC instant of a time that a user gave; one without an offset is local."""
        try:
            stamp = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        except ValueError:
            raise InputError(
                f"{time!r} is not a time. Write it as 2025-03-30 or 2025-03-30T10:00."
            ) from None
        if stamp.tz is None:
            return _instant_of(stamp, self.zone)
        return stamp.tz_convert("UTC").as_unit("us")

    @property
    def _origin(self) -> np.datetime64:
        return self.start.as_unit("us").to_datetime64()

    @property
    def _wall_origin(self) -> np.datetime64:
        return to_wall(pd.DatetimeIndex([self.start]), self.zone).as_unit("us").to_numpy()[0]


@lru_cache(maxsize=16)
def _instant_of(wall: pd.Timestamp, zone: str | None) -> pd.Timestamp:
    return from_wall(pd.DatetimeIndex([wall]), zone)[0]


@lru_cache(maxsize=256)
def _few_times(grid: Grid, positions: bytes) -> pd.DatetimeIndex:
    return grid._times(np.frombuffer(positions, np.int64))
