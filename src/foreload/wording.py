"""Numbers and times as a person reads them, on a page or in a terminal."""

import math
from datetime import datetime
from numbers import Integral, Real

import pandas as pd

MISSING = "–"


def decimals_for(size: float, digits: int = 4) -> int:
    """Decimal places that show `digits` significant digits of a number of this size."""
    if not size or not math.isfinite(size):
        return 0
    return min(max(digits - 1 - math.floor(math.log10(abs(size))), 0), 12)


def number(value: float, unit: str | None = None, digits: int = 4) -> str:
    """`31,204 MW` or `0.8312`: never an exponent, and whole digits are never rounded away."""
    if not math.isfinite(value):
        return MISSING
    return f"{value:z,.{decimals_for(value, digits)}f} {unit or ''}".rstrip()


def percent(share: float, decimals: int = 0) -> str:
    """`0.8` as `80%`."""
    return f"{share:z.{decimals}%}" if math.isfinite(share) else MISSING


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 day`, `1,200 days`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def day(time: datetime, with_year: bool = True) -> str:
    """`Mon 3 Mar 2025`."""
    return f"{time:%a} {time.day} {time:%b}" + f" {time.year}" * with_year


def moment(time: datetime) -> str:
    """`Mon 3 Mar 2025, 18:00`."""
    return f"{day(time)}, {time:%H:%M}"


def cells(column: pd.Series, spec: str | None = None) -> list[str]:
    """A table column as text. Numbers follow the format `spec`, or share their decimal places."""
    if spec is None and pd.api.types.is_float_dtype(column):
        sizes = column.abs()
        spec = f"z,.{decimals_for(sizes[sizes > 0].median(), 3)}f"
    return [_cell(value, spec) for value in column]


def _cell(value: object, spec: str | None) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return format(value, spec) if spec else moment(value)
    if isinstance(value, Real):
        if spec or isinstance(value, Integral):
            return format(value, spec or ",")
        return number(float(value))
    return str(value)
