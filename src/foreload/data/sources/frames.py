"""pandas, Polars and Arrow tables, and Parquet files."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreload.data import limits
from foreload.data.sources.table import TEXT, Table, cell_text, column_of, plain, tidy
from foreload.data.vocabulary import match_column
from foreload.errors import InputError

_FRAME = "the frame"


@dataclass(frozen=True)
class Selection:
    """The part of a fleet to load, where the format lets the rest be skipped."""

    keys: tuple[str, ...]  # What the column that names the meter may be called.
    keep: Collection[str] | None = None  # The meters to load. None loads their names alone.

    def key_among(self, names: Iterable[str]) -> str | None:
        names = list(names)
        return next(filter(None, (match_column(key, names) for key in self.keys)), None)


def is_frame(source: object) -> bool:
    return isinstance(source, pd.DataFrame | pd.Series | pa.Table) or (
        type(source).__module__.startswith("polars.") and hasattr(source, "select")
    )


def read_frame(source: Any) -> Table:
    """A frame's columns, after any index that holds times or has a name."""
    if isinstance(source, pd.Series):
        source = source.to_frame("load" if source.name is None else source.name)
    if not isinstance(source, pd.DataFrame):
        table = source if isinstance(source, pa.Table) else source.lazy().collect().to_arrow()
        return _from_zero(Table.of(table.column_names, list(map(plain, table.columns)), _FRAME))
    limits.check("columns", source.shape[1], "The frame")
    names = [_name(name) for name in source.columns]
    columns = [_column(column) for _, column in source.items()]
    for level in reversed(range(source.index.nlevels)):
        index = source.index.get_level_values(level)
        name = _name(index.name)
        if name not in names and (name or not pd.api.types.is_numeric_dtype(index)):
            timed = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and "time" not in names
            names.insert(0, name or ("time" if timed else "index"))
            columns.insert(0, _column(index.to_series()))
    return _from_zero(Table.of(names, columns, _FRAME))


def read_parquet(file: Path | bytes, origin: str, selection: Selection | None) -> Table:
    """A Parquet file, or the selected part of it if it has a column that names the meter."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(pa.BufferReader(file) if isinstance(file, bytes) else file) as opened:
            names, rows = opened.schema_arrow.names, opened.metadata.num_rows
            limits.check("columns", len(names), origin)
            int96 = [column.name for column in opened.schema if column.physical_type == "INT96"]
            by_pandas = (opened.schema_arrow.pandas_metadata or {}).get("columns", ())
            described = {column.get("field_name"): column for column in by_pandas}
            key = selection and selection.key_among(names)
            if selection and key and selection.keep is not None:
                table = _rows_of(opened, key, selection.keep)
            elif selection and key:
                limits.check("rows", rows, origin)
                table = opened.read([key])
            else:
                limits.check("rows", rows, origin)
                limits.check("cells", rows * len(names), origin)
                table = opened.read()
    except (pa.ArrowException, OSError):
        raise InputError(f"{origin} is a damaged Parquet file. Export it again.") from None
    names, columns = [], []
    for field, column in zip(table.schema, table.columns, strict=True):
        unnamed = field.name.startswith("__index_level_")
        column = _as_written(field, column, field.name in int96, described.get(field.name, {}))
        if not (unnamed and pa.types.is_integer(column.type)):  # Row numbers, in any order.
            timed = pa.types.is_timestamp(column.type) and "time" not in table.column_names
            names.append(("time" if timed else "index") if unnamed else field.name)
            columns.append(column)
    return Table.of(names, columns, origin)


def _as_written(
    field: pa.Field, column: pa.ChunkedArray, is_int96: bool, described: dict[str, Any]
) -> pa.Array:
    """A column of a Parquet file, given how pandas `described` it if pandas wrote it."""
    if period := re.fullmatch(r"period\[(.+)\]", described.get("numpy_type", "")):
        chunks = [getattr(chunk, "storage", chunk) for chunk in column.chunks]
        ordinals = pa.chunked_array(chunks, pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return _column(pd.PeriodIndex.from_ordinals(ordinals, freq=period[1]).to_series())
    # Spark and Hive write instants as INT96, which has no place to say that they are UTC.
    if is_int96 and described.get("pandas_type") != "datetime" and not field.type.tz:
        zone = (described.get("metadata") or {}).get("timezone", "UTC")
        return plain(column.cast(pa.timestamp(field.type.unit, zone)))
    return plain(column)


def _rows_of(opened: Any, key: str, keep: Collection[str]) -> pa.Table:
    """Row groups are read one at a time, and only those that hold a wanted row."""
    pieces = [opened.schema_arrow.empty_table()]
    for group in range(opened.num_row_groups):
        keys = plain(opened.read_row_group(group, [key]).column(0))
        values = keys.unique()
        wanted = pa.array([_label(value) in keep for value in values], pa.bool_())
        mask = pc.is_in(keys, values.filter(wanted))
        if pc.any(mask).as_py():
            pieces.append(opened.read_row_group(group).filter(mask))
    return pa.concat_tables(pieces)


def _label(value: pa.Scalar) -> str:
    return tidy(cell_text(value.as_py()))


def _from_zero(table: Table) -> Table:
    return replace(table, rows=table.rows - 1)


def _name(name: object) -> str:
    return " ".join(map(cell_text, name)) if isinstance(name, tuple) else cell_text(name)


def _column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype == object:
        if pd.api.types.infer_dtype(column) == "string":
            return plain(pa.array(column, TEXT, from_pandas=True))
        return column_of(column.tolist())
    try:
        return plain(pa.array(column, from_pandas=True))
    except (pa.ArrowException, TypeError):
        return column_of(column.tolist())
