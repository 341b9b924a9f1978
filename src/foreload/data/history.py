"""A whole history, read from its table with no stored series to go by."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.channels import with_channel_columns, with_tariffs_summed
from foreload.data.layout.drivers import is_constant, is_idle, radiation_among
from foreload.data.layout.resolutions import with_resolutions_apart
from foreload.data.layout.roles import Roles, assign_roles
from foreload.data.layout.timed_table import TimedTable, timed_table
from foreload.data.options import ReadOptions
from foreload.data.regular.assembling import Assembler
from foreload.data.regular.checks import check_registers, check_stamp_ends
from foreload.data.regular.registers import looks_cumulative
from foreload.data.regular.summed_registers import registers_in, with_terms
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.data.timing.conventions import LOCAL, may_be_utc_days, offset_text, spans_days_as_ends
from foreload.data.timing.instants import HOUR, MINUTE
from foreload.data.timing.local_clock import settle_clock
from foreload.data.timing.localising import localise
from foreload.data.timing.steps import step_of
from foreload.data.versions import with_versions
from foreload.errors import InputError
from foreload.wording import listed

_USUAL_TIMES = ("time", "ds")  # In a forecasting library's own layout, stamps are starts.


def read_history(
    table: Table, options: ReadOptions, only: Collection[str] | None, findings: Findings
) -> tuple[list[LoadSeries], ReadOptions]:
    """The series, or `only` those named, and the options as the table has settled them."""
    table = table.without(words.find_column(n, table.columns, "ignore") for n in options.ignore)
    timed, roles, options = _laid_out(table, options, findings)
    rows = timed.stamped_rows(roles.meters, roles.valued)
    radiation = radiation_among(roles.drivers)
    rows, zone = settle_clock(rows, *roles.longest(), radiation, options, findings)
    if rows.stamps.offsets is not None and timed.stamps.offsets is None:
        options = replace(options, utc_offset=offset_text(int(rows.stamps.offsets[0])))
    timed = replace(timed, stamps=rows.stamps)
    times = localise(rows, zone, findings)
    ends = timed.stamps.ends
    stamps = None if ends is None else "end" if ends else "start"
    options = replace(options, sum=roles.sum_option)
    assembler = Assembler(timed.table, zone, bool(ends), replace(options, stamps=stamps), findings)
    if timed.stamps.period:
        assembler.usual_step = step_of(timed.stamps.period // MINUTE)
    made, empty, registers = {}, [], registers_in(timed, roles, options)
    for meter, meter_rows in roles.split(times, findings):
        if only is not None and not {meter, meter_rows.name} & set(only):
            continue
        if np.isnan(meter_rows.readings).all():
            empty.append(meter_rows.name)
        else:
            whole = with_versions(with_terms(meter_rows, registers, roles), timed.table, options)
            made[whole.name] = assembler.series(whole)
    names = (roles.name(meter, target) for meter in roles.meters.names for target in roles.targets)
    found = _without_idle_drivers([made[name] for name in names if name in made], roles, findings)
    if not found and only is None:
        text = f"{listed(roles.targets)} holds no readings. Name the load with `target`."
        raise InputError(text, code="no-readings")
    if empty:
        findings.note(
            "no-readings", f"Left out for want of any reading: {listed(empty)}.", series=empty
        )
    if found:
        check_registers(found, assembler.rising, findings)
        _note_time(timed, found[0], options, findings)
    return found, _settled(options, timed, roles, assembler)


def _laid_out(
    table: Table, options: ReadOptions, findings: Findings
) -> tuple[TimedTable, Roles, ReadOptions]:
    """The table's times and roles, and the options that its channels and resolutions call for."""
    noted, asked = len(findings.notes), len(findings.questions)
    timed = _with_shown_ends(timed_table(table, options, findings), options, findings)
    timed, options = with_channel_columns(timed, options, findings)
    roles, own = _roles_or_guess(timed, options, findings), Findings()
    loads = next(iter(roles.targets.values()))
    apart = with_resolutions_apart(timed, roles.meters.keys, loads, options, own)
    if apart == options:
        apart = with_tariffs_summed(timed, roles, options, own)
    if apart == options:
        return timed, roles, options
    findings.notes[noted:], findings.questions[asked:] = own.notes, []
    return _laid_out(table, apart, findings)


