"""The last weeks' rows of a resampled series, kept so that later ones can complete or correct."""

from dataclasses import replace
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints, values_at
from foreload.data.grid import Grid
from foreload.data.layout.drivers import Driver
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.regular.replaced_rows import replaced_rows
from foreload.data.series import LoadSeries, SourceRows
from foreload.data.timing.instants import DAY, NO_TIME, as_index, as_micros
from foreload.notes import Note
from foreload.wording import counted, quoted

KEPT_DAYS = 35  # A month's corrections come within this time. Longer makes each save larger.
MOST_ROWS = 3_500  # So many days of quarter hours. Finer rows are kept for a shorter time.
_ROWS_FOR_A_LEAP = 100  # So many show what is a leap in a register that runs both ways.


def with_latest_rows(
    series: LoadSeries, meter: MeterRows, ends: bool, spanning: bool = False
) -> LoadSeries:
    drivers = {name: d.values for name, d in meter.drivers.items() if d.labels is None}
    rows = SourceRows(
        meter.times,
        meter.readings,
        drivers,
        meter.estimated,
        meter.compare,
        ends,
        spanning,
        meter.terms,
        meter.versions,
    )
    return replace(series, latest_rows=_latest(rows, series.grid))


def united_rows(old: LoadSeries, new: LoadSeries) -> SourceRows | None:
    """The latest rows of both. Those of `new` count where both have one."""
    ours, theirs = old.latest_rows, new.latest_rows
    if ours is None:
        return theirs
    if theirs is None:  # Rows that no longer make up their interval must not make it again.
        at = np.flatnonzero(~np.isnan(new.readings))
        at = at[~np.isclose(new.readings[at], _stored(old, new.grid, at), rtol=1e-12, atol=0)]
        stale = np.isin(_positions(new.grid, ours.times, ours.ends), at)
        return ours.with_readings(np.where(stale, np.nan, ours.readings))
    if (first := _positions(old.grid, ours.times[:1], theirs.ends)[0]) > 0:
        # The other rows of an earlier interval are gone.
        theirs = theirs.take(
            np.flatnonzero(_positions(old.grid, theirs.times, theirs.ends) >= first)
        )
    if not theirs.terms:  # They have all the rows of each interval that they make up.
        made = np.intersect1d(new.read_positions, _positions(new.grid, theirs.times, theirs.ends))
        remade = np.isin(_positions(new.grid, ours.times, theirs.ends), made)
        ours = ours.take(np.flatnonzero(~remade))
    counts = len(ours.times), len(theirs.times)

    def joined(*both: Any) -> Any:
        if isinstance(both[0], dict):
            return {name: joined(*(part.get(name) for part in both)) for name in both[0] | both[1]}
        if not (arrays := [part for part in both if isinstance(part, np.ndarray)]):
            return both[1]
        blank = False if arrays[0].dtype == bool else np.nan
        parts = zip(both, counts, strict=True)
        return np.concatenate([np.full(n, blank) if part is None else part for part, n in parts])

    rows = SourceRows(*map(joined, vars(ours).values(), vars(theirs).values()))
    return _latest(rows, old.grid)


def _latest(rows: SourceRows, grid: Grid) -> SourceRows | None:
    """The rows of whole intervals, in order, and one for each time.

    Two intervals are always kept: of uneven stamps, a whole one shows how many to expect. Of
    spanning rows the blanks are kept too, and so is the value that held before them.
    """
    valued = rows.valued
    if not valued.any():
        return None
    at = np.flatnonzero(valued | rows.spanning)
    at = at[np.lexsort((valued[at], rows.times[at]))]
    at = at[np.append(np.diff(rows.times[at]) > 0, True)]
    times, newest = rows.times[at], rows.times[valued].max()
    oldest = max(newest - KEPT_DAYS * DAY, times[-MOST_ROWS:][0])
    if oldest > times[0]:
        cut, last = _positions(grid, np.array([oldest, newest]), rows.ends)
        start = as_micros(grid.times([min(cut + 1, last - 1)]))[0]
        at = at[max(0, int(np.searchsorted(times - rows.ends, start)) - rows.spanning) :]
    return rows.take(at)


def _positions(grid: Grid, times: Ints, ends: bool) -> Ints:
    return grid.locate(as_index(times - ends))


def _around(rows: SourceRows, times: Ints, grid: Grid, ends: bool, back: int) -> SourceRows:
    """The rows of the intervals from `back` rows before `times` to one after, and of the next."""
    positions = _positions(grid, rows.times, ends)
    before = max(0, int(np.searchsorted(rows.times, times.min())) - back)
    after = min(len(positions) - 1, int(np.searchsorted(rows.times, times.max(), "right")))
    start, stop = np.searchsorted(positions, [positions[before] - 1, positions[after] + 2])
    return rows.take(
        np.arange(len(positions))[max(0, start - rows.spanning) : stop + rows.spanning]
    )


