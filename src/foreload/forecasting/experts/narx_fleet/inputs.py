"""The network's inputs: a row for each issue and target, in which series of any size look alike.

Loads are departures from the target's usual load, in units of the series' own scatter. Lags are
taken at the target's time of day, so one network serves every lead, hour and step.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.experts.narx_fleet.windows import SUNDAY, WINDOW_DAYS, Windows

PROFILE_DAYS = 21  # Of the median working day and rest day. Fewer follow the seasons sooner.
# Lags at the target's time of day: of any day, of days of its kind, and of its weekday.
ANY_DAYS, LIKE_DAYS, SAME_WEEKDAYS = 7, 10, 6
USUAL_OF = 6  # The usual load is the median of so many like days.
RECENT_HOURS = (0.25, 2, 6, 18, 60, 200)  # Memories of the latest departures.
NEAR_HOURS = (-2, -1, 1, 2)
SCATTER_FLOOR = 0.005  # As a share of the level, for a load that hardly moves.
UNSEEN_SCALE = 0.1  # The same, added where no day of its kind has a reading at that time.
RARE_GAIN = 3.0  # On inputs that are seldom other than zero, so that they are learned as quickly.
SQUASH = 3.0  # Inputs grow as a logarithm beyond so many scatters.
LARGEST_DEPARTURE = 4.0  # In scatters, where one enters a correlation.
DRIVER_RIDGE = 0.05  # Added to a driver's variance, so that a calm spell shows no response.
_SATURDAY = 5
_AGES = np.arange(WINDOW_DAYS, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Rows:
    """Issues × leads. The network forecasts (load − `usual`) / `scale`."""

    inputs: Floats  # With the inputs on a third axis.
    usual: Floats
    scale: Floats
    level: Floats  # For each issue, the mean size of its readings.
    unseen: Bools  # Where no day of the target's kind has a reading at its time.


def input_rows(windows: Windows, driver_means: Floats, driver_spreads: Floats) -> Rows:
    """The drivers are standardised with the fleet's means and standard deviations."""
    level = _mean(np.abs(windows.load[:, :28]), (1, 2))
    unit = np.where(level > 0, level, 1)[:, None]
    past = _Past(windows, unit)
    any_day, slot = past.at_targets(past.load), windows.slot
    kinds, resting = past.at_targets(windows.kind), windows.target_kind >= _SATURDAY
    read = ~np.isnan(any_day)
    like = _Lags(read & ((kinds >= _SATURDAY) == resting[..., None]), LIKE_DAYS)
    weekly = _Lags(read & (kinds == windows.target_kind[..., None]), SAME_WEEKDAYS)
    like_days, weekdays = like.of(any_day), weekly.of(any_day)
    profile = past.profile(resting, slot)
    usual = _quantiles(like_days[..., :USUAL_OF], (0.5,))[..., 0]
    usual = np.where(np.isnan(usual), profile, usual)
    sizes = np.abs(past.residual)
    scatter = _mean(sizes[:, :28], (1, 2))[:, None] + np.float32(SCATTER_FLOOR)
    spread = _mean(np.abs(like_days - usual[..., None]), -1)
    recent, recent_sizes = past.lately(past.residual), past.lately(sizes)
    scale = (scatter + spread + recent_sizes[:, 4:5] + np.float32(SCATTER_FLOOR)) / 3
    scale += like.missing[..., 0] * np.float32(UNSEEN_SCALE)

    residuals = past.at_targets(past.residual)
    nearby = past.at_targets(past.smoothed(past.residual))
    daily = np.broadcast_to(_mean(past.residual, -1)[:, None], any_day.shape)
    near = np.round(np.array(NEAR_HOURS) * past.slots / 24).astype(int)
    loads = [
        like_days,
        weekdays,
        _quantiles(like_days, (0, 0.25, 0.75, 1)),
        _quantiles(weekdays, (0.5,)),
        np.dstack([any_day[..., 0], profile, past.profile(~resting, slot)]),
        past.profile(resting[..., None], slot[..., None] + near),
        past.landmarks()[:, None],
    ]
    year = windows.year_ago / unit[..., None]
    year_change = year[..., :1] - year[..., 1:]
    departures = [
        residuals[..., :ANY_DAYS],
        nearby[..., :3],
        like.of(nearby, 3),
        weekly.of(nearby, 3),
        like.of(daily, 2),
        weekly.of(daily, 2),
        recent[:, None],
        year_change,
        *(values - usual[..., None] for values in loads),
    ]
    standard = np.clip(past.residual / scatter[..., None], -LARGEST_DEPARTURE, LARGEST_DEPARTURE)
    weather, effects = _weather(past, like, driver_means, driver_spreads)
    ratios = [scale, scatter, spread, _mean(np.abs(residuals[..., :28]), -1), np.abs(usual)]
    ratios += [recent_sizes[:, at, None] for at in (1, 3, 5)]
    angle = (2 * np.pi / past.slots * slot).astype(np.float32)
    hours = windows.lead_hours
    waves = [wave(turns * angle) for turns in (1, 2, 3) for wave in (np.sin, np.cos)]
    # Such rows are few, so they get terms of their own, in which the fleet's rest days show.
    unseen_rest = like.missing[..., 0] & resting
    plain = [
        *(np.log(r / scale + 0.1) if at else np.log(r) + 2.5 for at, r in enumerate(ratios)),
        *_persistence(standard),
        *waves,
        *(RARE_GAIN * unseen_rest * term for term in (1, np.clip(usual - 1, -1, 1), *waves[:4])),
        np.log1p(hours) - 3,
        *(np.exp(-hours / fade) for fade in (2, 12)),
        np.log(past.slots / 24),
        resting,
        1 - read[..., :14].mean(-1),
        1 - read.mean(-1),
        *(lags.missing[..., at] for lags in (like, weekly) for at in (0, 1, 3)),
        np.isnan(year_change[..., 0]),
        kinds[..., 0] >= _SATURDAY,
        np.log1p(like.days[..., 0]),
    ]
    scaled = _joined([*departures, *effects], slot.shape) / scale[..., None]
    columns = [
        np.arcsinh(scaled / SQUASH) * (SQUASH / 2),
        *(np.asarray(column)[..., None] for column in plain),
        windows.target_kind[..., None] == np.arange(SUNDAY + 1),
        windows.holidays,
        *weather,
    ]
    inputs = _joined(columns, slot.shape)
    inputs[np.isnan(inputs)] = 0
    # In doubles, so that a load that never changes gets its own value back.
    size = level.astype(float)[:, None]
    return Rows(inputs, usual * size, scale * size, level, like.missing[..., 0])


