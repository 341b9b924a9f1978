"""What each column of a table is for: the meter's name, the load, a driver or nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.drivers import (
    Driver,
    category,
    estimated_rows,
    find_drivers,
    holds_units,
    known_drivers,
    note_quality_columns,
    stated_unit,
    unit_in_rows,
)
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.layout.meters import Meters, find_keys, joined_spellings, meters_of
from foreload.data.layout.targets import find_target, is_wildcard, named_targets
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.data.timing.instants import NO_TIME
from foreload.data.units import parse_unit, unit_in_header
from foreload.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Roles:
    meters: Meters
    target_option: tuple[str, ...]  # What `target` would be, had it been given.
    targets: dict[str, Floats]
    several: bool  # Whether a series is named after its target as well as its meter.
    units: dict[str, str | None]
    unit_column: Driver | None
    drivers: dict[str, Driver]  # Several named targets are among each other's drivers.
    estimated: dict[str, Bools]
    compare: Floats | None

    @property
    def valued(self) -> Bools:
        """The rows that hold a reading."""
        return np.logical_or.reduce([~np.isnan(values) for values in self.targets.values()])

    def longest(self) -> tuple[Ints, Floats]:
        """The rows and readings of the first target, at the meter that has most rows."""
        rows = max(self.meters.rows().values(), key=len)
        readings = next(iter(self.targets.values()))[rows]
        return rows[~np.isnan(readings)], readings[~np.isnan(readings)]

    def name(self, meter: str, target: str) -> str:
        return f"{meter}/{target}" if meter and self.several else meter or target

    def split(self, times: Ints, findings: Findings) -> Iterator[tuple[str, MeterRows]]:
        """Each meter's name with the rows of each of its targets, the longest meter first."""
        by_meter, skipped = self.meters.rows(), (times == NO_TIME).any()
        if self.meters.keys and len(nameless := by_meter.pop("", ())):
            findings.note(
                "rows-without-meter",
                f"Left out {counted(len(nameless), 'row')} with no {listed(self.meters.keys)}.",
                count=len(nameless),
            )
        for meter, rows in sorted(by_meter.items(), key=lambda item: -len(item[1])):
            rows = rows[times[rows] != NO_TIME] if skipped else rows
            drivers = {name: driver.take(rows) for name, driver in self.drivers.items()}
            compare = None if self.compare is None else self.compare[rows]
            for target, readings in self.targets.items() if len(rows) else ():
                name, unit = self.name(meter, target), self.units[target]
                if self.unit_column:
                    in_rows = unit_in_rows(self.unit_column.take(rows), name, findings)
                    unit = unit or in_rows
                if unit is None and (bracketed := re.search(r"[(\[].*[)\]]$", meter)):
                    unit = unit_in_header(bracketed[0])
                others = {other: driver for other, driver in drivers.items() if other != target}
                estimated = self.estimated[target][rows] if target in self.estimated else None
                siblings = tuple(other for other in others if other in self.units)
                values = (times[rows], readings[rows], others, estimated, compare)
                yield meter, MeterRows(name, rows, *values, unit, siblings)


def assign_roles(
    timed: TimedTable, options: ReadOptions, findings: Findings, like: Sequence[LoadSeries] = ()
) -> Roles:
    """Give each column its role. With `like`, the roles are the ones that made those series."""
    table, numbers, names = timed.table, timed.numbers, timed.other_columns
    compare = flags = None
    if options.compare and (not like or words.match_column(options.compare, names)):
        column = words.find_column(options.compare, names, "compare")
        compare, names = numbers.checked(column), [name for name in names if name != column]
    if options.estimated and (
        not like or words.match_column(options.estimated.rpartition("=")[0], names)
    ):
        column, flags = estimated_rows(options.estimated, table, findings)
        names = [name for name in names if name != column]
    stamps = timed.stamps
    times = stamps.wall
    if stamps.offsets is not None and stamps.offsets.any():
        times = times - np.nan_to_num(stamps.offsets).astype(np.int64)
    meters = meters_of(table, _keys(table, names, times, options, like))
    meters = joined_spellings(meters, times, findings)
    names = [name for name in names if name not in meters.keys]

    given = ("load",) if timed.day_per_row else options.target
    given = given or (find_target(names, numbers, findings),)
    wide = is_wildcard(given, names)
    present = [t for t in given if wide or not like or words.match_column(t, names)]
    columns = named_targets(present, names, numbers)
    # New rows keep the names that the stored series have, however their file spells them.
    stored = [s.name.rpartition("/")[2] if meters.keys else s.name for s in like] if wide else given
    called = {c: (like and words.match_column(c, stored)) or c for c in columns}
    if like and not wide:
        called = dict(zip(columns, present, strict=False))
    targets = {called[column]: numbers.checked(column) for column in columns}

    others = [name for name in names if name not in called]
    if like:
        drivers = known_drivers(names, like, numbers)
    else:
        drivers = find_drivers(others, columns, numbers, findings)
        if len(targets) > 1 and not wide:
            drivers = {name: Driver(values) for name, values in targets.items()} | drivers
        if flags is None:
            note_quality_columns(others, table, findings)
    estimated = {
        called[column]: numbers[table.estimated[column]].values == 1
        for column in columns
        if column in table.estimated
    }
    if flags is not None:
        estimated = {name: flags | estimated.get(name, False) for name in targets}
    asked = parse_unit(options.unit).name if options.unit else None
    stated = {called[column]: stated_unit(column, numbers) for column in columns}
    units = {
        name: (unit or asked) if len(given) > 1 else (asked or unit)
        for name, unit in stated.items()
    }
    unit_column = next((name for name in others if holds_units(name, table)), None)
    return Roles(
        meters,
        tuple(given if wide or like else columns),
        targets,
        wide or len(given) > 1,
        units,
        category(table, unit_column) if unit_column else None,
        drivers,
        estimated,
        compare,
    )


def _keys(
    table: Table, names: list[str], times: Ints, options: ReadOptions, like: Sequence[LoadSeries]
) -> tuple[str, ...]:
    if options.series:
        given = words.split_names(options.series, names)
        if len(like) == 1 and not any(words.match_column(key, names) for key in given):
            return ()
        return tuple(words.find_column(key, names, "series") for key in given)
    targets = {words.match_column(target, names) for target in options.target}
    return () if like else find_keys(table, [n for n in names if n not in targets], times)
