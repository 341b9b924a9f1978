"""What kind of time, if any, a column holds."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Floats
from foreload.data import vocabulary as words
from foreload.data.sources.table import TEXT, cell_text, distinct, is_text, sample
from foreload.data.timing.dates import is_date
from foreload.data.timing.instants import DAY, NO_TIME
from foreload.data.timing.texts import clock_time, range_starts, split_stamps

Kind = Literal["stamp", "date", "clock", "count"]
SERIAL_DAYS = (20_000, 80_000)  # Spreadsheet dates from 1954 to 2119.
EPOCH_SECONDS = (3e8, 4.2e9)  # Unix times from 1979 to 2103.
_COUNT = re.compile(r"[^\W\d]{0,8}[ _]?(\d{1,4})(?:\.0+)? ?[a-zA-Z*]?")
_HOUR_RANGE = re.compile(r"[hH]?(\d\d?)\s?h?\s?[-–]\s?[hH]?\d\d?\s?h?")
_SERIAL_HEADER = words.Words("time timestamp date* *datum ds fecha data zeit* tijd* start* end")
_MOST = 0.6  # The share of a column's cells that decides its kind; footers hold the rest.
NUMBER = r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?"


def kind_of(name: str, column: pa.Array, named: bool = False) -> Kind | None:
    """What a column holds. Bare numbers are a time only under a header that says so."""
    cells = sample(column, 60)
    if pa.types.is_timestamp(column.type):
        wall = pd.DatetimeIndex(cells.to_pandas()).tz_localize(None).as_unit("us")
        return "stamp" if (wall.asi8 % DAY).any() else "date"
    timely = named or words.TIME.within(name) or words.MINUTE.spell(name)
    if not len(cells) or pa.types.is_boolean(column.type) or not (timely or is_text(column)):
        return None
    texts = [cell_text(cell).strip() for cell in cells.to_pylist()]
    numbers = [text for text in texts if re.fullmatch(NUMBER, text)]
    if len(numbers) > _MOST * len(texts):
        return _number_kind(numbers, column, name, named) if timely else None
    if not any(re.search(r"\d", text) for text in texts):
        return None
    starts, _ = range_starts(pa.array(texts, TEXT))
    dates, clocks = split_stamps(starts)
    if np.mean([is_date(text) for text in dates.to_pylist()]) > _MOST:
        return "stamp" if any(clock_time(c)[0] for c in clocks.drop_null().to_pylist()) else "date"
    readable = [":" in c and clock_time(c)[0] != NO_TIME for c in starts.to_pylist()]
    if np.mean(readable) > _MOST:
        return "clock"
    hours = [bool(_HOUR_RANGE.fullmatch(t) or re.fullmatch(r"\d\d?h\d\d", t)) for t in texts]
    if timely and np.mean(hours) > _MOST:
        return "clock"
    return "count" if timely and np.mean([_count(t) is not None for t in texts]) > _MOST else None


def counts_of(column: pa.Array) -> Floats:
    """The whole number in each cell, as in 7, H07, 2B or H2Q3; NaN where there is none."""
    codes, cells = distinct(column)
    counts = np.array([_count(cell_text(cell).strip()) for cell in cells.to_pylist()], float)
    numbers = floats_of(cells)
    return np.where((numbers % 1 == 0) & (numbers >= 0) & (numbers < 1e4), numbers, counts)[codes]


def _count(text: str) -> int | None:
    if quarter := re.fullmatch(r"H(\d\d?)Q([1-4])", text):
        return (int(quarter[1]) - 1) * 4 + int(quarter[2])
    found = _COUNT.fullmatch(text)
    return int(found[1]) if found else None


def floats_of(cells: pa.Array) -> Floats:
    written = [cell_text(cell).strip().replace(",", ".") for cell in cells.to_pylist()]
    values = np.array([text if re.fullmatch(NUMBER, text) else "nan" for text in written], float)
    return np.where(np.isinf(values), np.nan, values)


def hour_range_starts(cells: pa.Array) -> list[str]:
    """`07-08` as `07:00`; other cells as they are."""
    texts = [cell_text(cell).strip() for cell in cells.to_pylist()]
    return [f"{found[1]}:00" if (found := _HOUR_RANGE.fullmatch(text)) else text for text in texts]


def _number_kind(texts: list[str], column: pa.Array, name: str, named: bool) -> Kind | None:
    values = np.array([text.replace(",", ".") for text in texts], float)
    whole, middle = (values % 1 == 0).all(), np.median(values)
    if named or not (words.LOAD.within(name) or words.FORECAST.within(name)):
        if is_packed(texts[0]) or _is_epoch(middle):
            return "stamp" if middle > 1e8 else "date"
        moves = np.diff(floats_of(column[:100]))
        steady = not (np.abs(moves) > 31).sum() > len(moves) / 4 or abs(np.sign(moves).mean()) == 1
        serial = named or (_SERIAL_HEADER.within(name) and steady)
        if serial and SERIAL_DAYS[0] < middle < SERIAL_DAYS[1]:
            return "date" if whole else "stamp"
    if is_clock_name(name) and is_packed_clock(texts):
        return "clock"
    if whole:
        return "count" if values.min() >= 0 and values.max() <= 2400 else None
    in_a_day = values.min() >= 0 and values.max() <= 24
    return "clock" if in_a_day and (named or is_clock_name(name)) else None


def is_packed(text: str) -> bool:
    """Digits such as 20240131 or 202401310015."""
    return bool(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?", text)) and (
        len(text) == 6 or is_date(text[:8])
    )


def is_packed_clock(texts: list[str]) -> bool:
    """Digits such as 073000 for half past seven."""
    return bool(texts) and all(re.fullmatch(r"[012]\d[0-5]\d00", text) for text in texts)


def _is_epoch(value: float) -> bool:
    return any(EPOCH_SECONDS[0] < value / scale < EPOCH_SECONDS[1] for scale in (1, 1e3, 1e6, 1e9))


def is_clock_name(name: str) -> bool:
    return words.HOUR.spell(name) or words.fold(name) in ("zeit", "uhrzeit", "tijd", "start time")
