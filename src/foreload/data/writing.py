"""Writing tables that are safe to open in a spreadsheet, under names that are safe anywhere."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreload.atomic import PathLike, atomic_path

# A spreadsheet runs a cell that starts with one of these, even after spaces.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001
_PLAIN = re.compile(r"(\w[\w .+/-]*)?")  # Such a text needs neither that guard nor quotes.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ROWS_AT_ONCE = 200_000
_NAME_BYTES = 100


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write `frame` without its index. `path` holds either the whole file or what it held before.

    Times are ISO 8601. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.writelines(csv_chunks(frame))


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """The content that `write_csv` writes, piece by piece."""
    header = _text(pa.array([str(name) for name in frame.columns], pa.string()))
    yield ",".join(header.to_pylist()).encode() + b"\n"
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        yield _lines(frame.iloc[start : start + _ROWS_AT_ONCE])


def small_csv(columns: Mapping[str, Any]) -> bytes:
    """What `csv_chunks` gives for a frame of `columns`, far more quickly where the rows are few.

    A column is an array, a `DatetimeIndex`, a list of texts, or one text or None for all rows.
    """
    count = next(len(own) for own in columns.values() if not isinstance(own, str | None))
    floats = [n for n, own in columns.items() if getattr(own, "dtype", None) == np.float64]
    numbers = pa.array(np.ravel([columns[name] for name in floats]), from_pandas=True)
    shown = [text or "" for text in numbers.cast(pa.string()).to_pylist()] if floats else []
    cells = {name: shown[at * count : (at + 1) * count] for at, name in enumerate(floats)}
    every = (cells.get(name) or _few_cells(own, count) for name, own in columns.items())
    rows = [map(_one_text, columns), *zip(*every, strict=True)]
    return "".join(",".join(row) + "\n" for row in rows).encode()


def _few_cells(column: Any, count: int) -> list[str]:
    if isinstance(column, str | None):
        return [_one_text(column or "")] * count
    if isinstance(column, pd.DatetimeIndex):
        return _few_times(column.as_unit("s").asi8.tobytes(), column.tz)
    return list(map(_one_text, column) if isinstance(column, list) else map(str, column.tolist()))


@lru_cache(maxsize=64)
def _few_times(seconds: bytes, zone: tzinfo | None) -> list[str]:
    times = [_EPOCH + timedelta(seconds=s) for s in np.frombuffer(seconds, np.int64).tolist()]
    return [(t.astimezone(zone) if zone else t.replace(tzinfo=None)).isoformat() for t in times]


@lru_cache(maxsize=1024)
def _one_text(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else str(_text(pa.array([text]))[0].as_py())


def safe_file_name(text: str) -> str:
    """A file name for any system. Texts that differ, if only in case, get different names."""
    name = re.sub(r"[^\w.-]+", "_", text).strip("._-")
    name = name.encode()[:_NAME_BYTES].decode(errors="ignore")
    if _DEVICE.match(name):
        name = f"_{name}"
    if name and name == text.casefold() and name.isascii():
        return name
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{name or 'series'}-{digest}"


def _lines(frame: pd.DataFrame) -> bytes:
    cells = [_cells(column) for _, column in frame.items()]
    rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    whole = pa.ListArray.from_arrays([0, len(rows)], rows)
    return pc.binary_join(whole, "\n")[0].as_buffer().to_pybytes() + b"\n"


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_bool_dtype(column):
        return pc.utf8_capitalize(pa.array(column).cast(pa.string()))
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True).cast(pa.string())
    codes, distinct = pd.factorize(column)
    if isinstance(distinct, pd.DatetimeIndex):
        shown = _iso(distinct)
    else:
        shown = pa.array(
            [v.isoformat() if hasattr(v, "isoformat") else str(v) for v in distinct], pa.string()
        )
        numbers = pa.array([isinstance(v, int | float | np.number) for v in distinct], pa.bool_())
        shown = pc.if_else(numbers, shown, _text(shown))
    return shown.take(pa.array(codes, mask=codes < 0))


def _text(cells: pa.Array) -> pa.Array:
    guarded = pc.replace_substring_regex(cells, _FORMULA, r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(guarded, '"', '""'), '"', "")
    # A semicolon or tab is quoted too: they part the cells in many locales.
    return pc.if_else(pc.match_substring_regex(guarded, '[",;\t\r\n]'), quoted, guarded)


def _iso(times: pd.DatetimeIndex) -> pa.Array:
    wall = times.tz_localize(None)
    text = pa.array(np.datetime_as_string(wall.to_numpy(), unit="s"), pa.string())
    if times.tz is None:
        return text
    codes, offsets = pd.factorize((wall - times.tz_convert(None)) // pd.Timedelta(minutes=1))
    labels = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in offsets]
    return pc.binary_join_element_wise(text, pa.array(labels, pa.string()).take(codes), "")
