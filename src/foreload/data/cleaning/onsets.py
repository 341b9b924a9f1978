"""Where the load leaves its usual course abruptly, and from which reading on that is evident."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foreload.arrays import Floats
from foreload.data.cleaning.memory import HIGH, recent
from foreload.data.cleaning.usual import UsualLoad

LEAST_SHARE = 0.15  # Of the level. The models follow a smaller change soon enough.
# Readings lie so many tolerances outside the range of their time of day, on average for so many
# hours. Lower finds smaller events, and takes odd days for them.
DEPARTURES = ((0.5, 3.0), (6, 1.1), (24, 0.45))
LARGEST_PART = 1.8  # Times its share, so that no few readings can carry a long span.
# This share of the departure must come within so many hours. Weather moves a load more slowly.
ABRUPT_SHARE, ABRUPT_HOURS = 0.6, 2
SEARCH_HOURS = 24  # How long before such a span it may have begun.
# Or the error jumps within an hour by so many times what it does on one day in ten, and holds.
JUMP, HOLD_HOURS = 2.0, 3


class Onset(NamedTuple):
    """An event begins at reading number `first`, and is evident at number `seen`."""

    first: int
    seen: int
    sharp: bool


def find_onsets(usual: UsualLoad, since: int, stop: int) -> list[Onset]:
    """Those that are evident at the readings from `since` up to `stop`, in that order."""
    errors = usual.readings.values - usual.expected
    found = [*_jumps(usual, errors), *_departures(usual, errors, since)]
    found = [onset for onset in found if since <= onset.seen < stop]
    return sorted(found, key=lambda onset: (onset.seen, not onset.sharp, onset.first))


def _jumps(usual: UsualLoad, errors: Floats) -> Iterator[Onset]:
    readings = usual.readings
    lag, hold = readings.count(1), readings.count(HOLD_HOURS, at_least=3)
    if readings.step.per_day == 1 or len(readings) <= lag:
        return
    adjacent = readings.positions[lag:] - readings.positions[:-lag] == lag
    plain = readings.values - usual.profile
    jumps = np.r_[np.zeros(lag), np.where(adjacent, plain[lag:] - plain[:-lag], np.nan)]
    # What is expected is renewed at midnight, so there the load itself must make the jump.
    moves = np.r_[np.zeros(lag), readings.values[lag:] - readings.values[:-lag]]
    new_day = np.r_[np.zeros(lag, bool), readings.day[lag:] != readings.day[:-lag]]
    jumps[new_day & (moves * np.sign(jumps) < ABRUPT_SHARE * np.abs(jumps))] = 0
    (largest,) = recent(readings.daily(np.fmax, np.abs(jumps)), HIGH)
    size = np.minimum(usual.level, np.abs(usual.expected))
    limit = np.maximum(JUMP * largest[readings.day], LEAST_SHARE * size) + 0 * usual.tolerance
    for row in np.flatnonzero((np.abs(jumps) > limit)[: 1 - hold]).tolist():
        before = errors[row - lag]
        held = (plain[row : row + hold] - plain[row - lag]) / jumps[row] >= ABRUPT_SHARE
        # A jump toward the usual load is the end of something.
        if held.all() and abs(before) < abs(errors[row]) / 2:
            yield Onset(row, row + hold - 1, sharp=True)


def _departures(usual: UsualLoad, errors: Floats, since: int) -> Iterator[Onset]:
    readings, tolerance = usual.readings, usual.tolerance
    for sign, edge in ((1, usual.high), (-1, usual.low)):
        away = np.nan_to_num(sign * errors)
        outside = np.minimum(sign * (readings.values - edge), away - tolerance) / tolerance
        outside = np.where(away > LEAST_SHARE * usual.level, np.nan_to_num(outside), 0).clip(0)
        for hours, size in DEPARTURES:
            count = readings.count(hours, at_least=2)
            sums = np.cumsum(np.minimum(outside, size * (LARGEST_PART if count > 3 else 1)))
            means = (sums - np.r_[np.zeros(count), sums][: len(sums)]) / count
            rows = np.flatnonzero((means > size - 1e-9) & (outside > 0))
            rows = rows[rows >= since]
            # A span that stays far out is looked at again once an hour.
            again = readings.positions[rows] % readings.count(1) == 0
            for row in rows[again | (np.diff(rows, prepend=-2) > 1)].tolist():
                if (first := _abrupt_start(usual, sign, away, row, count)) is not None:
                    yield Onset(first, row, sharp=False)


def _abrupt_start(usual: UsualLoad, sign: int, away: Floats, row: int, count: int) -> int | None:
    """The first reading of the departure that the `count` readings up to `row` show."""
    near = usual.readings.count(ABRUPT_HOURS)
    back = max(row + 1 - count - usual.readings.count(SEARCH_HOURS), 1)
    size = away[max(row + 1 - count, 0) : row + 1].mean()
    # It is the one that best divides the readings into usual ones and ones of that size.
    gain = np.cumsum((np.minimum(away[back : row + 1], 2 * size) - size / 2)[::-1])[::-1]
    first = back + int(gain[:-1].argmax())
    around = slice(max(first - near, 0), min(first + near, row + 1))
    plain = np.nan_to_num(sign * (usual.readings.values[around] - usual.profile[around]))
    before, after = np.split(plain, [first - around.start])
    rise = min(after.mean() - before.mean(), away[first : around.stop].mean())
    return first if rise >= ABRUPT_SHARE * np.median(away[first : row + 1]) else None