def after_latest_rows(meter: MeterRows, old: LoadSeries, ends: bool, net: bool) -> MeterRows:
    """The new rows, after the kept ones of `old` around them that they do not replace."""
    if (latest := old.latest_rows) is None:
        return meter
    latest = latest.take(np.argsort(latest.times, kind="stable"))
    # A row that comes late may be the first of an interval whose other rows are kept.
    last, first = _positions(old.grid, np.r_[meter.times.max(), latest.times[0]], ends)
    if last < first and latest.spanning:  # The last would seem to last until the kept ones.
        return meter
    latest = _around(latest, meter.times, old.grid, ends, _ROWS_FOR_A_LEAP if net else 1)
    valued = ~np.isnan(meter.readings)
    replaced = replaced_rows(latest, meter.times[valued], meter.readings[valued], old, ends)
    return after_rows(meter, latest.take(np.flatnonzero(~replaced)))


def after_rows(meter: MeterRows, latest: SourceRows) -> MeterRows:
    count = len(latest.times)

    def joined(old: np.ndarray | None, new: np.ndarray | None, blank: object = np.nan) -> Floats:
        before = np.full(count, blank) if old is None else old
        return np.concatenate([before, np.full(len(meter.rows), blank) if new is None else new])

    flagged = latest.estimated is not None or meter.estimated is not None
    compared = latest.compare is not None or meter.compare is not None
    versioned = latest.versions is not None or meter.versions is not None
    return replace(
        meter,
        rows=np.concatenate([np.full(count, meter.rows[0]), meter.rows]),
        times=np.concatenate([latest.times, meter.times]),
        readings=joined(latest.readings, meter.readings),
        drivers={
            name: Driver(joined(latest.drivers.get(name), driver.values), driver.labels)
            for name, driver in meter.drivers.items()
        },
        estimated=joined(latest.estimated, meter.estimated, False) == 1 if flagged else None,
        terms={name: joined(latest.terms.get(name), v) for name, v in meter.terms.items()},
        versions=joined(latest.versions, meter.versions) if versioned else None,
        compare=joined(latest.compare, meter.compare) if compared else None,
        until=None if meter.until is None else np.append(np.full(count, NO_TIME), meter.until),
    )


def without_neighbours(
    new: LoadSeries, meter: MeterRows, old: LoadSeries, ends: bool, net: bool
) -> LoadSeries:
    """A correction, or a `net` register, without the intervals that kept rows only made again."""
    if old.latest_rows is None or not (net or meter.times.max() < old.latest_rows.times.max()):
        return new
    at = np.arange(len(new.readings))
    same = np.isclose(new.readings, _stored(old, new.grid, at), rtol=1e-12, atol=0)
    own = _positions(new.grid, meter.times, ends)
    same &= ~np.isin(at, np.r_[own, own - net])  # A count also ends the interval before its own.
    return replace(new, readings=np.where(same, np.nan, new.readings))


def with_own_drivers(new: LoadSeries, meter: MeterRows, old: LoadSeries, ends: bool) -> LoadSeries:
    """Not those of intervals that only kept rows reach, which may have been revised since."""
    if old.latest_rows is None:
        return new
    own, at = _positions(new.grid, meter.times, ends), np.arange(len(new.readings))
    stored = old.grid.locate(new.grid.times(at)) < old.end
    others = stored & (
        (at < own.min()) | (at > own.max()) if old.latest_rows.spanning else ~np.isin(at, own)
    )
    compare = None if new.compare is None else np.where(others, np.nan, new.compare)
    drivers = {name: np.where(others, np.nan, values) for name, values in new.drivers.items()}
    return replace(new, drivers=drivers, compare=compare)


def note_on_lone_rows(
    new: LoadSeries, meter: MeterRows, old: LoadSeries, ends: bool
) -> Note | None:
    """A warning if rows could not be used, as the others of their interval are no longer kept."""
    if new.latest_rows is None:
        return None
    at = np.unique(_positions(new.grid, meter.reading_times(), ends))
    at = at[np.isin(at, np.flatnonzero(np.isnan(new.readings)))]
    positions, kept = old.grid.locate(new.grid.times(at)), old.latest_rows
    first = old.end if kept is None else _positions(old.grid, kept.times[:1], ends)[0]
    at = at[~np.isnan(_stored(old, new.grid, at)) | ((positions >= 0) & (positions < first))]
    if not len(at):
        return None
    text = (
        f"{quoted(old.name)}: left out the rows of {counted(len(at), 'interval')} of "
        f"{old.grid.step}, the first from {new.grid.stamps(at[:1])[0]:%Y-%m-%d %H:%M}, whose "
        "other rows are no longer kept. Send all the rows of each such interval."
    )
    return Note("whole-interval-needed", text, "warning", series=[old.name], count=len(at))


def _stored(old: LoadSeries, grid: Grid, at: Ints) -> Floats:
    """The readings of `old` at positions of another grid."""
    return values_at(old.readings, old.grid.locate(grid.times(at)))


def without_partial_drivers(new: LoadSeries, old: LoadSeries) -> LoadSeries:
    """Where new rows begin or end within a stored interval, their means must not replace its."""
    if new.latest_rows is None:
        return new
    edges = np.array([0, len(new.readings) - 1])
    positions = old.grid.locate(new.grid.times(edges))
    cut = np.zeros(len(new.readings), bool)
    cut[edges] = np.isnan(new.readings[edges]) & (positions >= 0) & (positions < old.end)
    return replace(new, drivers={n: np.where(cut, np.nan, v) for n, v in new.drivers.items()})
