"""What each delivery changed in a series: every value beside the one that it replaced.

The series holds the values in force. The log is only ever added to, so any delivery can be undone.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.regular.registers import estimated_use, use_per_interval
from foreload.data.series import LoadSeries, SourceRows, Vintages
from foreload.data.timing.instants import NO_TIME, as_index, as_micros

READINGS, REGISTER, ESTIMATED, COMPARE = "readings", "register", "estimated", "compare"
VERSIONS, ESTIMATED_COUNTS = "versions", "estimated_counts"
DRIVER, VINTAGE = "driver:", "vintage:"
FIRST = 1  # The delivery that a model was fitted on. It is the ground that the log stands on.
_CELL = ["column", "issued", "time"]  # What names one value of a series.


class State(IntEnum):
    TAKEN, HELD, UNDONE = range(3)


@dataclass(frozen=True)
class Delivery:
    """One arrival of rows, for any number of series."""

    number: int
    received: int  # Microseconds since 1970, UTC.
    source: str


@dataclass(frozen=True)
class Effect:
    """What a delivery did to some columns of a series. Times are on the series' clock."""

    added: int
    revised: int
    first: pd.Timestamp
    last: pd.Timestamp


def _none(dtype: type) -> Any:
    return field(default_factory=lambda: np.empty(0, dtype))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Columns of one length."""

    def plus(self, count: int, *values: Any) -> Self:
        """With `count` more rows. A value is a column, or the same for them all."""
        old = vars(self).values()
        new = (np.broadcast_to(value, count) for value in values)
        return type(self)(*(np.append(a, b.astype(a.dtype)) for a, b in zip(old, new, strict=True)))


@dataclass(frozen=True, eq=False)
class Entries(_Rows):
    """The deliveries that concerned a series."""

    number: Ints = _none(np.int32)
    received: Ints = _none(np.int64)
    source: Ints = _none(np.int32)  # An index into the log's `sources`.
    state: Ints = _none(np.int8)


@dataclass(frozen=True, eq=False)
class Changes(_Rows):
    """The values that they changed, in the order of change. NaN stands for no value."""

    delivery: Ints = _none(np.int32)
    column: Ints = _none(np.int16)  # An index into the log's `columns`.
    issued: Ints = _none(np.int64)  # Of a weather vintage; otherwise NO_TIME.
    time: Ints = _none(np.int64)
    before: Floats = _none(np.float64)
    after: Floats = _none(np.float64)


@dataclass(frozen=True, eq=False)
class BroughtRows(_Rows):
    """Which delivery brought each of a resampled series' latest rows."""

    delivery: Ints = _none(np.int32)
    time: Ints = _none(np.int64)
    value: Floats = _none(np.float64)

    def after(self, number: int, old: SourceRows | None, new: SourceRows | None) -> "BroughtRows":
        """With the rows that are `new` and those that they replace, less any that neither has."""
        if new is None:
            return self
        before = _by_time(old).reindex(new.times).to_numpy()
        known = np.isin(new.times, old.times if old else [])
        fresh = differ(before, new.readings) | ~known
        ground = fresh & ~np.isnan(before) & ~np.isin(new.times, self.time)
        kept = np.isin(self.time, np.r_[new.times, (old or new).times])
        rows = BroughtRows(self.delivery[kept], self.time[kept], self.value[kept])
        rows = rows.plus(ground.sum(), FIRST, new.times[ground], before[ground])
        return rows.plus(fresh.sum(), number, new.times[fresh], new.readings[fresh])

    def in_force(self, rows: SourceRows, taken: Ints) -> SourceRows | None:
        """The `rows` as the last delivery in force brought each; blank if there is none."""
        at = np.flatnonzero(np.isin(self.delivery, [FIRST, *taken]))
        at = at[np.argsort(self.delivery[at], kind="stable")]
        last = _by_time(SourceRows(self.time[at], self.value[at], {})).reindex(rows.times)
        logged = np.isin(rows.times, self.time)
        rows = rows.with_readings(np.where(logged, last, rows.readings))
        if np.isnan(rows.readings).all():
            return None
        stop = np.flatnonzero(~logged | np.isin(rows.times, self.time[at]))[-1] + 1
        return rows.take(np.arange(stop))


def _by_time(rows: SourceRows | None) -> pd.Series:
    values = pd.Series(rows.readings, rows.times) if rows else pd.Series(dtype=float)
    return values[~values.index.duplicated(keep="last")]


