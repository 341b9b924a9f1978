"""The clock time of every row, from one time column or several."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.options import ReadOptions
from foreload.data.sources.table import TEXT, Table, cell_text, distinct, is_text, sample
from foreload.data.timing import kinds, texts
from foreload.data.timing.columns import TimeColumns, names_end, names_start
from foreload.data.timing.conventions import (
    given_offset,
    stated_offsets,
    titled_ends,
    titled_offset,
    with_closing_midnights,
)
from foreload.data.timing.dates import settle_dates
from foreload.data.timing.instants import DAY, MINUTE, NO_TIME, SECOND, as_micros
from foreload.data.timing.stamps import Stamps, on_days, reaches_24
from foreload.data.timing.time_of_day import with_time_of_day
from foreload.data.timing.zones import home_zone, local_zone, zone_named_in

_SERIAL_1970 = 25_569
_MARKET_ENDS = ("settlementdate", "interval datetime")  # The Australian market's stamps are ends.


def read_stamps(
    table: Table,
    columns: TimeColumns,
    options: ReadOptions,
    findings: Findings,
    order_hint: str | None = None,
) -> Stamps:
    name = columns.date[0]
    column = table.columns[name] if len(columns.date) == 1 else _joined_date(table, columns.date)
    if pattern := re.search(r"\b(dd\W*mm|mm\W*dd)\W*yy", name.lower()):
        order_hint = "dmy" if pattern[1][0] == "d" else "mdy"
    if pa.types.is_timestamp(column.type):
        stamps = _typed(column, local=bool(columns.within_day))
    else:
        stamps = _written(column, table, bool(columns.within_day), options, order_hint, findings)
    if columns.within_day:
        stamps = with_time_of_day(stamps, table, columns.within_day, options, findings)
    stamps = with_closing_midnights(stamps)
    zone = stamps.zone or zone_named_in(" ".join(columns.used + table.titles))
    if table.zone and not zone:  # A format's usual zone gives way to the user's region.
        zone = home_zone(options.country) or table.zone
    if stamps.offsets is None:
        facts = replace(table, titles=()) if table.titles and _are_days(stamps) else table
        stamps = replace(stamps, offsets=stated_offsets(facts, columns.used))
    offset = given_offset(options.utc_offset) if options.utc_offset else titled_offset(table)
    if stamps.offsets is None and offset is not None and not _are_days(stamps):
        stamps = replace(stamps, offsets=np.full(len(table), float(offset)))
    return replace(stamps, zone=zone, ends=_ends(stamps, table, columns, options))


def read_lengths(
    table: Table, columns: TimeColumns, stamps: Stamps, options: ReadOptions
) -> Ints | None:
    """How long each row's interval lasts, if the table gives its end too. 0 where it does not."""
    ends, cells = columns.end, table.columns[columns.date[0]]
    if not ends and stamps.ends is False and is_text(cells) and not columns.within_day:
        ends = columns.date
        table = replace(table, columns={ends[0]: texts.range_ends(cells)})
    if not ends or not len(sample(table.columns[ends[0]], 20)):
        return None
    options = replace(options, date_order=stamps.date_order or options.date_order)
    until = read_stamps(table, TimeColumns(ends[:1], ends[1:]), options, Findings()).wall
    known = (until != NO_TIME) & (stamps.wall != NO_TIME) & (until > stamps.wall)
    return np.where(known, until - stamps.wall, 0) if known.any() else None


def _are_days(stamps: Stamps) -> bool:
    """Several bare dates are local days, whatever offset the times of other files have."""
    wall = stamps.wall[stamps.wall != NO_TIME]
    return not (wall % DAY).any() and len(np.unique(wall)) > 1


