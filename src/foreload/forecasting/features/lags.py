"""Lag features: the residuals of the last weeks, as each issue knew them."""

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.rest_days import (
    is_rest_day,
)
from foreload.forecasting.features.issue_data import IssueData
from foreload.forecasting.numerics.circular import circular_mean
from foreload.learners.ridge import solve_gram

LOOKBACK_DAYS = 28
# Memories of exponential averages over days: shorter follows a change sooner, and noise too.
ANCHOR_DAYS, LAST_LIKE_DAYS, SLOW_DAYS, VOLATILITY_DAYS, IMPUTING_DAYS = 4.0, 0.8, 14, 16, 5
# The same in hours, for the surprise of the last reading, the last hours and the last day.
READING_HOURS, RECENT_HOURS, DAY_HOURS = 0.2, 2.5, 16
# The last reading's effect fades with the lead over these many hours; the experts mix the two.
FADING_HOURS = (1.5, 6.0)
# A slot's mean is drawn toward that of all slots as if by this many readings.
IMPUTING_PRIOR = 0.05
# Days whose calendar effects, in so many parts, differ by this share of the weekly spread are no
# longer alike. The floor on the weekly variance keeps days alike where there is no weekly pattern.
LIKENESS_PARTS, LIKENESS, LEAST_WEEKLY_VARIANCE = 4, 0.6, 1e-3
# Nor are days alike whose main driver differs by this many standard deviations.
WEATHER_LIKENESS = 0.3
# How much of its weight a holiday loses as a guide to an ordinary day, and the other way round.
UNUSUAL = 0.8
# Nearby times of day lie within a day divided by this: fewer parts smooth more.
NEARBY_PARTS = 16
# Rescaling looks back so many days, and the latest change has this memory in days.
RESCALE_DAYS, LATELY_DAYS = 10, 0.7
# Its ridge penalties on the level, the daily pattern and the weather: higher rescales less.
RESCALE_PENALTIES = (1e-6, 0.03, 0.03)
# The size of the level features: smaller shrinks them more in a ridge regression.
LEVEL_WEIGHT = 0.5


def _weighted(values: Floats, weights: Floats) -> Floats:
    return np.einsum("...k,...k->...", values, weights) / (weights.sum(axis=-1) + 1e-20)


def _fading(days: float) -> Floats:
    return np.exp(-np.arange(LOOKBACK_DAYS, dtype=np.float32) / days)


def unlike_last_day(batch: IssueData) -> Floats:
    """Issues × leads, from 0 to 1: how the target's day differs in kind from the last one observed.

    A surprise on a Sunday says less about Monday than one on a Tuesday does about Wednesday.
    """
    baseline, clock = batch.baseline, batch.clock
    then = clock.day(batch.last_observed[:, None] - 1)
    unlike = np.abs(baseline.working[then] - baseline.working[clock.day(batch.targets)])
    return np.maximum(unlike, baseline.unusual[then])


def fading_with_lead(batch: IssueData, last_reading: Floats) -> dict[str, Floats]:
    """The last reading matters most just after it, however the issue time falls."""
    if batch.schedule.horizon == "next-day":
        return {}
    lead_hours = batch.leads * batch.schedule.grid.step.minutes / 60
    return {f"last_reading_{h:g}h": last_reading * np.exp(-lead_hours / h) for h in FADING_HOURS}


