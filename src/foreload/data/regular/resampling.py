"""From one step to a longer one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid, Step, from_wall, to_wall
from foreload.data.series import LoadSeries

# A mean stands with this share of its parts. A sum needs them all, or it would be too low.
SHARE_FOR_A_MEAN = 0.9


def grid_from(first: pd.Timestamp, step: Step, zone: str | None) -> Grid:
    """A grid whose days start at local midnight, its weeks on Monday and its months on the 1st."""
    day = to_wall(pd.DatetimeIndex([first]), zone).normalize()[0]
    if step.unit == "week":
        day -= pd.Timedelta(days=day.weekday())
    elif step.unit == "month":
        day = day.replace(month=day.month - (day.month - 1) % step.count, day=1)
    return Grid(from_wall(pd.DatetimeIndex([day]), zone)[0], step, zone)


def starting_at(grid: Grid, first: pd.Timestamp) -> Grid:
    """The same intervals, counted from the one that holds `first`."""
    return replace(grid, start=grid.times(grid.locate(pd.DatetimeIndex([first])))[0])


def can_resample(source: Step, wanted: Step) -> bool:
    """Whether intervals of `source` make up whole intervals of `wanted`."""
    if wanted.unit == "month" and source.unit != "month":
        return Step(1, "day").minutes % source.minutes == 0
    return wanted.minutes % source.minutes == 0


def resample(series: LoadSeries, grid: Grid, summed: bool) -> LoadSeries:
    """`series` on the longer `grid`: its load summed or averaged, and its drivers averaged."""
    fine, count = series.grid, len(series.readings)
    length = int(grid.locate(fine.times([count - 1]))[0]) + 1
    edges = fine.locate_next(grid.times(np.arange(length + 1)))
    bins = np.searchsorted(edges, np.arange(count), "right") - 1
    hours = None if fine.step.unit == "minute" else fine.hours(np.arange(count))

    def load(values: Floats) -> Floats:
        present = ~np.isnan(values)
        share = np.bincount(bins[present], minlength=length) / np.maximum(np.diff(edges), 1)
        if summed:
            return np.where(share == 1, np.bincount(bins, np.nan_to_num(values), length), np.nan)
        under_way = edges[1:] > np.max(np.flatnonzero(present), initial=-1) + 1
        enough = (share >= SHARE_FOR_A_MEAN) & ~under_way
        return np.where(enough, _means(bins, values, length, hours), np.nan)

    drivers = {
        name: driver_in_bins(bins, values, length, name in series.categories)
        for name, values in series.drivers.items()
    }
    register = series.register
    if register is not None:
        register = np.where(edges[:-1] >= 0, register[np.clip(edges[:-1], 0, count - 1)], np.nan)
    return replace(
        series,
        grid=grid,
        readings=load(series.readings),
        drivers=drivers,
        estimated=None if series.estimated is None else np.bincount(bins, series.estimated) > 0,
        compare=None if series.compare is None else load(series.compare),
        register=register,
        versions=latest_in_bins(bins, series.versions, length),
    )


def latest_in_bins(bins: Ints, versions: Floats | None, length: int) -> Floats | None:
    """An interval's version is the latest of its rows'."""
    if versions is None:
        return None
    latest = np.full(length, np.nan)
    np.fmax.at(latest, bins, versions)
    return latest


def sum_in_bins(bins: Ints, values: Floats, length: int) -> Floats:
    """The sum, in each bin, of amounts that were counted at uneven times, given in their order."""
    rows = np.flatnonzero(~np.isnan(values))
    counts = np.bincount(bins[rows], minlength=length)
    result = _means(bins[rows], values[rows], length) * counts
    if len(rows):
        edges = bins[rows[[0, -1]]]  # The data may begin and end within an interval.
        result[edges[counts[edges] < SHARE_FOR_A_MEAN * np.median(counts[counts > 0])]] = np.nan
    return result


def driver_in_bins(bins: Ints, values: Floats, length: int, categorical: bool) -> Floats:
    """A driver's mean in each bin, or its first category."""
    return (_firsts if categorical else _means)(bins, values, length)


def _means(bins: Ints, values: Floats, length: int, weights: Floats | None = None) -> Floats:
    """The mean of the values in each bin; NaN for a bin without any."""
    weights = ~np.isnan(values) * (1.0 if weights is None else weights)
    total = np.bincount(bins, weights, length)
    sums = np.bincount(bins, np.nan_to_num(values) * weights, length)
    return np.divide(sums, total, out=np.full(length, np.nan), where=total > 0)


def _firsts(bins: Ints, values: Floats, length: int) -> Floats:
    """The first value in each bin; NaN for a bin without any."""
    result, present = np.full(length, np.nan), ~np.isnan(values)
    result[bins[present][::-1]] = values[present][::-1]
    return result
