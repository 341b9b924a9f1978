"""Stuck and dead meters: one value repeated for longer than the series has a habit of doing."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.closures import Closed, believed_closure
from foreload.data.cleaning.memory import HIGH, LOW, MEDIAN, recent
from foreload.data.cleaning.readings import Readings
from foreload.data.repairs import Change, Repair

WARM_UP_DAYS = 14  # Two weekends, so that a weekly habit shows.
CHANCE = 1e-6  # Of a run this long by luck. Higher finds shorter runs, and false ones.
RARELY = 0.015  # Below this share of values repeated, even one repeat is masked until cleared.
OFTEN = 0.03  # A series that starts a run after this share of its values has a habit of it.
RECURRING = 0.3  # So has one where this share of the repeats comes back a day or a week later.
HABIT_FACTOR = 3  # Times the habitual run: a long weekend must pass, a dead week must not.
ZERO_SHARE = 0.1  # Zeros are a habit if they make up this much of most days.
CLEAR_OF_ZERO = 0.05  # Share of the usual level that the load stays above, for a zero to be odd.
LEAP_SHARE = 0.15  # A load that changes by half in this share of its steps may well reach zero.
REST_HOURS = 24  # For which a load that often nears zero may stay at it.
IDLE_SHARE = 0.8  # A meter that stands still for this much of most days may do so for any time.
PATIENCE_DAYS = 14  # After this long a flat load is believed, for as long as it stays flat.
SHUT_SHARE = 0.5  # A flat load below this share of the usual lowest may be a site that is shut.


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

    @cached_property
    def habit(self) -> Bools:
        """For each day, whether runs have been a part of the load's nature."""
        return (self.repeat_rate > OFTEN) | self.recurs(self.repeats)

    @cached_property
    def stuck_length(self) -> Floats:
        """For each day, the length at which a run that starts on it is a fault."""
        return np.fmax(self.chance_length, self.habit * HABIT_FACTOR * self.usual_length)

    def zero_length(self) -> Floats:
        """For each day, the length at which a run of zeros is a fault: 1 if out of character."""
        readings, zero = self.readings, self.readings.values == 0
        if not zero.any():
            return self.stuck_length
        sizes = np.where(zero, np.nan, np.abs(readings.values))
        (lowest,) = recent(readings.daily(np.fmin, sizes), LOW)
        moves = np.abs(np.diff(sizes, prepend=np.nan))
        (resolution,) = recent(readings.daily(np.fmin, np.where(moves > 0, moves, np.nan)), LOW)
        (leaps,) = recent(readings.daily_mean(moves > sizes / 2), MEDIAN)
        (share,) = recent(readings.daily_mean(zero), MEDIAN)
        near = lowest <= np.fmax(CLEAR_OF_ZERO * readings.level, 2 * resolution)
        odd = (
            (lowest > 0) & ~near & (leaps < LEAP_SHARE) & (share < ZERO_SHARE) & ~self.recurs(zero)
        )
        # A load that comes down to zero and cannot pass it may rest there.
        resting = near & (readings.bounds[0] >= 0)
        return np.where(odd, 1, np.fmax(self.stuck_length, resting * readings.count(REST_HOURS)))


def find_runs(readings: Readings, closed: Closed) -> Iterator[Repair]:
    """Mask each run of the load from the reading that makes it suspect.

    A whole day of zeros is believed while it keeps to positions at which the site may be `closed`.
    A run that may be a shut site has its value as the `change`, and is never learned from.
    """
    runs = Runs(readings)
    reference, earliest = (array[runs.firsts] for array in readings.reference_days(WARM_UP_DAYS))
    zero = readings.values[runs.firsts] == 0
    needed = np.where(zero, runs.zero_length()[reference], runs.stuck_length[reference]).astype(int)
    rare = (runs.repeat_rate < RARELY) & ~runs.habit
    suspect = np.where(rare[reference] & ~zero, np.minimum(needed, 2), needed)
    (flat_share,) = recent(readings.daily_mean(runs.repeats), MEDIAN)
    faulty = (runs.lengths >= suspect) & (earliest >= 0) & (needed <= runs.patience)
    faulty &= (flat_share[reference] < IDLE_SHARE) | (needed == 1)
    for run in np.flatnonzero(faulty).tolist():
        first, length = int(runs.firsts[run]), int(runs.lengths[run])
        kind = "dead" if zero[run] else "stuck"
        detail = f"reads {readings.values[first]:.10g}" + " throughout" * (length > 1)
        value, lowest = float(readings.values[first]), readings.bounds[0][reference[run]]
        change = Change(0, value) if zero[run] or 0 < value < SHUT_SHARE * lowest else None
        periods = _periods(runs, run, suspect[run], needed[run], shut=change is not None)
        if zero[run] and (believed := believed_closure(readings, first, length, closed)):
            periods = _interrupted(periods, *believed)
        for begin, withdrawn_at in periods:
            known_at = max(begin, int(earliest[run]))
            if withdrawn_at is None or known_at < withdrawn_at:
                # A stuck meter repeats its last true reading, which stays.
                for start, stop in readings.spans(first + (change is None), first + length):
                    yield Repair(
                        kind, start, stop, known_at, None, withdrawn_at, True, detail, change
                    )


def _periods(
    runs: Runs, run: int, suspect: int, needed: int, shut: bool
) -> list[tuple[int, int | None]]:
    """The cuts from and up to which a run is masked."""
    first, length = runs.firsts[run], runs.lengths[run]

    def arrival(count: int) -> int:
        return int(runs.readings.positions[first + count - 1]) + 1

    ended = arrival(length + 1) if run + 1 < len(runs.firsts) else None
    if shut or length <= runs.patience:
        return [(arrival(suspect), ended if length < needed else None)]
    return [(arrival(suspect), arrival(runs.patience + 1)), *([(ended, None)] if ended else [])]


def _interrupted(
    periods: list[tuple[int, int | None]], start: int, stop: int | None
) -> list[tuple[int, int | None]]:
    """What is left of the periods outside the cuts from `start` up to `stop`."""
    before = [(begin, min(end or start, start)) for begin, end in periods]
    return before + [(max(begin, stop), end) for begin, end in periods if stop is not None]
