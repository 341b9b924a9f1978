"""Run the detectors over the load and each driver of a series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.cleaning.causes import Causes
from foreload.data.cleaning.contradictions import contradictions
from foreload.data.cleaning.drivers import driver_spikes, driver_stuck
from foreload.data.cleaning.feeds import judge_feed, repaired
from foreload.data.cleaning.load import judge_load
from foreload.data.cleaning.readings import Readings, stretches
from foreload.data.cleaning.sentinels import (
    clean_vintages,
    find_sentinels,
    is_thermometer,
    resembles_code,
)
from foreload.data.cleaning.vintages import DriverForecasts
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries
from foreload.data.units import driver_kind, is_price, per_degree

# Each detector looks back four weeks, at values that the one before it let through. These spans
# cover that chain: back to the last run that can matter, and from there to all that judges it.
_TO_RUN_DAYS, _BEFORE_RUN_DAYS = 70, 84
_START = attrgetter("start")


def find_repairs(
    series: LoadSeries,
    since: int = 0,
    country: str | None = None,
    holidays: Sequence[str] = (),
) -> list[Repair]:
    """Every verdict on the load and the drivers of a series, by start.

    The verdicts that hold at a cutoff depend only on the readings before it.

    Args:
        series: As `foreload.read` gives it.
        since: Leave out the verdicts that end by this position.
        country: On its public holidays the load may be as on a Sunday, or zero.
        holidays: More such days, as ISO dates.
    """
    ahead = [
        name for name, values in series.drivers.items() if np.isfinite(values[series.end :]).any()
    ]
    repairs = [each for each in load_repairs(series, country, holidays, ahead) if each.stop > since]
    return sorted(repairs + all_driver_repairs(series, since), key=_START)


def load_repairs(
    series: LoadSeries,
    country: str | None = None,
    holidays: Sequence[str] = (),
    known: Sequence[str] = (),
    explained: Sequence[tuple[int, int]] = (),
    faults_only: bool = False,
) -> list[Repair]:
    """The verdicts on the load. With `faults_only`, no event or step is looked for.

    No event or step begins in the `explained` spans of positions, or with a jump of the temperature
    or of a driver that is `known` ahead and is no other weather.
    """
    repairs = list(_gaps(series.readings, 0, None))
    readings = Readings.blank(series.grid, 0, series.end).fill(series.measured[: series.end])
    if not len(readings):
        return repairs
    sentinels = find_sentinels(readings)
    repairs += _flagged("sentinel", readings, sentinels, None)
    readings = readings.without(sentinels)
    # A price may spike, stand still or be zero, and be right.
    if len(readings) and not is_price(series.name, series.unit):
        first = None if faults_only else _temperature_name(series)
        temperature = None if first is None else _followed(series, first)
        drivers = [
            _followed(series, name)
            for name in known
            if name in series.drivers and not (faults_only or driver_kind(name))
        ]
        numbers = () if faults_only else (n for n in series.drivers if n not in series.categories)
        winds = [_followed(series, name) for name in numbers if driver_kind(name) == "wind"]
        causes = Causes(country, holidays, explained, drivers, temperature, winds, series.measured)
        repairs += _made_by(series.end, judge_load(readings, series.grid, causes, faults_only))
    return sorted(repairs, key=_START)


def driver_repairs(series: LoadSeries, name: str, since: int = 0) -> list[Repair]:
    """The verdicts on a driver that reach past position `since`.

    Its unit is followed from its first value. The search for single faults starts some five months
    before `since`, or before a gap or flat stretch that reaches there.
    """
    column = np.asarray(series.drivers[name], dtype=float)
    origin = _origin(column, since, series.grid.step.per_day)
    repairs = list(_gaps(column[origin:], origin, name))
    if name not in series.categories and not np.isnan(column[origin:]).all():
        feed = _feed_repairs(series, name, column)
        codes = resembles_code(column, is_thermometer(name))
        values = np.where(codes, column, repaired(column, feed))[origin:]
        readings = Readings.blank(series.grid, origin, len(column)).fill(values)
        repairs += [*feed, *_in_driver(readings, name)]
        if name == _temperature_name(series):
            repairs += contradictions(series, name, _followed(series, name))
    return sorted((each for each in repairs if each.stop > since), key=_START)


def vintage_repairs(series: LoadSeries, name: str) -> tuple[Floats, list[Repair]]:
    """A driver's forecasts in the unit of its history, NaN where wrong; and the verdicts."""
    assert series.vintages is not None
    values = clean_vintages(series.vintages).values[name]
    if not _is_judged(series, name) or np.isnan(values).all():
        return values, []
    parts = per_degree(name)
    forecasts = DriverForecasts(series.grid, series.vintages, values / parts, name)
    history = forecasts.latest * parts
    observed = series.drivers.get(name, history)[: len(history)]
    np.copyto(history[: len(observed)], observed, where=~np.isnan(observed))
    judged, repairs = forecasts.judged(_followed(series, name, history))
    return judged * parts, repairs


