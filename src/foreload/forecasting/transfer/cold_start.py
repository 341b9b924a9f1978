"""New meters: until it has weeks of history, a series also learns from the ones most like it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.calendars import day_number, holiday_shares, weekdays
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.results.distribution import MEDIAN, mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.transfer.pooled_regression import Windows, pooled_quantiles
from foreload.notes import Note
from foreload.wording import listed

# With this many days of readings a series stands alone, and may be a donor.
ALONE_DAYS = 56
# Share of the borrowed forecast in the one issued: whole until so many days, then fading to none.
BORROWED_SHARE, FADING_FROM_DAYS = 0.8, 21
# More donors steady the regression, but are less alike, and each is kept in the model file.
MOST_DONORS = 16
# Each gives so many days, and on a fine grid fewer: about so many readings.
DONOR_DAYS, DONOR_READINGS = 400, 40_000
# The days of a new meter that are matched against the donors', and that its forecast starts from.
WINDOW_DAYS = 28
# Values in all the windows learned from, which bounds the time of one forecast.
WINDOW_VALUES, LEAST_WINDOWS = 220_000, 50
WINDOW_COVERAGE = 0.8  # A donor's window must have readings on this share of its days.
SEASON_MEMORY_DAYS = 120  # A window counts less the further off in the year it is.
MOST_DRIVERS = 3  # Each adds terms that a few days of readings must pin down.
# The main driver's effect may bend at so many standard deviations above its mean.
MAIN_DRIVER_BEND = 0.7
LEAST_SHARED_DAYS = 2  # On fewer, likeness is chance.
# In choosing donors, how much a different variability counts beside a different shape.
VARIABILITY_WEIGHT = 0.2
ALONE = "alone"  # Among a borrowing forecast's experts, the median that the series has by itself.


@dataclass(frozen=True, eq=False)
class DonorData:
    """The donors' cleaned past as of `issued`, on their local clocks, most alike first."""

    issued: pd.Timestamp
    donors: tuple[str, ...]
    first_day: int  # Days since 1970.
    load: Floats  # Donors × days × slots.
    drivers: dict[str, Floats]  # The same; one row stands for all where they share the weather.
    ranked_drivers: tuple[str, ...]  # Their names, the main one first.


def is_new(series: LoadSeries, schedule: IssueSchedule, cutoff: int) -> bool:
    """Whether a forecast from position `cutoff` has too short a history to stand alone."""
    step = series.grid.step
    suits = not schedule.is_long and MINUTES_PER_DAY % step.minutes == 0
    return suits and _days_read(series, cutoff) < ALONE_DAYS


