"""The planner's own tables: ratings, growth, additions and their shapes."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from foreload.arrays import Floats
from foreload.data.units import conversion, parse_unit
from foreload.errors import InputError
from foreload.planning.additions import KINDS, Addition
from foreload.planning.settings import PlanSettings
from foreload.planning.table_rows import Row, bad_table, read_rows, read_table
from foreload.wording import listed, quoted

GROWTH_RANGE = -50, 100
# If no growth reaches this many percent, it was written as a share, as a spreadsheet stores it.
LEAST_PERCENT = 0.1
SHAPE_HOURS = (24, 168, 8760, 8784)

Value = TypeVar("Value")


@dataclass(frozen=True)
class Rating:
    """The highest import and export allowed, as positive rates."""

    imports: float
    exports: float


# For each series, or None for all others: values by the year from which they hold.
ByYear = Mapping[str | None, Mapping[int, Value]]


@dataclass(frozen=True, eq=False)
class Tables:
    """Growth is a share a year. A shape has a value for each hour, of which the largest is 1."""

    ratings: ByYear[Rating]
    growth: ByYear[float]
    additions: Mapping[str | None, Sequence[Addition]]
    shapes: Mapping[str, Floats]

    @classmethod
    def read(cls, settings: PlanSettings, units: Mapping[str, str | None]) -> "Tables":
        """`units` has each series' unit as a rate, to which its ratings and sizes are converted."""
        shapes, converter = _shapes(settings.shapes), _Converter(units, settings.power_factor)
        additions = _additions(settings.additions, converter, (*KINDS, *shapes))
        ratings, growth = _ratings(settings.rating, converter), _growth(settings.growth, units)
        return cls(ratings, growth, additions, shapes)


def rows_for(table: ByYear[Value], name: str) -> Mapping[int, Value]:
    """A series' own rows and, before the first of them, those for all series."""
    own = table.get(name, {})
    first = min(own, default=math.inf)
    return {year: value for year, value in table.get(None, {}).items() if year < first} | {**own}


def in_force(by_year: Mapping[int, Value], year: int) -> Value:
    """The value of the latest year up to `year`, or else of the first."""
    return by_year[max((since for since in by_year if since <= year), default=min(by_year))]


@dataclass(frozen=True)
class _Converter:
    units: Mapping[str, str | None]
    power_factor: float | None

    def factor(self, row: Row, column: str) -> float:
        """What turns the number in a cell into the unit of the row's series."""
        if not (text := row.units.get(column)):
            return 1.0
        try:
            stated = parse_unit(re.sub(r"(?i)(?<=w)p$", "", text)).name  # Panels are in kWp.
        except InputError as error:
            raise row.refusal(str(error)) from None
        wanted = {self.units[row.series]} if row.series else set(self.units.values())
        if len(wanted) > 1:
            raise row.refusal("the series differ in their units, so name one in a column series.")
        if (unit := wanted.pop()) is None:
            raise row.refusal(f"the {column} is in {stated}, and the load has none. Give `unit`.")
        if factor := conversion(stated, unit):
            return factor
        if not (factor := conversion(*(re.sub("VA$", "W", name) for name in (stated, unit)))):
            raise row.refusal(f"the {column} is in {stated}, and must be a rate such as {unit}.")
        if self.power_factor is None:
            raise row.refusal(f"{stated} takes a `power_factor` to be turned into {unit}.")
        return factor * self.power_factor ** (1 if stated.endswith("VA") else -1)


def _enter(table: dict[str | None, dict[int, Value]], row: Row, value: Value) -> None:
    if table.setdefault(row.series, {}).setdefault(row.year(0), value) != value:
        raise row.refusal("an earlier row has another value for that series and year.")


def _ratings(given: Any, converter: _Converter) -> ByYear[Rating]:
    ratings: dict[str | None, dict[int, Rating]] = {}
    optional = ("export_rating", "year", "unit")
    for row in read_rows(given, "rating", converter.units, ("rating",), optional):
        imports = row.number("rating", 0, math.inf) * converter.factor(row, "rating")
        exports = abs(row.number("export_rating", -math.inf, math.inf, math.nan))
        if math.isnan(exports):
            exports = imports
        else:  # A unit that is stated once holds for both.
            named = "export_rating" if row.units["export_rating"] else "rating"
            exports *= converter.factor(row, named)
        _enter(ratings, row, Rating(round(imports, 9), round(exports, 9)))
    return ratings


def _growth(given: Any, names: Collection[str]) -> ByYear[float]:
    growth: dict[str | None, dict[int, float]] = {}
    largest = 0.0
    for row in read_rows(given, "growth", names, ("growth",), ("year",)):
        unit = row.units["growth"]
        if not re.fullmatch(r"(?i)(rate)?[ _(]*((%|per ?cent|pct).*)?", unit):
            raise row.refusal(f"growth is in percent a year, not {quoted(unit)}. See `additions`.")
        percent = row.number("growth", *GROWTH_RANGE)
        largest = max(largest, abs(percent))
        _enter(growth, row, percent / 100)
    if 0 < largest < LEAST_PERCENT and not str(given).endswith("%"):
        raise bad_table(
            f"`growth` is in percent, and {largest:g} looks like a share, or a spreadsheet's cell "
            f"shown as {largest:.2%}. Write {100 * largest:g} for that."
        )
    return growth


def _additions(
    given: Any, converter: _Converter, kinds: Sequence[str]
) -> dict[str | None, list[Addition]]:
    additions: dict[str | None, list[Addition]] = {}
    for row in read_rows(given, "additions", converter.units, ("year", "kind", "size"), ("unit",)):
        if (kind := _kind(row.cells["kind"])) not in kinds:
            raise row.refusal(f"the kind {quoted(row.cells['kind'])} is none of {listed(kinds)}.")
        size = row.number("size", 0 if kind == "solar" else -math.inf, math.inf)
        size *= converter.factor(row, "size")
        additions.setdefault(row.series, []).append(Addition(row.year(), kind, size))
    return additions


def _shapes(given: Any) -> dict[str, Floats]:
    if given is None:
        return {}
    table = read_table(given, "shapes")[0]
    hours = table.pop("hour").to_numpy() if "hour" in table else np.empty(0)
    if len(hours) not in SHAPE_HOURS or (np.sort(hours) != np.arange(len(hours))).any():
        raise bad_table(
            "`shapes` needs a column hour, with a row for each from 0: to 23 for a day, to 167 "
            "for a week from Monday, or to 8759 for a year."
        )
    shapes = {}
    for name, column in table.items():
        values, kind = column.to_numpy()[hours.argsort()], _kind(str(name))
        if kind in KINDS or not np.isfinite(values).all() or not values.any():
            raise bad_table(
                f"In `shapes`, {quoted(name)} needs a name of its own and a number for every "
                "hour, not all zero."
            )
        shapes[kind] = values / np.abs(values).max()
    return shapes


def _kind(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.casefold())
