"""The rows of a table of events. Times stay text, as a bare date there means a whole day."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

import numpy as np

from foreload.data.findings import collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.figures import FigureReader
from foreload.data.sources.loading import load
from foreload.data.sources.table import cell_text
from foreload.data.timing.dates import readings_of
from foreload.data.timing.instants import NO_TIME
from foreload.errors import InputError

_COLUMNS = ("start", "end", "action", "value", "series", "note")
_SYNONYMS = {"from": "start", "to": "end", "until": "end", "meter": "series", "comment": "note"}
_LAYOUT = "It needs the columns start and action, and may have end, value, series and note."


def event_rows(source: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Where each row that is not empty stands, and its cells as the fields of an event."""
    with collecting() as findings:
        table = load(source, ReadOptions(), findings)
        if not len(table):
            return
        folded = {name.strip().casefold(): name for name in table.columns}
        names = {_SYNONYMS.get(key, key): name for key, name in folded.items()}
        if missing := [key for key in ("start", "action") if key not in names]:
            raise InputError(f"The events have no column {missing[0]}. {_LAYOUT}")
        if unknown := [key for key in names if key not in _COLUMNS]:
            raise InputError(f"The events' column {unknown[0]!r} means nothing here. {_LAYOUT}")
        values = np.full(len(table), np.nan)
        if "value" in names:
            values = FigureReader(table, None, findings).checked(names["value"])
    columns = {key: table.columns[name].to_pylist() for key, name in names.items()}
    for row, value in enumerate(values.tolist()):
        cells = {key: column[row] for key, column in columns.items()}
        # A spreadsheet holds a date as its midnight.
        ends = {key: cells[key] for key in ("start", "end") if cells.get(key)}
        if all(isinstance(end, datetime) and end.time() == time.min for end in ends.values()):
            cells |= {key: end.date() for key, end in ends.items()}
        text = {key: cell_text(cells.get(key)).strip() for key in _COLUMNS}
        if any(text.values()):
            yield (
                f"Events, {table.where(row)}",
                {
                    "start": _iso(text["start"]),
                    "end": _iso(text["end"]) or None,
                    "action": text["action"].casefold(),
                    "value": None if np.isnan(value) else value,
                    "series": text["series"] or None,
                    "note": text["note"],
                },
            )


def _iso(text: str) -> str:
    """`30.03.2025 8:00` in ISO 8601. A date that reads both ways is left, to be refused."""
    parts = re.fullmatch(r"(\d\d?[./-]\d\d?[./-]\d{4}|\d{4}[/-]\d\d?[/-]\d\d?)(?: (\S+))?", text)
    if parts is None:
        return text
    day_first, month_first, _ = readings_of(parts[1])
    days = {day_first, day_first if "." in parts[1] else month_first} - {NO_TIME}
    if len(days) != 1:
        return text
    day = np.datetime_as_string(np.datetime64(days.pop(), "us"), "D")
    return f"{day} {re.sub(r'^(?=[0-9]:)', '0', parts[2])}" if parts[2] else str(day)
