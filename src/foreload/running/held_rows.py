"""A query sends its held rows again at each run. They are kept apart from the good ones."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats, values_at
from foreload.data.arrivals import NewRows
from foreload.data.cleaning.sentinels import resembles_code
from foreload.data.deliveries import DeliveryLog, State, are_alike, differ, emptied
from foreload.data.delivery_checks import FAR_SHARE, reason_to_hold, without_mistakes
from foreload.data.regular.registers import use_per_interval
from foreload.data.series import LoadSeries
from foreload.data.sources.loading import Loaded
from foreload.errors import DamagedSeriesError, InputError
from foreload.forecasting.storage import places
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.base import retrying

QUERY = "query"  # The source of a query's deliveries.


def first_held(location: Location, since: datetime) -> dict[str, datetime | None]:
    """The series for which a query from `since` on may repeat rows that were kept out.

    Each has the local time of its first reading that is still held, if one is.
    """
    found: dict[str, datetime | None] = {}
    with places.open_model(location, None) as saved:
        for name in saved.names:
            with suppress(DamagedSeriesError):
                log, starts = saved.part(name, "deliveries"), []
                for number, rows in _kept_out(log).items():
                    times = rows.grid.wall(rows.read_positions)
                    if log.state(number) is State.HELD:
                        starts += list(times[:1].to_pydatetime())
                    if starts or (times >= since).any():
                        found[name] = min(starts, default=None)
    return found


def set_aside(
    location: Location, rows: Loaded, layout: Mapping[str, Any], names: Collection[str]
) -> dict[str, LoadSeries]:
    """Bring the held deliveries of some series up to date with `rows`, and return the good rows."""
    good: dict[str, LoadSeries] = {}
    changed: list[str] = []

    def separate(new: LoadSeries) -> None:
        model = edit.read(new.name)
        good[new.name], log = _separated(model.series, new, model.deliveries)
        if log is not model.deliveries:
            model.deliveries = log
            edit.storage.write(model)
            changed.append(new.name)

    with places.editing(location) as edit:
        saved, found = edit.saved, []
        with suppress(InputError):  # Rows that cannot be read are named when they are stored.
            sent = NewRows(rows, saved.header.reading.updated(**layout), saved.names)
            found = sent.of([saved.part(name, "series") for name in names])
        for new in found:
            retrying(partial(separate, new))
        if changed:
            edit.commit()
    return good


def _kept_out(log: DeliveryLog) -> dict[int, LoadSeries]:
    """The rows of the query's deliveries that were never taken in: held, or held and undone."""
    entries = zip(log.entries.number, log.entries.source, strict=True)
    numbers = [str(number) for number, source in entries if log.sources[source] == QUERY]
    return {int(number): log.held[number] for number in numbers if number in log.held}


def _separated(
    old: LoadSeries, sent: LoadSeries, log: DeliveryLog
) -> tuple[LoadSeries, DeliveryLog]:
    """The rows to deliver, and the log with the others in one held delivery."""
    new, earlier = without_mistakes(old, sent)[0], _kept_out(log)
    waiting = [number for number in earlier if log.state(number) is State.HELD]
    known = np.zeros(len(new.readings), bool)
    for rows in earlier.values():
        if rows.identity == new.identity:
            doubted = _mistaken(old, rows)
            values = _beside(new, rows, np.where(doubted | ~doubted.any(), rows.as_read, np.nan))
            known |= ~np.isnan(values) & ~differ(values, new.as_read)
    known &= differ(_beside(new, old, old.as_read), new.as_read)
    bad = known | _mistaken(old, new) if reason_to_hold(old, new) else known
    good = _only(new, ~bad) if bad.any() else sent
    if reason_to_hold(old, _only(new, ~bad)):  # No part is sound, as when it is another meter's.
        return replace(emptied(old), vintages=None) if waiting else sent, log
    if not waiting:
        return sent if (bad & ~known).any() else good, log
    if bad.any():
        number, rows = waiting.pop(0), replace(_only(new, bad), drivers={}, vintages=None)
        if not are_alike(rows, earlier[number]):
            log = replace(log, held=log.held | {str(number): rows})
    for number in waiting if len(new.read_positions) else ():
        log = replace(log.marked(number, State.UNDONE), reversals=log.reversals + 1)
    return good, log


def _mistaken(old: LoadSeries, new: LoadSeries) -> Bools:
    """The values that are far from the stored ones, and the new ones that are of their size."""
    values, stored = new.as_read, _beside(new, old, old.as_read)
    sound = _beside(new, old, old.measured if old.register is None else old.register)
    sound[resembles_code(sound) | (sound == 0)] = np.nan
    far: Bools = np.abs(values - sound) > FAR_SHARE * np.minimum(np.abs(values), np.abs(sound))
    if not far.any():
        return far
    wrong, right = (np.median(np.abs(some[far])) for some in (values, sound))
    between, size = np.sqrt(wrong * right), np.abs(values)
    alike = size > between if wrong > right else (size > 0) & (size < between)
    return far | (alike & np.isnan(sound) & differ(stored, values))


def _beside(new: LoadSeries, other: LoadSeries, values: Floats) -> Floats:
    """The `values` of `other` at each position of `new`; NaN outside them."""
    at = other.grid.locate(new.grid.times([0]))[0] + np.arange(len(new.readings))
    return values_at(values, at)


def _only(series: LoadSeries, kept: Bools) -> LoadSeries:
    values = np.where(kept, series.as_read, np.nan)
    if series.register is None:
        return replace(series, readings=values, latest_rows=None)
    return replace(series, readings=use_per_interval(values), register=values, latest_rows=None)
