"""The rows of a planner's table, with each number in the unit that stands beside or above it."""

import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Floats
from foreload.data.findings import Findings, collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import TEXT, Table, cell_text, tidy
from foreload.data.units import unit_in_header
from foreload.errors import InputError, LimitError
from foreload.forecasting.config.events import same_name
from foreload.wording import joined, quoted

MOST_ROWS = 200_000
YEAR_RANGE = 1900, 2200
WORD_COLUMNS = ("series", "kind", "unit", "note")
_WITH_UNIT = re.compile(r"(.*?\d) ?(?![eE][-+]?\d)((?:%|[^\W\d_]).*)")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    """`units` has what is written beside each number, or else in its row or its heading."""

    where: str
    series: str | None
    cells: Mapping[Any, Any]
    units: Mapping[Any, str]

    def refusal(self, text: str) -> InputError:
        return bad_table(f"{self.where}: {text}")

    def number(self, column: str, low: float, high: float, default: float | None = None) -> float:
        value = self.cells.get(column, math.nan)
        if math.isnan(value) and default is not None:
            return default
        if not (low <= value <= high and math.isfinite(value)):
            span = f" from {low:g}" * math.isfinite(low) + f" to {high:g}" * math.isfinite(high)
            raise self.refusal(f"the {column} must be a number{span}.")
        return float(value)

    def year(self, default: int | None = None) -> int:
        year = self.number("year", *YEAR_RANGE, default)
        if year != int(year):
            raise self.refusal("the year must be a whole number.")
        return int(year)


def bad_table(text: str) -> InputError:
    return InputError(text, code="bad-plan-table")


def read_rows(
    given: Any,
    option: str,
    names: Collection[str],
    required: Sequence[str],
    optional: Sequence[str],
) -> Iterator[Row]:
    """Refuses a series that is not among the `names`. If only one column is `required`, a lone
    number may stand for the table."""
    if given is None:
        return
    if len(required) == 1 and isinstance(given, Real | str):
        number, unit = _without_unit(str(given).strip())
        if _NUMBER.fullmatch(number) and not re.search(r"\.\w+$", unit):  # 2030plan.csv is a file.
            yield Row(f"`{option}`", None, {required[0]: float(number)}, {required[0]: unit})
            return
    allowed = [*required, *optional, "series", "note"]
    table, units = read_table(given, option, allowed)
    layout = f"It needs {joined(required)}, and may have {joined(allowed[len(required) :])}."
    if missing := [name for name in required if name not in table]:
        raise bad_table(f"`{option}` has no column {missing[0]}. {layout}")
    if unknown := [name for name in table if name not in allowed]:
        raise bad_table(f"In `{option}`, the column {quoted(unknown[0])} means nothing. {layout}")
    records = table.to_dict("records"), units.to_dict("records")
    for place, cells, own_units in zip(table.index, *records, strict=True):
        series = typed = cells.get("series") or None
        if typed is not None and typed not in names:
            series = next((name for name in names if same_name(typed, name)), None)
        row = Row(f"`{option}`, {place}", series, cells, own_units)
        if typed and series is None:
            raise row.refusal(f"the model has no series {quoted(typed)}.")
        yield row


def read_table(
    source: Any, option: str, expected: Sequence[str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that are not empty, by where they stand, and the unit of each cell.

    The `expected` columns are numbers, but for `WORD_COLUMNS`. By default all columns are.
    """
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        raise InputError(f"`{option}` takes a file (in Python, also a frame).")
    with collecting() as findings:
        table = load(source, ReadOptions(), findings)
        if not len(table):
            raise bad_table(f"`{option}` has no rows.")
        if len(table) > MOST_ROWS:
            raise LimitError(f"`{option}` has more than {MOST_ROWS:,} rows.")
        places = [table.where(row) for row in range(len(table))]
        texts = {name: _texts(column) for name, column in table.columns.items()}
        texts = {name: cells for name, cells in texts.items() if any(cells)}
        headings = {name: _heading(name, expected or ()) for name in texts}
        of_rows = next((texts[n] for n in texts if headings[n][0] == "unit"), [""] * len(table))
        titled = unit_in_header(" ".join(table.titles)) or ""
        columns: dict[str, Any] = {}
        units = {}
        for name, (key, above) in headings.items():
            if key in columns:
                raise bad_table(f"`{option}` has two columns for {quoted(key)}.")
            columns[key], units[key] = texts[name], [""] * len(table)
            if expected is None or (key in expected and key not in WORD_COLUMNS):
                bare, beside = zip(*map(_without_unit, texts[name]), strict=True)
                columns[key] = _numbers(table, name, bare, option, findings)
                above = above or table.units.get(name) or titled
                units[key] = [a or b or above for a, b in zip(beside, of_rows, strict=True)]
    filled = [any(cells) for cells in zip(*texts.values(), strict=True)]
    return pd.DataFrame(columns, places).loc[filled], pd.DataFrame(units, places).loc[filled]


def _texts(column: pa.Array) -> list[str]:
    return [tidy(cell_text(cell)) for cell in column.to_pylist()]


def _heading(name: str, expected: Sequence[str]) -> tuple[str, str]:
    """The column that a heading names, and the rest of it: `Size (kW)` gives size and kW."""
    for key in expected:
        words = key.replace("_", r"[\s_-]*")
        found = re.fullmatch(rf"(?i){words}(?![^\W_])(.*)", name.strip())
        if found and key not in WORD_COLUMNS:
            return key, re.sub(r"^in ", "", found[1].strip(" _,/()[]"))
    return re.sub(r"[\s-]+", "_", name.strip().casefold()), ""


def _without_unit(text: str) -> tuple[str, str]:
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def _numbers(
    table: Table, name: str, cells: Sequence[str], option: str, findings: Findings
) -> Floats:
    if list(cells) != _texts(table.columns[name]):
        table = replace(table, columns=table.columns | {name: pa.array(cells, TEXT)})
    read = NumberReader(table, None, findings)[name]
    if read.ambiguous_cell:
        raise bad_table(
            f"`{option}`: {read.ambiguous_cell} may be thousands or a decimal. Write it without a "
            "thousands mark, or with more or fewer than three decimals."
        )
    for row in np.flatnonzero(np.isnan(read.values) & (np.array(cells) != ""))[:1]:
        raise bad_table(f"`{option}`, {table.where(row)}: {quoted(cells[row])} is no number.")
    return read.values
