"""What each column of a table is for: the meter's name, the load, a driver or nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
)
from foreload.data.layout.meanings import has_values
from foreload.data.layout.meter_rows import MeterRows, in_unit_of_rows
from foreload.data.layout.meters import Meters, find_keys, joined_spellings, meters_of
from foreload.data.layout.sums import (
    are_held,
    as_option,
    named_terms,
    summed,
    without_parts_of_totals,
)
from foreload.data.layout.targets import Choice, find_load, is_wildcard, named_targets
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import Table
from foreload.data.timing.instants import NO_TIME
from foreload.data.units import parse_unit, quantity_named, unit_in_header
from foreload.wording import counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Roles:
    meters: Meters
    target_option: tuple[str, ...]  # What `target` would be, had it been given.
    sum_option: tuple[str, ...]
    unit_option: (
        str | None
    )  # None if the table says the same: a later one may differ, and is converted.
    targets: dict[str, Floats]
    several: bool  # Whether a series is named after its target as well as its meter.
    units: dict[str, str | None]
    unit_column: Driver | None
    drivers: dict[str, Driver]  # Several named targets are among each other's drivers.
    estimated: dict[str, Bools]
    compare: Floats | None
    lengths: Ints | None  # Of each row's interval, if the table gives them.

    @property
    def valued(self) -> Bools:
        """The rows that hold a reading."""
        return np.logical_or.reduce([~np.isnan(values) for values in self.targets.values()])

    def longest(self) -> tuple[Ints, Floats]:
        """The rows and readings of the first target, at the meter that has most rows."""
        rows = max(self.meters.rows().values(), key=len)
        readings = next(iter(self.targets.values()))[rows]
        blank = np.isnan(readings)
        return (rows[~blank], readings[~blank]) if blank.any() else (rows, readings)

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
            until = None
            if self.lengths is not None:
                until = np.where(self.lengths[rows] > 0, times[rows] + self.lengths[rows], NO_TIME)
            for target, readings in self.targets.items() if len(rows) else ():
                others = {other: driver for other, driver in drivers.items() if other != target}
                found = MeterRows(
                    self.name(meter, target),
                    rows,
                    times[rows],
                    readings[rows],
                    others,
                    self.estimated[target][rows] if target in self.estimated else None,
                    compare,
                    self.units[target],
                    tuple(other for other in others if other in self.units),
                    target,
                    until=until,
                )
                if self.unit_column:
                    found = in_unit_of_rows(found, self.unit_column.take(rows), findings)
                if found.unit is None and (bracketed := re.search(r"[(\[].*[)\]]$", meter)):
                    found = replace(found, unit=unit_in_header(bracketed[0]))
                yield meter, found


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
    times = timed.instants
    meters = meters_of(table, _keys(table, names, times, options, like))
    meters = joined_spellings(meters, times, findings)
    names = [name for name in names if name not in meters.keys]

    choice = Choice(options.target, options.sum)
    if timed.day_per_row and not options.sum:
        choice = Choice(("load",))
    elif not (choice.target or choice.sum):
        choice = find_load(names, numbers, findings)
    asked = parse_unit(options.unit).name if options.unit else None
    given, wide = choice.target, is_wildcard(choice.target, names)
    if choice.sum:
        named = named_terms(choice.sum, names, numbers)
        terms = named if like else without_parts_of_totals(named, numbers, findings)
        if not like and are_held(terms, numbers, times, options):
            terms = {n: sign for n, sign in terms.items() if has_values(n, numbers)} or terms
        given = given[:1] or ("sum" if "load" in names and "load" not in named else "load",)
        loads = {given[0]: summed(terms, numbers, times, meters, options)}
        called, choice = dict.fromkeys(named, given[0]), replace(choice, sum=as_option(terms))
    else:
        called = _named_loads(given, names, bool(meters.keys), like, numbers)
        loads = {name: numbers.load(column, asked) for column, name in called.items()}
    targets = {name: values for name, (values, _) in loads.items()}

    others = [name for name in names if name not in called and name not in choice.parts]
    if like:
        drivers = known_drivers(names, like, numbers)
    else:
        _check_one_header(list(called), others, numbers, findings)
        drivers = find_drivers(others, list(called), numbers, findings)
        if len(targets) > 1 and not wide:
            drivers = {name: Driver(values) for name, values in targets.items()} | drivers
        if flags is None:
            note_quality_columns(others, table, findings)
    estimated = {} if flags is None else dict.fromkeys(targets, flags)
    for column in called.keys() & table.estimated.keys():
        marked = numbers[table.estimated[column]].values == 1
        estimated[called[column]] = marked | estimated.get(called[column], False)
    # `unit` overrules the headers that it was given for, and not one that has gained a unit since.
    gained = {
        name
        for column, name in called.items()
        if like and unit_in_header(column) and not any(map(unit_in_header, options.sum or [name]))
    }
    overruled = {
        name
        for name, (_, unit) in loads.items()
        if like and all(old.unit == asked for old in like) and unit == unit_in_header(name)
    }
    own = gained | (loads.keys() - overruled if len(given) > 1 else set())
    units = {
        name: (unit or asked) if name in own else (asked or unit)
        for name, (_, unit) in loads.items()
    }
    for name, (_, unit) in loads.items():
        if unit and unit != units[name]:
            text = f"{quoted(name)} is said to be in {unit}, and is read as {asked}, unconverted."
            findings.note("unit-overridden", text, stated=unit)
    unit_column = next((name for name in others if holds_units(name, table)), None)
    unit_rows = category(table, unit_column) if unit_column else None
    labels = (unit_rows.labels or ()) if unit_rows else ()
    stated = {unit_in_header(f"[{label}]") for label in labels} or {u for _, u in loads.values()}
    return Roles(
        meters,
        tuple(given if wide or like or choice.sum else called),
        choice.sum,
        None if stated == {asked} else options.unit,
        targets,
        wide or len(given) > 1,
        units,
        unit_rows,
        drivers,
        estimated,
        compare,
        timed.stamps.lengths,
    )


def _check_one_header(
    loads: list[str], others: list[str], numbers: NumberReader, findings: Findings
) -> None:
    """Joined files that give the load in units that do not convert would each keep a column."""
    table = numbers.table
    if len(table.origins) == 1:
        return
    stems = {quantity_named(name)[0]: name for name in loads}
    for other in others:
        load = stems.get(quantity_named(other)[0])
        if load is None or not numbers.is_numeric(other):
            continue
        own, read = (set(table.parts[~np.isnan(numbers[n].values)]) for n in (other, load))
        if own and not own & read:
            findings.ask(
                "mixed-units",
                f"{table.origins[min(own)]} has {quoted(other)} in place of {quoted(load)}, and "
                "one cannot be converted to the other. Give the files the same header and unit, "
                "or leave a column out with `ignore`.",
                columns=[load, other],
            )


def _named_loads(
    given: Sequence[str],
    names: list[str],
    keyed: bool,
    like: Sequence[LoadSeries],
    numbers: NumberReader,
) -> dict[str, str]:
    """The columns of `target`, each with the name that the stored series have for it, if any."""
    wide = is_wildcard(given, names)
    present = [t for t in given if wide or not like or words.match_column(t, names)]
    columns = named_targets(present, names, numbers)
    if like and not wide:
        return dict(zip(columns, present, strict=False))
    stored = [s.name.rpartition("/")[2] if keyed else s.name for s in like]
    # Of `north` and `North`, only one may take a stored name: the other is a meter of its own.
    called, exact = {}, set(stored).intersection(columns)
    free = [name for name in dict.fromkeys(stored) if name not in exact]
    for column in columns:
        name = None if column in exact else words.match_column(column, free)
        called[column] = name or column
        if name:
            free.remove(name)
    return called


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
