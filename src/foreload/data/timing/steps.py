"""The step of a series, and any change of it partway."""

import re

import numpy as np

from foreload.arrays import Ints
from foreload.data.grid import MINUTES_PER_DAY, Step
from foreload.data.timing.instants import DAY, HOUR, MINUTE, SECOND, commonest, is_even
from foreload.errors import InputError
from foreload.wording import quoted

_SPELLINGS = {
    "m|t|mins?|minutes?": Step(1),
    "h|hours?|hourly": Step(60),
    "d|days?|daily": Step(1, "day"),
    "w|weeks?|weekly": Step(1, "week"),
    "mo|ms|months?|monthly": Step(1, "month"),
    "y|years?|yearly": Step(12, "month"),
}
_MONTH = Step(1, "month").minutes
_USUAL_MINUTES = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720])
_JITTER = 0.07  # A gap this close to a usual step, as a share of it, is that step.
# Equal gaps in a row that show another step. Lost rows can look like a longer one, never a shorter.
_RUN_OF_LONGER, _RUN_OF_SHORTER = 12, 3


def parse_step(text: str) -> Step:
    """A step as users type it: 15min, 1h, 1d, 1w or 1mo."""
    found = re.fullmatch(r"(\d{0,4}) ?([a-z]+)", str(text).strip().lower())
    for spelling, step in _SPELLINGS.items():
        if found and re.fullmatch(spelling, found[2]) and (count := int(found[1] or 1)):
            if step.unit == "month":
                return Step(count * step.count, "month")
            return step_of(count * step.minutes)
    raise InputError(f"{quoted(text)} is not a step. Write it as 15min, 1h, 1d, 1w or 1mo.")


def step_of(minutes: int) -> Step:
    """The step with this nominal length."""
    for unit in ("month", "week", "day"):
        count, rest = divmod(minutes, Step(1, unit).minutes)
        if not rest:
            return Step(count, unit)
    return Step(minutes)


def gaps_in_minutes(times: Ints) -> Ints:
    """Nominal gaps between ascending instants: 23 hours are a day, and February is a month."""
    gaps = np.diff(times)
    minutes = (gaps + 30 * SECOND) // MINUTE
    long = np.flatnonzero(gaps >= 22 * HOUR)
    days = (gaps[long] + DAY // 2) // DAY
    months = np.round(days * MINUTES_PER_DAY / _MONTH).astype(np.int64)
    monthly = (days >= 28) & (np.abs(days - months * _MONTH / MINUTES_PER_DAY) < 2.5)
    whole = np.abs(gaps[long] - days * DAY) <= 2 * HOUR
    nominal = np.where(monthly, months * _MONTH, days * MINUTES_PER_DAY)
    minutes[long] = np.where(whole, nominal, minutes[long])
    return minutes


def find_step(times: Ints) -> Step | None:
    """The commonest step of ascending instants; None if there is one instant, or it is seconds."""
    if len(times) < 2:
        return None
    if is_even(times, times[1] - times[0]):
        times = times[:3]
    gaps = gaps_in_minutes(times)
    minutes = commonest(gaps)
    if minutes == 0 or (minutes == 1 and np.median(np.diff(times)) < 50 * SECOND):
        return None
    if minutes == _MONTH and (np.diff(times) // HOUR + 2 < 29 * 24).all() and len(gaps) > 1:
        return Step(4, "week")
    nearest = _USUAL_MINUTES[np.abs(_USUAL_MINUTES - minutes).argmin()]
    return step_of(int(nearest) if abs(nearest - minutes) <= _JITTER * nearest else minutes)


def is_uneven(times: Ints) -> bool:
    """Whether no step accounts for a clear majority of the gaps between ascending instants."""
    gaps = gaps_in_minutes(times)
    return len(gaps) > 3 and bool(np.mean(gaps == commonest(gaps)) < 0.55 or not commonest(gaps))


def lengths_in_minutes(times: Ints, step: Step) -> Ints | None:
    """The length of the interval that starts at each instant, if it is not `step` throughout."""
    if step.minutes > MINUTES_PER_DAY or len(times) < 2 or is_even(times, step.minutes * MINUTE):
        return None
    gaps = gaps_in_minutes(times)
    starts = np.flatnonzero(np.diff(gaps, prepend=-1))
    sizes, runs = gaps[starts], np.diff(starts, append=len(gaps))
    longer = (sizes % step.minutes == 0) & (MINUTES_PER_DAY % np.maximum(sizes, 1) == 0)
    shorter = step.minutes % np.maximum(sizes, 1) == 0
    trusted = (sizes > 0) & (
        longer & (runs >= _RUN_OF_LONGER) | shorter & (runs >= _RUN_OF_SHORTER)
    )
    if (sizes[trusted] == step.minutes).all():
        return None
    # A row between trusted runs goes on with the step before it, unless its gap is too short.
    sure = np.flatnonzero(np.repeat(trusted, runs))
    before = np.searchsorted(sure, np.arange(len(times)), "right") - 1
    earlier, later = (gaps[sure[np.clip(at, 0, len(sure) - 1)]] for at in (before, before + 1))
    off_phase = (times - times[sure[np.maximum(before, 0)]] + 30 * SECOND) // MINUTE % earlier != 0
    too_short = (np.append(gaps, earlier[-1]) < earlier) | off_phase & (earlier < MINUTES_PER_DAY)
    return np.where(too_short, np.minimum(earlier, later), earlier)
