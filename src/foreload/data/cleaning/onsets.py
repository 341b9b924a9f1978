"""Where the load leaves its usual course abruptly, and from which reading on that is evident."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foreload.arrays import Floats
from foreload.data.cleaning.memory import HIGH, LOW, MEMORY_DAYS, recent
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.usual import UsualLoad

LEAST_SHARE = 0.15  # Of the level. The models follow a smaller change soon enough.
# Readings lie so many tolerances outside the range of their time of day, on average for so many
# hours. Lower finds smaller events, and takes odd days for them.
DEPARTURES = ((0.5, 3.0), (6, 1.1), (24, 0.45))
LARGEST_PART = 1.8  # Times its share, so that no few readings can carry a long span.
# This share of the departure must come within so many hours. Weather moves a load more slowly.
ABRUPT_SHARE, ABRUPT_HOURS = 0.6, 2
SEARCH_HOURS = 24  # How long before such a span it may have begun.
# Or the load jumps within an hour, and holds. The jump passes the usual changes at its time of day
# by so many times their range, and by so many times what any jump of one day in ten does.
JUMP_RANGES, JUMP_OF_DAY, HOLD_HOURS = 1.0, 1.7, 3
JUMP_SHARE = 0.19  # Of the load before it. A thunderstorm can take a sixth within the hour.
RETURNING = 0.6  # The factor on all these limits for a move back toward a level that was just left.


class Onset(NamedTuple):
    """An event begins at reading number `first`, and is evident at number `seen`."""

    first: int
    seen: int
    jump_error: float | None = None  # If it began with a jump: how well that gives its size.


def find_onsets(usual: UsualLoad, since: int, stop: int, back: Floats) -> list[Onset]:
    """Those that are evident at the readings from `since` up to `stop`, in that order.

    `back` is, for each reading, the sign of the way to a level that was just left, or 0.
    """
    errors = usual.readings.values - usual.expected
    found = [*_jumps(usual, errors, back), *_departures(usual, errors, since, back)]
    found = [onset for onset in found if since <= onset.seen < stop]
    return sorted(found, key=lambda onset: (onset.seen, onset.jump_error is None, onset.first))


def _jumps(usual: UsualLoad, errors: Floats, back: Floats) -> Iterator[Onset]:
    readings = usual.readings
    lag, hold = readings.count(1), readings.count(HOLD_HOURS, at_least=3)
    if readings.step.per_day == 1 or len(readings) <= lag:
        return
    adjacent = readings.positions[lag:] - readings.positions[:-lag] == lag

    def hourly_change(values: Floats) -> Floats:
        return np.r_[np.full(lag, np.nan), np.where(adjacent, values[lag:] - values[:-lag], np.nan)]

    plain, moves = readings.values - usual.profile, hourly_change(readings.values)
    low, high = _usual_changes(readings, moves)
    beyond, jumps = moves - np.clip(moves, low, high), hourly_change(plain)
    (largest,) = recent(readings.daily(np.fmax, np.abs(beyond)), HIGH)
    ease = np.where(back * jumps > 0, RETURNING, 1)
    limit = np.fmax(JUMP_RANGES * (high - low), JUMP_OF_DAY * largest[readings.day])
    least = JUMP_SHARE * np.abs(readings.values - moves)
    limit = np.maximum(limit, ABRUPT_SHARE * least)
    sharp = (beyond * np.sign(jumps) > ease * limit) & (np.abs(jumps) > ease * least)
    for row in np.flatnonzero((sharp & ~np.isnan(usual.tolerance))[: 1 - hold]).tolist():
        held = (plain[row : row + hold] - plain[row - lag]) / jumps[row] >= ABRUPT_SHARE
        # A jump back to the usual load is the end of something.
        if held.all() and abs(errors[row - lag]) < abs(errors[row]) + usual.tolerance[row]:
            yield Onset(row, row + hold - 1, float(high[row] - low[row]) / 2)


def _usual_changes(readings: Readings, moves: Floats) -> tuple[Floats, Floats]:
    """The range of the `moves` at each reading's time of day.

    After a clock change it takes in the hours beside it, as timers may keep the old time.
    """
    ahead = readings.day * readings.step.per_day + readings.slot - readings.positions
    changed = ahead != ahead[np.searchsorted(readings.day, readings.day - MEMORY_DAYS)]
    low, high = recent(readings.table(moves), LOW, HIGH)
    hours = np.outer([-1, 0, 1], readings.count(1) * changed)
    beside = readings.day, (readings.slot + hours) % low.shape[1]
    return np.fmin.reduce(low[beside]), np.fmax.reduce(high[beside])


def _departures(usual: UsualLoad, errors: Floats, since: int, back: Floats) -> Iterator[Onset]:
    readings, tolerance = usual.readings, usual.tolerance
    for sign, edge in ((1, usual.high), (-1, usual.low)):
        away = np.nan_to_num(sign * errors)
        ease = np.where(back == sign, RETURNING, 1)
        beyond = np.where(back == sign, np.inf, sign * (readings.values - edge))
        outside = np.minimum(beyond, away - ease * tolerance) / (ease * tolerance)
        outside = np.where(away > ease * LEAST_SHARE * usual.level, np.nan_to_num(outside), 0).clip(
            0
        )
        for hours, size in DEPARTURES:
            count = readings.count(hours, at_least=2)
            sums = np.cumsum(np.minimum(outside, size * (LARGEST_PART if count > 3 else 1)))
            means = (sums - np.r_[np.zeros(count), sums][: len(sums)]) / count
            rows = np.flatnonzero((means > size - 1e-9) & (outside > 0))
            rows = rows[rows >= since]
            # A span that stays far out is looked at again once an hour.
            again = readings.positions[rows] % readings.count(1) == 0
            for row in rows[again | (np.diff(rows, prepend=-2) > 1)].tolist():
                first = _start(usual, away, row, count)
                if back[row] == sign and row > since:  # A return may build up slowly.
                    yield Onset(max(first, since), row)
                elif _is_abrupt(usual, sign, away, first, row):
                    yield Onset(first, row)


def _start(usual: UsualLoad, away: Floats, row: int, count: int) -> int:
    """The first reading of the departure that the `count` readings up to `row` show."""
    back = max(row + 1 - count - usual.readings.count(SEARCH_HOURS), 1)
    size = away[max(row + 1 - count, 0) : row + 1].mean()
    # It is the one that best divides the readings into usual ones and ones of that size.
    gain = np.cumsum((np.minimum(away[back : row + 1], 2 * size) - size / 2)[::-1])[::-1]
    return back + int(gain[:-1].argmax())


def _is_abrupt(usual: UsualLoad, sign: int, away: Floats, first: int, row: int) -> bool:
    near = usual.readings.count(ABRUPT_HOURS)
    around = slice(max(first - near, 0), min(first + near, row + 1))
    plain = np.nan_to_num(sign * (usual.readings.values[around] - usual.profile[around]))
    before, after = np.split(plain, [first - around.start])
    rise = min(after.mean() - before.mean(), away[first : around.stop].mean())
    return bool(rise >= ABRUPT_SHARE * np.median(away[first : row + 1]))
