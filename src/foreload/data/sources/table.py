"""Named columns as a source holds them, with the place that each row came from."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreload.arrays import Floats, Ints
from foreload.data import limits
from foreload.data.units import quantity_named, unit_in_header

TEXT = pa.large_string()


@dataclass(frozen=True, eq=False)
class Table:
    """Each column is text, a number, a flag or a timestamp. Text is still as it was written."""

    columns: dict[str, pa.Array]
    rows: Ints  # Each row's number in its file, as an editor or spreadsheet counts.
    parts: Ints  # Each row's index into `origins`. A later part overrides an earlier one.
    origins: tuple[str, ...]
    separator: str | None = None
    zone: str | None = None  # A local zone that the source names.
    units: dict[str, str] = field(default_factory=dict)  # By column; "" stands for the load.
    estimated: dict[str, str] = field(default_factory=dict)  # Column to its column of flags.
    titles: tuple[str, ...] = ()  # The lines above the header.
    part_units: dict[str, tuple[str | None, ...]] = field(default_factory=dict)
    """Like `units`, for each part. The values are to be converted from these."""
    from_sheets: bool = False  # The parts are sheets of a workbook.
    versions: dict[str, Floats] = field(default_factory=dict)
    """When each row was received or updated, in microseconds. By column; "" stands for all."""

    @classmethod
    def of(cls, names: Iterable[str], columns: Sequence[pa.Array], origin: str) -> "Table":
        """A table from one place, with its names made tidy and distinct."""
        count = len(columns[0]) if columns else 0
        limits.check("rows", count, origin)
        limits.check("columns", len(columns), origin)
        named = dict(zip(_distinct_names(names), columns, strict=True))
        return cls(named, np.arange(1, count + 1), np.zeros(count, np.int32), (origin,))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: Ints) -> "Table":
        columns = {name: column.take(indices) for name, column in self.columns.items()}
        versions = {name: values[indices] for name, values in self.versions.items()}
        rows, parts = self.rows[indices], self.parts[indices]
        return replace(self, columns=columns, rows=rows, parts=parts, versions=versions)

    def without(self, names: Iterable[str | None]) -> "Table":
        gone = set(names)
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in gone})

    def where(self, index: int | np.integer) -> str:
        """The place of a row, for a message."""
        origin = f" of {self.origins[self.parts[index]]}" * (len(self.origins) > 1)
        return f"row {self.rows[index]}{origin}"


def join(tables: Sequence[Table]) -> Table:
    """The tables one below the other. Columns match by name, whatever its case or unit."""
    if len(tables) == 1:
        return tables[0]
    limits.check("rows", sum(map(len, tables)))
    spelling: dict[tuple[str, str], str] = {}
    stated: dict[str, dict[int, str | None]] = {"": {}}
    pieces: dict[str, dict[int, pa.Array]] = {}
    for part, table in enumerate(tables):
        for name, column in table.columns.items():
            known = spelling.setdefault(quantity_named(name), name)
            known = name if known in table.columns else known
            pieces.setdefault(known, {})[part] = column
            stated.setdefault(known, {})[part] = unit_in_header(name) or table.units.get(name)
        stated[""][part] = table.units.get("")
    part_units = {
        name: tuple(map(units.get, range(len(tables))))
        for name, units in stated.items()
        if any(units.values())
    }
    limits.check("columns", len(pieces))
    limits.check("cells", len(pieces) * sum(map(len, tables)))
    separators = {table.separator for table in tables}
    return Table(
        {name: _stacked(found, tables) for name, found in pieces.items()},
        np.concatenate([table.rows for table in tables]),
        np.repeat(np.arange(len(tables), dtype=np.int32), [len(table) for table in tables]),
        tuple(table.origins[0] for table in tables),
        separators.pop() if len(separators) == 1 else None,
        next((table.zone for table in tables if table.zone), None),
        {name: next(filter(None, units)) for name, units in part_units.items()},
        {name: flags for table in tables for name, flags in table.estimated.items()},
        tuple(dict.fromkeys(title for table in tables for title in table.titles)),
        part_units,
        tables[0].from_sheets,
    )


def tidy(text: str) -> str:
    """A name or label in one form: composed accents, single spaces and no byte-order mark."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def is_text(column: pa.Array) -> bool:
    return bool(column.type == TEXT)


