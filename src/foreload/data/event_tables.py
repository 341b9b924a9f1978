"""The rows of a table of events. Times stay text, as a bare date there means a whole day."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

import numpy as np

from foreload.data.findings import collecting
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import cell_text, tidy
from foreload.data.timing.dates import is_date, readings_of
from foreload.data.timing.instants import NO_TIME
from foreload.errors import InputError

_COLUMNS = ("start", "end", "action", "value", "series", "note", "receiver")
_SYNONYMS = {"from": "start", "to": "end", "until": "end", "meter": "series", "comment": "note"}
_SYNONYMS |= dict.fromkeys(("notes", "comments", "remark", "remarks", "description"), "note")
_TIME = re.compile(r"(\w+\W+\w+\W+\d+)(?: (\d\S+))?")
_LAYOUT = (
    "It needs the columns start and action, and may have end, value, series, receiver and note."
)


def event_rows(source: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Where each row that is not empty stands, and its cells as the fields of an event."""
    with collecting() as findings:
        table = load(source, ReadOptions(), findings)
        if not len(table):
            return
        folded = {name.strip().casefold(): name for name in table.columns}
        names = {_SYNONYMS.get(key, key): name for key, name in folded.items()}
        names |= {key: name for key, name in folded.items() if key in _COLUMNS}
        if missing := [key for key in ("start", "action") if key not in names]:
            raise InputError(f"The events have no column {missing[0]}. {_LAYOUT}")
        if unknown := [key for key in names if key not in _COLUMNS]:
            raise InputError(f"The events' column {unknown[0]!r} means nothing here. {_LAYOUT}")
        values = np.full(len(table), np.nan)
        if "value" in names:
            values = NumberReader(table, None, findings).checked(names["value"])
    columns = {key: table.columns[name].to_pylist() for key, name in names.items()}
    rows: list[tuple[str, dict[str, Any]]] = []
    for row, value in enumerate(values.tolist()):
        cells = {key: column[row] for key, column in columns.items()}
        # A spreadsheet holds a date as its midnight.
        ends = {key: cells[key] for key in ("start", "end") if cells.get(key)}
        if all(isinstance(end, datetime) and end.time() == time.min for end in ends.values()):
            cells |= {key: end.date() for key, end in ends.items()}
        text = {key: tidy(cell_text(cells.get(key))) for key in _COLUMNS}
        if any(text.values()):
            fields = {
                "start": text["start"],
                "end": text["end"] or None,
                "action": text["action"].casefold(),
                "value": None if np.isnan(value) else value,
                "series": text["series"] or None,
                "note": text["note"],
                "receiver": text["receiver"] or None,
            }
            rows.append((f"Events, {table.where(row)}", fields))
    _make_times_iso([fields for _, fields in rows])
    yield from rows


def _make_times_iso(rows: list[dict[str, Any]]) -> None:
    """Write `30.03.2025 8:00` in ISO 8601, in the order of day and month that all dates allow.

    A date that still reads both ways is left, to be refused.
    """
    cells = [
        (row, key, parts)
        for row in rows
        for key in ("start", "end")
        if (parts := _TIME.fullmatch(row[key] or "")) and is_date(parts[1])
    ]
    readings = np.array([readings_of(parts[1]) for *_, parts in cells], np.int64).reshape(-1, 3)
    fitting = (readings != NO_TIME).all(axis=0)
    for (row, key, parts), orders in zip(cells, readings, strict=True):
        days = set(orders[fitting] if fitting.any() else orders) - {NO_TIME}
        if re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", parts[1]):  # Dates with points put the day first.
            days = {orders[0]} - {NO_TIME}
        if len(days) == 1:
            day = np.datetime_as_string(np.datetime64(int(days.pop()), "us"), "D")
            row[key] = f"{day} {re.sub(r'^(?=[0-9]:)', '0', parts[2])}" if parts[2] else str(day)