@dataclass(frozen=True)
class MeterChange:
    """A confirmed delivery that named another meter: the series' `identity` before and after."""

    delivery: int
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class DeliveryLog:
    """The deliveries to one series since it was first read."""

    entries: Entries = field(default_factory=Entries)
    changes: Changes = field(default_factory=Changes)
    sources: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    held: dict[str, LoadSeries] = field(default_factory=dict)  # Rows never taken in, by number.
    rows_before: SourceRows | None = None  # The series' `latest_rows` before the last one taken.
    brought: BroughtRows = field(default_factory=BroughtRows)
    reversals: int = 0  # How often a delivery has been undone or taken again.
    meter_changes: tuple[MeterChange, ...] = ()

    def state(self, number: int) -> State | None:
        found = self.entries.state[self.entries.number == number]
        return State(found[0]) if len(found) else None

    def listing(self, delivery: Delivery, state: State = State.TAKEN) -> Self:
        """With one more delivery, which has changed nothing yet."""
        sources = tuple(dict.fromkeys((*self.sources, delivery.source)))
        values = delivery.number, delivery.received, sources.index(delivery.source), state
        return replace(self, entries=self.entries.plus(1, *values), sources=sources)

    def holding(self, delivery: Delivery, rows: LoadSeries) -> Self:
        held = self.held | {str(delivery.number): rows}
        return replace(self.listing(delivery, State.HELD), held=held)

    def marked(self, number: int, state: State) -> Self:
        states = np.where(self.entries.number == number, np.int8(state), self.entries.state)
        return replace(self, entries=replace(self.entries, state=states))

    def recording(self, number: int, old: LoadSeries, new: LoadSeries) -> Self:
        """With the changes by which a listed delivery turned `old` into `new`."""
        found = differences(old, new)
        columns, changes = tuple(dict.fromkeys((*self.columns, *found))), self.changes
        for column, cells in found.items():
            changes = changes.plus(len(cells[0]), number, columns.index(column), *cells)
        held = {key: rows for key, rows in self.held.items() if key != str(number)}
        brought = self.brought.after(number, old.latest_rows, new.latest_rows)
        log = replace(self, changes=changes, columns=columns, held=held, brought=brought)
        return replace(log.marked(number, State.TAKEN), rows_before=old.latest_rows)

    def effects(self, number: int, grid: Grid) -> dict[str, Effect]:
        """On the `readings` and on the `weather`, of which any that it left alone is missing."""
        own, found = np.flatnonzero(self.changes.delivery == number), {}
        for kind, prefixes in ((READINGS, READINGS), ("weather", (DRIVER, VINTAGE))):
            columns = [at for at, name in enumerate(self.columns) if name.startswith(prefixes)]
            if len(rows := own[np.isin(self.changes.column[own], columns)]):
                added = int(np.isnan(self.changes.before[rows]).sum())
                span = grid.shown(as_index(np.sort(self.changes.time[rows])[[0, -1]]))
                found[kind] = Effect(added, len(rows) - added, *span)
        return found

    def to_frame(self) -> pd.DataFrame:
        """The changes, with the name of each one's column."""
        frame = pd.DataFrame(vars(self.changes))
        return frame.assign(column=np.array(self.columns, object)[self.changes.column])

    def settled(self, series: LoadSeries, number: int) -> LoadSeries:
        """`series` after delivery `number` has been marked as undone, or as taken again.

        Each value that it changed becomes that of the last delivery in force, if there is one.
        """
        frame, keys = self.to_frame(), _CELL
        frame = frame.merge(frame.loc[frame["delivery"] == number, keys], on=keys)
        taken = self.entries.number[self.entries.state == State.TAKEN]
        ground = frame.drop_duplicates(keys).assign(after=lambda cells: cells["before"])
        # One that was held is logged when it is confirmed, and yet gives way to later ones.
        by_arrival = frame[frame["delivery"].isin(taken)].sort_values("delivery", kind="stable")
        in_force = pd.concat([ground, by_arrival])
        for column, cells in in_force.drop_duplicates(keys, keep="last").groupby("column"):
            values = (cells[name].to_numpy() for name in ("issued", "time", "after"))
            series = _with_values(series, column, *values)
        is_last = number == self.entries.number[-1]
        if series.latest_rows is not None and is_last and number not in taken:
            series = replace(series, latest_rows=self.rows_before)
        if series.latest_rows is not None:  # Or later rows would complete an interval with them.
            series = replace(series, latest_rows=self.brought.in_force(series.latest_rows, taken))
        if self.meter_changes:
            named = [change.after for change in self.meter_changes if change.delivery in taken]
            series = replace(series, identity=[self.meter_changes[0].before, *named][-1])
        return series

    def is_ahead_of(self, other: Self, series: LoadSeries) -> bool:
        """Whether it has values, held rows or an undoing that `other` and its `series` lack."""
        ours, theirs = self.entries, other.entries
        shared = np.isin(ours.received, theirs.received)
        if self.reversals > other.reversals and any(
            other.state(number) is not self.state(number) for number in ours.number[shared]
        ):
            return True
        waiting = (self.held[str(n)] for n in ours.number[~shared & (ours.state == State.HELD)])
        if not all(any(are_alike(rows, r) for r in other.held.values()) for rows in waiting):
            return True
        own = ours.number[~shared & (ours.state == State.TAKEN)]
        if not len(own):
            return False
        cells, logged = self.to_frame(), other.to_frame()
        cells = cells[cells["delivery"].isin(own)].drop_duplicates(_CELL, keep="last")
        blank = LoadSeries(series.name, series.grid, np.full(1, np.nan))
        known = [logged, logged.assign(after=logged["before"])]
        for column, (issued, time, _, after) in differences(blank, series).items():
            values = {"column": column, "issued": issued, "time": time, "after": after}
            known.append(pd.DataFrame(values))
        pairs = cells.dropna(subset="after").merge(pd.concat(known), how="left", on=_CELL)
        pairs["differs"] = differ(pairs["after_x"].to_numpy(), pairs["after_y"].to_numpy())
        return bool(pairs.groupby(_CELL)["differs"].all().any())


