"""Feature rows for regression experts: the recent state of the load, its weather and its calendar.

Every state feature is a difference from an anchor, the recent residual on like days. An expert that
learns nothing therefore still follows a shift in level.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays

if TYPE_CHECKING:
    from foreload.forecasting.view import View

LOOKBACK_DAYS = 28
# Memory of the anchor: shorter follows a change sooner, longer averages more noise away.
ANCHOR_DAYS = 4.0
# Days whose calendar effects differ by this share of the weekly spread are no longer alike.
LIKENESS = 0.6
UNUSUAL = 0.8
RESCALE_DAYS = 10
TINY = np.float32(1e-4)


@dataclass(frozen=True, eq=False)
class Features:
    """Named columns, each issues × leads. `anchor` is a forecast in itself, which experts correct."""

    anchor: Floats
    state: dict[str, Floats]
    levels: dict[str, Floats]  # Unlike the state, these stay off zero after a lasting change.
    weather: dict[str, Floats]
    calendar: dict[str, Floats]
    volatility: Floats  # Mean change of the residual from day to day, at the target's time of day.
    weather_swing: Floats  # How far the drivers' effect has lately strayed from its mean.

    def table(self, names: list[str] | None = None) -> Floats:
        """Issues × leads × the named columns, or all of them."""
        columns = self.state | self.levels | self.weather | self.calendar
        return np.stack([columns[name] for name in names or columns], axis=-1, dtype=np.float32)


def feature_rows(view: "View") -> Features:
    past = _Past(view)
    anchor = past.like_days(ANCHOR_DAYS)
    state = {name: values - anchor for name, values in past.same_time().items()}
    state |= past.latest() | past.rescaled() | _past_only(view)
    swing = np.abs(past.weather - past.weather.mean(axis=-1, keepdims=True)).mean(axis=-1)
    weather, calendar = _weather(view, past), _calendar(view)
    return Features(view.expected + anchor, state, past.levels(anchor), weather, calendar, past.volatility, swing)


def _weighted(values: Floats, weights: Floats) -> Floats:
    return np.einsum("...k,...k->...", values, weights) / (weights.sum(axis=-1) + 1e-20)


def _fading(days: float) -> Floats:
    return np.exp(-np.arange(LOOKBACK_DAYS, dtype=np.float32) / days)


class _Past:
    """The residuals of the last weeks, as issues × days back × slots."""

    def __init__(self, view: "View") -> None:
        clock, self.view = view.knowledge.clock, view
        days, positions = clock.latest_days(view.edges, LOOKBACK_DAYS)
        residuals = view.residuals(positions)
        present = ~np.isnan(residuals)
        residuals[~present] = 0
        # A missing value takes its slot's mean, drawn toward the overall one if there are few.
        recency = present * np.exp(-np.arange(LOOKBACK_DAYS, dtype=np.float32) / 5)[:, None]
        sums, counts = (residuals * recency).sum(axis=1), recency.sum(axis=1)
        overall = sums.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 1e-9)
        usual = (sums + 0.05 * overall) / (counts + 0.05)
        self.residuals = np.where(present, residuals, usual[:, None])

        self._issue, self._slot = np.arange(len(positions))[:, None], clock.slot(view.targets)
        last = view.edges[:, None] - 1
        self.last_slot = clock.slot(last)
        self.newest = clock.day(last) - (self._slot > self.last_slot)
        self.ahead = clock.day(view.targets) - self.newest
        pairs = recency[:, 1:] ** 0.3 * present[:, :-1]
        changes = (np.abs(np.diff(residuals, axis=1)) * pairs).sum(axis=1)
        overall = changes.sum(axis=1, keepdims=True) / (pairs.sum(axis=(1, 2))[:, None] + 1e-9)
        self.volatility = ((changes + overall) / (pairs.sum(axis=1) + 1))[self._issue, self._slot]
        self.own = self.by_target(self.residuals)
        self.present, self.positions = present, positions
        self.all_weather = view.baseline.weather.take(positions, mode="clip")
        self.all_calendar = view.baseline.calendar_effect(positions).astype(np.float32)
        self.weather = self.by_target(self.all_weather)
        self.calendar = self.by_target(self.all_calendar)
        self.latest_day = days[:, 0]
        self.likeness = self._likeness(self.newest, self.ahead) * (self.by_target(present) + TINY)

    def by_target(self, values: Floats) -> Floats:
        """Issues × leads × days back: each target's own slot."""
        return values[self._issue, :, self._slot]

    def weights(self, days: float) -> Floats:
        return self.likeness * _fading(days)

    def like_days(self, days: float, values: Floats | None = None) -> Floats:
        return _weighted(self.own if values is None else values, self.weights(days))

    def week_ago(self, values: Floats, weeks: int = 1) -> Floats:
        back = (-self.ahead % 7)[..., None] + 7 * np.arange(weeks)
        return np.take_along_axis(values, back, axis=-1).mean(axis=-1)

    def same_time(self) -> dict[str, Floats]:
        own, slots = self.own, self.residuals.shape[2]
        columns = {
            "day_1": own[..., 0],
            "day_2": own[..., 1],
            "day_3": own[..., 2],
            "week_ago": self.week_ago(own),
            "same_weekday": self.week_ago(own, 4),
            "mean_of_week": own[..., :7].mean(axis=-1),
            "last_like_day": self.like_days(0.8),
            "like_days": self.like_days(14),
        }
        if self.view.traces:
            traces = self.view.baseline.traces[0]
            rank = min(1, len(traces) - 1)
            apart = self.by_target(traces[rank].take(self.positions, mode="clip"))
            apart = (apart - self.view.traces[0][rank][..., None]) / 0.3
            weights = self.weights(14) ** 0.5 / (1 + apart**2) ** 2
            columns["like_weather"] = _weighted(own, weights)
        order = np.argsort(-self.weights(10), axis=-1, kind="stable")[..., :7]
        likest = np.take_along_axis(own, order, axis=-1)
        for count in (3, 7):
            columns[f"median_of_{count}"] = np.sort(likest[..., :count], axis=-1)[..., count // 2]
        if slots > 2:
            reach = max(1, slots // 16)
            around = sum(np.roll(self.residuals, n, axis=2) for n in range(-reach, reach + 1))
            nearby = self.by_target(around / np.float32(2 * reach + 1))
            columns |= {
                "day_1_nearby": nearby[..., 0],
                "nearby": self.like_days(ANCHOR_DAYS, nearby),
            }
        return columns

    def latest(self) -> dict[str, Floats]:
        """The last readings, as surprises against the same times in the week and month before."""
        slots, recent = self.residuals.shape[2], self.residuals[:, 0]
        age = ((self.last_slot - np.arange(slots)) % slots * 24 / slots).astype(np.float32)
        weights = self._likeness(self.latest_day, 0)[..., 1:] * _fading(ANCHOR_DAYS)[1:]
        usual = _weighted(self.residuals[:, 1:].transpose(0, 2, 1), weights)
        surprise, ones = recent - usual, np.ones(self.newest.shape, np.float32)
        columns = {}
        for name, hours in (("last_reading", 0.2), ("last_hours", 2.5), ("last_day", 16.0)):
            columns[name] = _weighted(surprise, np.exp(-age / hours))[:, None] * ones
        change = _weighted(recent - self.residuals[:, 1], np.exp(-age / 2.5))
        columns["last_hours_change"] = change[:, None] * ones
        weekly = recent - self.residuals[:, 7]
        columns["last_hours_weekly"] = _weighted(weekly, np.exp(-age / 2.5))[:, None] * ones
        columns["day_1_weekly"] = weekly[self._issue, self._slot]
        columns["day_1_surprise"] = surprise[self._issue, self._slot]
        baseline, clock = self.view.baseline, self.view.knowledge.clock
        then, target = clock.day(self.view.edges - 1)[:, None], clock.day(self.view.targets)
        apart = np.abs(baseline.working[then] - baseline.working[target])
        apart = np.maximum(apart, baseline.unusual[then])
        for name in ("last_hours", "last_day"):
            columns[f"{name}_unlike"] = columns[name] * apart
        for name, days in (("day_before", slice(1, 2)), ("last_week", slice(0, 7))):
            drift = self.residuals[:, days].mean(axis=(1, 2)) - self.residuals.mean(axis=(1, 2))
            columns[name] = drift[:, None] * ones
        # The last reading matters most just after it, however the issue time falls.
        lead_hours = self.view.leads * self.view.knowledge.series.grid.step.minutes / 60
        if self.view.routine.horizon != "next-day":
            for hours in (1.5, 6.0):
                columns[f"last_reading_{hours:g}h"] = columns["last_reading"] * np.exp(-lead_hours / hours)
        return columns

    def rescaled(self) -> dict[str, Floats]:
        """What follows if the daily pattern and the weather's effect have lately changed in size.

        The last days' residuals are regressed on both, and the result is applied to the target.
        """
        view, used = self.view, slice(0, RESCALE_DAYS)
        parts = np.stack([self.all_calendar[:, used], self.all_weather[:, used]], axis=1)
        centre = parts.mean(axis=(2, 3), keepdims=True)
        ones = np.ones_like(parts[:, :1])
        table = np.concatenate([ones, parts - centre, self.residuals[:, None, used]], axis=1)
        by_day = (table * self.present[:, None, used]).transpose(0, 2, 1, 3)
        grams = by_day @ by_day.transpose(0, 1, 3, 2) / table.shape[3]
        now = np.stack([view.expected - view.weather, view.weather], axis=1)
        usual = np.stack([self.like_days(ANCHOR_DAYS, v) for v in (self.calendar, self.weather)], 1)
        columns, fits = {}, {}
        for days in (0.7, 4.0):
            weights = np.exp(-np.arange(RESCALE_DAYS) / days)
            gram = np.einsum("idab,d->iab", grams, weights / weights.sum())
            ridge = np.diag([1e-6, 0.03, 0.03])
            fits[days] = np.linalg.solve(gram[:, :3, :3] + ridge, gram[:, :3, 3:])
        change = fits[0.7] - fits[4.0]
        columns["rescaled_lately"] = change[:, 0] + (change[:, 1:] * (now - centre[..., 0])).sum(1)
        columns["rescaled"] = (fits[4.0][:, 1:] * (now - usual)).sum(axis=1)
        columns["calendar_vs_like_days"] = (now - usual)[:, 0]
        return columns

    def levels(self, anchor: Floats) -> dict[str, Floats]:
        """What the anchor would revert to if no change were lasting."""
        return {
            "to_structure": -0.5 * anchor,
            "to_last_day": 0.5 * (self.residuals[:, 0].mean(axis=1)[:, None] - anchor),
            "to_last_month": 0.5 * (self.residuals.mean(axis=(1, 2))[:, None] - anchor),
        }

    def _likeness(self, latest: Ints, ahead: Ints | int) -> Floats:
        """Issues × leads × days back: how much each past day resembles the target's."""
        baseline, clock = self.view.baseline, self.view.knowledge.clock
        parts = np.array_split(baseline.day_effect, min(4, clock.slots), axis=1)
        shapes = np.array([part.mean(axis=1) for part in parts], np.float32).T
        weekly = baseline.structure.coefficients[:, 1:8]
        spread = np.float32(LIKENESS**2 * weekly.var(axis=1).mean() + 1e-3)
        # Likeness depends only on the pair of days, of which there are far fewer than rows.
        pairs, index = np.unique(latest * 4096 + ahead, return_inverse=True)
        newest, later = np.divmod(pairs, 4096)
        before = shapes.take(newest[:, None] - np.arange(LOOKBACK_DAYS), axis=0, mode="clip")
        target = shapes.take(newest + later, axis=0, mode="clip")
        distance = ((before - target[:, None]) ** 2).mean(axis=-1) / spread
        unusual = baseline.unusual.take(newest[:, None] - np.arange(LOOKBACK_DAYS), mode="clip")
        alike = 1 - UNUSUAL * np.abs(unusual - baseline.unusual.take(newest + later, mode="clip")[:, None])
        return (alike / (1 + distance) ** 2)[index.reshape(latest.shape)]


def _weather(view: "View", past: _Past) -> dict[str, Floats]:
    """The drivers' effect against recent days, and the main drivers around the target."""
    inputs = view.baseline.structure.inputs
    if not inputs:
        return {}
    columns = {
        "weather_effect": 0.3 * view.weather,
        "weather_vs_day_1": view.weather - past.weather[..., 0],
        "weather_vs_like_days": view.weather - past.like_days(ANCHOR_DAYS, past.weather),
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
