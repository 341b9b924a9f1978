"""The largest input that Foreload takes. Each limit is checked before the memory is spent."""

from foreload.errors import LimitError

_FEWER = "Split the input, or export fewer"
LIMITS = {
    "bytes": (2 * 10**9, "bytes of text and workbooks, unpacked", "Use Parquet."),
    "files": (100_000, "files in one source", "Join them into fewer files."),
    "rows": (200_000_000, "rows in one source", f"{_FEWER} rows."),
    "columns": (20_000, "columns in one table", f"{_FEWER} columns."),
    "series": (100_000, "series in one source", "Check that `series` names the meter column."),
    "sheet": (100_000_000, "cells in one sheet", "Delete the stray cells beyond the table."),
    "nesting": (64, "levels of nesting in XML or JSON", "Export the readings alone."),
    "years": (200, "years in one series", "Correct or remove the stray date."),
    "intervals": (20_000_000, "intervals in one series", "Correct any stray date, or shorten it."),
    "cells": (1_000_000_000, "grid values in one source", f"{_FEWER} series or columns."),
    "horizon": (200_000, "intervals in one horizon", "Shorten `horizon`, or use `resample`."),
}


def check(limit: str, found: float, subject: str = "The input") -> None:
    """Raise `LimitError` if `found` is past the named limit."""
    most, counted, remedy = LIMITS[limit]
    if found > most:
        message = f"{subject} is past the limit of {most:,} {counted}. {remedy}"
        raise LimitError(message, limit=limit, most=most)
