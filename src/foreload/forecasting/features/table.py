"""Feature rows for regression experts: the recent state of the load, its weather and its calendar.

Every state feature is a difference from an anchor, the recent residual on like days. An expert that
learns nothing therefore still follows a shift in level.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.features.lags import RecentDays

if TYPE_CHECKING:
    from foreload.forecasting.features.batch import ForecastBatch


@dataclass(frozen=True, eq=False)
class Features:
    """Named columns, each issues × leads. `anchor` is a forecast that the experts correct."""

    anchor: Floats
    state: dict[str, Floats]
    levels: dict[str, Floats]  # Unlike the state, these stay off zero after a lasting change.
    weather: dict[str, Floats]
    calendar: dict[str, Floats]
    volatility: Floats  # Mean change of the residual from day to day, at the target's time of day.
    weather_swing: Floats  # How far the drivers' effect has lately strayed from its mean.
    unseen: Bools  # No like day of the last weeks has a reading at the target's time of day.

    def table(self, names: list[str] | None = None) -> Floats:
        """Issues × leads × the named columns, or all of them."""
        columns = self.state | self.levels | self.weather | self.calendar
        return np.stack([columns[name] for name in names or columns], axis=-1, dtype=np.float32)


def feature_rows(batch: "ForecastBatch") -> Features:
    past = RecentDays(batch)
    anchor = past.on_like_days(past.own)
    state = {name: values - anchor for name, values in past.same_time().items()}
    return Features(
        batch.expected + anchor,
        state | past.latest() | past.rescaled() | _past_only(batch),
        past.levels(anchor),
        _weather(batch, past),
        _calendar(batch),
        past.volatility(),
        np.abs(past.weather - past.weather.mean(axis=-1, keepdims=True)).mean(axis=-1),
        past.unseen(),
    )


def _weather(batch: "ForecastBatch", past: RecentDays) -> dict[str, Floats]:
    """The drivers' effect against recent days, and the main drivers around the target."""
    inputs = batch.baseline.model.inputs
    if not inputs:
        return {}
    columns = {
        "weather_effect": 0.3 * batch.weather,
        "weather_vs_day_1": batch.weather - past.weather[..., 0],
        "weather_vs_like_days": batch.weather - past.on_like_days(past.weather),
    }
    per_hour = 60 / batch.asof.series.grid.step.minutes
    # Drivers are often off in time, and people act on the weather that they see coming.
    response = batch.baseline.response(batch.window_smoothed)
    for hours in (1, 4, 12):
        if reach := round(hours * per_hour):
            coming = _mean_ahead(response, batch, reach)
            columns[f"weather_next_{hours}h"] = coming - batch.at_targets(response)
    for rank, smoothed in enumerate(batch.window_smoothed[:4]):
        name, own = f"driver{rank}", batch.at_targets(smoothed)
        columns[name] = own[0]
        if len(own) > 1:
            columns[f"{name}_slow"] = own[min(2, len(own) - 1)]
        if reach := round(3 * per_hour):
            columns[f"{name}_next"] = _mean_ahead(smoothed[0], batch, reach) - own[0]
    return columns


def _mean_ahead(path: Floats, batch: "ForecastBatch", reach: int) -> Floats:
    """Mean over the `reach` steps after each target, as far as the horizon goes."""
    sums, cutoffs = np.cumsum(path, axis=1, dtype=float), batch.issues.cutoff[:, None]
    here = batch.targets - cutoffs
    end = np.maximum(np.minimum(here + reach, batch.issues.stop[:, None] - 1 - cutoffs), here)
    total = np.take_along_axis(sums, end, 1) - np.take_along_axis(sums, here, 1)
    return (total + (reach - (end - here)) * np.take_along_axis(path, end, 1)) / reach


def _past_only(batch: "ForecastBatch") -> dict[str, Floats]:
    """How the last day of each past-only driver differed from the same hours a week before."""
    asof, columns = batch.asof, {}
    day: Ints = (
        batch.last_observed[:, None] - 1 - np.arange(0, asof.per_day, -(-asof.per_day // 24))
    )
    for rank, item in enumerate(batch.baseline.model.past_covariates):
        now, before = (
            item.seen(asof, day - back * asof.per_day, batch.issues)[0] for back in (0, 7)
        )
        change = np.clip((now - before).mean(axis=1, keepdims=True), -3, 3)
        columns[f"past_only{rank}"] = np.broadcast_to(0.3 * change, batch.targets.shape)
    return columns


def _calendar(batch: "ForecastBatch") -> dict[str, Floats]:
    baseline, clock = batch.baseline, batch.asof.clock
    day, slot = clock.day(batch.targets), clock.slot(batch.targets)
    hour, year = 2 * np.pi * slot / clock.slots, 2 * np.pi * clock.days[day] / 365.25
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
        "lead": np.log((batch.targets - batch.issues.cutoff[:, None] + 1) / batch.schedule.steps),
    }
    if "summer_time" in baseline.day_columns:
        columns |= {"year_sin": np.sin(year), "year_cos": np.cos(year)}
    return columns
