"""Stuck and dead meters: one value repeated for longer than the series has a habit of doing."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.readings import HIGH, LOW, MEDIAN, Readings, recent
from foreload.data.repairs import Repair

WARM_UP_DAYS = 14  # Two weekends, so that a weekly habit shows.
CHANCE = 1e-6  # Of a run this long by luck. Higher finds shorter runs, and false ones.
OFTEN = 0.03  # A series that starts a run after this share of its values has a habit of it.
RECURRING = 0.3  # So has one where this share of the repeats comes back a day or a week later.
HABIT_FACTOR = 3  # Times the habitual run: a long weekend must pass, a dead week must not.
ZERO_SHARE = 0.1  # Zeros are a habit if they make up this much of most days.
CLEAR_OF_ZERO = 0.05  # Share of the usual level that the load stays above, for a zero to be odd.
LEAP_SHARE = 0.15  # A load that changes by half in this share of its steps may well reach zero.
IDLE_SHARE = 0.8  # A meter that stands still for this much of most days may do so for any time.
PATIENCE_DAYS = 14  # After this long a flat load is believed, for as long as it stays flat.


class Runs:
    """The runs of equal readings. A gap does not end one."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        self.repeats = np.r_[False, readings.values[1:] == readings.values[:-1]]
        self.firsts = np.flatnonzero(~self.repeats)
        self.lengths = np.diff(self.firsts, append=len(readings))
        self.patience = readings.count(24 * PATIENCE_DAYS, at_least=6)

    @cached_property
    def number(self) -> Ints:
        """The run of each reading."""
        return np.cumsum(~self.repeats) - 1

    @cached_property
    def repeat_rate(self) -> Floats:
        """For each day, how often a new value was repeated. A long run counts only once."""
        seconds = self.repeats & np.r_[False, ~self.repeats[:-1]]
        count = self.readings.recent_count
        return np.minimum((count(seconds) + 0.5) / (count(~self.repeats) + 1), 0.9)

    @cached_property
    def usual_length(self) -> Floats:
        """For each day, the longest run that was usual before it."""
        ended = np.zeros(len(self.readings))
        ended[self.firsts[1:]] = np.minimum(self.lengths[:-1], self.patience)
        return recent(self.readings.daily(np.fmax, ended), HIGH)[0]

    @cached_property
    def chance_length(self) -> Floats:
        """For each day, the shortest run that is too long to be luck."""
        return np.maximum(3, 1 + np.ceil(np.log(CHANCE) / np.log(self.repeat_rate)))

    def recurs(self, flags: Bools) -> Bools:
        """For each day, whether flagged readings have been coming back at the same time."""
        readings = self.readings
        runs = readings.table(np.where(flags, self.number, np.nan))
        again = np.zeros(runs.shape, dtype=bool)
        for lag in (12,) if readings.step.unit == "month" else (1, 7):
            again[lag:] |= runs[lag:] > runs[:-lag]
        returns = readings.recent_count(again[readings.day, readings.slot])
        return returns > RECURRING * readings.recent_count(flags)

    def stuck_length(self) -> Floats:
        """For each day, the length at which a run that starts on it is a fault."""
        habit = (self.repeat_rate > OFTEN) | self.recurs(self.repeats)
        return np.fmax(self.chance_length, habit * HABIT_FACTOR * self.usual_length)

    def zero_is_odd(self) -> Bools:
        """For each day, whether even a single zero is out of character."""
        readings, zero = self.readings, self.readings.values == 0
        if not zero.any():
            return np.zeros(readings.n_days, dtype=bool)
        sizes = np.where(zero, np.nan, np.abs(readings.values))
        (lowest,) = recent(readings.daily(np.fmin, sizes), LOW)
        moves = np.abs(np.diff(sizes, prepend=np.nan))
        (resolution,) = recent(readings.daily(np.fmin, np.where(moves > 0, moves, np.nan)), LOW)
        (leaps,) = recent(readings.daily_mean(moves > sizes / 2), MEDIAN)
        # The load has a floor, and neither a coarse meter nor a usual move takes it to zero.
        clear = lowest > np.fmax(CLEAR_OF_ZERO * readings.level, 2 * resolution)
        clear &= leaps < LEAP_SHARE
        (share,) = recent(readings.daily_mean(zero), MEDIAN)
        return clear & (share < ZERO_SHARE) & ~self.recurs(zero)


def find_runs(readings: Readings) -> Iterator[Repair]:
    """Mask each run of the load from the reading that proves it a fault."""
    runs = Runs(readings)
    judge, earliest = (array[runs.firsts] for array in readings.judges(WARM_UP_DAYS))
    zero = readings.values[runs.firsts] == 0
    needed = np.where(zero & runs.zero_is_odd()[judge], 1, runs.stuck_length()[judge]).astype(int)
    (flat_share,) = recent(readings.daily_mean(runs.repeats), MEDIAN)
    faulty = (runs.lengths >= needed) & (earliest >= 0) & (needed <= runs.patience)
    faulty &= (flat_share[judge] < IDLE_SHARE) | (needed == 1)
    for run in np.flatnonzero(faulty).tolist():
        first, length = int(runs.firsts[run]), int(runs.lengths[run])
        known_at = int(max(readings.positions[first + needed[run] - 1] + 1, earliest[run]))
        periods: list[tuple[int, int | None]] = [(known_at, None)]
        if length > runs.patience:
            periods = [(known_at, int(readings.positions[first + runs.patience]) + 1)]
            if first + length < len(readings):
                periods.append((max(known_at, int(readings.positions[first + length]) + 1), None))
        kind = "dead" if zero[run] else "stuck"
        detail = f"reads {readings.values[first]:.10g}" + " throughout" * (length > 1)
        # A stuck meter repeats its last true reading, which stays.
        for start, stop in readings.spans(first + (kind == "stuck"), first + length):
            for begin, end in periods:
                if end is None or begin < end:
                    yield Repair(kind, start, stop, begin, withdrawn_at=end, detail=detail)
