"""JSON that holds a table as rows or as columns, at any depth."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

from foreload.data import limits
from foreload.data.findings import Findings
from foreload.data.formats.xml_documents import read_document
from foreload.data.sources.header import with_titles
from foreload.data.sources.table import Table, cell_text, column_of
from foreload.errors import InputError
from foreload.wording import listed

Path = tuple[str, ...]  # The keys that lead to a value.
Row = dict[Path, Any]

_EARLIEST_EPOCH = 1e8  # Unix seconds in 1973.


def read_json(text: str, origin: str, findings: Findings) -> Table:
    """The largest table in the document. The values that stand beside it become its titles."""
    document, reader = _document(text, origin), _Flattener(origin)
    if 'MarketDocument"' in text:  # ENTSO-E's schema, as data hubs serve it.
        root = _as_element("MarketDocument", document, 0, origin)
        if root.find(".//TimeSeries/Period/Point") is not None:
            documents = [e for e in root.iter() if e.find("TimeSeries") is not None]
            root[:] = [child for one in documents for child in one]
            return read_document(root, origin)
    rows, facts = reader.table(document, 0)
    if not rows and facts:
        rows, facts = [facts], {}
    if reader.left_out:
        names = list(reader.left_out)
        findings.note("skipped-tables", f"In {origin}, passed over {listed(names)}.", tables=names)
    paths = list(dict.fromkeys(path for row in rows for path in row))
    limits.check("columns", len(paths), origin)
    limits.check("cells", len(paths) * len(rows), origin)
    uses = Counter(path[-1] for path in paths)
    names = [" ".join(path) if uses[path[-1]] > 1 else path[-1] for path in paths]
    if "column 1" in names:  # Rows were lists. Their time comes first or, in some, last.
        first, second = (rows[0].get((f"column {number}",)) for number in (1, 2))
        names[
            names.index(
                "column 2"
                if _is_epoch(second) > _is_epoch(first) and not isinstance(first, str)
                else "column 1"
            )
        ] = "time"
    table = Table.of(names, [column_of([row.get(path) for row in rows]) for path in paths], origin)
    return with_titles(table, [f"{path[-1]}: {cell_text(value)}" for path, value in facts.items()])


def _document(text: str, origin: str) -> Any:
    lines = text.strip().splitlines()
    one_per_line = len(lines) > 1 and all(re.fullmatch(r"\{.*\}\s*", line) for line in lines[:2])
    try:
        return json.loads(f"[{','.join(filter(str.strip, lines))}]" if one_per_line else text)
    except RecursionError:
        return limits.check("nesting", float("inf"), origin)
    except ValueError as error:
        raise InputError(f"{origin} is damaged JSON ({error}). Export it again.") from None


def _as_element(tag: str, node: Any, depth: int, origin: str) -> Element:
    """The XML that `node` stands for: a list is a repeated element."""
    limits.check("nesting", depth, origin)
    element = Element(tag)
    if not isinstance(node, dict | list):
        element.text = None if node is None else str(node)
        return element
    for key, value in node.items() if isinstance(node, dict) else [("item", node)]:
        items = value if isinstance(value, list) else [value]
        element.extend([_as_element(key, item, depth + 1, origin) for item in items])
    return element


@dataclass
class _Flattener:
    origin: str
    left_out: dict[str, None] = field(default_factory=dict)

    def table(self, node: Any, depth: int) -> tuple[list[Row], Row]:
        """The rows within `node`, and the single values that hold for them all."""
        limits.check("nesting", depth, self.origin)
        if isinstance(node, list):
            if len(node) == 1 and not _is_flat(node) and not _is_flat(node[0]):
                return self.table(node[0], depth + 1)
            return [row for item in node for row in self._rows(item, depth + 1)], {}
        if not isinstance(node, dict):
            return [], {("value",): node}
        if _is_keyed_by_time(node):
            rows = ((key, self._rows(value, depth + 1)) for key, value in node.items())
            return [{("time",): key} | row for key, found in rows for row in found], {}
        return self._largest(dict(self._leaves(node, (), depth)), depth)

    def _rows(self, item: Any, depth: int) -> list[Row]:
        if isinstance(item, list) and _is_flat(item):
            return [{(f"column {at + 1}",): value for at, value in enumerate(item)}]
        rows, facts = self.table(item, depth)
        return [facts | row for row in rows] or [facts]

    def _leaves(self, node: dict[str, Any], path: Path, depth: int) -> Iterator[tuple[Path, Any]]:
        limits.check("nesting", depth + len(path), self.origin)
        for key, value in node.items():
            if isinstance(value, dict) and not _is_keyed_by_time(value):
                yield from self._leaves(value, (*path, key), depth)
            elif named := _named_columns(value):
                yield from (((*path, name), column) for name, column in named.items())
            else:
                yield (*path, key), value

    def _largest(self, leaves: Row, depth: int) -> tuple[list[Row], Row]:
        facts = {path: v for path, v in leaves.items() if not isinstance(v, list | dict)}
        columns: dict[object, dict[Path, Any]] = defaultdict(dict)
        alike: dict[object, dict[Path, list[Row]]] = defaultdict(dict)
        for path, value in leaves.items():
            if path in facts or not value:
                continue
            if not _is_flat(value):
                rows, shared = self.table(value, depth + len(path))
                rows = _named([shared | row for row in rows] or [shared], path, leaves)
                alike[frozenset(rows[0])][path] = rows
            elif isinstance(value, dict):
                columns[path[:-1]][path] = value
            elif len(value) > 1 or depth == 0:
                columns[path[:-1], len(value)][path] = value
        tables = {next(iter(group)): _side_by_side(group) for group in columns.values()}
        tables |= {next(iter(group)): _as_channels(group) for group in alike.values()}
        if not tables:
            return [], facts
        largest = max(tables, key=lambda path: len(tables[path]) * len(tables[path][0]))
        others = (path for path in tables if path != largest and len(tables[path]) > 10)
        self.left_out |= dict.fromkeys(".".join(path) for path in others)
        return tables[largest], facts


def _is_flat(node: Any) -> bool:
    values = node.values() if isinstance(node, dict) else node
    return not any(isinstance(value, list | dict) for value in values)


def _is_epoch(value: Any) -> bool:
    return isinstance(value, int | float) and value >= _EARLIEST_EPOCH


def _is_keyed_by_time(node: dict[str, Any]) -> bool:
    """Or by row number, as pandas writes a frame."""
    return bool(node) and all(re.fullmatch(r"\d[\d\W_TZ]*", key) for key in node)


def _named_columns(node: Any) -> dict[str, list[Any]]:
    """The columns in a list such as charts take: [{"name": "load", "data": [1, 2]}]."""
    columns = {}
    for item in node if isinstance(node, list) else ():
        values = item.values() if isinstance(item, dict) else ()
        lists = [value for value in values if isinstance(value, list)]
        if len(lists) != 1 or not _is_flat(lists[0]) or not isinstance(item.get("name"), str):
            return {}
        columns[item["name"]] = lists[0]
    return columns


def _named(rows: list[Row], path: Path, leaves: Row) -> list[Row]:
    """Rows that were lists, under the names and with the index that stand beside them."""
    names, index = (leaves.get((*path[:-1], key)) for key in ("columns", "index"))
    if not isinstance(names, list) or len(names) != len(rows[0]) or not _is_flat(names):
        return rows
    rows = [{(str(n),): v for n, v in zip(names, row.values(), strict=False)} for row in rows]
    if isinstance(index, list) and len(index) == len(rows) and index[0] != 0:
        return [{("time",): time} | row for time, row in zip(index, rows, strict=True)]
    return rows


def _side_by_side(columns: dict[Path, Any]) -> list[Row]:
    first = next(iter(columns.values()))
    if isinstance(first, list):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    timed = max(map(len, keys)) > 7
    index = [{("time",): key} if timed else {} for key in keys]
    return [
        row | {path: column.get(key) for path, column in columns.items()}
        for key, row in zip(keys, index, strict=True)
    ]


def _as_channels(lists: dict[Path, list[Row]]) -> list[Row]:
    """Lists of like rows under several keys are several meters or channels."""
    if len(lists) == 1:
        return next(iter(lists.values()))
    return [{("channel",): " ".join(path)} | row for path, rows in lists.items() for row in rows]