def _ends(stamps: Stamps, table: Table, columns: TimeColumns, options: ReadOptions) -> bool | None:
    if stamps.period or stamps.ends is False:
        return stamps.ends
    if options.stamps:
        return options.stamps == "end"
    if columns.end or (not stamps.ends and any(map(names_start, columns.used))):
        return stamps.ends or False
    clock = stamps.wall[:5000][stamps.wall[:5000] != NO_TIME] % DAY
    if not clock.any() and not columns.within_day and len(clock) > 1:
        return None  # "Week ending" and "end date" include the day that they name.
    # 00:14:59 and 00:59 are the last moment of an interval.
    last_moment = len(clock) > 3 and (clock // MINUTE % 5 == 4).all() and np.ptp(clock) > 0
    said = (
        any(map(names_end, columns.used))
        or words.fold(" ".join(columns.used)) in _MARKET_ENDS
        or titled_ends(table)
    )
    return stamps.ends or said or bool(last_moment) or None


def _typed(column: pa.Array, local: bool) -> Stamps:
    micros = column.cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    if column.type.tz is None:
        return Stamps(micros)
    zone = local_zone(column.type.tz)
    if zone and not local:
        return Stamps(micros, np.zeros(len(micros)), zone)
    wall = as_micros(pd.DatetimeIndex(column.to_pandas()).tz_localize(None))
    return Stamps(wall, None if zone else (wall - micros).astype(float), zone)


def _joined_date(table: Table, names: tuple[str, ...]) -> pa.Array:
    numbers = []
    for name in names:
        codes, cells = distinct(table.columns[name])
        named = np.array([words.month_number(cell_text(cell)) for cell in cells.to_pylist()], float)
        numbers.append(np.nan_to_num(np.fmin(kinds.counts_of(cells), named)).astype(int)[codes])
    year, month, day = (*numbers, 1)[:3]
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    codes, days = pd.factorize((year * 100 + np.minimum(month, 99)) * 100 + np.minimum(day, 99))
    return pa.array([f"{d // 10000}-{d // 100 % 100:02}-{d % 100:02}" for d in days], TEXT).take(
        codes
    )


def _written(
    column: pa.Array,
    table: Table,
    has_clock: bool,
    options: ReadOptions,
    order_hint: str | None,
    findings: Findings,
) -> Stamps:
    if is_text(column) and (iso := texts.iso_stamps(column)):
        return Stamps(*iso)
    examples = [cell_text(cell).strip() for cell in sample(column).to_pylist()]
    codes, cells = distinct(column)
    numbers = [text for text in examples if re.fullmatch(kinds.NUMBER, text)]
    if len(numbers) * 2 > len(examples) and not all(map(kinds.is_packed, numbers)):
        return _numbered(kinds.floats_of(cells)).take(codes)
    if not is_text(cells):
        cells = pa.array(map(cell_text, cells.to_pylist()), TEXT)
    cells, ranged = texts.range_starts(cells)
    dates, clocks = texts.split_stamps(cells)
    times, offsets = texts.clock_times(clocks)
    date_codes, date_texts = distinct(dates)
    days, order = settle_dates(
        date_texts.to_pylist(),
        order=options.date_order,
        hint=order_hint,
        several_a_day=has_clock or len(cells) > 1.5 * len(date_texts),
        where=lambda at: table.where((date_codes[codes] == at).argmax()),
        findings=findings,
    )
    ends = False if ranged else reaches_24(times)
    zone = zone_named_in(" ".join(examples[:1]))
    return Stamps(on_days(days[date_codes], times), offsets, zone, ends, date_order=order).take(
        codes
    )


def _numbered(values: Floats) -> Stamps:
    """Spreadsheet serial days, which are a clock time, or Unix times, which are UTC."""
    middle = np.nanmedian(values)
    serial = middle < kinds.SERIAL_DAYS[1]
    if serial:
        # Written with few decimals, a serial is only near the minute that it means.
        seconds = np.round((values - _SERIAL_1970) * MINUTES_PER_DAY) * 60
    else:
        seconds = np.round(values / 1000 ** np.floor(np.log10(middle / kinds.EPOCH_SECONDS[0]) / 3))
    readable = np.abs(seconds) < 1e12
    wall = np.where(readable, np.where(readable, seconds, 0).astype(np.int64) * SECOND, NO_TIME)
    return Stamps(wall, None if serial else np.zeros(len(wall)))