def choose_donors(
    series: LoadSeries,
    schedule: IssueSchedule,
    known: tuple[str, ...],
    issue: IssueTimes,
    others: Iterable[LoadSeries],
) -> DonorData | None:
    """The `others` whose readings, as known at the one `issue`, are most like those of `series`."""
    grid, settings, cutoff = series.grid, schedule.settings, int(issue.cutoff[0])
    cutoff_time = grid.times([cutoff])
    today = int(_cells(grid, np.array([cutoff]))[0][0])
    recent = today - WINDOW_DAYS, WINDOW_DAYS + 1
    own = _by_day(grid, series.measured[:cutoff], *recent)
    ranked: list[tuple[float, int, LoadSeries]] = []
    for other in others:
        end = int(other.grid.locate(cutoff_time)[0])
        if other.grid.step == grid.step and _days_read(other, end) >= ALONE_DAYS:
            distance = _distance(own, _by_day(other.grid, other.measured[:end], *recent))
            ranked += [(distance, end, other)] * bool(np.isfinite(distance))
            ranked = sorted(ranked, key=lambda entry: (entry[0], entry[2].name))[:MOST_DONORS]
    if not ranked:
        return None
    days = int(np.clip(DONOR_READINGS // grid.step.per_day, ALONE_DAYS, DONOR_DAYS))
    history = today - days, days + 1
    names = [name for name in known if name not in series.categories]
    loads: list[Floats] = []
    drivers: dict[str, list[Floats]] = {name: [] for name in names}
    for _, end, other in ranked:
        origin = end - (days + 2) * grid.step.per_day
        asof = AsOfData(other, settings, (), origin, end)
        loads.append(_by_day(other.grid, asof.load(np.arange(end), end), *history))
        for name in names:
            values, real = asof.observed(name)
            drivers[name].append(_by_day(other.grid, np.where(real, values, np.nan), *history))
    load = np.array(loads, np.float32)
    stacked = {name: np.array(values, np.float32) for name, values in drivers.items()}
    strengths = {name: _relevance(values, load) for name, values in stacked.items()}
    chosen = sorted(
        (name for name in names if strengths[name] > 0), key=lambda name: -strengths[name]
    )
    kept = {name: _shared_row(stacked[name]) for name in chosen[:MOST_DRIVERS]}
    return DonorData(
        issue.time[0],
        tuple(other.name for *_, other in ranked),
        history[0],
        load,
        kept,
        tuple(chosen[:MOST_DRIVERS]),
    )


def with_donors(
    forecast: SeriesForecast,
    donor_data: DonorData,
    series: LoadSeries,
    schedule: IssueSchedule,
    known: tuple[str, ...],
) -> SeriesForecast:
    """Mix a new meter's own `forecast` with that of a regression learned on its donors."""
    cutoff, stop = forecast.cutoff, forecast.first + len(forecast.mean)
    if forecast.support is not None:
        return forecast
    grid, positions = series.grid, np.arange(stop)
    asof = AsOfData(series, schedule.settings, known, 0, stop)
    readings = asof.load(positions, cutoff)
    day, slot = _cells(grid, positions)
    read = day[~np.isnan(readings)]
    if not len(read) or read[-1] < day[cutoff] - WINDOW_DAYS // 2:
        return forecast
    first_day = int(read[read > read[-1] - WINDOW_DAYS][0])
    span = first_day, int(day[-1]) + 1 - first_day
    issue = IssueTimes.of(forecast.issued, cutoff, forecast.first, stop)
    drivers = {
        name: _by_day(grid, asof.driver(name, positions[None], issue)[0][0], *span)
        for name in donor_data.drivers
    }
    windows, weights = _windows(
        donor_data, _by_day(grid, readings, *span), drivers, first_day, schedule
    )
    targets = forecast.positions
    borrowed = pooled_quantiles(windows, day[targets] - first_day, slot[targets], weights)
    if borrowed is None:
        return forecast
    days = _days_read(series, cutoff)
    share = BORROWED_SHARE * np.interp(days, [FADING_FROM_DAYS, ALONE_DAYS], [1, 0])
    quantile_grid = forecast.bounded(share * borrowed + (1 - share) * forecast.quantile_grid)
    note = Note(
        "cold-start",
        f"Until it has {ALONE_DAYS} days of readings, it borrows shape and weather response from "
        f"{listed(donor_data.donors, 3)}.",
        donors=list(donor_data.donors),
    )
    experts = forecast.experts | {ALONE: forecast.quantile_grid[:, MEDIAN]}
    return replace(
        forecast,
        mean=mean_of(quantile_grid),
        quantile_grid=quantile_grid,
        experts=experts,
        notes=(*forecast.notes, note),
    )


def _windows(
    donor_data: DonorData,
    load: Floats,
    drivers: dict[str, Floats],
    first_day: int,
    schedule: IssueSchedule,
) -> tuple[Windows, Floats]:
    """The meter's own window, then the donors', and how much each is to count."""
    length = len(load)
    starts = np.arange(max(donor_data.load.shape[1] - length, 0))
    read: Ints = np.cumsum(~np.isnan(donor_data.load).all(axis=2), axis=1)
    days_read = read[:, starts + length - 1] - read[:, starts]
    donor, start = np.nonzero(days_read >= WINDOW_COVERAGE * (length - 1))
    # Windows on the same weekdays come first, and of those the ones nearest in the year.
    apart = first_day - donor_data.first_day - start
    season = np.abs((apart + 182) % 365 - 182)
    chosen = np.lexsort((season, apart % 7 != 0))[: max(WINDOW_VALUES // load.size, LEAST_WINDOWS)]
    donor, days = donor[chosen, None], start[chosen, None] + np.arange(length)
    terms = []
    for rank, name in enumerate(donor_data.ranked_drivers):
        history = donor_data.drivers[name]
        values = np.concatenate([drivers[name][None], history[donor % len(history), days]])
        values = (values - np.nanmean(history)) / np.nanstd(history)
        terms += [values, np.maximum(values - MAIN_DRIVER_BEND, 0)][: 2 if rank == 0 else 1]
    dates = np.concatenate([first_day + np.arange(length)[None], donor_data.first_day + days])
    calendar = np.arange(dates.min(), dates.max() + 1)
    own = [day_number(pd.Timestamp(day).date()) for day in schedule.settings.holidays]
    closed = (holiday_shares(schedule.settings.country, calendar) >= 1) | np.isin(calendar, own)
    loads = np.concatenate([load[None], donor_data.load[donor, days]])
    weather = np.array(terms).reshape(-1, *loads.shape)
    weights = np.r_[0, np.exp(-season[chosen] / SEASON_MEMORY_DAYS - donor[:, 0] / MOST_DONORS)]
    return Windows(loads, weather, weekdays(dates), closed[dates - calendar[0]]), weights


def _shared_row(rows: Floats) -> Floats:
    """One row, if the rows agree wherever they have values."""
    highest = np.fmax.reduce(rows, keepdims=True)
    same = np.array_equal(highest, np.fmin.reduce(rows, keepdims=True), equal_nan=True)
    return highest if same else rows


def _days_read(series: LoadSeries, cutoff: int) -> float:
    return np.count_nonzero(~np.isnan(series.measured[: max(cutoff, 0)])) / series.grid.step.per_day


def _cells(grid: Grid, positions: Ints) -> tuple[Ints, Ints]:
    """The local day and slot of each position."""
    minutes = grid.wall(positions).to_numpy().astype("datetime64[m]").astype(np.int64)
    return minutes // MINUTES_PER_DAY, minutes % MINUTES_PER_DAY // grid.step.minutes


def _by_day(grid: Grid, values: Floats, first_day: int, count: int) -> Floats:
    """Days × slots of values that begin at position 0."""
    table = np.full((count, grid.step.per_day), np.nan)
    begin = int(grid.locate(pd.DatetimeIndex([np.datetime64(first_day - 2, "D")], tz="UTC"))[0])
    positions = np.arange(max(begin, 0), len(values))
    day, slot = _cells(grid, positions)
    inside = (day >= first_day) & (day < first_day + count)
    table[day[inside] - first_day, slot[inside]] = values[positions[inside]]
    return table


def _distance(own: Floats, other: Floats) -> float:
    """How unlike two loads are on their shared days: in shape, and in how much they vary."""
    both = ~np.isnan(own + other)
    too_few = both.sum() < LEAST_SHARED_DAYS * own.shape[1]
    if too_few or not np.ptp(own[both]) * np.ptp(other[both]):
        return np.inf
    first, second = (values[both].std() / np.abs(values[both]).mean() for values in (own, other))
    correlation = np.corrcoef(own[both], other[both])[0, 1]
    return float(1 - correlation + VARIABILITY_WEIGHT * abs(np.log(first / second)))


def _relevance(driver: Floats, load: Floats) -> float:
    """How closely a driver follows the donors' loads from one week to the next."""
    strengths = []
    for values, own in zip(driver[:, 7:] - driver[:, :-7], load[:, 7:] - load[:, :-7], strict=True):
        both = ~np.isnan(values + own)
        if both.any() and np.ptp(values[both]) and np.ptp(own[both]):
            strengths.append(abs(np.corrcoef(values[both], own[both])[0, 1]))
    return float(np.sum(strengths))