class RecentDays:
    """The baseline's residuals as issues × days back × slots, newest first.

    `same_slot` (the residuals), `weather` and `calendar` are issues × leads × days back, at each
    target's time of day. Features are issues × leads.
    """

    def __init__(self, batch: IssueData) -> None:
        clock, baseline, self.batch = batch.clock, batch.baseline, batch
        days, self.positions = clock.latest_days(batch.last_observed, LOOKBACK_DAYS)
        residuals = batch.residuals(self.positions)
        self.present = ~np.isnan(residuals)
        residuals[~self.present] = 0
        # A missing value takes its slot's mean, drawn toward the overall one if there are few.
        recency = self.present * _fading(IMPUTING_DAYS)[:, None]
        sums, counts = (residuals * recency).sum(axis=1), recency.sum(axis=1)
        overall = sums.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 1e-9)
        usual = (sums + IMPUTING_PRIOR * overall) / (counts + IMPUTING_PRIOR)
        self.residuals = np.where(self.present, residuals, usual[:, None])

        self._issue, self._slot = np.arange(len(days))[:, None], clock.slot(batch.targets)
        self._latest_day = days[:, 0]
        newest = self._latest_day[self._issue, self._slot]
        self._ahead = clock.day(batch.targets) - newest
        self._weather = baseline.weather.take(self.positions, mode="clip")
        self._calendar = baseline.calendar_effect(self.positions)
        self.same_slot, self.weather, self.calendar = map(
            self._by_target, (self.residuals, self._weather, self._calendar)
        )
        seen = self._by_target(self.present) + np.float32(1e-4)
        self._likeness = self._resemblance(newest, self._ahead) * seen
        self._anchor_weights = self._weights(ANCHOR_DAYS)
        self._anchor_weights /= self._anchor_weights.sum(axis=-1, keepdims=True) + 1e-20

    def on_like_days(self, values: Floats) -> Floats:
        """The mean of issues × leads × days back over recent days like the target's."""
        return np.einsum("ilk,ilk->il", values, self._anchor_weights)

    def volatility(self) -> Floats:
        """Mean change of the residual from one day to the next, at the target's time of day."""
        pairs = (self.present[:, 1:] & self.present[:, :-1]) * _fading(VOLATILITY_DAYS)[1:, None]
        changes = (np.abs(np.diff(self.residuals, axis=1)) * pairs).sum(axis=1)
        counts = pairs.sum(axis=1)
        overall = changes.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 1e-9)
        # The first day after a long gap shows no change yet, which is not the same as none.
        first_day = ~counts.any(axis=1)
        overall[first_day, 0] = np.abs(self.residuals[first_day, 0]).mean(axis=1) * 2**0.5
        return ((changes + overall) / (counts + 1))[self._issue, self._slot]

    def unseen(self) -> Bools:
        """Where the target's time of day has no reading on any day of its kind, working or rest,
        though a week or more of other days has readings."""
        clock, calendar = self.batch.clock, self.batch.baseline.model.calendar
        rests = is_rest_day(calendar.workday_weight(clock.days))
        then = rests.take(clock.day(self.positions), mode="clip")
        alike = self._by_target(then) == rests[clock.day(self.batch.targets), None]
        reporting = self.present.any(axis=2).sum(axis=1, keepdims=True) >= 7
        return reporting & ~(alike & self._by_target(self.present)).any(axis=-1)

    def same_time(self) -> dict[str, Floats]:
        """The residual at the target's time of day, on single days and averaged in several ways."""
        own, slots = self.same_slot, self.residuals.shape[2]
        weekly = np.take_along_axis(own, (-self._ahead % 7)[..., None] + 7 * np.arange(4), axis=-1)
        slow = self._weights(SLOW_DAYS)
        columns = {
            "day_1": own[..., 0],
            "day_2": own[..., 1],
            "day_3": own[..., 2],
            "week_ago": weekly[..., 0],
            "same_weekday": weekly.mean(axis=-1),
            "mean_of_week": own[..., :7].mean(axis=-1),
            "last_like_day": _weighted(own, self._weights(LAST_LIKE_DAYS)),
            "like_days": _weighted(own, slow),
        }
        likest = np.take_along_axis(own, np.argsort(-slow, axis=-1)[..., :7], axis=-1)
        for count in (3, 7):
            columns[f"median_of_{count}"] = np.sort(likest[..., :count], axis=-1)[..., count // 2]
        if self.batch.smoothed:
            then, now = self.batch.baseline.smoothed[0], self.batch.smoothed[0]
            rank = min(1, len(now) - 1)
            apart = self._by_target(then[rank].take(self.positions, mode="clip"))
            apart = (apart - now[rank][..., None]) / WEATHER_LIKENESS
            columns["like_weather"] = _weighted(own, np.sqrt(slow) / (1 + apart**2) ** 2)
        if slots > 2:
            reach = max(1, slots // NEARBY_PARTS)
            nearby = self._by_target(circular_mean(self.residuals, reach))
            columns |= {"day_1_nearby": nearby[..., 0], "nearby": self.on_like_days(nearby)}
        return columns

    def latest(self) -> dict[str, Floats]:
        """The last readings, as surprises against like days, the day before and the week before."""
        batch, clock, residuals = self.batch, self.batch.clock, self.residuals
        recent, age = residuals[:, 0], clock.slot_ages(batch.last_observed)
        weights = (self._resemblance(self._latest_day, 0) * _fading(ANCHOR_DAYS))[..., 1:]
        surprise = recent - _weighted(residuals[:, 1:].transpose(0, 2, 1), weights)
        weekly, month = recent - residuals[:, 7], residuals.mean(axis=(1, 2))
        by_issue = {
            "last_reading": _weighted(surprise, np.exp(-age / READING_HOURS)),
            "last_hours": _weighted(surprise, np.exp(-age / RECENT_HOURS)),
            "last_day": _weighted(surprise, np.exp(-age / DAY_HOURS)),
            "last_hours_change": _weighted(recent - residuals[:, 1], np.exp(-age / RECENT_HOURS)),
            "last_hours_weekly": _weighted(weekly, np.exp(-age / RECENT_HOURS)),
            "day_before": residuals[:, 1].mean(axis=1) - month,
            "last_week": residuals[:, :7].mean(axis=(1, 2)) - month,
        }
        columns = {n: np.broadcast_to(v[:, None], self._slot.shape) for n, v in by_issue.items()}
        columns["day_1_weekly"] = weekly[self._issue, self._slot]
        columns["day_1_surprise"] = surprise[self._issue, self._slot]
        unlike = unlike_last_day(batch)
        columns |= {f"{name}_unlike": columns[name] * unlike for name in ("last_hours", "last_day")}
        return columns | fading_with_lead(batch, columns["last_reading"])

    def rescaled(self) -> dict[str, Floats]:
        """What follows if the daily pattern and the weather's effect have lately changed in size.

        The last days' residuals are regressed on both, and the result is applied to the target.
        """
        batch, used = self.batch, slice(0, RESCALE_DAYS)
        parts = np.stack([self._calendar[:, used], self._weather[:, used]], axis=1)
        centre = parts.mean(axis=(2, 3), keepdims=True)
        ones = np.ones_like(parts[:, :1])
        table = np.concatenate([ones, parts - centre, self.residuals[:, None, used]], axis=1)
        by_day = (table * self.present[:, None, used]).transpose(0, 2, 1, 3)
        grams = by_day @ by_day.transpose(0, 1, 3, 2) / table.shape[3]

        def fit(days: float) -> Floats:
            weights = _fading(days)[used].astype(float)
            gram = np.einsum("idab,d->iab", grams, weights / weights.sum())
            return solve_gram(gram, RESCALE_PENALTIES)[..., None]

        now = np.stack([batch.expected - batch.weather, batch.weather], axis=1)
        apart = now - np.stack([self.on_like_days(v) for v in (self.calendar, self.weather)], 1)
        settled = fit(ANCHOR_DAYS)
        change = fit(LATELY_DAYS) - settled
        return {
            "rescaled": (settled[:, 1:] * apart).sum(axis=1),
            "rescaled_lately": change[:, 0] + (change[:, 1:] * (now - centre[..., 0])).sum(axis=1),
            "calendar_vs_like_days": apart[:, 0],
        }

    def levels(self, anchor: Floats) -> dict[str, Floats]:
        """What the anchor would revert to if no change were lasting."""
        return {
            "to_baseline": -LEVEL_WEIGHT * anchor,
            "to_last_day": LEVEL_WEIGHT * (self.residuals[:, 0].mean(axis=1)[:, None] - anchor),
            "to_last_month": LEVEL_WEIGHT * (self.residuals.mean(axis=(1, 2))[:, None] - anchor),
        }

    def _by_target(self, values: np.ndarray) -> Floats:
        return values[self._issue, :, self._slot]

    def _weights(self, days: float) -> Floats:
        return self._likeness * _fading(days)

    def _resemblance(self, latest: Ints, ahead: Ints | int) -> Floats:
        """How much each day back from `latest` resembles the day so far `ahead` of it."""
        baseline, clock = self.batch.baseline, self.batch.clock
        parts = np.array_split(baseline.day_effect, min(LIKENESS_PARTS, clock.slots), axis=1)
        shapes = np.array([part.mean(axis=1) for part in parts], np.float32).T
        spread = np.float32(LIKENESS**2 * baseline.weekly_variance + LEAST_WEEKLY_VARIANCE)
        # It depends only on the pair of days, of which there are far fewer than rows.
        pairs, index = np.unique(latest * len(shapes) + ahead, return_inverse=True)
        newest, later = np.divmod(pairs[:, None], len(shapes))
        before, target = np.maximum(newest - np.arange(LOOKBACK_DAYS), 0), newest + later
        distance = ((shapes[before] - shapes[target]) ** 2).mean(axis=-1) / spread
        alike = 1 - UNUSUAL * np.abs(baseline.unusual[before] - baseline.unusual[target])
        return (alike / (1 + distance) ** 2)[index.reshape(latest.shape)]
