"""Tables stacked in one file or sheet, each under a header of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa

from foreload.data.findings import Findings
from foreload.data.sources.header import cell_kind, has_stamps
from foreload.data.sources.table import TEXT, Table, cell_text, sample
from foreload.wording import counted

_FEWEST_ROWS = 3  # Fewer, above the first table, are facts about it.
_CHANGED_SHARE = 0.1  # A block that changes more of an earlier one's rows is another channel.
_DATED = re.compile(r"\d\d[-/.:]\d\d|\b(19|20)\d\d\b")


def block_starts(rows: Sequence[Sequence[str]]) -> list[int]:
    """The index of the first row of each block, its titles included."""
    starts, last_data, count = [0], -1, 0
    header: list[str] | None = None
    pending: list[str] | None = None
    for index, row in enumerate(rows):
        cells = [cell.strip() for cell in row if cell.strip()]
        if cells != header and _is_data(cells):
            again = pending and header and pending[0] == header[0]
            if pending and count and (count >= _FEWEST_ROWS or len(starts) > 1 or again):
                starts.append(last_data + 1)
            if pending:
                header, count = pending, 0
            last_data, count, pending = index, count + 1, None
        elif len(cells) > 1 and (cells == header or _is_header(cells, row)):
            pending = cells
    return starts


def combined(blocks: list[Table], origin: str, findings: Findings) -> list[Table]:
    """The blocks that have the largest one's time column, with a column `channel` if they clash."""
    if len(blocks) == 1:
        return blocks
    dated = [block for block in blocks if has_stamps(block)] or blocks
    largest = max(dated, key=len)
    time = _columns_of(largest, "stamp")[:1]
    dated = [_with_time_as_in(largest, block) for block in dated]
    kept = [block for block in dated if all(name in block.columns for name in time)]
    if others := len(blocks) - len(kept):
        findings.note(
            "skipped-tables",
            f"In {origin}, passed over {counted(others, 'table')} with other columns.",
            count=others,
        )
    names = _channel_names(kept)
    if len(set(names)) > 1:
        findings.note(
            "stacked-channels",
            f"{origin} holds {len(set(names))} blocks for the same times: each is a series.",
            series=list(dict.fromkeys(names)),
        )
        labels = (pa.repeat(pa.scalar(n, TEXT), len(b)) for n, b in zip(names, kept, strict=True))
        key = "channel" if all("channel" not in block.columns for block in kept) else "block"
        kept = [replace(b, columns=b.columns | {key: c}) for b, c in zip(kept, labels, strict=True)]
    # What stands at the top of the file, such as its UTC offset, holds for all of it.
    top = blocks[0]
    return [replace(b, titles=top.titles + b.titles, units=top.units | b.units) for b in kept]


def _with_time_as_in(largest: Table, block: Table) -> Table:
    """A block of the same shape is another channel, though its time column is called otherwise."""
    own, usual = (_columns_of(table, "stamp") for table in (block, largest))
    if len(own) != 1 or len(usual) != 1 or len(block.columns) != len(largest.columns):
        return block
    firsts = (cell_text(t.columns[n[0]][0].as_py()) for t, n in ((block, own), (largest, usual)))
    if usual[0] in block.columns or len({re.sub(r"\d+", "0", cell) for cell in firsts}) > 1:
        return block
    renamed = {usual[0] if name == own[0] else name: c for name, c in block.columns.items()}
    return replace(block, columns=renamed)


def _is_data(cells: list[str]) -> bool:
    kinds = set(map(cell_kind, cells[:12]))
    return "stamp" in kinds and "number" in kinds


def _is_header(cells: list[str], row: Sequence[str]) -> bool:
    return len(cells) * 2 > len(row) and all(cell_kind(cell) == "text" for cell in cells)


def _columns_of(block: Table, kind: str) -> list[str]:
    def usual_kind(column: pa.Array) -> str:
        kinds = Counter(cell_kind(cell_text(c).strip()) for c in sample(column, 9).to_pylist())
        return kinds.most_common(1)[0][0] if kinds else ""

    return [name for name, column in block.columns.items() if usual_kind(column) == kind]


def _channel_names(blocks: list[Table]) -> list[str]:
    """One name for all if no block clashes with another. Else their own titles, or numbers."""
    titles = _own_titles(blocks)
    if not any(_repeat_numbers(blocks, [""] * len(blocks))):
        return [""] * len(blocks)
    repeats = _repeat_numbers(blocks, titles)
    numbered = {title for title, repeat in zip(titles, repeats, strict=True) if repeat}
    return [
        f"{title or 'block'} {repeat + 1}" if title in numbered or not title else title
        for title, repeat in zip(titles, repeats, strict=True)
    ]


def _own_titles(blocks: list[Table]) -> list[str]:
    """Each block's last title line that not all share. One without titles goes on as before."""
    lines = [
        [line for line in block.titles if re.search(r"\w", line) and not _DATED.search(line)]
        for block in blocks
    ]
    titled = list(filter(None, lines))
    # The first block also has the file's titles, which say nothing of it.
    depth = max(map(len, titled[1:]), default=0)
    own = [[t for t in some[-depth:] if not all(t in other for other in titled)] for some in lines]
    names = [some[-1] if some and depth else "" for some in own]
    for earlier, later in pairwise(range(len(names))):
        names[later] = names[later] if lines[later] else names[earlier]
    return names


def _repeat_numbers(blocks: list[Table], titles: list[str]) -> list[int]:
    """For each block, how many earlier channels of its title have other values at its times."""
    channels: dict[str, list[dict[object, object]]] = defaultdict(list)
    found = []
    for block, title in zip(blocks, titles, strict=True):
        numeric = _columns_of(block, "number")
        labels = [block.columns[n].to_pylist() for n in _columns_of(block, "stamp")]
        keys = list(zip(*labels, strict=True))
        values: dict[object, object] = {
            (name, key): value
            for name in numeric
            for key, value in zip(keys, block.columns[name].to_pylist(), strict=False)
        }
        earlier = channels[title]
        fits = (at for at, other in enumerate(earlier) if not _clashes(values, other))
        found.append(next(fits, len(earlier)))
        if found[-1] == len(earlier):
            earlier.append({})
        earlier[found[-1]] |= values
    return found


def _clashes(values: dict[object, object], earlier: dict[object, object]) -> bool:
    shared = [key for key in values if key in earlier]
    changed = sum(values[key] != earlier[key] for key in shared)
    return len(shared) * 2 > min(len(values), len(earlier)) and changed > _CHANGED_SHARE * len(
        shared
    )
