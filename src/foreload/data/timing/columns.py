"""Which columns hold the time."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Floats
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.sources.table import Table, cell_text, is_text, sample
from foreload.data.timing.kinds import Kind, counts_of, is_clock_name, kind_of
from foreload.data.timing.texts import offset_in_header
from foreload.errors import InputError
from foreload.wording import listed, quoted


@dataclass(frozen=True)
class TimeColumns:
    date: tuple[str, ...]  # One column of stamps or dates, or year, month and perhaps day.
    within_day: tuple[str, ...]  # A clock or a period number; an hour may have a second column.
    others: tuple[str, ...] = ()  # Times that are not used, such as each interval's end.
    end: tuple[str, ...] = ()  # Of those, the date and perhaps the clock at which it ends.

    @property
    def used(self) -> tuple[str, ...]:
        return self.date + self.within_day


def find_time_columns(
    table: Table, given: str | None, findings: Findings, *, few_rows: bool = False
) -> TimeColumns:
    """The columns named in `given`, or else the ones that the values and headers point to."""
    named = [
        words.find_column(name, table.columns, "time")
        for name in (words.split_names(given, table.columns) if given else ())
    ]
    kinds = {name: kind_of(name, cells, name in named) for name, cells in table.columns.items()}
    dated = [name for name in named or kinds if kinds[name] in ("stamp", "date")]
    date = _date_parts(named or list(table.columns))
    if dated and (named or not date or not all(map(_is_logged, dated))):
        date = (dated[0] if named else _best_stamp(dated, table, findings),)
    if not date:
        raise InputError(_no_time(table, named), code="no-time")
    within = tuple(name for name in named if name not in date)
    if not within and kinds[date[0]] != "stamp":
        within = _within_day(table, date, kinds, few_rows)
    others = [name for name, kind in kinds.items() if kind not in (None, "count")]
    others = [name for name in others if name not in date + within]
    return TimeColumns(
        date, within, tuple(others), _end_columns(date + within, others, kinds, table)
    )


def _end_columns(
    used: tuple[str, ...], others: list[str], kinds: dict[str, Kind | None], table: Table
) -> tuple[str, ...]:
    """The columns that are to each interval's end as the `used` ones are to its start."""
    # A column with one value gives the end of the export, or of a contract.
    ends = [n for n in others if names_end(n) and (len(table) < 3 or _varies(table.columns[n]))]
    days = [name for name in others if kinds[name] == "date" and not _is_logged(name)]
    if not ends and len(days) == 1 and names_start(used[0]) and kinds[used[0]] == "date":
        ends = [
            name
            for name in days
            if _variety(table.columns[name]) * 2 > _variety(table.columns[used[0]])
        ] * (len(used) == 1)
    dates = [name for name in ends if kinds[name] != "clock"][:1]
    clocks = [name for name in ends if kinds[name] == "clock"][:1]
    paired = dates and len(dates + clocks) == len(used) and not any(map(names_end, used))
    return tuple(dates + clocks) if paired else ()


def _varies(column: pa.Array) -> bool:
    return _variety(column[:5000]) > 1


def _is_logged(name: str) -> bool:
    return words.ISSUED.within(name) or words.LOGGED.within(name)


def names_end(name: str) -> bool:
    return words.END.within(name) and not words.START.within(name)


def names_start(name: str) -> bool:
    return words.START.within(name) and not words.END.within(name)


def _date_parts(names: list[str]) -> tuple[str, ...]:
    found = [next(filter(part.spell, names), None) for part in (words.YEAR, words.MONTH, words.DAY)]
    return tuple(filter(None, found)) if found[0] and found[1] else ()


def _variety(column: pa.Array) -> int:
    return len(column.unique())


