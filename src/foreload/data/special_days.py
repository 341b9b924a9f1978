"""The user's own special days."""

import os
from collections.abc import Iterable
from datetime import date
from pathlib import Path

import pandas as pd

from foreload.errors import InputError


def special_days(given: str | os.PathLike[str] | Iterable[object]) -> tuple[str, ...]:
    """ISO dates from dates, or from files that hold a date on each row."""
    days: set[str] = set()
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        if Path(str(item)).is_file():
            days |= _from_file(Path(str(item)))
            continue
        try:
            days.add(date.fromisoformat(str(item)[:10]).isoformat())
        except ValueError:
            raise InputError(
                f"--holidays {str(item)!r} is neither a file nor a date such as 2025-12-24."
            ) from None
    return tuple(sorted(days))


def _from_file(path: Path) -> set[str]:
    found = pd.Series(path.read_text(errors="replace").splitlines()).str.extract(
        r"(\d{4}-\d\d-\d\d)"
    )
    if found[0].isna().all():
        raise InputError(f"{path} holds no dates. Write one on each row, as 2025-12-24.")
    return set(special_days(found[0].dropna()))
