"""What one meter's stamps and loads, around a zone's clock changes, show of how it keeps time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.timing.instants import (
    DAY,
    HOUR,
    MINUTE,
    NO_TIME,
    commonest,
    in_order,
    instants_of,
)
from foreload.data.timing.zones import both_instants, longitude_of, standard_offset

# Two weeks on each side of a change's day are compared. More are steadier, but the season moves on.
_SIDES = np.array([-14, 0, 1, 15]) * DAY
# The mornings must be so alike once shifted, and so much closer than unshifted. Looser bounds
# recognise more single buildings, and begin to mistake meters on the local clock.
_LEAST_LIKENESS, _MOST_DISTANCE = 0.85, 0.5
_QUIETEST_HOUR = 3  # When the hour of least load usually starts, by the local clock.
_TELLING_OFFSET = 3 * HOUR  # That hour varies too much to tell UTC from a nearer standard time.
_NOON_SLACK = 0.75  # In hours: a site may lie so far east or west of its zone's main city.


def shows_ends(wall: Ints, zone: str) -> bool:
    """Whether the skipped and the doubled stamps come a step late, as those of ends do."""
    changed = np.array(list(_changes(wall, zone)), np.int64) // DAY
    near = wall[np.isin(wall // DAY, [changed, changed + 1])]
    return _misfits(near - 1, zone) < _misfits(near, zone)


def shows_local_clock(wall: Ints, zone: str) -> bool:
    """Whether some day of a clock change has as many more or fewer stamps as it has hours."""
    return any(
        within * DAY == before * (DAY + gain) for before, within, gain in _day_counts(wall, zone)
    )


def misses_clock_change(wall: Ints, zone: str) -> bool:
    """Whether some day of a clock change has just as many stamps as the day before it."""
    return any(within == before for before, within, _ in _day_counts(wall, zone))


def _day_counts(wall: Ints, zone: str) -> Iterator[tuple[int, int, int]]:
    """For each clock change: the stamps of the day before and of its own, and the time it gains."""
    for day, gain in _changes(wall, zone).items():
        before, within = (
            int(np.count_nonzero((wall >= at) & (wall < at + DAY))) for at in (day - DAY, day)
        )
        if before:
            yield before, within, gain


def sun_shows_utc(wall: Ints, radiation: Floats, zone: str) -> bool:
    """Whether the middle of the day's sunshine falls where it would by UTC, and not by the zone."""
    longitude, known = longitude_of(zone), radiation >= 0
    wall, radiation = wall[known], radiation[known]
    if longitude is None or len(np.unique(wall // HOUR % 24)) < 24 or np.ptp(wall) < 7 * DAY:
        return False
    middles = wall + commonest(np.diff(in_order(wall))) // 2
    season = 2 * np.pi * (wall / DAY - 80) / 365.2422
    equation_of_time = (9.87 * np.sin(2 * season) - 7.67 * np.sin(season + 1.37)) * MINUTE
    solar = middles + longitude / 15 * HOUR + equation_of_time - 12 * HOUR

    def hours_from_noon(times: Floats) -> float:
        turn = np.sum(radiation * np.exp(2j * np.pi * (times % DAY) / DAY))
        peaked = abs(turn) > 0.6 * radiation.sum()  # A day's total on every row shows no noon.
        return float(abs(np.angle(turn))) * 12 / np.pi if peaked else np.nan

    as_local = hours_from_noon(solar - (wall - instants_of(wall, zone)))
    return as_local > _NOON_SLACK and as_local > 1.5 * hours_from_noon(solar)


def likely_fixed_offset(wall: Ints, loads: Floats, zone: str) -> int | None:
    """A guess at the stamps' UTC offset, if they take no part in the zone's summer time.

    Every day then has 24 hours, but so it has in a file of local times that was padded. The load
    tells them apart: people follow the local clock, so in summer they act an hour sooner by the
    stamps. Only mornings are compared, since evenings follow the sun as much as the clock.
    """
    order = np.argsort(wall, kind="stable")
    wall, loads, pairs = wall[order], loads[order], []
    for day, gain in _changes(wall, zone).items():
        first, opens, closes, stop = np.searchsorted(wall, day + _SIDES)
        if abs(gain) != HOUR or closes - opens != opens - np.searchsorted(wall, day - DAY):
            continue
        before = _usual_day(wall[first:opens], loads[first:opens])
        after = _usual_day(wall[closes:stop], loads[closes:stop])
        winter, summer = (after, before) if gain > 0 else (before, after)
        if winter is not None and summer is not None:
            pairs.append((winter, summer))
    if not pairs:
        return None
    winter, summer = np.array(pairs).swapaxes(0, 1)
    quietest = int(winter.mean(0).argmin())
    morning = (quietest + np.arange(-1, 12)) % 24
    unshifted, shifted = (_likeness(winter[:, morning], summer[:, morning - h]) for h in (0, 1))
    if shifted < _LEAST_LIKENESS or 1 - shifted > _MOST_DISTANCE * (1 - unshifted):
        return None
    standard = standard_offset(zone)
    if abs(standard) < _TELLING_OFFSET:
        return 0

    def oddness(offset: int) -> float:
        return abs((quietest + (standard - offset) / HOUR - _QUIETEST_HOUR + 12) % 24 - 12)

    return min((0, standard), key=oddness)


def _changes(wall: Ints, zone: str) -> dict[int, int]:
    """The midnight that opens each day of a clock change, and the time that the day gains."""
    if not len(wall):
        return {}
    days = np.arange(wall.min() // DAY - 1, wall.max() // DAY + 2) * DAY
    gains = np.diff(instants_of(days, zone)) - DAY
    return {int(days[at]): int(gains[at]) for at in np.flatnonzero(gains)}


def _misfits(wall: Ints, zone: str) -> int:
    """How many stamps the clock skips, or shows once although they come twice."""
    earlier, later = both_instants(wall, zone)
    return int(((earlier == NO_TIME) | (pd.Index(wall).duplicated() & (earlier == later))).sum())


def _usual_day(wall: Ints, loads: Floats) -> Floats | None:
    """The median load in each hour of the day, if at least a week has them all."""
    if len(np.unique(wall // HOUR)) < 7 * 24:
        return None
    medians = pd.Series(loads).groupby(wall % DAY // HOUR).median().to_numpy()
    return medians if len(medians) == 24 else None


def _likeness(one: Floats, other: Floats) -> float:
    """The correlation of the days' rises and falls, which are sharper marks than their levels."""
    first, second = np.diff(one).ravel(), np.diff(other).ravel()
    return float(np.corrcoef(first, second)[0, 1]) if first.std() and second.std() else 0.0
