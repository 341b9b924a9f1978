"""The time within a day, from a column of clock times or of period numbers."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.options import ReadOptions
from foreload.data.sources.table import TEXT, Table, cell_text, distinct, is_text, sample
from foreload.data.timing import kinds, texts
from foreload.data.timing.columns import names_end
from foreload.data.timing.instants import DAY, HOUR, MINUTE, NO_TIME
from foreload.data.timing.stamps import Stamps, on_days, reaches_24
from foreload.data.timing.steps import parse_step
from foreload.errors import InputError
from foreload.wording import quoted

_PERIODS_PER_DAY = (24, 48, 96, 144, 288, 1440)


def with_time_of_day(
    dates: Stamps, table: Table, names: tuple[str, ...], options: ReadOptions, findings: Findings
) -> Stamps:
    # A sheet with merged cells gives the date on each day's first row only.
    blank = table.columns[names[0]].is_valid().to_numpy(zero_copy_only=False) & (
        dates.wall == NO_TIME
    )
    if blank.mean() > 0.5:
        dates = dates.take(np.maximum.accumulate(np.where(blank, 0, np.arange(len(table)))))
    days = np.where(dates.wall == NO_TIME, NO_TIME, dates.wall // DAY * DAY)
    column = table.columns[names[0]]
    column = _as_hour_numbers(column) if len(names) == 1 else column
    if kinds.kind_of(names[0], column, named=True) != "count":
        clock = _clock_column(column)
        return replace(
            dates, wall=on_days(days, clock.wall), offsets=clock.offsets, ends=clock.ends
        )
    counts = np.where(days == NO_TIME, np.nan, kinds.counts_of(column))
    inner = kinds.counts_of(table.columns[names[1]]) if len(names) > 1 else None
    if _is_hhmm(counts, column):
        counts, inner, minutes = counts // 100, counts % 100, True
    else:
        minutes = inner is not None and (words.MINUTE.within(names[1]) or bool((inner > 12).any()))
    if minutes and inner is not None:
        times = _micros(counts * HOUR + inner * MINUTE)
        return replace(dates, wall=on_days(days, times), offsets=None, ends=reaches_24(times))
    per_day = 24 if inner is not None else _periods_per_day(counts, names[0], options)
    first = _first_period(counts, per_day, names[0], options, findings)
    if inner is not None:
        parts = (
            HOUR // (parse_step(options.step).minutes * MINUTE)
            if options.step
            else np.nanmax(inner)
        )
        counts, per_day, first = (counts - first) * parts + inner, 24 * int(parts), 1
    period = DAY // per_day
    wall = on_days(days, _micros(counts * period))
    return replace(dates, wall=wall, offsets=None, ends=first == 1, midnights=days, period=period)


def _as_hour_numbers(column: pa.Array) -> pa.Array:
    """01:00 to 24:00 are hour numbers, which may run to 23 or 25 on the day of a clock change."""
    codes, cells = distinct(column)
    written = [cell_text(cell).strip() for cell in cells.to_pylist() if len(cells) < 40]
    found = [re.fullmatch(r"(\d\d?):00(?::00)?", text) for text in written]
    hours = {int(match[1]) for match in found if match}
    if hours - {25} != set(range(1, 25)) or any(
        ":" in t and not m for t, m in zip(written, found, strict=True)
    ):
        return column
    return pa.array([match and match[1] for match in found], TEXT).take(codes)


def _micros(values: Floats) -> Ints:
    return np.where(np.isnan(values), NO_TIME, np.nan_to_num(values).round().astype(np.int64))


def _clock_column(column: pa.Array) -> Stamps:
    codes, cells = distinct(column)
    numbers = kinds.floats_of(cells)
    packed = is_text(cells) and kinds.is_packed_clock(sample(column).to_pylist())
    if np.mean(~np.isnan(numbers)) > 0.5 and not packed:
        hundredths = np.round(np.nan_to_num(numbers) % 1 * 100)
        if np.nanmax(numbers) <= 1:
            minutes = numbers * MINUTES_PER_DAY
        elif hundredths.max() < 60 and 30 in hundredths:
            minutes = np.floor(numbers) * 60 + hundredths  # 7.30 is half past seven.
        else:
            minutes = numbers * 60
        times = _micros(np.round(minutes) * MINUTE)
        return Stamps(times, ends=reaches_24(times)).take(codes)
    written = kinds.hour_range_starts(cells)
    starts, ranged = texts.range_starts(pa.array(written, TEXT))
    ranged |= is_text(cells) and written != [cell_text(c).strip() for c in cells.to_pylist()]
    _, after_date = texts.split_stamps(starts)
    times, offsets = texts.clock_times(after_date.fill_null(starts))
    return Stamps(times, offsets, ends=False if ranged else reaches_24(times)).take(codes)


def _is_hhmm(counts: Floats, column: pa.Array) -> bool:
    padded = is_text(column) and any(re.fullmatch(r"0\d{3}", c) for c in sample(column).to_pylist())
    return bool((padded or np.nanmax(counts, initial=0) > 300) and np.nanmax(counts % 100) < 60)


def _periods_per_day(counts: Floats, name: str, options: ReadOptions) -> int:
    top = np.nanmax(counts, initial=0)
    if options.step:
        stated = parse_step(options.step).per_day
        if top <= stated * 25 / 24 and not (len(counts) > 2 * top and top * 2 <= stated * 25 / 24):
            return stated
    for per_day in _PERIODS_PER_DAY:
        hourly = per_day == 24 and top < 24 and words.HOUR.within(name)
        if hourly or per_day * 23 / 24 <= top <= per_day * 25 / 24:
            return per_day
    raise InputError(
        f"{quoted(name)} counts up to {top:.0f}, which is no whole day of periods. "
        "Give their length, as in `step='30min'`."
    )


def _first_period(
    counts: Floats, per_day: int, name: str, options: ReadOptions, findings: Findings
) -> int:
    """Whether a day's first period is number 0 or number 1."""
    if np.nanmin(counts, initial=1) == 0:
        return 0
    if np.nanmax(counts, initial=0) >= per_day or (names_end(name) and not options.stamps):
        return 1
    if options.stamps is None and per_day == 24 and not np.isnan(counts).all():
        findings.ask(
            "which-first-hour",
            f"{quoted(name)} has neither an hour 0 nor an hour 24. Give `stamps='end'` if hour 1 "
            "ends at 01:00, or `stamps='start'` if it starts then.",
            {"stamps": "end"},
        )
    return int(options.stamps != "start")
