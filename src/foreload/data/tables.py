"""A typed table with no time axis."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings, collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.frames import is_frame
from foreload.data.sources.loading import load
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import Table, cell_text, is_text, labels_of
from foreload.data.timing.columns import TimeColumns
from foreload.data.timing.kinds import kind_of
from foreload.data.timing.parsing import read_stamps
from foreload.errors import InputError

_FOOTER_ROWS = 10


def read_table(
    source: Any, options: ReadOptions | None = None, *, text: Iterable[str] = (), **overrides: Any
) -> pd.DataFrame:
    """Any source that `read` takes, as columns of floats, text or times.

    A missing number is NaN and missing text is None. Titles, footers, empty rows and the columns
    in `ignore` are left out. `attrs["notes"]` lists what was assumed. The columns named in `text`
    stay text, as do codes that a float would change, such as 007 or an 18-digit meter number.
    """
    options = (options or ReadOptions()).updated(**overrides)
    with collecting() as findings:
        table = load(source, options, findings)
        if not is_frame(source):
            table = _body(table, findings)
        if not len(table):
            raise InputError(f"There are no rows in {table.origins[0]}. Export it again.")
        ignored = [words.find_column(name, table.columns, "ignore") for name in options.ignore]
        table = table.without(ignored)
        numbers = NumberReader(table, options.decimal, findings)
        names = table.columns
        labels = {name if name in names else words.match_column(name, names) for name in text}
        orders: list[str | None] = []
        frame = pd.DataFrame(
            {name: _typed(name, numbers, options, name in labels, orders) for name in names}
        )
    frame.attrs["notes"] = findings.summary()
    frame.attrs["date_order"] = next(filter(None, orders), None)
    return frame


def _typed(
    name: str, numbers: NumberReader, options: ReadOptions, as_text: bool, orders: list[str | None]
) -> Any:
    """The column's values. The order in which its dates were read is added to `orders`."""
    column = numbers.table.columns[name]
    if pa.types.is_timestamp(column.type) or pa.types.is_boolean(column.type):
        return column.to_pandas()
    numeric = not as_text and not _holds_codes(column) and numbers.is_numeric(name)
    if not numeric and is_text(column) and kind_of("", column) in ("date", "stamp"):
        stamps = read_stamps(numbers.table, TimeColumns((name,), ()), options, numbers.findings)
        orders.append(stamps.date_order)
        return stamps.wall.astype("datetime64[us]")
    # Here yes and no may be the classes to predict, and keep their names.
    if numeric and not numbers[name].from_words:
        return numbers.checked(name)
    codes, labels = labels_of(column)
    blank = [
        label.casefold() in ("", "?", "-", "n/a", "na", "#n/a", "nan", "null") for label in labels
    ]
    cells = np.array(labels, object)
    cells[blank] = None
    return pd.Series(cells[codes], dtype=object)


def _holds_codes(column: pa.Array) -> bool:
    """Whether some cells are digits that a float would not give back."""
    if not is_text(column) and not pa.types.is_integer(column.type):
        return False
    coded = pc.match_substring_regex(column.cast(pa.string()), r"^\s*(0\d+|\d{16,})\s*$")
    return bool(pc.any(coded).as_py())


def _body(table: Table, findings: Findings) -> Table:
    """The table without its empty rows, and without the remarks and totals below it."""
    filled = np.zeros(len(table), int)
    for column in table.columns.values():
        if is_text(column):
            column = pc.greater(pc.utf8_length(pc.utf8_trim_whitespace(column)), 0)
            filled += column.fill_null(False).to_numpy(zero_copy_only=False)
        else:
            filled += column.is_valid().to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(filled)
    for _ in range(min(_FOOTER_ROWS, len(rows) - 1)):
        if not _is_footer(table, rows):
            break
        findings.note("footer-rows", f"Left out {table.where(rows[-1])} as a footer.", count=1)
        rows = rows[:-1]
    return table.take(rows)


def _is_footer(table: Table, rows: Ints) -> bool:
    """Whether the last of `rows` starts with a word for a total, or is a lone remark."""
    cells = [
        (column, cell_text(column[rows[-1]].as_py()).strip()) for column in table.columns.values()
    ]
    (column, first), *rest = [(column, cell) for column, cell in cells if cell] or [(None, "")]
    if column is None or not is_text(column) or (not first[0].isalpha() and first[0] not in "#`*©"):
        return False
    once = pc.sum(pc.equal(column, column[rows[-1]])).as_py() == 1
    return once and (words.TOTAL.spell(first.split()[0]) or (not rest and len(cells) > 2))
