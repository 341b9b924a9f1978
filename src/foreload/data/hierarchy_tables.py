"""The rows of a table that says which series sum to which."""

from collections.abc import Iterator
from typing import Any

from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.table import labels_of
from foreload.errors import InputError

_TOTAL_COLUMNS = ("total", "parent")
_LAYOUT = "It needs a heading such as series,total and a row for each series and its total."


def hierarchy_rows(source: Any) -> Iterator[tuple[str, str]]:
    """Each part and the total that holds it, from a file or frame with a column for each level."""
    where = "The hierarchy" if hasattr(source, "columns") else str(source)
    columns = {}
    for name, column in load(source, ReadOptions(), Findings()).columns.items():
        codes, labels = labels_of(column)
        if any(labels):
            columns[name] = [labels[code] for code in codes]
    if len(columns) < 2 or any(name in cells for name, cells in columns.items()):
        raise InputError(f"{where} is not a hierarchy. {_LAYOUT}")
    # From the finest level to the coarsest, which has the fewest names.
    levels = sorted(columns, key=lambda name: -len(set(columns[name]) - {""}))
    if named := [name for name in levels if name.casefold() in _TOTAL_COLUMNS]:
        levels = [*(name for name in levels if name != named[0]), named[0]]
    for rank, level in enumerate(levels[1:], 1):
        totals = columns[level]
        finer = [columns[name] for name in reversed(levels[1:rank])]
        # A level that cuts across another, as a tariff does across regions, does not hold it.
        inner = [cells for cells in finer if _is_within(cells, totals)] + [columns[levels[0]]]
        for row, total in enumerate(totals):
            if total and (part := next((cells[row] for cells in inner if cells[row]), None)):
                yield part, total


def _is_within(parts: list[str], totals: list[str]) -> bool:
    pairs = {pair for pair in zip(parts, totals, strict=True) if pair[0]}
    return len(pairs) == len(dict(pairs))
