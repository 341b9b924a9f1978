"""Delimited text: its separator and its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foreload.data import limits
from foreload.data.findings import Findings
from foreload.data.formats.nem12 import is_nem12, read_nem12
from foreload.data.options import ReadOptions
from foreload.data.sources.blocks import block_starts, combined
from foreload.data.sources.header import HEAD_ROWS, Header, find_header, headed_table
from foreload.data.sources.table import TEXT, Table, is_text, plain
from foreload.errors import InputError

_SEPARATORS = "\t;|,"  # On a tie the comma loses: it may be a decimal mark.
_FIGURE = re.compile(r'\W?\d[^\t;|"]*')
_HEAD_BYTES = 2**21
_BLOCK_BYTES = 2**22
_LARGE_BYTES = 2**23  # From here on, holding every cell as text costs noticeable time.
_MOST_CODES = 20  # A column with no more values than this may hold codes, such as 1.10.
_PLAIN_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d+)?")


def read_delimited(
    data: bytes, origin: str, options: ReadOptions, findings: Findings
) -> list[Table]:
    """The table in UTF-8 text, or those that are stacked in it."""
    try:
        return _parse(data, origin, options, findings)
    except csv.Error:
        raise InputError(
            f"{origin} is not delimited text, or a quotation mark in it is never closed."
        ) from None


def _parse(data: bytes, origin: str, options: ReadOptions, findings: Findings) -> list[Table]:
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
    if not is_nem12(head) and len(block_starts(head)) == 1:
        header = find_header(head, origin)
        width, room = _widths(head, header)
        start, columns = len(top[: ends[header.body]].encode()), None
        if width <= room:
            if len(data) > _LARGE_BYTES and separator == ",":
                columns = _even_columns(data, start, ",", _plain_types(head[header.body :], width))
            columns = columns or _even_columns(data, start, separator, [TEXT] * width)
        if columns and not _may_hold_headers(columns):
            return [replace(headed_table(header, columns, origin), separator=separator)]
    rows = list(_rows(io.StringIO(data.decode(), newline=""), separator))
    if is_nem12(head):
        return [read_nem12(rows, origin, options, findings)]
    edges = pairwise([*block_starts(rows), len(rows)])
    blocks = [_block(rows[start:stop], start, separator, origin) for start, stop in edges]
    return combined(blocks, origin, findings)


def _widths(head: Sequence[Sequence[str]], header: Header) -> tuple[int, int]:
    """The usual number of cells in a row, and the most that the header has room for."""
    widths = Counter(len(row) for row in head[header.body :] if row)
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    named = max((at + 1 for at, name in enumerate(header.names) if name), default=0)
    # A header that ends in a separator leaves room for a column without a name.
    room = max(named, len(head[len(header.titles)])) if named else limits.LIMITS["columns"][0]
    return width, room


def _may_hold_headers(columns: list[pa.Array]) -> bool:
    """Whether some row has several words and no figure."""
    if len(columns) < 2 or not all(map(is_text, columns)):
        return False
    rows = pa.table(columns[:12], names=[str(at) for at in range(len(columns[:12]))])
    # The first byte settles nearly every row, and far more quickly than a pattern does.
    _, offsets, text = columns[0].buffers()
    starts = np.frombuffer(offsets, np.int64)[columns[0].offset :][: len(rows)]
    if text is not None and text.size:
        firsts = np.frombuffer(text, np.uint8).take(starts, mode="clip")
        rows = rows.take(np.flatnonzero(firsts - ord("0") > 9))
    for name in rows.column_names:
        figures = pc.match_substring_regex(rows[name], r"^\W*\d").fill_null(False)
        rows = rows.filter(pc.invert(figures))
    return sum(column.null_count < len(column) for column in rows.columns) > 1


def _block(rows: list[list[str]], first: int, separator: str, origin: str) -> Table:
    """The table in `rows`, which follow `first` other rows of their file."""
    header = find_header(rows[:HEAD_ROWS], origin)
    _, room = _widths(rows[:HEAD_ROWS], header)
    columns = _ragged_columns(rows[header.body :], separator, room, first + header.body + 1, origin)
    table = headed_table(header, columns, origin)
    return replace(table, rows=table.rows + first, separator=separator)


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
        middle = even[mark][len(even[mark]) // 2 :][:3]  # One may be another block's header.
        figures = max(sum(bool(_FIGURE.fullmatch(cell)) for cell in row) for row in middle)
        return figures, len(even[mark])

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
    rows: list[list[str]], separator: str, room: int, first: int, origin: str
) -> list[pa.Array]:
    """The columns of a body with footers, short rows or notes. No row may overflow the header."""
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
