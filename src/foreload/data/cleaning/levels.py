"""Outages and level shifts. Both are real load, so they are reported and not masked."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreload.data.cleaning.readings import MEDIAN, Readings, recent, stretches
from foreload.data.repairs import Repair

WARM_UP_DAYS = 14
OUTAGE_SHARE = 0.3  # Of the usual lowest load. Higher would report holidays.
STEADY_FLOOR = 0.15  # Of the usual level. A load that falls below it by habit shows no outage.
SHIFT_SHARE = 0.12  # Of the usual level. Lower would report changes of weather.
SHIFT_SPREADS = 3  # In usual changes from one week to the next.
SHIFT_DAYS = 14  # For which a shift must hold: longer than a heat wave or the year-end break.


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
    if readings.n_days <= 14 + SHIFT_DAYS or readings.step.minutes > 24 * 60:
        return
    whole = np.bincount(readings.day) >= 0.75 * readings.step.per_day
    means = np.where(whole, readings.daily_mean(readings.values), np.nan)
    (spread,) = recent(np.abs(means - np.r_[np.full(7, np.nan), means[:-7]]), MEDIAN)
    # The last day may be unfinished, and a shift is known once the day after it has begun.
    windows = sliding_window_view(means[:-1], 14 + SHIFT_DAYS).reshape(-1, 2 + SHIFT_DAYS // 7, 7)
    before, after = windows[:, :2], windows[:, 2:]
    rise = (after - np.fmax.reduce(before, axis=1, keepdims=True)).reshape(len(after), -1)
    fall = (np.fmin.reduce(before, axis=1, keepdims=True) - after).reshape(len(after), -1)
    days = 14 + np.arange(len(windows))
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
