"""Spikes: a jump that the time of day does not explain, followed soon by a jump back.

A real peak builds and fades, or lasts. Since only later readings can tell, a jump is masked at
once, and the verdict is withdrawn when they show it to be real.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.habits import largest
from foreload.data.cleaning.memory import MEDIAN, MEMORY_DAYS, recent
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.runs import Runs

WARM_UP_DAYS = 7
TAIL = 0.18  # Share of days left off each end of a slot's usual change: faults, but not weekends.
JUMP_SPREADS = 6  # In usual spreads of that change. Lower finds more spikes, real ones too.
JUMP_SHARE = 0.15  # Of the level. A smaller spike does little harm.
SMOOTH = 0.055  # The spread, as a share of the level, up to which a jump alone is suspect.
ROUGH = 0.16  # The spread from which bursts are the nature of the series.
STEPPED = 0.2  # A series that repeats this share of its values moves in steps, so is rough too.
MARGIN, ROUGH_MARGIN = 0.5, 4  # Recent ranges by which the others must leave their range.
SPIKE_HOURS = 3  # A jump that holds for longer is real. More would mask short real events.
# The load is back once its offset is below this share of a jump's allowance, or of the one before.
BACK_OF_LIMIT, BACK_OF_LAST = 0.75, 0.15
FADING = 0.6  # If it then still keeps this share of the offset before, it faded, so it was real.


class Spike(NamedTuple):
    """The readings from index `first` up to `stop`, masked between two cutoffs."""

    first: int
    stop: int
    known_at: int
    withdrawn_at: int | None
    size: float  # The largest departure from the usual course.


def find_spikes(readings: Readings) -> Iterator[Spike]:
    if len(readings) < WARM_UP_DAYS:
        return
    values, positions = readings.values, readings.positions
    warm_up = WARM_UP_DAYS * (1 if readings.step.per_day > 1 else 2)
    reference, earliest = readings.reference_days(warm_up)
    jumps, limit = _jumps(readings, reference)
    suspects = np.flatnonzero(jumps & (earliest >= 0))
    if not len(suspects):
        return
    days = np.unique(reference[suspects])
    low, profile, high = recent(readings.table(values), TAIL, MEDIAN, 1 - TAIL, days=days)

    def unusual(rows: Ints) -> Floats:
        cells = reference[suspects], readings.slot[rows]
        return np.maximum(values[rows] - high[cells], low[cells] - values[rows])

    # A jump back toward the usual values is the end of something, not the start.
    ending = unusual(suspects - 1) > np.maximum(unusual(suspects), limit[suspects] / 2)
    settled = 0
    for first in suspects[~ending].tolist():
        if first < settled:
            continue
        day = reference[first]
        length, real = _follow(readings, first, profile[day], limit[first])
        if not length:
            continue
        settled = first + length + 1
        known_at = int(max(positions[first] + 1, earliest[first]))
        withdrawn_at = int(positions[first + length]) + 1 if real else None
        rows = np.arange(first - 1, first + length)
        offsets = values[rows] - profile[day, readings.slot[rows]]
        yield Spike(
            first, first + length, known_at, withdrawn_at, largest(offsets[1:] - offsets[0])
        )


def _jumps(readings: Readings, reference: Ints) -> tuple[Bools, Floats]:
    """Flag the changes that exceed what is usual at their slot, and give each one's allowance."""
    apart = np.diff(readings.positions, prepend=readings.positions[0] - 1)
    change = np.diff(readings.values, prepend=np.nan)
    changes = readings.table(np.where(apart == 1, change, np.nan))
    least, most = recent(changes, TAIL, 1 - TAIL)
    widths = most - least
    spread = np.nansum(widths, axis=1) / np.maximum(np.isfinite(widths).sum(axis=1), 1)

    size = np.fmax(readings.level[reference], np.abs(np.r_[0, readings.values[:-1]]))
    limit = np.maximum(JUMP_SPREADS * spread[reference], JUMP_SHARE * size)
    limit *= np.minimum(np.sqrt(apart), 2)  # The load drifts during a gap.
    rise = change - np.maximum(most[reference, readings.slot], 0)
    fall = np.minimum(least[reference, readings.slot], 0) - change
    jumps = (np.maximum(rise, fall) > limit) & (apart <= readings.count(24 * 7))
    jumps &= _beyond_character(readings, reference, spread)

    # A jump that came at this time of the week in half of the last weeks is a habit.
    days = readings.day[jumps, None] - np.arange(7, MEMORY_DAYS + 1, 7)
    earlier = np.where(days >= 0, changes[days.clip(0), readings.slot[jumps, None]], np.nan)
    alike = (earlier / change[jumps, None] > 0.5).sum(axis=1)
    jumps[jumps] = 2 * alike < np.maximum(np.isfinite(earlier).sum(axis=1), 1)
    return jumps, limit


def _beyond_character(readings: Readings, reference: Ints, spread: Floats) -> Bools:
    """Whether a jump to each value would be odd: the rougher the series, the farther it must go."""
    level, (low, high) = readings.level, readings.bounds
    rough = (spread >= ROUGH * level) | (Runs(readings).repeat_rate > STEPPED)
    smooth = ~rough & (spread < SMOOTH * level)
    reach = np.where(rough, ROUGH_MARGIN * np.fmax(high - low, level), MARGIN * (high - low))
    if readings.step.per_day == 1:  # A holiday or a hot day is then a single reading.
        smooth[:], reach = False, np.fmax(reach, level)
    outside = readings.outside(reach, reference)
    return smooth[reference] | (outside & (level > 0)[reference])


def _follow(readings: Readings, first: int, profile: Floats, limit: float) -> tuple[int, bool]:
    """For how many readings a jump holds, and whether the one after them shows it to be real."""
    values, positions = readings.values, readings.positions

    def offset(at: int) -> float:
        return values[at] - profile[readings.slot[at]]

    base = offset(first - 1)
    last = abs(offset(first) - base)
    if not last > limit:  # The usual profile explains it.
        return 0, False
    longest = readings.count(SPIKE_HOURS, at_least=2 if readings.step.per_day > 1 else 1)
    for at in range(first + 1, len(values)):
        away = abs(offset(at) - base)
        if positions[at] - positions[at - 1] > 2 * longest:
            return at - first, False
        if away < max(BACK_OF_LIMIT * limit, BACK_OF_LAST * last):
            faded = away > FADING * last
            return at - first, faded
        if at - first >= longest:
            return at - first, True
        last = away
    return len(values) - first, False
