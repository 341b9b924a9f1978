"""Spikes: a jump that the time of day does not explain, followed soon by a jump back.

A real peak builds and fades, or lasts. Since only later readings can tell, a jump is masked at
once, and the verdict is withdrawn when they show it to be real.
"""

from collections.abc import Iterator

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.readings import HIGH, LOW, MEDIAN, Readings, recent
from foreload.data.cleaning.runs import Runs
from foreload.data.repairs import Repair

WARM_UP_DAYS = 7
JUMP_SPREADS = 4  # In usual spreads of the change at a slot. Lower finds more, real ones too.
JUMP_SHARE = 0.15  # Of the level. A smaller spike does little harm.
SMOOTH = 0.08  # The spread, as a share of the level, up to which a jump alone is suspect.
ROUGH = 0.25  # The spread from which bursts are the nature of the series.
MARGINS = (
    0.5,
    4,
)  # Recent ranges by which a less smooth, and a rough, series must leave its range.
STEPPED = 0.2  # A series that repeats this share of its values moves in steps, so is rough.
SPIKE_HOURS = 3  # A jump that lasts longer is real: longer would mask short real events.
GROSS, GROSS_HOURS = (
    5,
    72,
)  # Unless it is to this many times the recent extreme; then it has longer.


def find_spikes(readings: Readings) -> Iterator[Repair]:
    """Mask the spikes of the load."""
    if len(readings) < WARM_UP_DAYS:
        return
    values, slot = readings.values, readings.slot
    sub_daily = readings.step.per_day > 1
    judge, earliest = readings.judges(WARM_UP_DAYS if sub_daily else 2 * WARM_UP_DAYS)
    apart = np.diff(readings.positions, prepend=readings.positions[0] - 1)
    change = np.diff(values, prepend=np.nan)
    least, most = recent(readings.table(np.where(apart == 1, change, np.nan)), LOW, HIGH)
    widths = most - least
    spread = np.nansum(widths, axis=1) / np.maximum(np.isfinite(widths).sum(axis=1), 1)

    size = np.fmax(readings.level[judge], np.abs(np.r_[0, values[:-1]]))
    limit = np.maximum(JUMP_SPREADS * spread[judge], JUMP_SHARE * size)
    limit *= np.minimum(np.sqrt(apart), 2)  # The load drifts during a gap.
    jump = np.maximum(change - most[judge, slot].clip(0), least[judge, slot].clip(None, 0) - change)
    suspect = (jump > limit) & (earliest >= 0) & (apart <= readings.count(24 * 7))
    suspect &= _beyond_character(readings, judge, spread)
    if not suspect.any():
        return

    # Only the few days with a suspect need a profile.
    (profile,) = recent(readings.table(values), MEDIAN)
    extreme = np.fmax(*np.abs(readings.bounds))
    settled = 0
    for first in np.flatnonzero(suspect).tolist():
        if first < settled:
            continue
        gross = abs(values[first]) > GROSS * extreme[judge[first]]
        longest = (
            readings.count(GROSS_HOURS, 2) if gross else readings.count(SPIKE_HOURS, 1 + sub_daily)
        )
        around = slice(first - 1, first + longest + 1)
        offsets = (values[around] - profile[judge[first], slot[around]]).tolist()
        # A jump toward the usual profile is the end of something, not the start.
        if not (abs(offsets[1]) > abs(offsets[0]) and abs(offsets[1] - offsets[0]) > limit[first]):
            continue
        length, real = _follow(offsets, readings.positions[around], longest, limit[first])
        known_at = int(max(readings.positions[first] + 1, earliest[first]))
        settled = first + length + 1
        withdrawn_at = int(readings.positions[first + length]) + 1 if real else None
        if withdrawn_at is None or known_at < withdrawn_at:
            detail = f"jumps from {values[first - 1]:.6g} to {values[first]:.6g}"
            for start, stop in readings.spans(first, first + length):
                yield Repair("spike", start, stop, known_at, None, withdrawn_at, detail=detail)


def _beyond_character(readings: Readings, judge: Ints, spread: Floats) -> Bools:
    """Whether a jump to each value would be odd: the rougher the series, the farther it must go."""
    rough = (spread >= ROUGH * readings.level) | (Runs(readings).repeat_rate > STEPPED)
    low, high = readings.bounds
    reach = np.where(rough, MARGINS[1], MARGINS[0]) * np.fmax(high - low, rough * readings.level)
    smooth = ~rough & (spread < SMOOTH * readings.level)
    if readings.step.per_day == 1:  # A holiday or a hot day is then a single reading.
        smooth[:], reach = False, np.fmax(reach, readings.level)
    outside = (readings.values > (high + reach)[judge]) | (readings.values < (low - reach)[judge])
    return smooth[judge] | (outside & (readings.level > 0)[judge])


def _follow(offsets: list[float], positions: Ints, longest: int, limit: float) -> tuple[int, bool]:
    """How many readings a jump holds for, and whether the next one shows it to be real.

    `offsets` are from the usual profile, beginning with the reading before the jump.
    """
    away = [abs(offset - offsets[0]) for offset in offsets[1:]]
    for length in range(1, len(away)):
        if positions[length + 1] - positions[length] > 2 * longest:
            return length, False
        if away[length] < max(0.75 * limit, 0.15 * away[length - 1]):
            return length, away[length] > 0.6 * away[length - 1]
    return min(len(away), longest), len(away) > longest
