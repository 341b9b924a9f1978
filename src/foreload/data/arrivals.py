"""New rows for a stored fleet, sorted by meter so that a bad one does not stop the others."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.delivery_checks import identity_in
from foreload.data.findings import Findings, collecting
from foreload.data.fleets import Errors, meter_names, meter_of, read_valid_series
from foreload.data.layout.meters import meters_of
from foreload.data.new_rows import add_new_weather, read_new_rows, renamed_meters
from foreload.data.options import ReadOptions
from foreload.data.received import in_order_received
from foreload.data.series import Dataset, LoadSeries
from foreload.data.sources.loading import Loaded, load, load_weather
from foreload.data.units import unit_in_header
from foreload.errors import InputError
from foreload.notes import Note
from foreload.wording import listed, quoted

# How far ahead of the clock an interval with a reading may start. Without a zone, a day.
_CLOCK_SLACK, _ZONE_SLACK = pd.Timedelta(hours=1), pd.Timedelta(days=1)


class NewRows:
    """The rows that follow the `stored` series, loaded once and handed out a few series at a time.

    `errors` are of the meters whose rows could not be read or lie in the future, and `notes` say
    what was assumed. With `only`, the rows of every other series are passed over.
    """

    def __init__(
        self,
        source: Any,
        options: ReadOptions,
        stored: Collection[str],
        weather: Any = None,
        only: Collection[str] = (),
    ) -> None:
        self.options, self.errors, self.stored = options, Errors(), set(stored)
        self.given = {s.name: s for s in source} if isinstance(source, Dataset) else {}
        self.table = self.weather = None
        with collecting() as findings:
            if source is not None and not isinstance(source, Dataset):
                self.table = in_order_received(load(source, options, findings), options, findings)[
                    0
                ]
            if weather is not None:
                self.weather = load_weather(weather, options, findings)
        self.notes = findings.notes
        self.only, self._columns = set(only), dict[str, LoadSeries]()
        self.rows: dict[str, Ints] | None = None  # By stored meter, if the table names meters.
        self.strangers: list[Ints] = []
        if self.table is not None and len(self.table) and options.series and len(stored) > 1:
            columns = self.table.columns
            keys = [
                words.match_column(k, columns) for k in words.split_names(options.series, columns)
            ]
            if all(keys):
                self._sort_rows(meters_of(self.table, list(filter(None, keys))).rows())

    @property
    def is_sorted(self) -> bool:
        """Whether the rows of each stored meter are known, so that `only_of` can part them."""
        return self.rows is not None and not self.given

    def only_of(self, names: Collection[str]) -> "NewRows":
        """The rows of some stored series, to be read elsewhere. It has no errors or notes yet."""
        assert self.table is not None and self.rows is not None
        meters = {meter_of(name, self.rows) for name in names}
        own = {meter: self.rows[meter] for meter in meters if meter in self.rows}
        kept, part = np.sort(np.concatenate([np.empty(0, int), *own.values()])), copy(self)
        part.table = self.table.take(kept)
        part.rows = {meter: np.searchsorted(kept, rows) for meter, rows in own.items()}
        part.stored, part.strangers, part.errors, part.notes = set(names), [], Errors(), []
        return part

    def concerned(self, names: Sequence[str]) -> list[str]:
        """Those of the stored series that may have new rows."""
        if self.weather is not None or self.table is None:
            return list(names)
        if self.rows is not None:
            return [name for name in names if meter_of(name, self.rows) in self.rows]
        columns = {words.fold(column) for column in self.table.columns}
        own = [name for name in names if words.fold(name) in columns]
        # With a column for each meter, any other column may be a driver of them all.
        time = words.split_names(self.options.time or "", self.table.columns)
        return own if len(own) + len(time) == len(columns) and own else list(names)

    def of(self, like: Sequence[LoadSeries]) -> list[LoadSeries]:
        """What is new for some of the stored series, ready for `merge`."""
        like = [series for series in like if not self.only or series.name in self.only]
        if not like:
            return []
        found = {
            series.name: self.given[series.name] for series in like if series.name in self.given
        }
        if self.rows is not None:
            meters: dict[str, list[LoadSeries]] = {}
            for series in like:
                if (meter := meter_of(series.name, self.rows)) in self.rows:
                    meters.setdefault(meter, []).append(series)
            found = self._of_meters(meters) if meters else {}
        elif self.table is not None:
            renamed = renamed_meters(self.table, like, self.options)
            found = {n: s for n, s in self._read(self.table, like).items() if n not in renamed}
            self.errors |= renamed
            for old in like:
                if old.identity and old.name in found:
                    identity = identity_in(self.table, old.identity[0])
                    found[old.name] = replace(found[old.name], identity=identity)
        return self._accepted(self._with_weather(found, like), like)

    def unseen(self) -> list[LoadSeries]:
        """The series of meters that are not stored."""
        if self.only:
            return []
        found = {n: s for n, s in (self.given | self._columns).items() if n not in self.stored}
        if self.strangers and self.table is not None:
            rows = Loaded(self.table.take(np.sort(np.concatenate(self.strangers))), Findings())
            options = replace(self.options, cumulative=bool(self.options.cumulative))
            bare = (name for name in options.target if not unit_in_header(name))
            headers = (words.match_column(name, self.table.columns) or "" for name in bare)
            if any(map(unit_in_header, headers)):  # `unit` was given for a header without one.
                options = replace(options, unit=None)
            try:
                data, errors = read_valid_series(rows, options)
                found |= {series.name: series for series in data}
                self.errors |= errors
            except InputError as error:
                names = meter_names(rows, options) or ["new meters"]
                if error.code == "no-readings":  # They are not connected yet.
                    text = f"Left out for want of any reading: {listed(names, 5)}."
                    self.notes.append(Note(error.code, text, series=names))
                else:
                    self.errors |= dict.fromkeys(names, error)
        return self._accepted(self._with_weather(found, list(found.values()))) if found else []

    def _accepted(
        self, found: list[LoadSeries], like: Sequence[LoadSeries] = ()
    ) -> list[LoadSeries]:
        """A stored series that already reaches past the clock is a simulation, and may go on."""
        accepted, stored = [], {series.name: series for series in like}
        for series in found:
            stamp, old = _future_reading(series), stored.get(series.name)
            if stamp is not None and (old is None or _future_reading(old) is None):
                self.errors[series.name] = InputError(
                    f"{quoted(series.name)} has a reading at {stamp:%Y-%m-%d %H:%M}, which is in "
                    "the future. Check its stamp and zone; a row of weather alone leaves the load "
                    "blank."
                )
            else:
                accepted.append(series)
        return accepted

    def _sort_rows(self, by_meter: dict[str, Ints]) -> None:
        """A name that differs from a stored one only in case or a full stop is that meter's."""
        meters = {name for stored in self.stored for name in (stored.rpartition("/")[0], stored)}
        spelled = {name.casefold().rstrip("."): name for name in sorted(meters)}
        self.rows = {}
        assert self.table is not None
        for name, rows in by_meter.items():
            meter = name if name in meters else spelled.get(name.casefold().rstrip("."), name)
            if not name or (meter not in meters and len(rows) == 1 and words.TOTAL.within(name)):
                text = f"Left out rows of no meter, as {self.table.where(rows[0])}."
                self.notes.append(Note("rows-without-meter", text, count=len(rows)))
            elif meter in meters:
                self.rows[meter] = np.append(self.rows.get(meter, rows[:0]), rows)
            else:
                self.strangers.append(rows)

    def _of_meters(self, meters: dict[str, list[LoadSeries]]) -> dict[str, LoadSeries]:
        assert self.table is not None and self.rows is not None
        rows = np.sort(np.concatenate([self.rows[meter] for meter in meters]))
        like = [series for group in meters.values() for series in group]
        try:
            return self._read(self.table.take(rows), like)
        except InputError as error:
            if len(meters) == 1:
                self.errors |= dict.fromkeys((series.name for series in like), error)
                return {}
        each = (self._of_meters({meter: group}) for meter, group in meters.items())
        return {name: series for found in each for name, series in found.items()}

    def _read(self, table: Any, like: Sequence[LoadSeries]) -> dict[str, LoadSeries]:
        with collecting() as findings:
            found = read_new_rows(table, like, self.options, findings, self._columns)
        self.notes += findings.notes
        return found

    def _with_weather(
        self, found: dict[str, LoadSeries], like: Sequence[LoadSeries]
    ) -> list[LoadSeries]:
        if self.weather is not None:
            with collecting() as findings:
                found = add_new_weather(self.weather, found, like, self.options, findings)
            self.notes += findings.notes
        return list(found.values())


def _future_reading(series: LoadSeries) -> pd.Timestamp | None:
    """The stamp of the last reading, if its time has not come."""
    last = series.read_positions[-1:]
    limit = pd.Timestamp.now("UTC") + (_CLOCK_SLACK if series.grid.zone else _ZONE_SLACK)
    return series.grid.stamps(last)[0] if (series.grid.times(last) > limit).any() else None
