"""Numbers, times and names as a person reads them, on a page or in a terminal."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from numbers import Integral, Real
from statistics import median
from typing import TYPE_CHECKING

from foreload.notes import Note

if TYPE_CHECKING:
    import pandas as pd

MISSING = "–"


class Displayed:
    """A result that prints as one line, and that a notebook shows as a table."""

    def _overview(self) -> "tuple[str, pd.DataFrame]":
        """What it is in a few words, and its main table."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._overview()[0]}>"

    def _repr_html_(self) -> str:
        title, table = self._overview()
        return f"<p>{html.escape(title)}</p>{table.to_html(index=False, max_rows=20)}"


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


def joined(texts: Iterable[str], most: int = 8) -> str:
    """`a, b and 7 more`."""
    texts = list(texts)
    return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)


def quoted(text: object) -> str:
    """A user's text for a message: on one line, without control characters, of bounded length."""
    text = str(text)
    return repr(text if len(text) <= 100 else text[:97] + "...")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, quoted and cut short."""
    return joined(map(quoted, names), most)


def by_series(lines: Mapping[str, Sequence[str]]) -> list[str]:
    """Lines that hold for every series once, then the others under their series' names."""
    first = next(iter(lines.values()), ())
    shared = [line for line in first if all(line in own for own in lines.values())]
    rest = [(name, line) for name, own in lines.items() for line in own if line not in shared]
    return shared + [_about(name, line) for name, line in rest]


def _about(series: str, line: str) -> str:
    text = f"{series}: {line}"
    if not isinstance(line, Note):
        return text
    return Note(line.code, text, line.severity, **line.fields | {"series": series})


def day(time: datetime, with_year: bool = True) -> str:
    """`Mon 3 Mar 2025`."""
    return f"{time:%a} {time.day} {time:%b}" + f" {time.year}" * with_year


def dates(first: datetime, last: datetime) -> str:
    """`3 to 9 Mar 2025`, or the one day."""
    if first.date() == last.date():
        return day(first)
    start = f" {first:%b}" * ((first.year, first.month) != (last.year, last.month))
    start += f" {first.year}" * (first.year != last.year)
    return f"{first.day}{start} to {last.day} {last:%b %Y}"


def time_of_day(time: datetime) -> str:
    """`18:00`. One that comes twice, as the clocks go back, has its offset: `02:00+01:00`."""

    def offset(later: float) -> float:
        there = datetime.fromtimestamp(time.timestamp() + later, time.tzinfo).utcoffset()
        return there.total_seconds() if there else 0

    back = offset(-10_800) - offset(10_800) if time.tzinfo else 0
    twice = back > 0 and offset(-back) != offset(back)
    return f"{time:%H:%M}" + (f"{time:%z}"[:3] + ":" + f"{time:%z}"[3:5] if twice else "")


def moment(time: datetime) -> str:
    """`Mon 3 Mar 2025, 18:00`."""
    return f"{day(time)}, {time_of_day(time)}"


def cells(column: "pd.Series", spec: str | None = None) -> list[str]:
    """A table column as text. Numbers follow the format `spec`, or share their decimal places."""
    if spec is None and column.dtype.kind == "f":
        sizes = [abs(value) for value in column.dropna().tolist() if value]
        spec = f"z,.{decimals_for(median(sizes or [0]), 3)}f"
    return [
        MISSING if blank else _cell(value, spec)
        for value, blank in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _cell(value: object, spec: str | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return format(value, spec) if spec else moment(value)
    if isinstance(value, Real):
        if spec or isinstance(value, Integral):
            return format(value, spec or ",")
        return number(float(value))
    return str(value)


def encodable(text: str) -> str:
    """A file's name may hold bytes that are no text, which a database, log or mail would refuse."""
    return text.encode(errors="replace").decode()
