"""Run the detectors over the load and each driver of a series."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.cleaning.causes import Causes
from foreload.data.cleaning.drivers import driver_spikes, driver_stuck
from foreload.data.cleaning.load import judge_load
from foreload.data.cleaning.readings import Readings, stretches
from foreload.data.cleaning.sentinels import find_sentinels, resembles_code
from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries
from foreload.data.units import driver_kind, is_price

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
    repairs += [each for name in series.drivers for each in driver_repairs(series, name, since)]
    return sorted(repairs, key=_START)


def load_repairs(
    series: LoadSeries,
    country: str | None = None,
    holidays: Sequence[str] = (),
    known: Sequence[str] = (),
    explained: Sequence[tuple[int, int]] = (),
) -> list[Repair]:
    """The verdicts on the load.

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
        temperature = _temperature(series)
        drivers = [
            v for name, v in series.drivers.items() if name in known and not driver_kind(name)
        ]
        drivers += [] if temperature is None else [temperature]
        causes = Causes(country, holidays, explained, drivers, temperature)
        repairs += judge_load(readings, series.grid, causes)
    return sorted(repairs, key=_START)


def driver_repairs(series: LoadSeries, name: str, since: int = 0) -> list[Repair]:
    """The verdicts on a driver that reach past position `since`.

    The work starts some five months before it, or before a gap or flat stretch that reaches there,
    however long the history is.
    """
    column = series.drivers[name]
    origin = _origin(column, since, series.grid.step.per_day)
    values = np.asarray(column[origin:], dtype=float)
    repairs = list(_gaps(values, origin, name))
    if name not in series.categories and not np.isnan(values).all():
        repairs += _in_driver(Readings.blank(series.grid, origin, len(column)).fill(values), name)
    return sorted((each for each in repairs if each.stop > since), key=_START)


def _temperature(series: LoadSeries) -> Floats | None:
    """The first such driver, without the values that are codes on their face."""
    for name, values in series.drivers.items():
        if driver_kind(name) == "temperature" and name not in series.categories:
            return np.where(resembles_code(values, temperature=True), np.nan, values)
    return None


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
        "sentinel": partial(find_sentinels, temperature=kind == "temperature"),
        "stuck": partial(driver_stuck, kind=kind),
        "spike": partial(driver_spikes, kind=kind),
    }
    for fault, detect in detectors.items():
        if len(readings):
            flags = detect(readings)
            yield from _flagged(fault, readings, flags, name)
            readings = readings.without(flags)
