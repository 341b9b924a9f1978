"""Where the table starts among title rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from foreload.data import vocabulary as words
from foreload.data.sources.table import Table, cell_text, is_text, sample
from foreload.data.units import unit_in_header
from foreload.errors import InputError

HEAD_ROWS = 300  # Title rows may fill up to half of these.
_HEADER_ROWS = 6  # Group names, names, descriptions and units may be stacked this high.
_STAMP = re.compile(
    r"^\W*(\w{2,10}\W+)?(\d{4}\W\d\d?\W\d|\d\d?\W{1,2}\w{1,9}\W{1,2}\d\d|\d\d?:\d\d|\d{4}-\d\d$"
    r"|\d{8}[T:]\d{4}|\d{4}年|[^\W\d]{3,9}\W{1,2}(\d\d?\W+)?\d{4}$)"
)
_NUMBER = re.compile(r"[\W_]{0,3}\d[\d\s.,'’]*([eE][-+]?\d+)?[\W_]{0,3}")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\W*|.*[°%€$£].*|deg.{0,10}|[cfk]|m+|[hk]?pa|m?bar|\w+/\w+|text|utc|local"
    r"|volts?|amps?|ts|rn|[ymdhs\W]{5,}t?[hms\W]*",
    re.IGNORECASE,
)
_UNIT_CELL = 24  # Longer text is a name or a description.


@dataclass(frozen=True)
class Header:
    names: list[str]
    body: int  # Index of the first row of data.
    titles: Sequence[Sequence[str]]
    units: list[str]


def find_header(head: Sequence[Sequence[str]], origin: str) -> Header:
    """The header among the first rows of a file or sheet. Without one, columns have no names."""
    filled = [index for index, row in enumerate(head) if any(cell.strip() for cell in row)]
    if not filled:
        raise InputError(f"{origin} is empty. Export it again.")
    width = max(map(len, head))
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    kinds = _column_kinds([rows[index] for index in filled[len(filled) // 2 :][:40]])
    typed = [column for column, kind in kinds.items() if kind != "text"]
    anchor = next((column for column in typed if kinds[column] == "stamp"), min(typed, default=0))

    def is_data(index: int) -> bool:
        return cell_kind(rows[index][anchor]) == kinds.get(anchor) and not _counts_up(rows[index])

    def is_wide(index: int) -> bool:
        blank = sum(not rows[index][column] for column in kinds)
        return blank <= max(len(kinds) // 4, not rows[index][0])

    def merit(index: int) -> tuple[bool, int, bool, int]:
        row = rows[index]
        above = rows[index - 1] if index else [""] * width
        apart = not any(above) or "number" in map(cell_kind, above)
        after_facts = bool(index) and apart and words.TIME.within(row[anchor])
        units = not after_facts and _is_units(row, above, typed, anchor)
        texts = sum(cell_kind(row[column]) == "text" for column in typed)
        return not units, texts, words.TIME.within(row[anchor]), index

    def heads_a_table(index: int) -> bool:
        """Whether a row of names that opens with the time stands after a blank line."""
        named = all(cell_kind(rows[index][column]) == "text" for column in typed)
        return named and not any(rows[index - 1]) and words.TIME.within(rows[index][anchor])

    if not typed:
        named = next(filter(is_wide, filled), filled[0])
        return Header(rows[named], named + 1, rows[:named], [""] * width)
    block: list[int] = []
    for at, index in enumerate(filled[: len(filled) // 2 + _HEADER_ROWS]):
        if any(map(heads_a_table, filled[at + 1 : at + 3])) and len(filled) > at + 5:
            block = []  # Facts about the table, which may look like its rows.
        elif not is_data(index):
            # Rows of data with a faulty stamp must not push the header out.
            faulty = cell_kind(rows[index][anchor]) != "text" or re.search(
                r"\d", rows[index][anchor]
            )
            figures = any(cell_kind(rows[index][column]) == "number" for column in typed)
            if not (faulty and figures and any(map(is_wide, block))) or _counts_up(rows[index]):
                block = [*block[1 - _HEADER_ROWS :], index]
        elif wide := list(filter(is_wide, block)):
            return _header(rows, max(wide, key=merit), index, typed, anchor)
        elif is_wide(index) and len(kinds) > 2 and all(map(is_data, filled[at : at + 3])):
            break
    first = next(filter(is_data, filled), filled[0])
    if first != filled[0] and sum(map(bool, rows[filled[filled.index(first) - 1]])) > 1:
        return _header(rows, filled[filled.index(first) - 1], first, typed, anchor)
    return Header([""] * width, first, rows[:first], [""] * width)


def headed_table(header: Header, columns: Sequence[pa.Array], origin: str) -> Table:
    """The rows below `header` as a table, without its nameless empty columns."""
    names = header.names + [""] * (len(columns) - len(header.names))
    kept = [at for at, column in enumerate(columns) if names[at] or not _is_empty(column)]
    table = Table.of([names[at] for at in kept], [columns[at] for at in kept], origin)
    stated = dict(
        zip(table.columns, (dict(enumerate(header.units)).get(at) for at in kept), strict=True)
    )
    units = {name: unit for name, text in stated.items() if text and (unit := _unit_in(text))}
    titles = [" ".join(row).strip() for row in header.titles]
    # A row of labels may stand above a row of values, or above their units and then the values.
    for labels, values in (
        *pairwise(header.titles),
        *zip(header.titles, header.titles[2:], strict=False),
    ):
        pairs = [pair for pair in zip(labels, values, strict=True) if all(pair)]
        if len(pairs) > 1 and all(cell_kind(label) == "text" for label, _ in pairs):
            titles += [f"{label}: {value}" for label, value in pairs]
    return with_titles(replace(table, rows=table.rows + header.body, units=units), titles)


def with_titles(table: Table, titles: Sequence[str]) -> Table:
    """The table under these lines, which may give the unit of its load."""
    stated = [
        _unit_in(title.rpartition(":")[2].strip()) or _unit_in(title)
        for title in titles
        if words.UNIT.within(title)
    ]
    units = {"": found[-1]} if (found := list(filter(None, stated))) else {}
    return replace(table, titles=tuple(titles), units=table.units | units)


def has_stamps(table: Table) -> bool:
    return any(
        cell_kind(cell_text(cell)) == "stamp"
        for column in table.columns.values()
        for cell in sample(column, 5).to_pylist()
    )


@lru_cache(maxsize=4096)
def cell_kind(cell: str) -> str:
    """Whether a cell holds a "stamp", a "number" or "text"; "" if it holds no value."""
    if _STAMP.match(cell) and not re.fullmatch(r"\W?\d{1,3}([.,\s'’]\d{3})+([.,]\d+)?\D*", cell):
        return "stamp"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "text" if cell and (words.VALUE.spell(cell) or not words.is_missing(cell)) else ""


def _column_kinds(body: list[list[str]]) -> dict[int, str]:
    """The usual kind of each column that is mostly filled."""
    kinds = {}
    for column, cells in enumerate(zip(*body, strict=True)):
        counts = Counter(filter(None, map(cell_kind, reversed(cells))))
        if counts and (counts.total() * 3 >= len(cells) or counts["stamp"] > 1):
            kinds[column] = counts.most_common(1)[0][0]
    return kinds


def _counts_up(row: list[str]) -> bool:
    """0, 1, 2...: the header of a frame whose columns had no names."""
    return len(row) > 2 and row == [str(number) for number in range(len(row))]


def _unit_in(text: str) -> str | None:
    return unit_in_header(f"[{text.strip('[]()')}]") or unit_in_header(text)


def _is_units(row: list[str], above: list[str], typed: list[int], anchor: int) -> bool:
    def is_unit(cell: str) -> bool:
        short = len(cell) < _UNIT_CELL and len(cell.split()) <= 2
        spelled = words.UNIT.spell(cell) or words.HOUR.spell(cell)
        return short and bool(_UNIT.fullmatch(cell) or spelled or _unit_in(cell))

    others = [column for column in typed if column != anchor]
    if not others or np.mean([is_unit(row[column]) for column in others]) <= 0.5:
        return False
    # `Time, kWh, kWh` gives the units of the names above it, if there are any.
    names = {above[column] for column in others if cell_kind(above[column]) == "text"}
    headed = len(names) == len(others) > 1 and (
        not above[anchor] or words.TIME.within(above[anchor])
    )
    return is_unit(row[anchor]) or headed


def _header(rows: list[list[str]], named: int, first: int, typed: list[int], anchor: int) -> Header:
    names, units, body = list(rows[named]), [""] * len(rows[named]), named + 1
    if names[0].startswith("#"):  # A header that is written as a comment.
        names[0] = re.sub(r"^#+\s+(?!of\b)(?=\w)|^#(?=[^\W\d])", "", names[0])
    for index in range(named + 1, first):
        if any(cell_kind(rows[index][column]) in ("number", "stamp") for column in typed):
            break  # A row of data with a fault in it.
        body = index + 1
        units = [unit or cell for unit, cell in zip(units, rows[index], strict=True)]
    for column, name in enumerate(names):  # A tag that opens every record names no column.
        if name and name == rows[first][column] and column not in typed and names.count(name) > 1:
            names[column] = f"column {column + 1}"
    uses, group = Counter(names), ""
    above = rows[named - 1] if named else [""] * len(names)
    for column, name in enumerate(names):
        group = above[column] or group
        if not name:
            names[column] = above[column] if column in typed and any(above[1:]) else ""
            names[column] = names[column] or units[column]
        elif uses[name] > 1:
            names[column] = f"{group} {name}" if group else f"{name} {units[column]}"
    return Header(names, body, rows[:named], units)


def _is_empty(column: pa.Array) -> bool:
    if len(sample(column)):
        return False
    cells = column.unique().drop_null() if is_text(column) else column.drop_null()
    return len(cells) < 5 and not any(str(cell).strip() for cell in cells.to_pylist())
