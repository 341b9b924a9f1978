"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from foreload.data import limits
from foreload.data.findings import Findings
from foreload.data.formats.nem12 import is_nem12, read_nem12
from foreload.data.options import ReadOptions
from foreload.data.sources.blocks import block_starts, combined
from foreload.data.sources.header import HEAD_ROWS, find_header, has_stamps, headed_table
from foreload.data.sources.table import Table, cell_text, column_of
from foreload.data.vocabulary import fold, match_column
from foreload.errors import InputError
from foreload.wording import listed, quoted


def read_workbook(
    data: bytes, origin: str, options: ReadOptions, findings: Findings
) -> list[Table]:
    """The named sheet, or else the sheets that hold the data: one, or several laid out alike."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheet = options.sheet
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        if sheet is not None:
            if (name := match_column(sheet, names)) is None:
                raise InputError(f"{origin} has no sheet {quoted(sheet)}, only {listed(names)}.")
            names = [name]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    except CalamineError:
        raise InputError(
            f"{origin} is damaged or locked with a password. Save it again as a workbook or CSV."
        ) from None
    tables = {
        name: _tables(rows, f"{origin}, sheet {quoted(name)}", options, findings)
        for name, rows in sheets.items()
        if any(cell != "" for row in rows for cell in row)
    }
    if not tables:
        raise InputError(f"{origin} is empty. Export it again.")
    largest = {name: max(blocks, key=len) for name, blocks in tables.items()}
    return [block for name in _data_sheets(largest, origin, findings) for block in tables[name]]


def check_extent(archive: zipfile.ZipFile, origin: str) -> None:
    """Refuse a sheet whose one far-off cell would have every cell before it allocated."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            content = archive.read(name)
            # Cells that are only formatted hold no value, and take no memory.
            content = content[: max(0, content.rfind(b"</v>"), content.rfind(b"</is>"))]
            last = re.match(rb'<row r="(\d+)', content[content.rfind(b'<row r="') :])
            valued = rb'<c r="([A-Z]{2,3})[^>]*(?<!/)><(?:v|is|f)\b'
            letters = set(re.findall(valued, content)) or {b"Z"}
            columns = max(sum(26**n * (c - 64) for n, c in enumerate(w[::-1])) for w in letters)
            limits.check("sheet", columns * int(last[1] if last else 0), origin)


def _tables(
    rows: Sequence[Sequence[object]], origin: str, options: ReadOptions, findings: Findings
) -> list[Table]:
    if is_nem12(_texts(rows[:HEAD_ROWS])):
        return [read_nem12(_texts(rows), origin, options, findings)]
    worded = sum(all(isinstance(cell, str) for cell in row) and any(row) for row in rows)
    edges = pairwise([*(block_starts(_texts(rows)) if worded > 1 else [0]), len(rows)])
    return combined([_block(rows[a:b], a, origin) for a, b in edges], origin, findings)


def _texts(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[cell_text(_rounded(cell)) for cell in row] for row in rows]


def _block(rows: Sequence[Sequence[object]], first: int, origin: str) -> Table:
    header = find_header(_texts(rows[:HEAD_ROWS]), origin)
    columns = [
        column_of([_rounded(cell) for cell in cells])
        for cells in zip(*rows[header.body :], strict=True)
    ]
    table = headed_table(header, columns, origin)
    return replace(table, rows=table.rows + first, from_sheets=True)


def _rounded(cell: object) -> object:
    """A sheet holds a time as a fraction of a day, which may fall just short of the second."""
    if not isinstance(cell, datetime):
        return cell
    if cell.year < 9999:
        cell = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
    # 24:00 in a column of clock times is stored as the first day of the calendar.
    return timedelta(days=1) if cell == datetime(1900, 1, 1) else cell


def _data_sheets(tables: dict[str, Table], origin: str, findings: Findings) -> list[str]:
    def layout(name: str) -> set[str]:
        return set(map(fold, tables[name].columns))

    dated = [name for name, table in tables.items() if has_stamps(table)] or list(tables)
    largest = max(dated, key=lambda name: len(tables[name]))
    alike = [name for name in dated if layout(name) == layout(largest)]
    rivals = [n for n in dated if n not in alike and len(tables[n]) * 5 > len(tables[largest])]
    if rivals:
        findings.ask(
            "which-sheet",
            f"{origin} has different tables on the sheets {listed([*alike, *rivals])}. "
            "Choose one with `sheet`.",
            {"sheet": largest},
        )
    elif len(tables) > 1:
        findings.note(
            "sheets-read",
            f"Of {origin}, read {listed(alike)}; `sheet` chooses another sheet.",
            sheets=alike,
        )
    return alike
