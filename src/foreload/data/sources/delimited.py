"""Delimited text: its encoding, its separator and its cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from foreload.data import limits
from foreload.data.findings import Findings
from foreload.data.sources.header import HEAD_ROWS, find_header, headed_table
from foreload.data.sources.nem12 import is_nem12, read_nem12
from foreload.data.sources.table import TEXT, Table, plain
from foreload.errors import InputError
from foreload.wording import quoted

# A file of numbers has too few letters to tell code pages apart, so any other must be named.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = "\t;|,"  # On a tie the comma loses: it may be a decimal mark.
_FIGURE = re.compile(r'\W?\d[^\t;|"]*')
_HEAD_BYTES = 2**21
_BLOCK_BYTES = 2**22
_LARGE_BYTES = 2**23  # From here on, holding every cell as text costs noticeable time.
_MOST_CODES = 20  # A column with no more values than this may hold codes, such as 1.10.
_PLAIN_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d+)?")


def read_delimited(data: bytes, origin: str, encoding: str | None, findings: Findings) -> Table:
    data = _as_utf8(data, origin, encoding).replace(b"\0", b"")
    if re.match(rb"\s*(<[?!a-zA-Z]|\{|\[\s*[{\[]|%PDF)", data):
        raise InputError(
            f"{origin} holds HTML, XML, JSON or PDF, not a table. Save it as CSV, Excel or Parquet."
        )
    try:
        return _parse(data, origin, findings)
    except csv.Error:
        raise InputError(
            f"{origin} is not delimited text, or a quotation mark in it is never closed."
        ) from None


def _as_utf8(data: bytes, origin: str, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    try:
        choices = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except (LookupError, ValueError):
        raise InputError(
            f"`encoding` {quoted(encoding)} is unknown. Try cp1250 or cp932."
        ) from None
    # With so small a sample, only validity decides. Figures look like no language's text.
    text = from_bytes(data, steps=1, chunk_size=1, threshold=10, cp_isolation=choices).best()
    if text is None:
        raise InputError(
            f"{origin} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is a "
            "table, save it as UTF-8 or name its encoding, as in `encoding='cp932'`."
        )
    return data if text.encoding == "utf_8" and not text.bom else str(text).encode()


def _parse(data: bytes, origin: str, findings: Findings) -> Table:
    top = data[:_HEAD_BYTES].decode(errors="ignore")  # The cut may fall within a character.
    separator = _find_separator(top)
    if separator == " ":
        data, top, separator = _tabbed(data.decode()).encode(), _tabbed(top), "\t"
    stream = io.StringIO(top, newline="")
    head, ends = [], [0]
    for row in islice(_rows(stream, separator), HEAD_ROWS):
        limits.check("columns", len(row), origin)
        head.append(row)
        ends.append(stream.tell())
    if is_nem12(head):
        return read_nem12(
            _rows(io.StringIO(data.decode(), newline=""), separator), origin, findings
        )
    header = find_header(head, origin)
    start = len(top[: ends[header.body]].encode())
    widths = Counter(len(row) for row in head[header.body :] if row)
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    named = max((at + 1 for at, name in enumerate(header.names) if name), default=0)
    # A header that ends in a separator leaves room for a column without a name.
    room = max(named, len(head[len(header.titles)])) if named else limits.LIMITS["columns"][0]
    columns = None
    if width <= room:
        if len(data) > _LARGE_BYTES and separator == ",":
            columns = _even_columns(data, start, ",", _plain_types(head[header.body :], width))
        columns = columns or _even_columns(data, start, separator, [TEXT] * width)
    if columns is None:
        columns = _ragged_columns(data[start:].decode(), separator, room, header.body + 1, origin)
    return replace(headed_table(header, columns, origin), separator=separator)


def _rows(stream: io.StringIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(stream, delimiter=separator, skipinitialspace=True)


def _find_separator(head: str) -> str:
    """The separator that parts most lines evenly, and into the most numbers and times."""
    if declared := re.match(r'"?sep=(.)"?\s', head):
        return declared[1]
    even = {mark: _even_rows(head, mark) for mark in _SEPARATORS if mark in head}
    most = max(map(len, even.values()), default=0)
    lines = [line for line in head.splitlines()[:HEAD_ROWS] if line.strip()]
    spaced = sum(" " in line.strip() for line in lines)
    if most * 4 <= spaced and spaced > 0.9 * len(lines) and '"' not in head:
        return " "

    def merit(mark: str) -> tuple[int, int]:
        middle = even[mark][len(even[mark]) // 2]
        return sum(bool(_FIGURE.fullmatch(cell)) for cell in middle), len(even[mark])

    return max((mark for mark in even if len(even[mark]) > 0.4 * most), key=merit, default=",")


def _even_rows(head: str, separator: str) -> list[list[str]]:
    """The rows that have the usual number of cells."""
    try:
        rows = list(islice(_rows(io.StringIO(head, newline=""), separator), HEAD_ROWS))
    except csv.Error:
        return []
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1).most_common(1)
    return [row for row in rows if widths and len(row) == widths[0][0]]


def _tabbed(text: str) -> str:
    """Columns that were lined up with spaces, parted by tabs. A date keeps its time."""
    return re.sub(r"(?m)^ +| +(?=\r?$)", "", re.sub(r"(?<=\S) +(?=\S)(?!\d\d?:\d\d)", "\t", text))


def _plain_types(rows: list[list[str]], width: int) -> list[pa.DataType]:
    """The columns that the parser may convert at once, because they can be read in only one way."""
    types = []
    for cells in zip(*(row for row in rows if len(row) == width), strict=True):
        filled = set(cells) - {""}
        if filled and all(map(_PLAIN_STAMP.fullmatch, filled)):
            types.append(pa.timestamp("us"))
        elif len(filled) > _MOST_CODES and all(map(_PLAIN_NUMBER.fullmatch, filled)):
            decimal = any(re.search(r"\.(\d\d?|\d{4,})$|^0\.", cell) for cell in filled)
            types.append(pa.float64() if decimal else TEXT)
        else:
            types.append(TEXT)
    return types


def _even_columns(
    data: bytes, start: int, separator: str, types: list[pa.DataType]
) -> list[pa.Array] | None:
    """The quick way, for a body from `start` on whose every line has cells of these types."""
    quotes = data.find(b'"', start) >= 0
    if quotes and (f'{separator} "'.encode() in data or data.count(b'"', start) % 2):
        return None
    names = [str(number) for number in range(len(types))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quotes and table.num_rows < data.count(b"\n", start):
        return None  # Some quotation spans lines, and may have swallowed rows.
    chunked = table.columns[::-1]
    del table  # Each column's pieces are freed as soon as they are joined.
    return [plain(chunked.pop()) for _ in types]


def _ragged_columns(
    body: str, separator: str, room: int, first: int, origin: str
) -> list[pa.Array]:
    """The columns of a body with footers, short rows or notes. No row may overflow the header."""
    rows = list(_rows(io.StringIO(body, newline=""), separator))
    for number, row in enumerate(rows, first):
        if len(row) > room:
            if any(cell.strip() for cell in row[room:]) and _is_figures(row):
                raise InputError(
                    f"Row {number} of {origin} has {len(row)} cells under a header of {room}. "
                    f"Quote each value that holds {separator!r}, or name every column."
                )
            del row[room:]
        if row and any(_swallows_rows(cell, separator, len(row)) for cell in row if "\n" in cell):
            raise InputError(f"A quotation mark in row {number} of {origin} is never closed.")
    width = max(map(len, rows), default=0)
    limits.check("cells", width * len(rows), origin)
    return [
        pa.array([row[at] or None if at < len(row) else None for row in rows], TEXT)
        for at in range(width)
    ]


def _is_figures(row: list[str]) -> bool:
    """Whether a row is data rather than a sentence with separators in it."""
    return sum(bool(re.match(r"\W*\d", cell)) for cell in row) >= 2


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    later = [line.split(separator) for line in cell.splitlines()[1:]]
    return any(len(cells) >= width and _is_figures(cells) for cells in later)
