"""What the fleet's network sees of a series at each issue time, in the series' own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueTimes

# Days of lags. More steady the usual week and the response to weather, and cost time.
WINDOW_DAYS = 56
YEAR_DAYS = 364  # Whole weeks.
YEAR_AGO_WEEKS = 3  # The same day a year ago is compared with so many weeks before it.
HISTORY_DAYS = YEAR_DAYS + 7 * YEAR_AGO_WEEKS + 1  # How far back the lags reach.
DRIVER_LAG_HOURS = (0, 3, 8, 16)  # Buildings answer to the weather of the last hours.
_WEDNESDAY, SUNDAY = 2, 6


@dataclass(frozen=True, eq=False)
class Windows:
    """Issues are on the first axis. Days run from the newest, and end with the last reading.

    A day's kind is its weekday from 0 for Monday, or that of a Sunday on a holiday. NaN is unknown.
    """

    load: Floats  # Issues × days × slots.
    kind: Ints  # The same.
    drivers: Floats  # Issues × drivers × days × slots.
    last_slot: Ints  # For each issue, that of the last reading.
    # Of each target:
    slot: Ints
    target_kind: Ints
    lead_hours: Floats  # Since the last reading.
    holidays: Floats  # Issues × leads × the day before, the day, the day after, and if optional.
    year_ago: Floats  # Issues × leads × weeks, from the same day a year ago backward.
    coming_drivers: Floats  # Issues × drivers × leads × `DRIVER_LAG_HOURS`.

    @classmethod
    def joined(cls, parts: Sequence["Windows"]) -> "Windows":
        """The issues of several series, which have the same step and as many leads."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Conditions:
    """All of some windows but their load. Series on one grid with the same weather share them."""

    windows: Windows  # With no load.
    positions: Ints  # Those of `load`...
    year_ago: Ints  # ...and of `year_ago`.
    weeks_before: Ints  # Issues × leads × weeks, at each target's weekday and time.
    cutoffs: Ints
    guessed: Bools  # Issues × drivers × leads: where a driver was carried forward.

    @classmethod
    def of(
        cls, asof: AsOfData, issues: IssueTimes, ends: Ints, targets: Ints, drivers: Sequence[str]
    ) -> "Conditions":
        """Each issue's readings reach up to position `ends`, and `targets` are issues × leads.

        Drivers that `asof` does not know ahead are NaN.
        """
        clock = asof.clock
        days, positions = clock.latest_days(ends, WINDOW_DAYS)
        holidays = np.maximum(asof.holidays, asof.special_days)
        kinds = np.where(holidays >= 1, SUNDAY, weekdays(clock.days)).astype(np.int8)
        kinds[asof.working_weekends > 0] = _WEDNESDAY
        day, slot = clock.day(targets), clock.slot(targets)
        weeks = YEAR_DAYS + 7 * np.arange(YEAR_AGO_WEEKS + 1)
        near = holidays.take(day[..., None] + np.arange(-1, 2), mode="clip")
        lags = np.round(np.array(DRIVER_LAG_HOURS) * asof.per_hour).astype(int)
        past = np.full((len(issues), len(drivers), *positions.shape[1:]), np.nan, np.float32)
        coming = np.full((*past.shape[:2], targets.shape[1], len(lags)), np.nan, np.float32)
        guessed = np.zeros(coming.shape[:3], bool)
        for rank, name in enumerate(drivers):
            if name in asof.known:
                past[:, rank] = asof.observed(name)[0].take(positions, mode="clip")
                lagged = np.maximum(targets[..., None] - lags, 0)
                coming[:, rank], real = asof.driver(name, lagged, issues)
                guessed[:, rank] = ~real[..., 0]
        windows = Windows(
            np.empty(0),
            kinds.take(days, mode="clip"),
            past,
            clock.slot(ends - 1),
            slot,
            kinds.take(day, mode="clip"),
            ((targets - ends[:, None] + 1) / asof.per_hour).astype(np.float32),
            np.dstack([near, asof.optional_days.take(day, mode="clip")]).astype(np.float32),
            np.empty(0),
            coming,
        )
        year_ago = clock.at(day[..., None] - weeks, slot[..., None])
        weekly = clock.at(day[..., None] - np.arange(7, WINDOW_DAYS + 1, 7), slot[..., None])
        return cls(windows, positions, year_ago, weekly, issues.cutoff[:, None, None], guessed)

    def seasonal_naive(self, asof: AsOfData) -> Floats:
        """Issues × leads of the latest reading at the target's weekday and time, or NaN."""
        weekly = asof.load(self.weeks_before, self.cutoffs)
        return np.take_along_axis(weekly, np.isnan(weekly).argmin(-1)[..., None], -1)[..., 0]

    def with_load(self, asof: AsOfData) -> Windows:
        load, year_ago = (
            asof.load(positions, self.cutoffs).astype(np.float32)
            for positions in (self.positions, self.year_ago)
        )
        return replace(self.windows, load=load, year_ago=year_ago)