def _best_stamp(names: list[str], table: Table, findings: Findings) -> str:
    """Of several time columns, the one that gives each interval's start most exactly."""
    names = [n for n in names if not (_is_logged(n) or words.SOLAR_TIME.spell(n))] or names
    if len(names) == 1:
        return names[0]
    variety = {name: _variety(table.columns[name]) for name in names}
    names = [name for name in names if variety[name] * 1.5 > max(variety.values())]

    def is_exact(name: str) -> bool:
        column = table.columns[name]
        if not is_text(column):
            return bool(getattr(column.type, "tz", None)) or offset_in_header(name) is not None
        written = any(re.search(r":\d\d(Z|[-+][\d:]+)$", c) for c in sample(column, 5).to_pylist())
        return written or offset_in_header(name) is not None

    def merit(name: str) -> tuple[bool, ...]:
        zoned = getattr(table.columns[name].type, "tz", None) not in (None, "UTC")
        return is_exact(name), not names_end(name), zoned, words.START.within(name)

    best = max(names, key=merit)
    rivals = [name for name in names if merit(name) == merit(best)]
    if is_exact(best):  # The same instant in two zones, or an interval's start and end.
        return min(rivals, key=lambda name: _first_instant(table.columns[name]))
    if any(not table.columns[name].equals(table.columns[best]) for name in rivals):
        findings.ask(
            "which-time",
            f"Any of {listed(rivals)} may be the time. Choose with `time`.",
            {"time": best},
            columns=rivals,
        )
    return best


def _first_instant(column: pa.Array) -> float:
    first = pd.to_datetime(
        cell_text(column[0].as_py()), utc=True, errors="coerce", format="ISO8601"
    )
    return np.inf if pd.isna(first) else first.timestamp()


def _within_day(
    table: Table, date: tuple[str, ...], kinds: dict[str, Kind | None], few_rows: bool
) -> tuple[str, ...]:
    """The clock or period that goes with a column of dates, if the data has one."""
    clocks = [name for name, kind in kinds.items() if kind == "clock" and name not in date]
    # In daily data, the time of the day's peak is a fact about the day, not its stamp.
    repeated = len(date) > 1 or _variety(table.columns[date[0]]) < len(table) or len(table) == 1
    clocks = [name for name in clocks if repeated or is_clock_name(name)]
    if clocks:
        return (min(clocks, key=names_end),)
    if not repeated:
        return ()
    counts = {
        name: counts_of(column)
        for name, column in table.columns.items()
        if name not in date and _may_count(name, column, kinds[name])
    }
    hours = [name for name in counts if words.HOUR.within(name)]
    periods = [name for name in counts if name not in hours and kinds[name] == "count"]
    top = {name: np.nanmax(values, initial=0) for name, values in counts.items()}
    minutes = [name for name in periods if words.MINUTE.spell(name)]
    periods = [name for name in periods if name not in minutes and not words.DAY.within(name)]
    full = [name for name in periods if top[name] >= 46]
    if full:
        return (full[0],)
    if hours and (few_rows or top[hours[0]] >= 23 or words.HOUR.spell(hours[0])):
        inner = minutes or [
            n for n in periods if words.PERIOD.within(n) and top[n] in (2, 4, 6, 12)
        ]
        return (min(hours, key=names_end), *inner[:1])
    periods = [n for n in periods if top[n] >= 23 or (few_rows and words.PERIOD.within(n))]
    return tuple(periods or [name for name in counts if _fills_days(counts[name])])[:1]


def _may_count(name: str, column: pa.Array, kind: Kind | None) -> bool:
    other = (words.ID, words.METER, words.LOAD, words.MONTH, words.YEAR)
    if any(meaning.within(name) for meaning in other) and not words.PERIOD.within(name):
        return False
    if re.search(r"week|length|duration|dauer|\bmonth", words.fold(name)):
        return False
    texts = [cell_text(cell).strip() for cell in sample(column, 30).to_pylist()]
    return kind == "count" or (bool(texts) and all(t.isdecimal() and len(t) < 4 for t in texts))


def _fills_days(values: Floats) -> bool:
    """Whether numbers under an unknown header count through the periods of a day."""
    stepping = len(values) > 20 and np.mean(np.abs(np.diff(values)) == 1) > 0.8
    return bool(
        stepping and np.nanmin(values) <= 1 and np.nanmax(values) in (23, 24, 25, 48, 50, 96, 100)
    )


def _no_time(table: Table, named: list[str]) -> str:
    if not named:
        return (
            f"No column holds dates or times. The columns are {listed(table.columns)}. "
            "Name the time with `time`, or write it as 2025-03-30 10:00. For a table without "
            "times, use learn."
        )
    example = sample(table.columns[named[0]], 1000)[:1].to_pylist() or [""]
    return (
        f"{quoted(named[0])} (`time`) holds no dates, but {quoted(cell_text(example[0]))}. "
        "Name a column with dates, or several such as `time='Date,Hour'`."
    )