def _with_shown_ends(timed: TimedTable, options: ReadOptions, findings: Findings) -> TimedTable:
    """Only a whole history shows by its span that its stamps are ends; a few new rows do not."""
    stamps, parts = timed.stamps, timed.table.parts
    if not _is_unmarked(timed) or timed.time.used[0] in _USUAL_TIMES or options.cumulative:
        return timed
    spans = [stamps]
    if len(timed.table.origins) > 1:  # The first file is whole, though the last may stop mid-day.
        spans.append(stamps.take(np.flatnonzero(parts == parts[0])))
    spans = list(filter(spans_days_as_ends, spans))
    if not all(may_be_utc_days(span, options.timezone or stamps.zone) for span in spans):
        return replace(timed, stamps=replace(stamps, ends=True))
    if spans and stamps.offsets is None:
        findings.ask(
            "start-or-end",
            "The hours run from 01:00 to midnight, as ends do, and as starts do in whole UTC days. "
            "Give `stamps='end'` or `stamps='start'`.",
            {"stamps": "end"},
        )
    return timed


def _is_unmarked(timed: TimedTable) -> bool:
    """Whether nothing says which end of its interval a stamp names."""
    return timed.stamps.ends is None and not any(map(words.START.within, timed.time.used))


def _roles_or_guess(timed: TimedTable, options: ReadOptions, findings: Findings) -> Roles:
    """After a wrong name the reading goes on without it, to find what else is unresolved."""
    try:
        return assign_roles(timed, options, findings)
    except InputError as error:
        unnamed = replace(options, target=(), sum=(), series=None, compare=None, estimated=None)
        if type(error) is not InputError or unnamed == options:
            raise
        try:
            roles = assign_roles(timed, unnamed, Findings())
        except InputError:
            raise error from None
        if error.fields.get("option") == "target":
            error.suggested = {"target": roles.target_option}
        findings.questions.append(error)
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
        findings.note(
            "idle-drivers",
            f"Not used as drivers (constant, or a register): {listed(idle)}.",
            columns=list(idle),
        )
    if constant := {n: None for s in kept for n, v in s.drivers.items() if is_constant(v)}:
        findings.note(
            "constant-drivers",
            f"Constant or empty so far, and so of no help yet: {listed(constant)}.",
            columns=list(constant),
        )
    return kept


def _note_time(
    timed: TimedTable, series: LoadSeries, options: ReadOptions, findings: Findings
) -> None:
    tidy = timed.time.used[0] in _USUAL_TIMES and timed.stamps.offsets is not None
    if timed.time.others and not options.time:
        findings.note(
            "time-column",
            f"The time is {listed(timed.time.used)}; `time` chooses another column.",
            columns=list(timed.time.used),
        )
    if timed.stamps.period:
        first = f"number {int(bool(timed.stamps.ends))}"
        findings.note(
            "numbered-periods",
            f"Each day's periods count from local midnight, and the first is {first}.",
        )
    elif timed.stamps.ends and not options.stamps:
        findings.note(
            "stamps-are-ends",
            "Stamps are read as the ends of their intervals; otherwise give `stamps='start'`.",
        )
    elif _is_unmarked(timed) and not options.resample and not tidy:
        check_stamp_ends(series, findings)


def _settled(
    options: ReadOptions, timed: TimedTable, roles: Roles, assembler: Assembler
) -> ReadOptions:
    """The options under which a few more rows of the same source read the same way."""
    marks = set(timed.numbers.marks.values())
    decimal = marks.pop() if len(marks) == 1 else None
    steps = assembler.source_steps
    step = next(iter(steps)) if len(steps) == 1 else None
    local = assembler.zone and timed.stamps.offsets is None
    hours = [-(-hold // HOUR) for hold in assembler.holds if hold]
    # Later rows are too few to show how long a value holds.
    hold = f"{min(max(hours), 9999)}h" if hours and all(assembler.holds) else None
    return replace(
        options,
        target=roles.target_option,
        unit=roles.unit_option,
        time=",".join(timed.time.date if timed.day_per_row else timed.time.used),
        series=",".join(roles.meters.keys) or None,
        timezone=options.timezone or (None if assembler.zone == "UTC" else assembler.zone),
        utc_offset=options.utc_offset or (LOCAL if local else None),
        stamps=assembler.options.stamps,
        hold=options.hold or hold,
        step=str(step) if step else None,
        date_order=options.date_order or timed.stamps.date_order,
        # In a comma-separated file the point says nothing of how another file is written.
        decimal=options.decimal
        or (None if (decimal, timed.table.separator) == (".", ",") else decimal),
    )
