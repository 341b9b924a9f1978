"""The planner's own tables: ratings, growth, additions and their shapes."""

import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.findings import collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import cell_text, tidy
from foreload.errors import InputError, LimitError
from foreload.forecasting.asof.event_adjustments import same_name
from foreload.planning.additions import KINDS, Addition
from foreload.planning.settings import PlanSettings
from foreload.wording import joined, listed, quoted

MOST_ROWS = 200_000
GROWTH_RANGE, YEAR_RANGE = (-50, 100), (1900, 2200)
SHAPE_HOURS = (24, 168, 8760, 8784)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?\s*%?")


@dataclass(frozen=True)
class Rating:
    """The highest import and export allowed, as positive rates."""

    imports: float
    exports: float


# For each series, or None for all others: values by the year from which they hold.
Ratings = Mapping[str | None, Mapping[int, Rating]]
Growth = Mapping[str | None, Mapping[int, float]]


@dataclass(frozen=True, eq=False)
class Tables:
    """Growth is a share a year. A shape has a value for each hour, of which the largest is 1."""

    ratings: Ratings
    growth: Growth
    additions: Mapping[str | None, Sequence[Addition]]
    shapes: Mapping[str, Floats]

    @classmethod
    def read(cls, settings: PlanSettings, names: Collection[str]) -> "Tables":
        """Refuses a row for a series that is not among the `names`."""
        shapes = _shapes(settings.shapes)
        additions = _additions(settings.additions, names, (*KINDS, *shapes))
        ratings, growth = _ratings(settings.rating, names), _growth(settings.growth, names)
        return cls(ratings, growth, additions, shapes)


def in_force(by_year: Mapping[int, Any], year: int) -> Any:
    """The value of the latest year up to `year`, or else of the first."""
    return by_year[max((since for since in by_year if since <= year), default=min(by_year))]


@dataclass(frozen=True)
class _Row:
    where: str
    series: str | None
    cells: dict[str, Any]

    def refusal(self, text: str) -> InputError:
        return InputError(f"{self.where}: {text}", code="bad-plan-table")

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

    def enter(self, table: dict[str | None, dict[int, Any]], year: int, value: object) -> None:
        if table.setdefault(self.series, {}).setdefault(year, value) != value:
            raise self.refusal("an earlier row has another value for that series and year.")


def _ratings(given: Any, names: Collection[str]) -> Ratings:
    ratings: dict[str | None, dict[int, Rating]] = {}
    for row in _rows(given, "rating", names, ("rating",), ("export_rating", "year"), "rating"):
        imports = row.number("rating", 0, math.inf)
        exports = abs(row.number("export_rating", -math.inf, math.inf, imports))
        row.enter(ratings, row.year(0), Rating(imports, exports))
    return ratings


def _growth(given: Any, names: Collection[str]) -> Growth:
    growth: dict[str | None, dict[int, float]] = {}
    for row in _rows(given, "growth", names, ("growth",), ("year",), "growth"):
        row.enter(growth, row.year(0), row.number("growth", *GROWTH_RANGE) / 100)
    return growth


def _additions(
    given: Any, names: Collection[str], kinds: Sequence[str]
) -> dict[str | None, list[Addition]]:
    additions: dict[str | None, list[Addition]] = {}
    for row in _rows(given, "additions", names, ("year", "kind", "size"), ()):
        if (kind := _kind(row.cells["kind"])) not in kinds:
            raise row.refusal(f"the kind {quoted(row.cells['kind'])} is none of {listed(kinds)}.")
        size = row.number("size", 0 if kind == "solar" else -math.inf, math.inf)
        additions.setdefault(row.series, []).append(Addition(row.year(), kind, size))
    return additions


def _shapes(given: Any) -> dict[str, Floats]:
    if given is None:
        return {}
    table = _frame(given, "shapes")
    hours = table.pop("hour").to_numpy() if "hour" in table else np.empty(0)
    if len(hours) not in SHAPE_HOURS or (np.sort(hours) != np.arange(len(hours))).any():
        raise InputError(
            "`shapes` needs a column hour, with a row for each from 0: to 23 for a day, to 167 "
            "for a week from Monday, or to 8759 for a year.",
            code="bad-plan-table",
        )
    shapes = {}
    for name, column in table.items():
        values, kind = column.to_numpy()[hours.argsort()], _kind(str(name))
        if kind in KINDS or not np.isfinite(values).all() or not values.any():
            raise InputError(
                f"In `shapes`, {quoted(name)} needs a name of its own and a number for every "
                "hour, not all zero.",
                code="bad-plan-table",
            )
        shapes[kind] = values / np.abs(values).max()
    return shapes


def _kind(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.casefold())


def _rows(
    given: Any,
    option: str,
    names: Collection[str],
    required: Sequence[str],
    optional: Sequence[str],
    single: str | None = None,
) -> Iterator[_Row]:
    """The rows of a table. A lone number is one row, with that number in the column `single`."""
    if given is None:
        return
    if single and (isinstance(given, Real) or _NUMBER.fullmatch(str(given).strip())):
        yield _Row(f"`{option}`", None, {single: float(str(given).strip(" %"))})
        return
    table = _frame(given, option, {*required, *optional} - {"kind"})
    layout = f"It needs {joined(required)}, and may have {joined([*optional, 'series', 'note'])}."
    if missing := [name for name in required if name not in table]:
        raise InputError(f"`{option}` has no column {missing[0]}. {layout}", code="bad-plan-table")
    if unknown := [n for n in table if n not in (*required, *optional, "series", "note")]:
        text = f"In `{option}`, the column {quoted(unknown[0])} means nothing. {layout}"
        raise InputError(text, code="bad-plan-table")
    for place, cells in zip(table.index, table.to_dict("records"), strict=True):
        typed, where = cells.get("series") or None, f"`{option}`, {place}"
        series = typed
        if typed is not None and typed not in names:
            series = next((name for name in names if same_name(typed, name)), None)
        row = _Row(where, series, {str(name): cell for name, cell in cells.items()})
        if typed and series is None:
            raise row.refusal(f"the model has no series {quoted(typed)}.")
        yield row


def _frame(source: Any, option: str, numeric: Collection[str] | None = None) -> pd.DataFrame:
    """The rows that are not empty, by where they stand. By default all columns are `numeric`."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        raise InputError(f"`{option}` takes a file (in Python, also a frame).")
    with collecting() as findings:
        table = load(source, ReadOptions(), findings)
        if not len(table):
            raise InputError(f"`{option}` has no rows.", code="bad-plan-table")
        if len(table) > MOST_ROWS:
            raise LimitError(f"`{option}` has more than {MOST_ROWS:,} rows.")
        numbers, columns, filled = (
            NumberReader(table, None, findings),
            {},
            np.zeros(len(table), bool),
        )
        for name, column in table.columns.items():
            key = re.sub(r"[\s-]+", "_", name.strip(" %").casefold())
            cells = np.array([tidy(cell_text(cell)) for cell in column.to_pylist()], object)
            if not (cells != "").any():
                continue
            columns[key], filled = cells, filled | (cells != "")
            if numeric is None or key in numeric:
                columns[key] = numbers.checked(name)
                for row in np.flatnonzero(np.isnan(columns[key]) & (cells != ""))[:1]:
                    text = f"`{option}`, {table.where(row)}: {quoted(cells[row])} is no number."
                    raise InputError(text, code="bad-plan-table")
    return pd.DataFrame(columns, [table.where(row) for row in range(len(table))])[filled]
