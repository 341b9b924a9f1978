"""How a column of the user's table becomes numbers, the same way in training and prediction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from foreload.arrays import Floats

# Larger magnitudes are placeholders, not measurements, and would overflow float32 learners.
LARGEST = 1e30
UNSEEN = -1.0
DATE_PARTS = ("days since 1970", "month", "weekday", "hour")


@dataclass(frozen=True)
class Column:
    """One input or the target, taken from the table's column `source`.

    A category's value is its index in `levels`, or `UNSEEN`. A date gives the number `part`.
    Missing values are NaN.
    """

    source: str
    kind: Literal["number", "category", "date"] = "number"
    levels: tuple[str, ...] = ()
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.source} ({self.part})" if self.part else self.source

    def typed_levels(self) -> np.ndarray:
        """The levels as numbers or truth values, if all of them spell one; otherwise as text."""
        if set(self.levels) == {"False", "True"}:
            return np.array(self.levels) == "True"
        text = np.array(self.levels, dtype=object)
        values = pd.to_numeric(text, errors="coerce")
        return values if tuple(map(_label, values)) == self.levels else text

    def values(self, cells: pd.Series) -> Floats:
        """The cells as numbers."""
        if self.kind == "number":
            return numbers(cells)
        if self.kind == "date":
            return _date_part(cells, self.part)
        codes, distinct = pd.factorize(cells)
        known = {_key(level): float(code) for code, level in enumerate(self.levels)}
        known[""] = np.nan
        # The last entry serves the code -1, which pandas gives to missing cells.
        return np.array([*(known.get(_key(cell), UNSEEN) for cell in distinct), np.nan])[codes]


def numbers(cells: pd.Series) -> Floats:
    """Cells as floats; NaN for what is not a finite number."""
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def level_counts(cells: pd.Series) -> dict[str, int]:
    """Rows in each category, most common first, under its most common spelling.

    Spellings that differ in case, outer spaces or number format (1, 1.0, True) are one category.
    """
    spellings: dict[str, str] = {}
    counts: dict[str, int] = {}
    for cell, count in cells.astype(object).value_counts().items():
        if key := _key(cell):
            level = spellings.setdefault(key, _label(cell))
            counts[level] = counts.get(level, 0) + count
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def ordered(levels: list[str]) -> tuple[str, ...]:
    """Levels in the order a person expects: by value if they are numbers, else alphabetical."""
    try:
        return tuple(sorted(levels, key=float))
    except ValueError:
        return tuple(sorted(levels, key=str.casefold))


def _label(cell: object) -> str:
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip()


def _key(cell: object) -> str:
    text = _label(cell).casefold()
    text = {"false": "0", "true": "1"}.get(text, text)
    try:
        # A code such as 07 is read as a number from a file in which no cell holds a letter.
        return str(int(text)) if text.isdecimal() else _label(float(text))
    except ValueError:
        return text


def _date_part(cells: pd.Series, part: str) -> Floats:
    if not pd.api.types.is_datetime64_any_dtype(cells):
        return np.full(len(cells), np.nan)
    times = cells.dt.tz_localize(None)
    parts = (
        (times - pd.Timestamp("1970-01-01").as_unit("s")) / pd.Timedelta(days=1),
        times.dt.month,
        times.dt.day_of_week + 1,
        times.dt.hour + times.dt.minute / 60,
    )
    return parts[DATE_PARTS.index(part)].to_numpy(dtype=float, na_value=np.nan)
