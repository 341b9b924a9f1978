"""From a source to regular series: the whole history, or the rows that follow it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foreload.data import vocabulary as words
from foreload.data.findings import Findings, collecting
from foreload.data.layout.drivers import is_constant, is_idle
from foreload.data.layout.meters import USUAL_KEYS
from foreload.data.layout.roles import Roles, assign_roles
from foreload.data.layout.timed_table import TimedTable, timed_table
from foreload.data.new_rows import add_new_weather, read_new_rows
from foreload.data.options import ReadOptions
from foreload.data.regular.assembling import Assembler
from foreload.data.regular.checks import check_registers, check_stamp_ends
from foreload.data.regular.registers import looks_cumulative
from foreload.data.series import Dataset, LoadSeries
from foreload.data.sources.frames import Selection
from foreload.data.sources.loading import load, load_weather
from foreload.data.sources.table import labels_of
from foreload.data.timing.conventions import given_offset, offset_text, spans_days_as_ends
from foreload.data.timing.instants import MINUTE
from foreload.data.timing.local_clock import settle_clock
from foreload.data.timing.localising import localise
from foreload.data.timing.steps import parse_step, step_of
from foreload.data.timing.zones import checked_zone
from foreload.data.units import parse_unit
from foreload.data.weather import note_coverage, read_weather
from foreload.errors import InputError
from foreload.wording import listed

_USUAL_TIMES = ("time", "ds")  # In a forecasting library's own layout, stamps are starts.


def read(
    source: Any,
    options: ReadOptions | None = None,
    *,
    weather: Any = None,
    only: Collection[str] | None = None,
    **overrides: Any,
) -> Dataset:
    """Read `source` into one regular series for each meter and target.

    `source` and `weather` may each be a path, a folder, an open file, a pandas or Polars frame, a
    database URL (with `query`), or a list of these, in which a later one overrides an earlier.
    `overrides` are fields of `ReadOptions`. With `only`, just the named series are read.

    Raises one `InputError` that lists everything that the data leaves open.
    """
    options = _checked((options or ReadOptions()).updated(**overrides))
    only = [only] if isinstance(only, str) else only
    if isinstance(source, Dataset) and weather is None and only is None:
        return source
    with collecting() as findings:
        if isinstance(source, Dataset):
            found, options = [s for s in source if only is None or s.name in only], source.options
            findings.notes += source.notes
        else:
            found, options = _read_load(source, options, only, findings)
        if absent := set(only or ()) - {
            n for s in found for n in (s.name, s.name.rpartition("/")[0])
        }:
            raise InputError(f"The source has no readings of {listed(sorted(absent))}.")
        if weather is not None:
            drivers = read_weather(
                load_weather(weather, options, findings), found, options, findings
            )
            found = [drivers.added_to(series) for series in found]
            note_coverage(found, drivers, findings)
    return Dataset(tuple(found), findings.summary(), options)


def read_more(
    source: Any, like: Sequence[LoadSeries], options: ReadOptions, *, weather: Any = None
) -> Dataset:
    """Read new rows onto the grids of `like`, which were read under the settled `options`.

    There may be a single row, rows of only some series, or drivers alone. The result holds the
    series that gained something, ready for `merge`.
    """
    options = _checked(options)
    with collecting() as findings:
        if isinstance(source, Dataset):
            found = {series.name: series for series in source}
        elif source is not None:
            found = read_new_rows(load(source, options, findings), like, options, findings)
        else:
            found = {}
        if weather is not None:
            table = load_weather(weather, options, findings)
            found = add_new_weather(table, found, like, options, findings)
    return Dataset(tuple(found.values()), findings.summary(), options)


def series_names(source: Any, options: ReadOptions | None = None) -> list[str]:
    """The names of the series in `source`. Of Parquet, only the column of names is loaded.

    That needs the column to be named in `series`, or to be called series, unique_id or item_id.
    """
    options = _checked(options or ReadOptions())
    simple = len(options.target) < 2 and "*" not in "".join(options.target)
    if simple and not isinstance(source, Dataset):
        selection = Selection(_key_names(options))
        table = load(source, options, Findings(), selection)
        if len(table.columns) == 1 and (key := selection.key_among(table.columns)):
            return list(filter(None, labels_of(table.columns[key])[1]))
    return [series.name for series in read(source, options)]


def _checked(options: ReadOptions) -> ReadOptions:
    """Refuse a mistyped option before any data is loaded."""
    for step in filter(None, (options.step, options.resample)):
        parse_step(step)
    given_offset(options.utc_offset)
    if options.unit:
        parse_unit(options.unit)
    return replace(options, timezone=checked_zone(options.timezone) if options.timezone else None)


def _key_names(options: ReadOptions) -> tuple[str, ...]:
    return (options.series,) if options.series else USUAL_KEYS


def _read_load(
    source: Any, options: ReadOptions, only: Collection[str] | None, findings: Findings
) -> tuple[list[LoadSeries], ReadOptions]:
    selection = None
    if only is not None:
        meters = {name[:at] for name in only for at, mark in enumerate(f"{name}/") if mark == "/"}
        selection = Selection(_key_names(options), meters)
    table = load(source, options, findings, selection)
    if only is not None and not len(table):
        return [], options
    table = table.without(words.find_column(n, table.columns, "ignore") for n in options.ignore)
    timed = _with_shown_ends(timed_table(table, options, findings), options)
    roles = _roles_or_guess(timed, options, findings)
    rows = timed.stamped_rows(roles.meters, roles.valued)
    rows, zone = settle_clock(rows, *roles.longest(), options, findings)
    if rows.stamps.offsets is not None and timed.stamps.offsets is None:
        options = replace(options, utc_offset=offset_text(int(rows.stamps.offsets[0])))
    timed = replace(timed, stamps=rows.stamps)
    times = localise(rows, zone, findings)
    assembler = Assembler(timed.table, zone, bool(timed.stamps.ends), options, findings)
    if timed.stamps.period:
        assembler.usual_step = step_of(timed.stamps.period // MINUTE)
    made, empty = {}, []
    for meter, meter_rows in roles.split(times, findings):
        if only is not None and not {meter, meter_rows.name} & set(only):
            continue
        if np.isnan(meter_rows.readings).all():
            empty.append(meter_rows.name)
        else:
            made[meter_rows.name] = assembler.series(meter_rows)
    names = (roles.name(meter, target) for meter in roles.meters.names for target in roles.targets)
    found = _without_idle_drivers([made[name] for name in names if name in made], roles, findings)
    if not found and only is None:
        raise InputError(f"{listed(roles.targets)} holds no readings. Name the load with --target.")
    if empty:
        findings.note(f"Left out for want of any reading: {listed(empty)}.")
    if found:
        check_registers(found, options, findings)
        _note_time(timed, found[0], options, findings)
    return found, _settled(options, timed, roles, assembler)


def _with_shown_ends(timed: TimedTable, options: ReadOptions) -> TimedTable:
    """Only a whole history shows by its span that its stamps are ends; a few new rows do not."""
    stamps, parts = timed.stamps, timed.table.parts
    if not _is_unmarked(timed) or timed.time.used[0] in _USUAL_TIMES or options.cumulative:
        return timed
    spans = [stamps]
    if len(timed.table.origins) > 1:  # The first file is whole, though the last may stop mid-day.
        spans.append(stamps.take(np.flatnonzero(parts == parts[0])))
    if any(spans_days_as_ends(span, options.timezone or stamps.zone) for span in spans):
        return replace(timed, stamps=replace(stamps, ends=True))
    return timed


def _is_unmarked(timed: TimedTable) -> bool:
    """Whether nothing says which end of its interval a stamp names."""
    return timed.stamps.ends is None and not any(map(words.START.within, timed.time.used))


def _roles_or_guess(timed: TimedTable, options: ReadOptions, findings: Findings) -> Roles:
    """After a wrong name the reading goes on without it, to find what else is unresolved."""
    try:
        return assign_roles(timed, options, findings)
    except InputError as error:
        unnamed = replace(options, target=(), series=None, compare=None, estimated=None)
        if type(error) is not InputError or unnamed == options:
            raise
        try:
            roles = assign_roles(timed, unnamed, Findings())
        except InputError:
            raise error from None
        mistyped = "(--target)" in str(error)
        findings.ask(str(error), **({"target": roles.target_option} if mistyped else {}))
        return roles


def _without_idle_drivers(
    found: list[LoadSeries], roles: Roles, findings: Findings
) -> list[LoadSeries]:
    kept = []
    idle: dict[str, None] = {}
    for series in found:
        unused = [
            name
            for name, values in series.drivers.items()
            if (name not in roles.targets and is_idle(name, values, name in series.categories))
            or (series.register is not None and looks_cumulative(values))
        ]
        idle |= dict.fromkeys(unused)
        drivers = {name: v for name, v in series.drivers.items() if name not in unused}
        categories = {name: v for name, v in series.categories.items() if name not in unused}
        kept.append(replace(series, drivers=drivers, categories=categories))
    if idle:
        findings.note(f"Not used as drivers (constant, or a register): {listed(idle)}.")
    if constant := {n: None for s in kept for n, v in s.drivers.items() if is_constant(v)}:
        findings.note(f"Constant or empty so far, and so of no help yet: {listed(constant)}.")
    return kept


def _note_time(
    timed: TimedTable, series: LoadSeries, options: ReadOptions, findings: Findings
) -> None:
    if timed.time.others and not options.time:
        findings.note(f"The time is {listed(timed.time.used)}; --time chooses another column.")
    if timed.stamps.period:
        first = f"number {int(bool(timed.stamps.ends))}"
        findings.note(f"Each day's periods count from local midnight, and the first is {first}.")
    elif timed.stamps.ends and not options.stamps:
        findings.note(
            "Stamps are read as the ends of their intervals; otherwise give --stamps start."
        )
    elif _is_unmarked(timed) and not options.resample:
        check_stamp_ends(series, findings)


def _settled(
    options: ReadOptions, timed: TimedTable, roles: Roles, assembler: Assembler
) -> ReadOptions:
    """The options under which a few more rows of the same source read the same way."""
    marks = set(timed.figures.marks.values())
    decimal = marks.pop() if len(marks) == 1 else None
    steps = assembler.source_steps
    step = next(iter(steps)) if len(steps) == 1 else None
    ends = timed.stamps.ends
    return replace(
        options,
        target=roles.target_option,
        time=",".join(timed.time.date if timed.day_per_row else timed.time.used),
        series=",".join(roles.meters.keys) or None,
        timezone=options.timezone or (None if assembler.zone == "UTC" else assembler.zone),
        stamps=None if ends is None else "end" if ends else "start",
        step=str(step) if step else None,
        date_order=options.date_order or timed.stamps.date_order,
        # In a comma-separated file the point says nothing of how another file is written.
        decimal=options.decimal
        or (None if (decimal, timed.table.separator) == (".", ",") else decimal),
    )
