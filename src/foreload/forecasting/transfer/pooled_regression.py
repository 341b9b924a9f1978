"""A regression from a few days of load to the next ones, learned on other series' histories.

Each example is a window of days × slots that ends, and has its gaps, just where the new meter's
own window does. Every term is in units of the window's scatter, so series of any size mix.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.rest_days import is_usual_rest_day
from foreload.forecasting.results.distribution import GRID_LEVELS, weighted_quantile
from foreload.learners.ridge import ridge

# The penalty counts as this many rows in which a term had no effect.
PENALTY_ROWS = 30.0
REWEIGHTINGS = 4  # Toward least absolute errors: more cost time, and change little.
ROWS_PER_TERM = 5  # With fewer, the meter does better alone.
# Errors below this many scatters count as squares, larger ones by their size.
SMALL_ERROR = 0.2
# No error's size counts as more than so many scatters, nor any term.
LARGEST_ERROR, LARGEST_TERM = 12.0, 60.0
# Floors that keep logarithms and ratios finite: two in scatters, and the scatter's in levels.
ERROR_FLOOR, SPREAD_FLOOR, SCATTER_FLOOR = 0.05, 0.3, 0.02
# Memories of the latest departures from the usual load, and the hours over which each fades ahead.
LATEST_HOURS, LATEST_FADES, RECENT_HOURS, RECENT_FADE = 1, (3, 24), (8, 48), 24
# Memories in days of the departures at the same time of day: of like days (long and short), of the
# same weekday, and of any day; then the memory of their sizes.
LONG_DAYS, SHORT_DAYS, WEEKDAY_DAYS, ANY_DAYS, SPREAD_DAYS = 99, 2, 7, 1, 14
# The usual autocorrelation of departures after a day, and after three hours.
USUAL_DAILY, USUAL_HOURLY = 0.1, 0.4
# In scatters: where a departure is clipped for its autocorrelation, and where its effect levels
# off. Higher values let one odd reading decide. Then the range of the usual load about its level.
LARGEST_DEPARTURE, SATURATION, RELATIVE_LOAD = 4, 2, (-1, 2)
# The memory in hours of the latest weather and of the size of the latest departures.
WEATHER_HOURS, SPREAD_HOURS = 24, 24
# Added to variances, so that a window that hardly moved shows no response and no autocorrelation.
WEATHER_VARIANCE, DEPARTURE_VARIANCE = 0.05, 1e-3
# Divisors that bring the daily swing and the level near a scatter, to suit the penalty and floors.
SWING_PER_WEATHER, SWING_PER_SPREAD, LEVEL_PER_SPREAD = 10, 5, 20
UNSEEN_SHARE = 0.5  # A kind of day counts as unseen if more of its slots never had a reading.


@dataclass(frozen=True, eq=False)
class Windows:
    """The first window is the one to forecast, and the others are learned from."""

    load: Floats  # Windows × days × slots; NaN where unknown.
    weather: Floats  # Terms × windows × days × slots, standardised.
    weekday: Ints  # Windows × days.
    holiday: Bools

    @property
    def resting(self) -> Bools:
        return is_usual_rest_day(self.weekday, self.holiday)


def pooled_quantiles(windows: Windows, days: Ints, slots: Ints, weights: Floats) -> Floats | None:
    """Targets × levels for the first window. None if the others hold too little to learn from."""
    usual, scatter, terms, predictors = _terms(windows, days, slots)
    wanted = (windows.load[:, days, slots] - usual) / scatter
    rows = np.isfinite(wanted)
    rows[0] = False
    if rows.sum() < ROWS_PER_TERM * terms.shape[-1] or not np.isfinite(scatter[0]).all():
        return None
    weight = np.broadcast_to(weights[:, None], rows.shape)[rows] / weights[1:].mean()
    slopes = _least_absolute(terms[rows], wanted[rows], weight)
    errors = wanted[rows] - terms[rows] @ slopes
    sizes = np.log(np.minimum(np.abs(errors), LARGEST_ERROR) + ERROR_FLOOR)
    effects = _least_absolute(predictors[rows], sizes, weight)
    shape = weighted_quantile(errors / np.exp(predictors[rows] @ effects), GRID_LEVELS, weight)
    standard = (terms[0] @ slopes)[:, None] + np.exp(predictors[0] @ effects)[:, None] * shape
    return np.asarray(usual[0, :, None] + scatter[0] * standard, dtype=float)


def _least_absolute(terms: Floats, wanted: Floats, weight: Floats) -> Floats:
    """Ridge slopes for nearly the least absolute error, by iterative reweighting."""
    slopes, target = np.zeros(terms.shape[1], np.float32), wanted.astype(np.float32)
    for _ in range(REWEIGHTINGS):
        reweighted = weight / np.maximum(np.abs(wanted - terms @ slopes), SMALL_ERROR)
        slopes = ridge(terms, target, PENALTY_ROWS, reweighted.astype(np.float32))
        slopes = slopes.astype(np.float32)
    return slopes


def _terms(windows: Windows, days: Ints, slots: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Each target's usual load, each window's scatter, and the terms of the error and its size."""
    seen = ~np.isnan(windows.load[0])
    past = np.where(seen, windows.load, np.nan)
    resting, per_day = windows.resting, past.shape[2]
    hours = np.arange(seen.size).reshape(seen.shape) * 24 / per_day
    age = hours[seen].max() - hours
    lead = -age[days, slots]

    level = _mean(np.abs(past), 1.0, (1, 2))[:, None]
    profile, other, unseen = _profiles(past, resting, level)
    residual = past - profile
    scatter = _mean(np.abs(residual), 1.0, (1, 2))[:, None] + SCATTER_FLOOR * level
    scatter[~(scatter > 0)] = np.nan
    usual = profile[:, days, slots]
    swing = usual - profile.min(axis=(1, 2))[:, None]
    alike = resting[:, :, None] == resting[:, None, :]
    same_weekday = alike & (windows.weekday[:, :, None] == windows.weekday[:, None, :])

    def by_slot(values: Floats, of_days: Bools | None, memory_days: float) -> Floats:
        """The mean at each target's slot over earlier days."""
        fading = np.exp(-np.maximum(age[:, 0], 0) / 24 / memory_days)
        share = (np.ones_like(alike) if of_days is None else of_days) * fading
        known = ~np.isnan(values)
        return ((share @ np.where(known, values, 0)) / (share @ known + 1e-9))[:, days, slots]

    def lately(values: Floats, memory_hours: float) -> Floats:
        return _mean(values, np.exp(-np.maximum(age, 0) / memory_hours), (1, 2))[:, None]

    hour = max(1, per_day // 24)
    smooth = (np.roll(profile, hour, axis=2) + np.roll(profile, -hour, axis=2)) / 2
    holiday = windows.holiday[:, days]
    memories = (
        (alike, LONG_DAYS),
        (alike, SHORT_DAYS),
        (same_weekday, WEEKDAY_DAYS),
        (None, ANY_DAYS),
    )
    by_day = [by_slot(residual, *memory) for memory in memories]
    latest = [lately(residual, LATEST_HOURS) * np.exp(-lead / span) for span in LATEST_FADES]
    fades = 1, np.exp(-lead / RECENT_FADE)
    latest += [lately(residual, span) * fade for span in RECENT_HOURS for fade in fades]
    # How far a departure carries on depends on its size, and on how the window's own ones did.
    relative = (residual / scatter[:, :, None]).reshape(len(residual), -1)
    clipped = np.clip(relative, -LARGEST_DEPARTURE, LARGEST_DEPARTURE)
    daily, hourly = (_persistence(clipped, lag) for lag in (per_day, max(1, per_day // 8)))
    changes = [*by_day, *latest]
    changes += [SATURATION * scatter * np.tanh(change / scatter / SATURATION) for change in changes]
    changes += [change * (daily - USUAL_DAILY) for change in (*by_day, *latest[2::2])]
    changes += [change * (hourly - USUAL_HOURLY) for change in latest]
    above_level = np.clip(usual / (level + 1e-12) - 1, *RELATIVE_LOAD)
    changes += [change * above_level for change in latest[2::2]]
    changes += [smooth[:, days, slots] - usual, other[:, days, slots] - usual]
    changes += [swing * unseen[:, days] * (resting[:, days] == kind) for kind in (True, False)]
    changes += [swing * (windows.weekday[:, days] == day) * ~holiday for day in range(7)]
    changes += [swing * holiday, level * unseen[:, days] * ~resting[:, days]]
    for term in windows.weather:
        before = np.where(np.isnan(past), np.nan, term)
        departure = before - _mean(before, 1.0, (1,))[:, None]
        coming = term[:, days, slots] - by_slot(before, None, LONG_DAYS)
        response = _mean(departure * residual, 1.0, (1, 2)) / (
            _mean(departure**2, 1.0, (1, 2)) + WEATHER_VARIANCE
        )
        for change in (coming, coming - lately(departure, WEATHER_HOURS)):
            by_swing = change * swing / SWING_PER_WEATHER
            changes += [change * scatter, by_swing, change * response[:, None]]
    terms = _stacked([change / scatter for change in changes] + [np.ones(1)])

    spreads = [by_slot(np.abs(residual), of_days, SPREAD_DAYS) for of_days in (alike, None)]
    spreads += [swing / SWING_PER_SPREAD, lately(np.abs(residual), SPREAD_HOURS)]
    spreads += [by_day[1], by_day[2], level / LEVEL_PER_SPREAD]
    predictors = [np.log(np.abs(spread) / scatter + SPREAD_FLOOR) for spread in spreads]
    predictors += [np.log1p(np.maximum(lead, 0)), holiday]
    predictors += [unseen[:, days], resting[:, days], np.ones(1)]
    return usual, scatter, terms, _stacked(predictors)


def _profiles(past: Floats, resting: Bools, level: Floats) -> tuple[Floats, Floats, Bools]:
    """For each day: the median day of its kind, that of the other kind, and if there was none."""
    overall = _median(past)
    overall = np.where(np.isnan(overall), level[:, :, None], overall)
    kinds = [
        _median(np.where((resting == kind)[..., None], past, np.nan)) for kind in (False, True)
    ]
    gaps = [np.isnan(kind).mean(axis=2) > UNSEEN_SHARE for kind in kinds]
    work, rest = (np.where(np.isnan(kind), overall, kind) for kind in kinds)
    at_rest = resting[..., None]
    unseen = np.where(resting, gaps[1], gaps[0])
    return np.where(at_rest, rest, work), np.where(at_rest, work, rest), unseen


def _persistence(values: Floats, lag: int) -> Floats:
    """Each window's autocorrelation at `lag`, as a column."""
    covariance = _mean(values[:, lag:] * values[:, :-lag], 1.0, (1,))
    return (covariance / (_mean(values**2, 1.0, (1,)) + DEPARTURE_VARIANCE))[:, None]


def _median(values: Floats) -> Floats:
    """Over the days, passing over NaN; many times quicker than `np.nanmedian`."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, 1) for at in ((count - 1) // 2, count // 2))
    return (low + high) / 2


def _mean(values: Floats, weights: Floats | float, axes: tuple[int, ...]) -> Floats:
    known = ~np.isnan(values)
    total = (np.where(known, values, 0) * weights).sum(axis=axes)
    return np.asarray(total / ((known * weights).sum(axis=axes) + 1e-12))


def _stacked(columns: list[Floats]) -> Floats:
    stacked = np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)
    return np.clip(np.nan_to_num(stacked, copy=False), -LARGEST_TERM, LARGEST_TERM)
