"""Which series sum to which."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.wording import listed, quoted

Totals = Mapping[str, tuple[str, ...]]
"""For each total, the series at the bottom that sum to it."""

_TOTAL_COLUMNS = ("total", "parent")
_LAYOUT = "It needs a heading such as series,total and a row for each series and its total."


@dataclass(frozen=True)
class Link:
    """`part` is one of the series that sum to `total`."""

    part: str
    total: str


def read_hierarchy(given: Any) -> tuple[Link, ...]:
    """Links from a file, a frame, a mapping {total: parts}, links, or a list of these."""
    links: list[Link] = []
    for item in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(item, Link):
            links.append(item)
        elif isinstance(item, Mapping):
            for total, parts in item.items():
                if not isinstance(parts, list | tuple | set) or not parts:
                    raise InputError(f"Give the parts of {quoted(total)} as a list of names.")
                links += [Link(part, str(total)) for part in sorted(map(str, parts))]
        elif isinstance(item, str | os.PathLike) or hasattr(item, "columns"):
            links += _from_table(item)
        else:
            raise InputError("`hierarchy` takes a file (in Python, also a frame or a dict).")
    distinct = tuple(dict.fromkeys(links))
    totals_of(distinct)
    return distinct


def totals_of(links: Sequence[Link]) -> Totals:
    """Each total after those that it holds."""
    parts: dict[str, list[str]] = {}
    for link in links:
        parts.setdefault(link.total, []).append(link.part)
    try:
        ordered = [name for name in TopologicalSorter(parts).static_order() if name in parts]
    except CycleError as error:
        raise InputError(
            f"In the hierarchy, {quoted(error.args[1][0])} is a part of itself. "
            "Give each total a name of its own."
        ) from None
    totals: dict[str, tuple[str, ...]] = {}
    for total in ordered:
        bottom = sorted(name for part in parts[total] for name in totals.get(part, (part,)))
        if twice := [name for name, after in pairwise(bottom) if name == after]:
            raise InputError(
                f"In the hierarchy, {quoted(total)} counts {listed(twice, 3)} twice. "
                "List only its direct parts."
            )
        totals[total] = tuple(bottom)
    return totals


def members(totals: Totals) -> list[str]:
    """The totals, then the series at the bottom."""
    return [*totals, *sorted({name for bottom in totals.values() for name in bottom})]


def families(totals: Totals) -> list[Totals]:
    """The totals in groups that share no series, and so can be reconciled apart."""
    groups: dict[str, list[str]] = {}
    group_of: dict[str, str] = {}
    for total, bottom in totals.items():
        joined = sorted({group_of[name] for name in bottom if name in group_of})
        groups[total] = [*(held for group in joined for held in groups.pop(group)), total]
        group_of |= {name: total for held in groups[total] for name in totals[held]}
    return [{total: totals[total] for total in group} for group in groups.values()]


def _from_table(source: Any) -> Iterator[Link]:
    from foreload.data.sources.loading import load
    from foreload.data.sources.table import labels_of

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
                yield Link(part, total)


def _is_within(parts: list[str], totals: list[str]) -> bool:
    pairs = {pair for pair in zip(parts, totals, strict=True) if pair[0]}
    return len(pairs) == len(dict(pairs))
