"""A source as rows that each have a stamp and a meter, whatever its layout was."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.day_rows import slot_columns, unstack_days
from foreload.data.layout.meter_per_row import with_stamps_in_rows
from foreload.data.layout.meters import Meters
from foreload.data.options import ReadOptions
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import Table, cell_text, labels_of
from foreload.data.timing.columns import TimeColumns, find_time_columns
from foreload.data.timing.instants import DAY, NO_TIME, shown
from foreload.data.timing.localising import StampedRows
from foreload.data.timing.parsing import read_lengths, read_stamps
from foreload.data.timing.stamps import Stamps
from foreload.errors import InputError
from foreload.wording import counted, listed, quoted

_UNDATED_SHARE = 0.02  # Up to this share of the readings may be lost to bad stamps, with a note.
_FOOTER_ROWS = 30


@dataclass(frozen=True, eq=False)
class TimedTable:
    table: Table
    time: TimeColumns
    stamps: Stamps
    numbers: NumberReader
    day_per_row: bool

    @property
    def other_columns(self) -> list[str]:
        return [
            name for name in self.table.columns if name not in self.time.used + self.time.others
        ]

    @cached_property
    def instants(self) -> Ints:
        """Each row's time, as exactly as it is known before the local clock is."""
        offsets = self.stamps.offsets
        if offsets is None or not offsets.any():
            return self.stamps.wall
        return self.stamps.wall - np.nan_to_num(offsets).astype(np.int64)

    def stamped_rows(self, meters: Meters, valued: Bools) -> StampedRows:
        runs = meters.codes
        if len(self.table.origins) > 1:
            changes = np.diff(runs[meters.order], prepend=0) | np.diff(
                self.table.parts[meters.order], prepend=0
            )
            runs = np.empty(len(runs), np.int64)
            runs[meters.order] = np.cumsum(changes != 0)
        return StampedRows(self.table, self.stamps, runs, meters.order, valued)


def timed_table(
    table: Table, options: ReadOptions, findings: Findings, order_hint: str | None = None
) -> TimedTable:
    """Find and read the time of each row. Rows without one, such as footers, are left out."""
    if not len(table):
        raise InputError(f"There are no rows of data in {table.origins[0]}. Export it again.")
    table = with_stamps_in_rows(table)
    table = _rows_where(table, options) if options.where else table
    slots, shared = slot_columns(table, options.target)
    targets = filter(None, (words.match_column(name, table.columns) for name in options.target))
    dates = table.without([*slots, *targets])
    time = find_time_columns(dates, options.time, findings, few_rows=bool(options.step))
    day_per_row = bool(slots) and _holds_days(read_stamps(dates, time, options, Findings()))
    if day_per_row:
        table, time = unstack_days(table, time, slots, shared, findings)
    stamps = read_stamps(table, time, options, findings, order_hint)
    if not day_per_row:
        stamps = replace(stamps, lengths=read_lengths(table, time, stamps, options))
    undated = stamps.wall == NO_TIME
    if undated.any():
        _report_undated(table, time, undated, findings)
        table, stamps = table.take(np.flatnonzero(~undated)), stamps.take(np.flatnonzero(~undated))
    _check_years(table, stamps)
    return TimedTable(
        table, time, stamps, NumberReader(table, options.decimal, findings), day_per_row
    )


def _rows_where(table: Table, options: ReadOptions) -> Table:
    name, value = words.split_rule(options.where or "", "where")
    if options.time and options.step and not words.match_column(name, table.columns):
        return table  # A later delivery may hold the wanted rows alone.
    column = words.find_column(name, table.columns, "where")
    codes, labels = labels_of(table.columns[column])
    wanted = np.array([label.casefold() == value.strip().casefold() for label in labels])
    if not wanted.any():
        raise InputError(
            f"No row has {quoted(value)} in {quoted(column)} (`where`). It holds {listed(labels)}.",
            code="no-such-rows",
        )
    return table.without([column]).take(np.flatnonzero(wanted[codes]))


def _holds_days(stamps: Stamps) -> bool:
    return not (stamps.wall[stamps.wall != NO_TIME] % DAY).any()


def _report_undated(table: Table, time: TimeColumns, undated: Bools, findings: Findings) -> None:
    if undated.all():
        raise InputError(
            f"No row has a readable time in {listed(time.used)}. Name the time with `time`, or "
            "write it as 2025-03-30 10:00."
        )
    rows = np.flatnonzero(undated)
    written = {name: column.take(rows).to_pylist() for name, column in table.columns.items()}
    last_dated = np.full(len(table.origins), -1)
    last_dated[table.parts[~undated]] = table.rows[~undated]
    lost: list[tuple[int, str]] = []
    footers: list[tuple[int, str]] = []
    for at, row in enumerate(rows.tolist()):
        stamp = " ".join(cell_text(written[name][at]) for name in time.used).strip()
        if any(_is_figure(cells[at]) for name, cells in written.items() if name not in time.used):
            below = table.rows[row] - last_dated[table.parts[row]]
            footer = (
                0 < below <= _FOOTER_ROWS and below < table.rows[row] and not stamp[:1].isdigit()
            )
            (footers if footer or words.TOTAL.within(stamp) else lost).append((row, stamp))
    if footers:
        findings.note(
            "footer-rows",
            f"Left out totals or remarks without a time, such as {table.where(footers[0][0])}.",
            count=len(footers),
        )
    if lost:
        row, stamp = lost[0]
        problem = (
            f"{counted(len(lost), 'row')} without a readable time in {listed(time.used)}, such as "
            f"{quoted(stamp)} in {table.where(row)}"
        )
        if len(lost) > max(1, _UNDATED_SHARE * len(table)):
            findings.ask(
                "unreadable-times",
                f"Found {problem}. Write all times in one way, or name another `time`.",
                count=len(lost),
            )
        else:
            findings.note("unreadable-times", f"Left out {problem}.", count=len(lost))


def _is_figure(cell: Any) -> bool:
    return re.match(r"\W*\d", cell_text(cell)) is not None


def _check_years(table: Table, stamps: Stamps) -> None:
    """Before any zone or grid is worked out for a stamp in the year 9999."""
    first, last = int(stamps.wall.argmin()), int(stamps.wall.argmax())
    years = (int(stamps.wall[last]) - int(stamps.wall[first])) / DAY / 365.25
    ends = [f"{shown(stamps.wall[row])} ({table.where(row)})" for row in (first, last)]
    limits.check("years", years, f"The span from {ends[0]} to {ends[1]}")
    for end in ends:
        if not "1800" <= end < "2200" or end[4] != "-":
            raise InputError(f"{end} is outside the years 1800 to 2199. Correct the date.")
