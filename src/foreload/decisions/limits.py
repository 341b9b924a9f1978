"""The upper and lower limit of each series."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.data.tables import read_table
from foreload.data.units import parse_unit, unit_in_header
from foreload.decisions.columns import unit_column
from foreload.decisions.profiles import amount_factor
from foreload.decisions.settings import PeakSettings
from foreload.errors import InputError

SIDES = {"upper": 1, "lower": -1}
_COLUMNS = {"upper": "upper|max|rating|capacity|^limit", "lower": "lower|min"}


class Limits:
    """The limits of a table, with those of the settings where it has none."""

    def __init__(self, settings: PeakSettings) -> None:
        self.settings = settings
        self._rows: dict[str | float, tuple[str, dict[str, tuple[float, str | None]]]] = {}
        if settings.limits is not None:
            self._take_in(_table(settings.limits))

    def of(self, series: str, unit: str | None) -> dict[str, float]:
        """The limits of a series by side, in `unit`."""
        limits = {side: getattr(self.settings, side) for side in SIDES}
        _, row = self._rows.get(_key(series), ("", {}))
        limits |= {side: value * _factor(stated, unit) for side, (value, stated) in row.items()}
        limits = {side: float(value) for side, value in limits.items() if value is not None}
        if not limits and self.settings.limits is not None:
            raise InputError(f"`limits` has no limit for {series}. Add a row, or give `upper`.")
        if limits.get("lower", -math.inf) >= limits.get("upper", math.inf):
            raise InputError(f"The lower limit of {series} is not below its upper limit.")
        return limits

    def others(self, names: list[str]) -> list[str]:
        """The series that have a row but are not among `names`."""
        keys = set(map(_key, names))
        return [name for key, (name, _) in self._rows.items() if key not in keys]

    def _take_in(self, table: pd.DataFrame) -> None:
        key = next((n for n in table if str(n).strip().lower() == "series"), table.columns[0])
        columns, values = {}, [n for n in table if n != key and "unit" not in _words(n).split()]
        for side, words in _COLUMNS.items():
            found = [n for n in values if re.search(rf"\b({words})", _words(n))]
            found = [n for n in found if side == "lower" or not re.search("lower|min", _words(n))]
            if len(found) > 1:
                raise InputError(
                    f"`limits` has several {side} limits: {', '.join(found)}. Keep one."
                )
            if found:
                columns[side] = found[0]
        if not columns:
            raise InputError(
                "`limits` needs the columns series and upper or lower, but has "
                f"{', '.join(map(str, table.columns[:10]))}."
            )
        units = {side: unit_in_header(str(column)) for side, column in columns.items()}
        holders = {side: unit_column(table, str(column)) for side, column in columns.items()}
        for row in table.dropna(subset=key).to_dict("records"):
            name = f"{row[key]:.15g}" if isinstance(row[key], float) else str(row[key]).strip()
            if _key(name) in self._rows:
                raise InputError(f"`limits` has two rows for {name}. Keep one.")
            given = {side: row[n] for side, n in columns.items() if not pd.isna(row[n])}
            self._rows[_key(name)] = (
                name,
                {
                    side: (_number(value, name), units[side] or _unit(row.get(holders[side])))
                    for side, value in given.items()
                },
            )


def _unit(cell: Any) -> str | None:
    return parse_unit(cell.strip()).name if isinstance(cell, str) and cell.strip() else None


def _factor(stated: str | None, unit: str | None) -> float:
    if stated is None or unit is None or stated == unit:
        return 1.0
    own, wanted = parse_unit(stated), parse_unit(unit)
    if own.is_rate != wanted.is_rate:
        raise InputError(f"`limits` is in {stated}, but must be in {unit}.")
    factor = amount_factor(own.amount_name, wanted.amount_name, "`limits`")
    return factor * own.factor / wanted.factor


def _table(source: Any) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source))
    if isinstance(source, pd.DataFrame):
        return read_table(source)
    sides = list(source.values()) if isinstance(source, Mapping) else []
    if not sides or not all(isinstance(own, Mapping) for own in sides):
        raise InputError('`limits` takes a table, or a mapping such as {"north": {"upper": 40}}.')
    return pd.DataFrame(sides).assign(series=list(source))


def _words(name: object) -> str:
    return str(name).lower().replace("_", " ").strip()


def _key(name: str) -> str | float:
    """A meter's number is the same with or without its leading zeros, which spreadsheets drop."""
    return float(name) if re.fullmatch(r"\d{1,15}", name) else name


def _number(value: Any, series: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"`limits` gives {value!r} for {series}, which is not a number.") from None
