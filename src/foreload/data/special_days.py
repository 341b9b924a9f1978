"""The user's own special days."""

import os
from collections.abc import Iterable
from datetime import date
from pathlib import Path

import numpy as np

from foreload.data.findings import collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.table import cell_text
from foreload.data.timing.dates import readings_of
from foreload.data.timing.instants import NO_TIME
from foreload.errors import InputError

_ISO = "Write one date on each row, as 2025-12-24."


def special_days(given: str | os.PathLike[str] | Iterable[object]) -> tuple[str, ...]:
    """ISO dates from dates, or from tables that hold a date on each row."""
    days: set[str] = set()
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        try:
            days.add(date.fromisoformat(str(item).split()[0].partition("T")[0]).isoformat())
        except (ValueError, IndexError):
            if not Path(str(item)).is_file():
                raise InputError(
                    f"`holidays` {str(item)!r} is neither a file nor a date such as 2025-12-24."
                ) from None
            days |= _from_file(Path(str(item)))
    return tuple(sorted(days))


def _from_file(path: Path) -> set[str]:
    with collecting() as findings:
        table = load(path, ReadOptions(), findings)
    dated = []
    for name, column in table.columns.items():
        # A list often has no header, so the column's name may be its first date.
        texts = [cell_text(cell).strip() for cell in (name, *column.to_pylist())]
        cells = {text: readings_of(text.removesuffix(" 00:00:00")) for text in texts if text}
        if any(set(orders) != {NO_TIME} for orders in cells.values()):
            dated.append((name, cells))
    if len(dated) != 1:
        raise InputError(f"{path} has {len(dated)} columns of dates. {_ISO}")
    name, cells = dated[0]
    for text, orders in list(cells.items()):
        if set(orders) == {NO_TIME}:
            if text != name.strip():
                raise InputError(f"{path} holds {text!r}, which is not a date. {_ISO}")
            del cells[text]
    whole = [days for days in zip(*cells.values(), strict=True) if NO_TIME not in days]
    if all("." in text for text in cells):  # Dates with points put the day first.
        whole = whole[:1]
    if len(set(whole)) != 1:
        raise InputError(f"The dates in {path} do not show if the day or month is first. {_ISO}")
    return set(np.datetime_as_string(np.array(whole[0], "datetime64[us]"), "D").tolist())
