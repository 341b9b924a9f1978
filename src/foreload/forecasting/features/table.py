"""Feature rows for regression experts: the recent state of the load, its weather and its calendar.

Every state feature is a difference from an anchor, the recent residual on like days. An expert that
learns nothing therefore still follows a shift in level.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.calendars import weekdays
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.driver_terms import MAIN_DRIVERS
from foreload.forecasting.features.issue_data import IssueData
from foreload.forecasting.features.lags import RecentDays

# Hours ahead over which the drivers' joint effect, and each main driver, is averaged.
EFFECT_AHEAD_HOURS, DRIVER_AHEAD_HOURS = (1, 4, 12), 3
# Brings a standardised value to the size of a residual: smaller shrinks it more in a ridge.
RAW_WEIGHT = 0.3
# A past-only driver's weekly change counts up to so many standard deviations.
CHANGE_LIMIT = 3


@dataclass(frozen=True, eq=False)
class Features:
    """Named columns, each issues × leads. `anchor` is a forecast that the experts correct."""

    anchor: Floats
    state: dict[str, Floats]
    levels: dict[str, Floats]  # Unlike the state, these stay off zero after a lasting change.
    effects: dict[str, Floats]  # What the drivers add to the load.
    drivers: dict[str, Floats]  # The main drivers themselves, standardised.
    calendar: dict[str, Floats]
    volatility: Floats  # Mean change of the residual from day to day, at the target's time of day.
    weather_swing: Floats  # How far the drivers' effect has lately strayed from its mean.
    unseen: Bools  # No like day of the last weeks has a reading at the target's time of day.

    @classmethod
    def joined(cls, blocks: list["Features"]) -> "Features":
        """Those of consecutive blocks of issues, as one."""

        def join(parts: list[Any]) -> Any:
            if isinstance(parts[0], dict):
                return {name: join([part[name] for part in parts]) for name in parts[0]}
            return np.concatenate(parts)

        return cls(**join([vars(block) for block in blocks]))

    @property
    def weather(self) -> dict[str, Floats]:
        return self.effects | self.drivers

    def table(self, names: list[str]) -> Floats:
        """Issues × leads × the named columns."""
        columns = self.state | self.levels | self.weather | self.calendar
        return np.stack([columns[name] for name in names], axis=-1, dtype=np.float32)


def feature_rows(batch: IssueData) -> Features:
    past = RecentDays(batch)
    anchor = past.on_like_days(past.same_slot)
    state = {name: values - anchor for name, values in past.same_time().items()}
    return Features(
        batch.expected + anchor,
        state | past.latest() | past.rescaled() | _past_only(batch),
        past.levels(anchor),
        _effects(batch, past),
        _drivers(batch),
        _calendar(batch),
        past.volatility(),
        np.abs(past.weather - past.weather.mean(axis=-1, keepdims=True)).mean(axis=-1),
        past.unseen(),
    )


def _effects(batch: IssueData, past: RecentDays) -> dict[str, Floats]:
    """The drivers' effect against recent days, and in the hours after the target."""
    if not batch.drivers:
        return {}
    columns = {
        "weather_effect": RAW_WEIGHT * batch.weather,
        "weather_vs_day_1": batch.weather - past.weather[..., 0],
        "weather_vs_like_days": batch.weather - past.on_like_days(past.weather),
    }
    # Drivers are often off in time, and people act on the weather that they see coming.
    response = batch.baseline.response(batch.window_smoothed)
    for hours in EFFECT_AHEAD_HOURS:
        if reach := round(hours * batch.asof.per_hour):
            coming = _mean_ahead(response, batch, reach)
            columns[f"weather_next_{hours}h"] = coming - batch.at_targets(response)
    return columns


def _drivers(batch: IssueData) -> dict[str, Floats]:
    """Each main driver at the target, as a moving average, and its change in the hours after."""
    columns = {}
    for rank, smoothed in enumerate(batch.window_smoothed[:MAIN_DRIVERS]):
        name, own = f"driver{rank}", batch.at_targets(smoothed)
        columns[name] = own[0]
        if len(own) > 1:
            columns[f"{name}_slow"] = own[min(2, len(own) - 1)]
        if reach := round(DRIVER_AHEAD_HOURS * batch.asof.per_hour):
            columns[f"{name}_next"] = _mean_ahead(smoothed[0], batch, reach) - own[0]
    return columns


def _mean_ahead(path: Floats, batch: IssueData, reach: int) -> Floats:
    """Mean over the `reach` steps after each target, as far as the horizon goes."""
    sums, cutoffs = np.cumsum(path, axis=1, dtype=float), batch.cutoffs[:, None]
    here = batch.targets - cutoffs
    end = np.maximum(np.minimum(here + reach, batch.issues.stop[:, None] - 1 - cutoffs), here)
    total = np.take_along_axis(sums, end, 1) - np.take_along_axis(sums, here, 1)
    return (total + (reach - (end - here)) * np.take_along_axis(path, end, 1)) / reach


def _past_only(batch: IssueData) -> dict[str, Floats]:
    """How the last day of each past-only driver differed from the same hours a week before."""
    asof, columns = batch.asof, {}
    hourly = np.arange(0, asof.per_day, -(-asof.per_day // 24))
    day = batch.last_observed[:, None] - 1 - hourly
    for rank, item in enumerate(batch.baseline.model.past_covariates):
        now, before = (
            item.seen(asof, day - back * asof.per_day, batch.issues)[0] for back in (0, 7)
        )
        change = np.clip((now - before).mean(axis=1, keepdims=True), -CHANGE_LIMIT, CHANGE_LIMIT)
        columns[f"past_only{rank}"] = np.broadcast_to(RAW_WEIGHT * change, batch.targets.shape)
    return columns


def _calendar(batch: IssueData) -> dict[str, Floats]:
    baseline, clock = batch.baseline, batch.clock
    day, slot = clock.day(batch.targets), clock.slot(batch.targets)
    hour, year = 2 * np.pi * slot / clock.slots, 2 * np.pi * clock.days[day] / YEAR_DAYS
    last_day = clock.day(batch.last_observed - 1)[:, None]
    columns = {
        "hour_sin": np.sin(hour),
        "hour_cos": np.cos(hour),
        "hour": 3.0 * slot / clock.slots - 1.5,
        "weekday": weekdays(clock.days[day]) / 2 - 1.5,
        "working": baseline.working[day],
        "working_before": baseline.working[day - 1],
        "working_at_issue": np.broadcast_to(baseline.working[last_day], day.shape),
        "holiday": baseline.day_columns["holiday"][day],
        "day_effect": baseline.day_effect[day, slot],
        "usual": baseline.usual[day, slot],
        "lead": np.log((batch.targets - batch.cutoffs[:, None] + 1) / batch.schedule.steps),
    }
    if baseline.model.calendar.has_seasons:
        columns |= {"year_sin": np.sin(year), "year_cos": np.cos(year)}
    return columns
