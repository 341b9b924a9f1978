"""Run the detectors over the load and each driver of a series."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.cleaning.closures import Closed, may_be_closed
from foreload.data.cleaning.drivers import driver_spikes, driver_stuck
from foreload.data.cleaning.levels import find_outages, find_shifts
from foreload.data.cleaning.readings import Readings, stretches
from foreload.data.cleaning.runs import find_runs
from foreload.data.cleaning.sentinels import find_sentinels, resembles_code
from foreload.data.cleaning.spikes import find_spikes
from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries
from foreload.data.units import driver_kind, is_price

# Each detector looks back four weeks, at readings that the one before it let through. These spans
# cover that chain: back to the last run that can matter, and from there to all that judges it.
_TO_RUN_DAYS, _BEFORE_RUN_DAYS = 70, 84
_START = attrgetter("start")


class RepairSearch:
    """The verdicts that reach past position `since`, found for one column at a time.

    The masks in force at a cut depend only on the readings before it. `since` drops the verdicts
    with `stop <= since` and changes no other. The work then starts some five months before it,
    or before a gap or flat stretch that reaches there, however long the history is.
    On the public holidays of `country`, and on the ISO dates in `holidays`, a site may read zero.
    """

    def __init__(
        self,
        series: LoadSeries,
        since: int = 0,
        country: str | None = None,
        holidays: Sequence[str] = (),
    ) -> None:
        self._series, self._since = series, since
        self._closed = partial(may_be_closed, series.grid, country, holidays)
        self._layouts: dict[int, Readings] = {}

    def of(self, driver: str | None = None) -> list[Repair]:
        """The verdicts on a driver, or on the load, by start."""
        series = self._series
        column = series.readings if driver is None else series.drivers[driver]
        estimated = series.estimated if driver is None else None
        origin = _origin(column, estimated, self._since, series.grid.step.per_day)
        values = np.asarray(column[origin:], dtype=float)
        repairs = list(_gaps(values, origin, driver))
        if estimated is not None:
            values = np.where(estimated[origin:], np.nan, values)
        if driver not in series.categories and not np.isnan(values).all():
            if origin not in self._layouts:
                self._layouts[origin] = Readings.blank(series.grid, origin, len(series.readings))
            readings = self._layouts[origin].fill(values)
            if driver is None:
                repairs += _in_load(readings, is_price(series.name, series.unit), self._closed)
            else:
                repairs += _in_driver(readings, driver)
        return sorted((each for each in repairs if each.stop > self._since), key=_START)


def find_repairs(
    series: LoadSeries, since: int = 0, country: str | None = None, holidays: Sequence[str] = ()
) -> list[Repair]:
    """Every verdict of a `RepairSearch` on the load and the drivers, by start."""
    search = RepairSearch(series, since, country, holidays)
    repairs = [repair for name in (None, *series.drivers) for repair in search.of(name)]
    return sorted(repairs, key=_START)


def _origin(column: Floats, estimated: Bools | None, since: int, per_day: int) -> int:
    """The first position that a verdict from `since` on can depend on."""
    stop = min(since, len(column)) - _TO_RUN_DAYS * per_day
    back = 7 * per_day
    while back < stop:
        values = column[stop - back : stop]
        usable = ~np.isnan(values) & ~resembles_code(values, temperature=True)
        if estimated is not None:
            usable &= ~estimated[stop - back : stop]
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


def _in_load(readings: Readings, price: bool, closed: Closed) -> Iterator[Repair]:
    sentinels = find_sentinels(readings)
    yield from _flagged("sentinel", readings, sentinels, None)
    readings = readings.without(sentinels)
    if price or not len(readings):  # A price may spike, stand still or be zero, and be right.
        return
    faults = list(find_runs(readings, closed))
    # Hiding a reading that was not masked on arrival would tell the search of later ones.
    arrivals = [
        (max(run.start, run.known_at - 1), min(run.stop, (run.withdrawn_at or run.stop + 1) - 1))
        for run in faults
    ]
    shut = readings.values == 0
    if shut.any():
        shut[shut] = closed(readings.positions[shut])
    faults += find_spikes(readings.without(readings.within(arrivals) | shut))
    yield from faults
    standing = [(fault.start, fault.stop) for fault in faults if fault.withdrawn_at is None]
    sound = readings.without(readings.within(standing))
    yield from find_outages(sound)
    yield from find_shifts(sound)