def all_driver_repairs(series: LoadSeries, since: int = 0) -> list[Repair]:
    """The verdicts on every driver and on its forecasts."""
    repairs = [each for name in series.drivers for each in driver_repairs(series, name, since)]
    for name in series.vintages.values if series.vintages else ():
        repairs += [each for each in vintage_repairs(series, name)[1] if each.stop > since]
    return repairs


def _is_judged(series: LoadSeries, name: str) -> bool:
    """Rain, prices and other meters may leap by any factor and be right."""
    free = driver_kind(name) == "rain" or is_price(name, None) or name in series.siblings
    return not (free or name in series.categories or series.grid.step.minutes > MINUTES_PER_DAY)


def _feed_repairs(series: LoadSeries, name: str, column: Floats) -> list[Repair]:
    if not _is_judged(series, name):
        return []
    values = np.where(resembles_code(column, is_thermometer(name)), np.nan, column)
    return judge_feed(values, series.grid.step.per_day, name, driver_kind(name))


def _followed(series: LoadSeries, name: str, column: Floats | None = None) -> Floats:
    """A driver in its first unit, in whole degrees, without what is implausible or a code."""
    column = np.asarray(series.drivers[name] if column is None else column, dtype=float)
    codes = resembles_code(column, is_thermometer(name))
    values = repaired(column, _feed_repairs(series, name, column))
    return np.where(codes, np.nan, values / per_degree(name))


def _temperature_name(series: LoadSeries) -> str | None:
    """The first such driver."""
    numbers = (name for name in series.drivers if name not in series.categories)
    return next((name for name in numbers if driver_kind(name) == "temperature"), None)


def _made_by(end: int, repairs: list[Repair]) -> Iterator[Repair]:
    """A verdict that falls due at a set time is made when a reading shows that time has come."""
    for repair in repairs:
        if repair.known_at <= end:
            pending = repair.withdrawn_at is not None and repair.withdrawn_at > end
            yield replace(repair, withdrawn_at=None) if pending else repair


def _origin(column: Floats, since: int, per_day: int) -> int:
    """The first position that a verdict from `since` on can depend on."""
    stop = min(since, len(column)) - _TO_RUN_DAYS * per_day
    back = 7 * per_day
    while back < stop:
        values = column[stop - back : stop]
        usable = ~np.isnan(values) & ~resembles_code(values, temperature=True)
        if usable.any() and np.ptp(values[usable]) > 0:
            return max(0, stop - back - _BEFORE_RUN_DAYS * per_day)
        back *= 2
    return 0


def _gaps(values: Floats, origin: int, column: str | None) -> Iterator[Repair]:
    for start, stop in stretches(np.isnan(values)):
        if start > 0 and stop < len(values):
            known_at = origin + stop + 1 if column is None else 0
            yield Repair("gap", origin + start, origin + stop, known_at, column, masks=False)


def _flagged(kind: str, readings: Readings, flags: Bools, column: str | None) -> Iterator[Repair]:
    for first, last in stretches(flags):
        for start, stop in readings.spans(first, last):
            value = readings.values[np.searchsorted(readings.positions, start)]
            known_at = start + 1 if column is None else 0
            yield Repair(kind, start, stop, known_at, column, detail=f"reads {value:.10g}")


def _in_driver(readings: Readings, name: str) -> Iterator[Repair]:
    kind = driver_kind(name)
    detectors: dict[str, Callable[[Readings], Bools]] = {
        "sentinel": partial(find_sentinels, temperature=is_thermometer(name)),
        "stuck": partial(driver_stuck, kind=kind),
        "spike": partial(driver_spikes, kind=kind, degree=per_degree(name)),
    }
    for fault, detect in detectors.items():
        if len(readings):
            flags = detect(readings)
            yield from _flagged(fault, readings, flags, name)
            readings = readings.without(flags)
