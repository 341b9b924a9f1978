"""Outages and level shifts. Both are real load, so they are reported and not masked."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreload.data.cleaning.memory import MEDIAN, recent
from foreload.data.cleaning.readings import Readings, stretches
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import Repair

WARM_UP_DAYS = 14
OUTAGE_SHARE = 0.3  # Of the usual lowest load. Higher would report holidays.
STEADY_FLOOR = 0.15  # Of the usual level. A load that falls below it by habit shows no outage.
SHIFT_SHARE = 0.12  # Of the usual level. Lower would report changes of weather.
SHIFT_SPREADS = 3  # In usual changes from one week to the next.
SHIFT_DAYS = 14  # For which a shift must hold: longer than a heat wave or the year-end break.
BASELINE_DAYS = 14  # Before a shift, from which it must stand out. Both spans are whole weeks.


def find_outages(readings: Readings) -> Iterator[Repair]:
    """Report where a load that stays well above zero collapses."""
    if len(readings) < WARM_UP_DAYS:
        return
    low = readings.bounds[0]
    steady = (low > STEADY_FLOOR * readings.level) & (readings.days_seen >= WARM_UP_DAYS)
    floor = np.where(steady, OUTAGE_SHARE * low, -np.inf)[readings.day]
    for first, stop in stretches(readings.values < floor):
        usual = low[readings.day[first]]
        detail = f"falls to {readings.values[first]:.6g}; the usual lowest is {usual:.6g}"
        for start, end in readings.spans(first, stop):
            yield Repair("outage", start, end, start + 1, masks=False, detail=detail)


def find_shifts(readings: Readings) -> Iterator[Repair]:
    """Report the first of many days that all lie above, or below, the weeks before them."""
    if readings.n_days <= BASELINE_DAYS + SHIFT_DAYS or readings.step.minutes > MINUTES_PER_DAY:
        return
    whole = np.bincount(readings.day) >= 0.75 * readings.step.per_day
    means = np.where(whole, readings.daily_mean(readings.values), np.nan)
    (spread,) = recent(np.abs(means - np.r_[np.full(7, np.nan), means[:-7]]), MEDIAN)
    # The last day may be unfinished, and a shift is known once the day after it has begun.
    windows = sliding_window_view(means[:-1], BASELINE_DAYS + SHIFT_DAYS)
    weeks = windows.reshape(len(windows), -1, 7)  # So that a day is set against its own weekday.
    before, after = np.split(weeks, [BASELINE_DAYS // 7], axis=1)
    rise = (after - np.fmax.reduce(before, axis=1, keepdims=True)).reshape(len(after), -1)
    fall = (np.fmin.reduce(before, axis=1, keepdims=True) - after).reshape(len(after), -1)
    days = BASELINE_DAYS + np.arange(len(windows))
    limit = np.maximum(SHIFT_SHARE * readings.level, SHIFT_SPREADS * spread)[days, None]
    shifted = np.zeros(len(days), dtype=bool)
    for gain in (rise, fall):  # Two days may be missing or be holidays, but not the first.
        shifted |= (gain[:, 0] > limit[:, 0]) & ((gain > limit).sum(axis=1) >= SHIFT_DAYS - 2)
    for at in np.flatnonzero(shifted).tolist():
        if not shifted[max(0, at - SHIFT_DAYS) : at].any():
            first, last = np.searchsorted(readings.day, [days[at], days[at] + SHIFT_DAYS])
            start, known_at = int(readings.positions[first]), int(readings.positions[last]) + 1
            old, new = np.nanmean(before[at]), np.nanmean(after[at])
            detail = f"the mean moves from {old:.4g} to {new:.4g}"
            yield Repair("level shift", start, start + 1, known_at, masks=False, detail=detail)
