"""Which series sum to which."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, starmap
from typing import Any

from foreload.errors import InputError
from foreload.wording import listed, quoted

Totals = Mapping[str, tuple[str, ...]]
"""For each total, the series at the bottom that sum to it."""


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
            from foreload.data.hierarchy_tables import hierarchy_rows

            links += starmap(Link, hierarchy_rows(item))
        else:
            raise InputError("`hierarchy` takes a file (in Python, also a frame or a dict).")
    return tuple(links)


def totals_of(links: Sequence[Link]) -> Totals:
    """The totals, each after those that it holds. Refuses cycles and parts counted twice."""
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
