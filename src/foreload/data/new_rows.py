"""A few more rows of a source that was read before, put on the grids that it gave."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foreload.data import vocabulary as words
from foreload.data.delivery_checks import rows_without_codes
from foreload.data.doubled_hour import in_their_pass
from foreload.data.findings import Findings
from foreload.data.future_readings import without_future
from foreload.data.layout.channels import with_channel_columns
from foreload.data.layout.day_rows import slot_columns
from foreload.data.layout.meter_per_row import with_stamps_in_rows
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.layout.meters import without_band
from foreload.data.layout.renamed_columns import as_named_before
from foreload.data.layout.roles import assign_roles
from foreload.data.layout.sums import is_net, terms_among
from foreload.data.layout.timed_table import timed_table
from foreload.data.merging import merge
from foreload.data.options import ReadOptions
from foreload.data.regular.assembling import Assembler
from foreload.data.regular.latest_rows import (
    after_latest_rows,
    note_on_lone_rows,
    with_own_drivers,
    without_neighbours,
    without_partial_drivers,
)
from foreload.data.regular.summed_registers import registers_in, summed_with_kept, with_terms
from foreload.data.series import LoadSeries
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import Table
from foreload.data.timing.instants import as_index
from foreload.data.timing.localising import localise
from foreload.data.units import conversion, unit_in_header
from foreload.data.versions import (
    note_on_outdated,
    with_versions,
    without_outdated,
    without_outdated_rows,
)
from foreload.data.weather import read_weather
from foreload.errors import InputError
from foreload.wording import listed, quoted


def read_new_rows(
    table: Table,
    like: Sequence[LoadSeries],
    options: ReadOptions,
    findings: Findings,
    others: dict[str, LoadSeries] | None = None,
) -> dict[str, LoadSeries]:
    """The series of `like` that have rows in `table`, each holding those rows alone.

    Where each meter has a column, those of other meters go to `others`.
    """
    table = with_stamps_in_rows(table)
    if not len(table):
        findings.note("no-rows", "The new data has no rows.")
        return {}
    table = table.without(words.match_column(n, table.columns) for n in options.ignore)
    table = as_named_before(table, [name.lstrip("-") for name in options.target + options.sum])
    if not _has_load(table, like, options):
        return add_new_weather(table, {}, like, options, findings)
    time = words.split_names(options.time, table.columns) if options.time else []
    if not all(words.match_column(name, table.columns) for name in time):
        options = replace(options, time=None, stamps=None)
    timed, options = with_channel_columns(timed_table(table, options, findings), options, findings)
    roles = assign_roles(timed, options, findings, like)
    stamps, zone = timed.stamps, like[0].grid.zone
    if zone is None and stamps.offsets is not None and like[0].grid.step.unit == "minute":
        raise InputError(
            "The new stamps have a UTC offset, and the stored ones have no zone. Write them as "
            "before, or read the whole history again with `timezone`."
        )
    times = localise(timed.stamped_rows(roles.meters, roles.valued), zone, findings)
    assembler = Assembler(timed.table, zone, bool(stamps.ends), options, findings)
    stored, found, unknown = {series.name: series for series in like}, {}, []
    registers = registers_in(timed, roles, options)
    for key, meter in roles.split(times, findings):
        nameless = options.series and not roles.meters.keys
        old = like[0] if nameless else stored.get(meter.name, stored.get(without_band(meter.name)))
        meter = with_versions(with_terms(meter, registers, roles, old), timed.table, options)
        if old is None and others is not None and roles.several and (not key or len(like) > 1):
            if not np.isnan(meter.readings).all():
                others[meter.name] = assembler.series(meter)
            continue
        if old is None:
            unknown.append(meter.name)
            continue
        factor = conversion(meter.unit, old.unit) if meter.unit and old.unit else 1.0
        if factor is None:
            raise InputError(
                f"{quoted(old.name)} is stored in {old.unit}, but the new rows are in "
                f"{meter.unit}. Convert them."
            )
        meter, notes = rows_without_codes(old, meter, assembler.ends, factor)
        for note in notes:
            findings.note(note.code, str(note), **note.fields)
        drivers = {name: driver for name, driver in meter.drivers.items() if name in old.drivers}
        meter = replace(meter.in_unit(old.unit, factor), name=old.name, drivers=drivers)
        if zone and stamps.offsets is None and stamps.midnights is None:
            meter = in_their_pass(meter, stamps, old, assembler.ends, findings)
            if not len(meter.rows):
                continue
        meter, outdated = without_outdated_rows(meter, old)
        if len(meter.rows):
            found[old.name], more = without_outdated(_assembled(meter, old, assembler), old)
            outdated += more
        if outdated:
            findings.notes.append(note_on_outdated(old.name, outdated))
    if unknown and not found:
        raise InputError(f"The new rows are of {listed(unknown, 5)}, not of {listed(stored, 5)}.")
    if unknown:
        findings.note(
            "unknown-series",
            f"Left out the rows of series that are not stored: {listed(unknown, 5)}.",
            series=unknown,
        )
    return {name: without_future(new, findings, padding_only=True) for name, new in found.items()}


def _assembled(meter: MeterRows, old: LoadSeries, assembler: Assembler) -> LoadSeries:
    """The new rows on the grid of `old`, with what its kept rows add to them."""
    ends, options, notes = assembler.ends, assembler.options, assembler.findings.notes
    net, noted = bool(options.cumulative) and is_net(options.sum), len(notes)
    meter = summed_with_kept(meter, old, options)
    new = assembler.series(after_latest_rows(meter, old, ends, net), old.grid)
    new = with_own_drivers(without_partial_drivers(new, old), meter, old, ends)
    uneven = new.latest_rows is not None and new.latest_rows.spanning
    needs_rows = uneven or (new.register is None and (options.resample or not net))
    if needs_rows and (warning := note_on_lone_rows(new, meter, old, ends)):
        notes[noted:] = [*(n for n in notes[noted:] if n.code != "partial-intervals"), warning]
    return without_neighbours(new, meter, old, ends, net) if new.register is None else new


def renamed_meters(
    table: Table, like: Sequence[LoadSeries], options: ReadOptions
) -> dict[str, InputError]:
    """Of meters that `target` names one by one, those whose column may have a new name."""
    if len(options.target) < 2 or options.series or "*" in "".join(options.target):
        return {}
    table = as_named_before(table, options.target)
    absent = [old.name for old in like if not words.match_column(old.name, table.columns)]
    known = [*options.target, *options.ignore, options.compare or ""]
    known += [*(n for old in like for n in old.drivers), (options.estimated or "").split("=")[0]]
    known += words.split_names(options.time or "", table.columns)
    numbers = NumberReader(table, options.decimal, Findings())
    unknown = [
        n for n in table.columns if not words.match_column(n, known) and numbers.is_numeric(n)
    ]
    unknown = [name for name in unknown if not np.isnan(numbers[name].values).all()]
    return {
        name: InputError(
            f"The new rows have no column {quoted(name)}, but {listed(unknown, 3)}. Name the "
            "columns as before, or give one that is no meter's to `ignore`."
        )
        for name in absent
        if unknown and name in options.target
    }


def add_new_weather(
    table: Table,
    found: dict[str, LoadSeries],
    like: Sequence[LoadSeries],
    options: ReadOptions,
    findings: Findings,
) -> dict[str, LoadSeries]:
    """`found` with the drivers in `table`, for every series of `like` that they apply to."""
    if not len(table):
        findings.note("no-weather-rows", "The new weather has no rows.")
        return found
    weather, result = read_weather(table, like, options, findings), dict(found)
    first = as_index(weather.times[np.concatenate(list(weather.rows.values()))].min(keepdims=True))
    for old in like:
        grid = old.grid
        start = grid.times([max(0, grid.locate(first)[0])])[0]
        series = LoadSeries(old.name, replace(grid, start=start), np.full(1, np.nan), unit=old.unit)
        series = weather.added_to(
            merge(series, found[old.name])[0] if old.name in found else series, old
        )
        if old.name in found or series.drivers:
            result[old.name] = series
    return result


def _has_load(table: Table, like: Sequence[LoadSeries], options: ReadOptions) -> bool:
    """False for drivers alone. A load under another name is an error, lest it be lost unseen."""
    if terms_among(options.sum, list(table.columns))[0]:
        return True
    targets = [t for t in options.target if "*" not in t] or [
        s.name.rpartition("/")[2] for s in like
    ]
    if any(words.match_column(t, table.columns) for t in targets) or slot_columns(table, ())[0]:
        return True
    drivers = {name for series in like for name in series.drivers}
    unknown = [name for name in table.columns if not words.match_column(name, drivers)]
    if "*" in "".join(options.target) and options.time:  # Any new column may be a meter's.
        time = words.split_names(options.time, table.columns)
        others = [name for name in unknown if not words.match_column(name, time)]
        if not all(words.WEATHER.within(name) or words.ISSUED.within(name) for name in others):
            return True
    called_load = [
        name
        for name in unknown
        if (words.LOAD.within(name) or words.VALUE.spell(name) or unit_in_header(name))
        and not words.match_column(name, [options.compare or ""])
    ]
    if called_load or len(unknown) == len(table.columns):
        raise InputError(
            f"The new rows have no column {listed(targets, 3)}, only {listed(table.columns)}. "
            "Name the columns as before."
        )
    return False