class _Past:
    """The windows' load in units of its level, and its residuals from the median days."""

    def __init__(self, windows: Windows, unit: Floats) -> None:
        self.windows, self.load = windows, windows.load / unit[..., None]
        self.slots, self._issue = self.load.shape[2], np.arange(len(unit))[:, None]
        resting = windows.kind >= _SATURDAY
        latest = self.load[:, :PROFILE_DAYS].transpose(0, 2, 1)
        rests = resting[:, :PROFILE_DAYS].transpose(0, 2, 1)
        apart = np.stack([np.where(rests == kind, latest, np.nan) for kind in (False, True)], 1)
        profiles = _quantiles(apart, (0.5,))[..., 0]
        profiles = np.where(np.isnan(profiles), profiles[:, ::-1], profiles)
        self._profiles = np.where(
            np.isnan(profiles), _mean(self.load, (1, 2))[:, None, None], profiles
        )
        self.residual = self.load - np.where(resting, self._profiles[:, 1:], self._profiles[:, :1])
        steps_ago = (windows.last_slot[:, None] - np.arange(self.slots)) % self.slots
        memories = np.array(RECENT_HOURS, np.float32)[:, None]
        hours_ago = (steps_ago * (24 / self.slots)).astype(np.float32)
        self._by_slot = np.exp(-np.minimum(hours_ago[:, None] / memories, 30))
        self._by_day = np.exp(-np.minimum(24 * _AGES / memories, 30))

    def at_targets(self, values: np.ndarray) -> np.ndarray:
        """From issues × days × slots to issues × leads × days, at each target's slot."""
        return values[self._issue, :, self.windows.slot]

    def profile(self, resting: Bools, slots: Ints) -> Floats:
        issue = self._issue.reshape(-1, *[1] * (slots.ndim - 1))
        return self._profiles[issue, resting.astype(np.intp), slots % self.slots]

    def landmarks(self) -> Floats:
        """For each issue: its last reading, and the lowest, mean and highest of a working day."""
        work, last = self._profiles[:, 0], self.load[self._issue[:, 0], 0, self.windows.last_slot]
        return np.stack([last, work.min(1), work.mean(1), work.max(1)], 1)

    def lately(self, values: Floats) -> Floats:
        """Issues × `RECENT_HOURS` of exponentially weighted means."""
        known = ~np.isnan(values)
        total, weight = (
            ((self._by_day @ part) * self._by_slot).sum(-1)
            for part in (np.where(known, values, 0), known.astype(np.float32))
        )
        return np.asarray(total / (weight + np.float32(1e-20)))

    def smoothed(self, values: Floats) -> Floats:
        """The mean over the hours on either side of each slot."""
        slot, reach = np.arange(self.slots), self.slots / 12
        apart = np.abs((slot[:, None] - slot + self.slots // 2) % self.slots - self.slots // 2)
        kernel, known = (apart <= reach).astype(np.float32), ~np.isnan(values)
        total = np.where(known, values, 0) @ kernel
        return np.asarray(total / (known.astype(np.float32) @ kernel + np.float32(1e-9)))


class _Lags:
    """For each target, the latest `count` of the days that `suit` it."""

    def __init__(self, suit: Bools, count: int) -> None:
        ages = np.where(suit, np.arange(WINDOW_DAYS, dtype=np.int32), WINDOW_DAYS)
        days = np.sort(ages, axis=-1)[..., :count]
        self.missing, self.days = days == WINDOW_DAYS, days % WINDOW_DAYS
        self._issue = np.arange(len(suit))[:, None, None]
        self._lead = np.arange(suit.shape[1])[:, None]

    def of(self, values: Floats, count: int | None = None) -> Floats:
        """From issues × leads × days."""
        found = values[self._issue, self._lead, self.days[..., :count]]
        return np.where(self.missing[..., :count], np.nan, found)


def _weather(
    past: _Past, like: _Lags, means: Floats, spreads: Floats
) -> tuple[list[Floats], list[Floats]]:
    """The drivers and their changes; and what those did to this load from one week to the next."""
    columns, effects, windows = [], [], past.windows
    weekly_load = past.residual[:, :-7] - past.residual[:, 7:]
    for rank, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
        before = (windows.drivers[:, rank] - mean) / spread
        coming = (windows.coming_drivers[:, rank] - mean) / spread
        at_slot, lasting = past.at_targets(before), coming.mean(-1)
        change = coming[..., 0] - _mean(like.of(at_slot, USUAL_OF), -1)
        lately = past.lately(before)
        changes = [change, coming[..., 0] - at_slot[..., 0]]
        changes += [lasting - lately[:, at, None] for at in (3, 5)]
        columns += [np.clip(np.dstack([coming[..., 0], lasting, *changes]), -4, 4)]
        weekly = np.where(np.isnan(weekly_load), np.nan, before[:, :-7] - before[:, 7:])
        together, alone = _mean(weekly * weekly_load, 1)[:, None], _mean(weekly**2, 1)[:, None]
        overall = together.mean(-1) / (alone.mean(-1) + DRIVER_RIDGE)
        by_hour = past.smoothed(together) / (past.smoothed(alone) + DRIVER_RIDGE)
        for slope in (overall, past.at_targets(by_hour)[..., 0]):
            effects += [np.dstack([slope * changes[0], slope * changes[2], slope * changes[3]])]
    return columns, effects


def _persistence(departures: Floats) -> list[Floats]:
    """For each issue, how far departures have carried over to the next hours, day and week."""
    values = np.where(np.isnan(departures), 0, departures)
    hours = np.roll(values, max(values.shape[2] // 8, 1), axis=2)
    pairs = [(values, hours), *((values[:, n:], values[:, :-n]) for n in (1, 2, 7, 14))]
    variance = np.einsum("ids,ids->i", values, values) + 1
    return [(2 * np.einsum("ids,ids->i", *pair) / variance - 0.5)[:, None] for pair in pairs]


def _mean(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Passing over NaN; 0 of none."""
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis, dtype=np.float32), 1)
    return np.asarray(np.where(known, values, 0).sum(axis) / count)


def _quantiles(values: Floats, levels: tuple[float, ...]) -> Floats:
    """Over the last axis, passing over NaN; many times quicker than `np.nanquantile`."""
    ordered = np.sort(values, axis=-1).reshape(-1, values.shape[-1])
    last = np.maximum((~np.isnan(ordered)).sum(axis=-1, keepdims=True) - 1, 0)
    rank, row = last * np.array(levels), np.arange(len(ordered))[:, None]
    low, high = (ordered[row, rounded(rank).astype(np.intp)] for rounded in (np.floor, np.ceil))
    return np.asarray((low + high) / 2).reshape(*values.shape[:-1], -1)


def _joined(columns: list[np.ndarray], shape: tuple[int, ...]) -> Floats:
    """Side by side on a last axis, each spread over `shape`."""
    joined, at = np.empty((*shape, sum(c.shape[-1] for c in columns)), np.float32), 0
    for column in columns:
        joined[..., at : at + column.shape[-1]] = column
        at += column.shape[-1]
    return joined