def differences(old: LoadSeries, new: LoadSeries) -> dict[str, tuple[np.ndarray, ...]]:
    """By column, the `issued`, `time`, `before` and `after` of each value that differs.

    `new` is `old` after a merge, and so covers it.
    """
    found: dict[str, tuple[np.ndarray, ...]] = {}
    start = int(new.grid.locate(old.grid.times([0]))[0])
    earlier = _columns(old)
    for name, after in _columns(new).items():
        before = np.full(len(after), np.nan)
        before[start : start + len(old.readings)] = earlier.get(name, np.nan)
        at = np.flatnonzero(differ(before, after))
        found[name] = np.full(len(at), NO_TIME), at, before[at], after[at]
    for name, after in new.vintages.values.items() if new.vintages else ():
        assert new.vintages is not None
        before = np.full(len(after), np.nan)
        if old.vintages and name in old.vintages.values:
            rows = _rows_of(new.vintages, old.vintages.issued, old.vintages.positions + start)
            before[rows] = old.vintages.values[name]
        at = np.flatnonzero(differ(before, after))
        cells = new.vintages.issued, new.vintages.positions, before, after
        found[VINTAGE + name] = tuple(values[at] for values in cells)
    return {
        name: (issued, as_micros(new.grid.times(positions)), *values)
        for name, (issued, positions, *values) in found.items()
        if len(positions)
    }


def differ(before: Floats, after: Floats) -> np.ndarray:
    """A value that went through text may come back with another last digit, and is the same."""
    found = (before != after) & ~(np.isnan(before) & np.isnan(after))
    found[found] = ~np.isclose(before[found], after[found], rtol=1e-12, atol=0)
    return np.asarray(found)


def are_alike(one: LoadSeries, other: LoadSeries) -> bool:
    same_place = (one.grid, one.identity) == (other.grid, other.identity)
    return same_place and np.array_equal(one.readings, other.readings, equal_nan=True)


def same_rows(one: SourceRows | None, other: SourceRows | None) -> bool:
    if one is None or other is None:
        return one is other
    return np.array_equal(one.times, other.times) and not differ(one.readings, other.readings).any()


def emptied(series: LoadSeries) -> LoadSeries:
    """The series with its grid and drivers, and no reading."""
    blank = np.full(len(series.readings), np.nan)
    register = None if series.register is None else blank
    return replace(
        series,
        readings=blank,
        register=register,
        estimated=None,
        latest_rows=None,
        versions=None,
        estimated_counts=None,
    )


def _columns(series: LoadSeries) -> dict[str, Floats]:
    marks = {ESTIMATED: series.estimated, ESTIMATED_COUNTS: series.marked_counts}
    flags = {name: np.where(m, 1.0, np.nan) for name, m in marks.items() if m is not None}
    own = {READINGS: series.readings, REGISTER: series.register, COMPARE: series.compare}
    own |= {VERSIONS: series.versions}
    columns = own | flags | {DRIVER + n: v for n, v in series.drivers.items()}
    return {name: values for name, values in columns.items() if values is not None}


def _with_values(
    series: LoadSeries, column: str, issued: Ints, times: Ints, new: Floats
) -> LoadSeries:
    positions, name = series.grid.locate(as_index(times)), column.partition(":")[2]
    if column.startswith(VINTAGE):
        vintages = series.vintages
        assert vintages is not None
        values = vintages.values[name].copy()
        values[_rows_of(vintages, issued, positions)] = new
        return replace(series, vintages=replace(vintages, values=vintages.values | {name: values}))
    values = _columns(series)[column].copy()
    values[positions] = new
    if column.startswith(DRIVER):
        return replace(series, drivers=series.drivers | {name: values})
    if column == REGISTER:  # The use between two deliveries rests on both.
        near = np.unique(np.r_[positions, positions - 1].clip(0))
        readings = series.readings.copy()
        readings[near] = use_per_interval(values, series.several_registers)[near]
        return replace(series, register=values, readings=readings)
    if column == ESTIMATED_COUNTS:
        return replace(series, estimated_counts=values == 1, estimated=estimated_use(values == 1))
    changed: dict[str, Any] = {column: values == 1 if column == ESTIMATED else values}
    return replace(series, **changed)


def _rows_of(vintages: Vintages, issued: Ints, positions: Ints) -> Ints:
    rows = pd.MultiIndex.from_arrays([vintages.issued, vintages.positions])
    return np.asarray(rows.get_indexer(pd.MultiIndex.from_arrays([issued, positions])))