def distinct(column: pa.Array) -> tuple[Ints, pa.Array]:
    """Each row's index into the column's distinct values, and those in order of appearance."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return encoded.indices.to_numpy(), encoded.dictionary


def labels_of(column: pa.Array) -> tuple[Ints, list[str]]:
    """Each row's index into the column's labels, in order of appearance. A blank is ""."""
    codes, values = distinct(column)
    texts = [tidy(cell_text(value)) for value in values.to_pylist()]
    index = {label: code for code, label in enumerate(dict.fromkeys(texts))}
    if len(index) < len(texts):
        codes = np.array([index[text] for text in texts])[codes]
    return codes, list(index)


def sample(column: pa.Array, size: int = 200) -> pa.Array:
    """Filled cells from all over the column."""
    spread = np.unique(np.random.default_rng(0).integers(len(column) or 1, size=size))
    cells = column if len(column) <= size else column.take(spread)
    if is_text(cells):
        cells = cells.filter(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
    return cells.drop_null()


def cell_text(value: object) -> str:
    """A cell of a sheet or frame as text."""
    if isinstance(value, str):
        return value
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return value.isoformat() if isinstance(value, date | datetime) else str(value)


def column_of(cells: Sequence[object]) -> pa.Array:
    """A column from Python values of any mix of types."""
    kinds = {type(cell) for cell in cells if not (isinstance(cell, str) and not cell)}
    if kinds <= {float, int, type(None)} and float in kinds:
        return pa.array(
            np.array([None if cell == "" else cell for cell in cells], float), from_pandas=True
        )
    return pa.array([_unmistakable(cell) or None for cell in cells], TEXT)


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """An Arrow column of any type as one of the types that a table holds."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        column = column.cast(TEXT if types.is_string_view(kind.value_type) else kind.value_type)
        return plain(column)
    if types.is_string(kind) or types.is_string_view(kind) or types.is_null(kind):
        column = column.cast(TEXT)
    elif types.is_floating(kind) or types.is_decimal(kind):
        column = column.cast(pa.float64())
    elif types.is_date(kind) or types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    elif not (kind == TEXT or types.is_integer(kind) or types.is_boolean(kind)):
        return column_of(column.to_pylist())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def alike(columns: list[pa.Array]) -> list[pa.Array]:
    """The columns in one type that holds the values of them all."""
    kinds = [c.type for c in columns if c.null_count < len(c)] or [columns[0].type]
    if len(set(kinds)) == 1 or all(getattr(kind, "tz", None) for kind in kinds):
        kind = kinds[0]
    elif all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        kind = pa.float64()
    else:
        return [
            c if is_text(c) else pa.array(map(_unmistakable, c.to_pylist()), TEXT) for c in columns
        ]
    return [
        c.cast(kind, safe=False) if c.null_count < len(c) else pa.nulls(len(c), kind)
        for c in columns
    ]


def _unmistakable(cell: object) -> str:
    """With an exponent, a number among text reads the same under any decimal mark."""
    text = cell_text(cell)
    fractional = isinstance(cell, float | Decimal) and "." in text and "e" not in text.lower()
    return text + "e0" * fractional


def _distinct_names(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for number, given in enumerate(names, 1):
        name = stem = tidy(given) or f"column {number}"
        while seen[name]:
            seen[stem] += 1
            name = f"{stem} ({seen[stem]})"
        seen[name] += 1
        result.append(name)
    return result


def _stacked(pieces: dict[int, pa.Array], tables: Sequence[Table]) -> pa.Array:
    cast = dict(zip(pieces, alike(list(pieces.values())), strict=True))
    kind = next(iter(cast.values())).type
    return pa.concat_arrays(
        [cast[at] if at in cast else pa.nulls(len(table), kind) for at, table in enumerate(tables)]
    )
