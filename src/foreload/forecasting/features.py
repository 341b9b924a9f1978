"""Feature rows for regression experts: the recent state of the load, its weather and its calendar.

Every state feature is a difference from an anchor, the recent residual on like days. An expert that
learns nothing therefore still follows a shift in level.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.recent import RecentDays

if TYPE_CHECKING:
    from foreload.forecasting.view import View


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


def feature_rows(view: "View") -> Features:
    past = RecentDays(view)
    anchor = past.on_like_days(past.own)
    state = {name: values - anchor for name, values in past.same_time().items()}
    return Features(
        view.expected + anchor,
        state | past.latest() | past.rescaled() | _past_only(view),
        past.levels(anchor),
        _weather(view, past),
        _calendar(view),
        past.volatility(),
        np.abs(past.weather - past.weather.mean(axis=-1, keepdims=True)).mean(axis=-1),
        past.unseen(),
    )


def _weather(view: "View", past: RecentDays) -> dict[str, Floats]:
    """The drivers' effect against recent days, and the main drivers around the target."""
    inputs = view.baseline.structure.inputs
    if not inputs:
        return {}
    columns = {
        "weather_effect": 0.3 * view.weather,
        "weather_vs_day_1": view.weather - past.weather[..., 0],
        "weather_vs_like_days": view.weather - past.on_like_days(past.weather),
    }
    per_hour = 60 / view.knowledge.series.grid.step.minutes
    # Drivers are often off in time, and people act on the weather that they see coming.
    response = view.baseline.response(view.window_traces)
    for hours in (1, 4, 12):
        if reach := round(hours * per_hour):
            coming = _mean_ahead(response, view, reach)
            columns[f"weather_next_{hours}h"] = coming - view.at_targets(response)
    for rank, traces in enumerate(view.window_traces[:4]):
        name, own = f"driver{rank}", view.at_targets(traces)
        columns[name] = own[0]
        if len(own) > 1:
            columns[f"{name}_slow"] = own[min(2, len(own) - 1)]
        if reach := round(3 * per_hour):
            columns[f"{name}_next"] = _mean_ahead(traces[0], view, reach) - own[0]
    return columns


def _mean_ahead(path: Floats, view: "View", reach: int) -> Floats:
    """Mean over the `reach` steps after each target, as far as the horizon goes."""
    sums, cuts = np.cumsum(path, axis=1, dtype=float), view.issues.cut[:, None]
    here = view.targets - cuts
    end = np.maximum(np.minimum(here + reach, view.issues.stop[:, None] - 1 - cuts), here)
    total = np.take_along_axis(sums, end, 1) - np.take_along_axis(sums, here, 1)
    return (total + (reach - (end - here)) * np.take_along_axis(path, end, 1)) / reach


def _past_only(view: "View") -> dict[str, Floats]:
    """How the last day of each past-only driver differed from the same hours a week before."""
    knowledge, columns = view.knowledge, {}
    day: Ints = (
        view.edges[:, None] - 1 - np.arange(0, knowledge.per_day, -(-knowledge.per_day // 24))
    )
    for rank, item in enumerate(view.baseline.structure.echoes):
        now, before = (
            item.seen(knowledge, day - back * knowledge.per_day, view.issues)[0] for back in (0, 7)
        )
        change = np.clip((now - before).mean(axis=1, keepdims=True), -3, 3)
        columns[f"past_only{rank}"] = np.broadcast_to(0.3 * change, view.targets.shape)
    return columns


def _calendar(view: "View") -> dict[str, Floats]:
    baseline, clock = view.baseline, view.knowledge.clock
    day, slot = clock.day(view.targets), clock.slot(view.targets)
    hour, year = 2 * np.pi * slot / clock.slots, 2 * np.pi * clock.days[day] / 365.25
    last_day = clock.day(view.edges - 1)[:, None]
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
        "lead": np.log((view.targets - view.issues.cut[:, None] + 1) / view.routine.steps),
    }
    if "summer_time" in baseline.day_columns:
        columns |= {"year_sin": np.sin(year), "year_cos": np.cos(year)}
    return columns
