"""Known causes of an abrupt change: the user's events, a driver, and the calendar.

The forecasting models learn these themselves. Judged as an incident too, they would count twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import holiday_shares, month_days, optional_days, working_weekends
from foreload.data.cleaning.closures import MARGIN_HOURS
from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.grid import Grid
from foreload.data.repairs import Change, Repair

# A driver explains an onset if, in the hours around it, it moves more than it did
# in all but this share of the last weeks.
DRIVER_HOURS, DRIVER_SHARE = 3, 0.02
# So does a heat wave or a cold snap, if the onset takes over so many hours to show: a temperature
# beyond all but this share of the last weeks.
SLOW_HOURS, EXTREME_SHARE = 4, 0.005
# No such spell moves a load by more than the first factor, and no front by more than the second.
WEATHER_FACTOR, FRONT_FACTOR = 2.0, 1.35
# Wind explains an onset in a load that has followed it with this correlation, as behind turbines,
# if its change from the last days accounts for this share of the load's.
WIND_CORRELATION, WIND_SHARE, WIND_DAYS = 0.45, 0.2, 3
WIND_HOURS = (1, 6)  # Its mean over either: a feed may be hours early.
HOLIDAY_SHARE = 0.5  # Of a country's regions, from which their holiday counts as the country's.
# Month and day of the ends of the break for the new year, and the least of its load that it leaves.
YEAR_END, LEAST_LEFT = (1222, 102), 0.4
# An incident recurs if a like one began within so many days of a year before. Both are then
# believed, but only once they are too old to disturb the forecast of the next days.
YEAR_DAYS, ANNIVERSARY_DAYS, SETTLING_DAYS = 365, 7, 45
LIKE_LENGTH, LONGEST_DAYS = 3, 45


@dataclass(frozen=True, eq=False)
class Causes:
    """What is known of a site. `explained` holds spans of positions; arrays are by position."""

    country: str | None = None
    special_days: Sequence[str] = ()
    explained: Sequence[tuple[int, int]] = ()
    drivers: Sequence[Floats] = ()
    temperature: Floats | None = None
    winds: Sequence[Floats] = ()
    load: Floats | None = None

    def is_holiday(self, days: Ints) -> Bools:
        shares = np.maximum(holiday_shares(self.country, days), optional_days(self.country, days))
        return (shares >= HOLIDAY_SHARE) | self._is_special(days)

    def explain(self, grid: Grid, start: int, seen: int, ratio: float) -> bool:
        """Whether they explain what began at position `start` and was evident at `seen`, as
        this `ratio` to the usual load."""
        if any(first <= start < stop for first, stop in self.explained):
            return True
        days = local_days(grid, np.array([start, seen]))
        if self._is_special(days).any() or working_weekends(self.country, days).any():
            return True
        if any(_jumps(values, grid, start, seen) for values in self.drivers):
            return True
        for wind, hours in product(self.winds, WIND_HOURS):
            if self.load is not None and _blows(wind, self.load, grid, hours, start, seen):
                return True
        if self.temperature is None or not 1 / WEATHER_FACTOR < ratio < WEATHER_FACTOR:
            return False
        slow = (seen - start) * grid.step.minutes > 60 * SLOW_HOURS
        extreme = slow and _is_extreme(self.temperature, grid, start, seen)
        moderate = 1 / FRONT_FACTOR < ratio < FRONT_FACTOR
        return extreme or (moderate and _jumps(self.temperature, grid, start, seen))

    def _is_special(self, days: Ints) -> Bools:
        return np.isin(days, np.array(self.special_days, "M8[D]").astype(np.int64))


@dataclass(frozen=True)
class _Incident:
    """The verdicts from an onset to its end, which is `over` at a cutoff if there is one yet."""

    repairs: list[Repair]
    start: int
    change: Change  # As it first showed.
    stop: int | None = None
    over: int | None = None

    def is_like(self, earlier: "_Incident", per_day: int) -> bool:
        apart = abs(self.start - earlier.start - YEAR_DAYS * per_day)
        return self.lower == earlier.lower and apart <= ANNIVERSARY_DAYS * per_day

    @property
    def lower(self) -> bool:
        return self.change.factor < 1 or self.change.offset < 0

    @property
    def length(self) -> float:
        return np.inf if self.stop is None else self.stop - self.start


def without_calendar(repairs: list[Repair], grid: Grid, causes: Causes) -> Iterator[Repair]:
    """The verdicts on incidents, less those that days off or a yearly habit explain.

    One that begins on such a day is held back, and stands after all if it outlasts the day.
    """
    incidents, per_day = _incidents(repairs), grid.step.per_day
    believed: dict[int, int] = {}  # By start, the cutoff from which each is ordinary load.
    for at, incident in enumerate(incidents):
        known_at = min(repair.known_at for repair in incident.repairs)
        alike = [old for old in incidents[:at] if incident.is_like(old, per_day) and old.over]
        waits: list[float] = [_days_off(grid, causes, incident) if incident.lower else 0]
        waits += [2 * old.length for old in alike if believed.get(old.start, np.inf) <= known_at]
        until = incident.start + int(max(waits))
        for old in alike:
            lengths = sorted([old.length, incident.length])
            if incident.over and lengths[1] <= min(
                LIKE_LENGTH * lengths[0], LONGEST_DAYS * per_day
            ):
                believed[incident.start] = incident.over + SETTLING_DAYS * per_day
                believed.setdefault(old.start, believed[incident.start])
        if incident.over and incident.over <= until:
            incident.repairs.clear()
        incident.repairs[:] = [
            replace(r, known_at=max(r.known_at, until)) for r in incident.repairs
        ]
    for incident in incidents:
        for repair in incident.repairs:
            ends = [end for end in (repair.withdrawn_at, believed.get(incident.start)) if end]
            if (repair := replace(repair, withdrawn_at=min(ends, default=None))).holds_at(
                repair.known_at
            ):
                yield repair


def local_days(grid: Grid, positions: Ints) -> Ints:
    return grid.wall(positions).to_numpy().astype("M8[D]").astype(np.int64)


def _jumps(values: Floats, grid: Grid, start: int, seen: int) -> bool:
    reach = max(1, DRIVER_HOURS * grid.step.per_day // 24)
    before, after = max(start - reach, 0), min(start + reach - 1, seen)
    past = values[max(before - MEMORY_DAYS * grid.step.per_day, 0) : before + 1]
    moves = np.abs(past[after - before :] - past[: before - after])
    moves = moves[~np.isnan(moves)]
    usual = np.quantile(moves, 1 - DRIVER_SHARE) if len(moves) else np.inf
    return bool(abs(values[after] - values[before]) > usual)


def _blows(wind: Floats, load: Floats, grid: Grid, hours: int, start: int, seen: int) -> bool:
    per_day = grid.step.per_day
    first = max(start - MEMORY_DAYS * per_day, 0)
    both = pd.DataFrame({"wind": wind[first : seen + 1], "load": load[first : seen + 1]})
    both["wind"] = both["wind"].rolling(max(hours * per_day // 24, 1), min_periods=1).mean()
    slot, count = both.index % per_day, start - first
    both -= both[:count].groupby(slot[:count]).mean().reindex(slot).to_numpy()
    past = both[:count].dropna()
    if len(past) < 2 * WIND_DAYS * per_day or not (past.std() > 0).all():
        return False
    correlation = past["wind"].corr(past["load"])
    moves = (both[count:].mean() - past[-WIND_DAYS * per_day :].mean()) / past.std()
    explained = correlation * moves["wind"] * moves["load"] > WIND_SHARE * moves["load"] ** 2
    return bool(correlation < -WIND_CORRELATION and explained)


def _is_extreme(values: Floats, grid: Grid, start: int, seen: int) -> bool:
    past, now = (
        values[max(start - MEMORY_DAYS * grid.step.per_day, 0) : start],
        values[start : seen + 1],
    )
    if np.isnan(past).all():
        return False
    low, high = np.nanquantile(past, [EXTREME_SHARE, 1 - EXTREME_SHARE])
    return bool(((now < low) | (now > high)).any())


def _incidents(repairs: list[Repair]) -> list[_Incident]:
    """A step and the return that follows it at once are one incident."""
    by_start: dict[int, list[Repair]] = {}
    for repair in repairs:
        by_start.setdefault(repair.start, []).append(repair)
    incidents: list[_Incident] = []
    for start, own in sorted(by_start.items()):
        kinds = {repair.kind: repair for repair in own}
        change = next(repair.change for repair in own if repair.change)
        if "return" in kinds and incidents and "step" in {r.kind for r in incidents[-1].repairs}:
            step = incidents.pop()
            over = kinds["return"].known_at
            incidents.append(_Incident(step.repairs + own, step.start, step.change, start, over))
        elif "event" in kinds and "step" not in kinds:
            incidents.append(
                _Incident(own, start, change, kinds["event"].stop, kinds["event"].known_at)
            )
        else:
            incidents.append(_Incident(own, start, change))
    return incidents


def _days_off(grid: Grid, causes: Causes, incident: _Incident) -> int:
    """For how many positions from an incident's start holidays may keep a site shut."""
    margin = MARGIN_HOURS * grid.step.per_day // 24
    days = local_days(grid, incident.start + np.arange(MEMORY_DAYS * grid.step.per_day))
    dates = month_days(distinct := np.unique(days))
    year_end = ((dates >= YEAR_END[0]) | (dates <= YEAR_END[1])) & (
        incident.change.factor > LEAST_LEFT
    )
    off = (causes.is_holiday(distinct) | year_end)[days - days[0]]
    if not off[: margin + 1].any():
        return 0
    first = int(off.argmax())
    return first + int(off[first:].argmin()) + margin + 1
