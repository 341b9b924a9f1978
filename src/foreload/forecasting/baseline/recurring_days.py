"""Days that are unusual year after year: holidays that no calendar names, and how each differs."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import days_from_easter, month_days, weekdays

# Effects within this many typical daily departures of zero are taken for chance.
CHANCE = 0.75
# A recurring drop counts as a holiday from this share of the drop on the quietest weekday.
HOLIDAY_DEPTH = 0.45
# Brings effects to the size of the other calendar terms: smaller shrinks them more in the ridge.
EFFECT_WEIGHT = 0.25
# Days from Easter on which feasts move with it: Palm Sunday to the day after Corpus Christi.
EASTER_FIRST, EASTER_LAST = -7, 61
CARNIVAL = (-48, -47, -46)  # And its Monday to Ash Wednesday.


def _keys(days: Ints) -> list[Ints]:
    """Ways in which a day recurs: by date, from Easter, as a month's nth or last such weekday."""
    dates, weekday, easter = month_days(days), weekdays(days), days_from_easter(days)
    month, day = np.divmod(dates, 100)
    is_last = month_days(days + 7) // 100 != month
    moving = ((easter >= EASTER_FIRST) & (easter <= EASTER_LAST)) | np.isin(easter, CARNIVAL)
    return [
        dates,
        np.where(moving, easter + 100, -1),
        (month * 7 + weekday) * 5 + (day - 1) // 7,
        np.where(is_last, month * 7 + weekday, -1),
    ]


def _recurring(seen: Ints, departures: Floats, days: Ints, leave_out: bool) -> Floats:
    """For each day, the largest departure that its counterparts among `seen` agree on: in the
    first row where it has several, in the second where it has only one.

    That is their median with a zero added, so one odd year of two counts for nothing.
    """
    effects = np.zeros((2, len(days)))
    if not len(seen):
        return effects
    for known, wanted in zip(_keys(seen), _keys(days), strict=True):
        order = np.argsort(known, kind="stable")
        first, stop = (np.searchsorted(known[order], wanted, side) for side in ("left", "right"))
        stop = np.where(wanted < 0, first, stop)
        index = first[:, None] + np.arange((stop - first).max() + 1)
        chosen = order.take(index, mode="clip")
        counts = (index < stop[:, None]) & ~(leave_out & (seen[chosen] == days[:, None]))
        values = np.where(counts, departures[chosen], np.inf)
        values[:, -1] = 0
        values.sort(axis=1)
        number, rows = counts.sum(axis=1), np.arange(len(days))
        median = (values[rows, number // 2] + values[rows, (number + 1) // 2]) / 2
        found = median * np.array([number > 1, number == 1])
        effects = np.where(np.abs(found) > np.abs(effects), found, effects)
    return effects


@dataclass(frozen=True, eq=False)
class RecurringDays:
    """How far working `days` of the history lay from the model, in typical daily departures.

    `drops` holds the same before any holiday was allowed for, as shares of a rest day's drop.
    """

    days: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    departures: Floats = field(default_factory=lambda: np.empty(0))
    drops: Floats = field(default_factory=lambda: np.empty(0))

    def effects(self, days: Ints) -> Floats:
        """The departure to expect on each day, from several years and from a single one.

        A day's own year is left out, so that training learns how far the others can be trusted.
        """
        seen = self.days[: len(self.departures)]
        effects = _recurring(seen, self.departures, days, leave_out=True)
        return np.sign(effects) * np.maximum(np.abs(effects) - CHANCE, 0) * EFFECT_WEIGHT

    def holidays(self, days: Ints) -> Floats:
        """1 on the days that look like a rest day year after year."""
        seen = self.days[: len(self.drops)]
        return 1.0 * (_recurring(seen, self.drops, days, leave_out=False)[0] > HOLIDAY_DEPTH)
