"""When forecasts are issued, which readings have arrived by then, and what they cover."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step, from_wall, to_wall
from foreload.data.limits import check
from foreload.data.timing.instants import DAY, MINUTE, as_index, as_micros
from foreload.errors import InputError
from foreload.forecasting.config.durations import CALENDAR_HORIZONS, Duration
from foreload.forecasting.config.settings import Settings

# Rows learned from for each day of history. More cost time and add little: neighbours are alike.
ROWS_PER_DAY = 96
# Days into the horizon at which a new stage begins.
STAGES = (1, 2, 4, 8)
# Intervals into the first stage at which an intraday routine begins a new band of leads.
INTRADAY_BANDS = 2 ** np.arange(11)
# The longest weather forecasts end here.
SHORT_RANGE_DAYS = 16

_OFFSET_NAMES = {"d": "days", "w": "weeks", "mo": "months", "y": "years"}
_PERIODS = {"next-day": "D", "next-week": "W", "next-month": "M"}


def shifted(
    instants: pd.DatetimeIndex, duration: Duration, zone: str | None, times: int = 1
) -> pd.DatetimeIndex:
    """The instants `times` durations later: hours elapse, days follow the local calendar."""
    if duration.is_elapsed and not duration.count:
        return instants
    if duration.is_elapsed:
        return instants + pd.Timedelta(minutes=times * duration.minutes)
    offset = pd.DateOffset(**{_OFFSET_NAMES[duration.unit]: times * duration.count})
    return from_wall(to_wall(instants, zone) + offset, zone)


def default_horizon(step: Step) -> str:
    if step.minutes < MINUTES_PER_DAY:
        return "48h"
    return "14d" if step.minutes == MINUTES_PER_DAY else "1y"


def is_intraday(settings: Settings) -> bool:
    """Whether forecasts start at their issue, and are issued or end within a day."""
    spans = [span for span in (settings.every, settings.horizon) if span]
    return settings.horizon not in CALENDAR_HORIZONS and any(
        Duration.parse(span, "horizon").minutes < MINUTES_PER_DAY for span in spans
    )


@dataclass(frozen=True, eq=False)
class IssueTimes:
    """Issue times in rising order. Each knows the readings before position `cutoff` and forecasts
    the positions from `first` up to `stop`."""

    time: pd.DatetimeIndex
    cutoff: Ints
    first: Ints
    stop: Ints

    @classmethod
    def of(cls, time: pd.Timestamp, cutoff: int, first: int, stop: int) -> "IssueTimes":
        """A single issue."""
        return cls(pd.DatetimeIndex([time]), *np.array([[cutoff], [first], [stop]]))

    def __len__(self) -> int:
        return len(self.cutoff)

    def __getitem__(self, chosen: slice | Ints | Bools) -> "IssueTimes":
        return IssueTimes(
            self.time[chosen], self.cutoff[chosen], self.first[chosen], self.stop[chosen]
        )

    @cached_property
    def micros(self) -> Ints:
        """The issue times in microseconds since 1970."""
        return as_micros(self.time)

    def targets(self, most: int | None = None) -> Ints:
        """Positions forecast, issues × leads. A short horizon is padded with positions from `stop`.

        With `most`, only so many evenly spread leads are kept, and other ones on the next day.
        """
        width = int((self.stop - self.first).max(initial=1))
        if most is None:
            return self.first[:, None] + np.arange(width)
        stride = np.maximum(1, (self.stop - self.first + most // 2) // most)
        day = self.micros // DAY
        count = int((-((self.first - self.stop) // stride)).max(initial=1))
        return (self.first + day % stride)[:, None] + stride[:, None] * np.arange(count)


@dataclass(frozen=True)
class IssueSchedule:
    """The schedule that a model is trained and calibrated for.

    `minute` is the local time of day of the first issue; `gap` counts the intervals between the
    one that holds the issue time and the first one forecast.
    """

    grid: Grid
    settings: Settings
    minute: int = 0
    gap: int = 0

    @classmethod
    def around(
        cls,
        grid: Grid,
        settings: Settings,
        now: pd.Timestamp | None = None,
        start: pd.Timestamp | None = None,
    ) -> "IssueSchedule":
        """The schedule of the settings; where they are silent, that of `now` and `start`."""
        minute, gap = 0, 0
        if settings.issue_at is not None:
            hours, minutes = settings.issue_at.split(":")
            minute = 60 * int(hours) + int(minutes)
        elif now is not None:
            wall = now.tz_convert(grid.zone or "UTC")
            minute = 60 * wall.hour + wall.minute
        if start is not None and now is not None:
            gap = int(np.diff(grid.locate(pd.DatetimeIndex([now, start])))[0])
        return cls(grid, settings, minute, gap)

    @property
    def issue_at(self) -> str:
        return f"{self.minute // 60:02}:{self.minute % 60:02}"

    @property
    def horizon(self) -> str:
        return self.settings.horizon or default_horizon(self.grid.step)

    @property
    def length(self) -> Duration:
        """How long the forecast period is."""
        return Duration.parse(CALENDAR_HORIZONS.get(self.horizon, self.horizon), "horizon")

    @property
    def latency(self) -> Duration:
        return Duration.parse(self.settings.latency, "latency")

    @property
    def every(self) -> Duration:
        usual = "1mo" if self.length.minutes >= 28 * MINUTES_PER_DAY else "1w"
        daily = self.length.minutes <= SHORT_RANGE_DAYS * MINUTES_PER_DAY
        return Duration.parse(self.settings.every or ("1d" if daily else usual), "every")

    @property
    def is_long(self) -> bool:
        """Whether the forecast reaches past what the latest readings and weather foretell."""
        step = self.grid.step.minutes
        reach = self.length.minutes + self.gap * step
        return step > MINUTES_PER_DAY or reach > SHORT_RANGE_DAYS * MINUTES_PER_DAY

    @property
    def steps(self) -> int:
        """Intervals in an ordinary forecast."""
        return max(1, round(self.length.minutes / self.grid.step.minutes))

    @property
    def reach_days(self) -> int:
        """The most days from the last reading known to the end of the forecast period."""
        periods = 2 if self.horizon in _PERIODS else 1
        minutes = self.latency.minutes + periods * self.length.minutes
        return -(-(minutes + self.gap * self.grid.step.minutes) // MINUTES_PER_DAY)

    def stage(self, offsets: Ints) -> Ints:
        """Which part of the horizon lies so many intervals into it; parts are modelled apart."""
        per_day = self.grid.step.per_day
        return np.searchsorted(STAGES, np.minimum(offsets, self.steps - 1) // per_day, "right")

    def lead_band(self, offsets: Ints) -> Ints:
        """As `stage`, with the first one split for an intraday routine."""
        starts = INTRADAY_BANDS[min(self.steps, self.grid.step.per_day) > INTRADAY_BANDS]
        bands = np.searchsorted(starts, offsets, "right") * is_intraday(self.settings)
        return self.stage(offsets) + bands

    def arrival(self, end: int) -> pd.Timestamp:
        """When the readings before position `end` have all arrived."""
        return shifted(self.grid.times([end]), self.latency, self.grid.zone)[0]

    def issues(self, times: pd.DatetimeIndex, start: pd.Timestamp | None = None) -> IssueTimes:
        """What forecasts issued at `times` know and cover; `start` moves a duration horizon."""
        grid = self.grid
        reach = self.steps + self.gap + self.latency.minutes // grid.step.minutes
        check("horizon", reach, f"`horizon` {self.horizon} at a step of {grid.step}")
        cutoff = grid.locate(shifted(times, self.latency, grid.zone, -1))
        if self.horizon in _PERIODS:
            if start is not None:
                raise InputError(f"`start` needs a duration as `horizon`, not {self.horizon}.")
            period = to_wall(times, grid.zone).to_period(_PERIODS[self.horizon]) + 1
            first = grid.locate(from_wall(period.start_time, grid.zone))
            end = from_wall((period + 1).start_time, grid.zone)
        else:
            first = grid.locate(times) + self.gap
            if start is not None:
                first = grid.locate(pd.DatetimeIndex([start] * len(times)))
            if (first < cutoff).any():
                raise InputError(
                    f"`start` lies before the issue time, {grid.shown(times)[0]}, among readings "
                    "that are known. To forecast as of an earlier time, give `now`.",
                    {"now": grid.stamps(first)[0].isoformat()},
                )
            end = shifted(grid.times(first), self.length, grid.zone)
        return IssueTimes(times, cutoff, first, np.maximum(grid.locate_next(end), first + 1))

    def issue(self, time: pd.Timestamp, start: pd.Timestamp | None = None) -> IssueTimes:
        """As `issues` for one time."""
        return _issue(self.grid, self.horizon, self.settings.latency, self.gap, time, start)

    def covering(self, first: int, stop: int) -> IssueTimes:
        """The routine issues that forecast any position from `first` up to `stop`."""
        days = self._days(first - self._steps_in(self.reach_days + 1), stop)
        if self.every.minutes < MINUTES_PER_DAY:
            times = self._within_days(days, self.every.minutes)
        else:
            times = self._daily(days)
        if self.every.minutes > MINUTES_PER_DAY or self.grid.step.minutes > MINUTES_PER_DAY:
            times = self._spaced(self.issues(times), first, stop)
        issues = self.issues(times)
        return issues[(issues.stop > first) & (issues.first < stop)]

    def before_and_after(self, time: pd.Timestamp, anchor: pd.Timestamp) -> pd.DatetimeIndex:
        """The last routine issue time up to `time`, and the next.

        Issues that are more than a day apart count from the day of `anchor`.
        """
        if self.every.minutes < MINUTES_PER_DAY:
            today = to_wall(pd.DatetimeIndex([time]), self.grid.zone).normalize()[0]
            days = pd.date_range(today - pd.Timedelta(days=1), periods=3, unit="us")
            times = self._within_days(days, self.every.minutes)
        else:
            day = to_wall(pd.DatetimeIndex([anchor]), self.grid.zone).normalize()
            near = (time - anchor) // pd.Timedelta(minutes=self.every.minutes)
            wall = day + pd.Timedelta(minutes=self.minute)
            # On the wall clock, so that an hour that one day lacks does not move the others.
            turns = [
                shifted(wall.tz_localize("UTC"), self.every, None, near + n) for n in range(-2, 4)
            ]
            times = from_wall(turns[0].append(turns[1:]).tz_localize(None), self.grid.zone)
        after = times.searchsorted(time, "right")
        return times[after - 1 : after + 1]

    def training_issues(self, first_cutoff: int, before: pd.Timestamp) -> IssueTimes:
        """Issues to learn from, with cutoffs from `first_cutoff` on and times before `before`.

        They follow the schedule at least daily, and fill the day when the horizon is shorter. Which
        ones are taken depends only on the date, so that any two calls agree where they overlap.
        """
        last = int(self.grid.locate(pd.DatetimeIndex([before]))[0])
        days = self._days(first_cutoff, last + 1)
        spacing = max(min(self.every.minutes, self.length.minutes), self.grid.step.minutes)
        if spacing < MINUTES_PER_DAY and self.horizon not in _PERIODS:
            times = self._within_days(days, spacing, most=max(2, ROWS_PER_DAY // self.steps))
        else:
            times = self._daily(days)
        issues = self.issues(times[times < before])
        return issues[issues.cutoff >= first_cutoff]

    def _steps_in(self, days: int) -> int:
        return -(-days * MINUTES_PER_DAY // self.grid.step.minutes)

    def _days(self, first: int, stop: int) -> pd.DatetimeIndex:
        ends = self.grid.wall([first, stop]).normalize()
        return pd.date_range(ends[0] - pd.Timedelta(days=1), ends[1], unit="us")

    def _daily(self, days: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return from_wall(days + pd.Timedelta(minutes=self.minute), self.grid.zone)

    def _within_days(
        self, days: pd.DatetimeIndex, spacing: int, most: int | None = None
    ) -> pd.DatetimeIndex:
        """Issues `spacing` minutes apart from each day's first; with `most`, a rotating choice."""
        opening = self._daily(days).asi8[:, None]
        closing = self._daily(days + pd.Timedelta(days=1)).asi8[:, None]
        turn = np.arange((MINUTES_PER_DAY + 60) // spacing + 1)
        micros = opening + turn * spacing * MINUTE
        kept = micros < closing
        if most is not None:
            number = days.to_numpy().astype("datetime64[D]").astype(np.int64)[:, None]
            kept &= (turn + number) % -(-MINUTES_PER_DAY // (spacing * most)) == 0
        return as_index(micros[kept])

    def _spaced(self, daily: IssueTimes, first: int, stop: int) -> pd.DatetimeIndex:
        """Issues more than a day apart, from the last one whose forecast still holds `first`."""
        step = self.grid.step
        every = self.every
        if step.minutes > every.minutes:
            every = Duration(step.count, {"day": "d", "week": "w", "month": "mo"}[step.unit])
        holding = daily.time[daily.first == daily.first[daily.first <= first].max()]
        anchor = holding[-1:] if self.horizon in _PERIODS else holding[:1]
        count = (stop - first) * step.minutes // every.minutes + 2
        return anchor.append([shifted(anchor, every, self.grid.zone, n) for n in range(1, count)])


@lru_cache(maxsize=64)
def _issue(
    grid: Grid, horizon: str, latency: str, gap: int, time: pd.Timestamp, start: pd.Timestamp | None
) -> IssueTimes:
    """It is remembered, as the meters of a fleet mostly have the same."""
    schedule = IssueSchedule(grid, Settings(horizon=horizon, latency=latency), gap=gap)
    return schedule.issues(pd.DatetimeIndex([time]), start)
