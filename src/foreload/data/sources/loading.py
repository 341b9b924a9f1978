"""One table from a source of any kind."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreload.data import limits
from foreload.data.findings import Findings, about_weather
from foreload.data.formats.nem12 import latest_versions
from foreload.data.options import ReadOptions
from foreload.data.sources.files import FileReader
from foreload.data.sources.frames import Selection, is_frame, read_frame
from foreload.data.sources.sql import is_url, read_query
from foreload.data.sources.table import Table, join
from foreload.data.sources.text import codec_name
from foreload.errors import InputError


@dataclass(frozen=True, eq=False)
class Loaded:
    """A source that has been parsed already, with what was found on the way."""

    table: Table
    findings: Findings


def load(
    source: Any,
    options: ReadOptions,
    findings: Findings,
    selection: Selection | None = None,
    code_page: str | None = None,
) -> Table:
    """The rows of a path, open file, frame or database URL, or of a list of these in its order."""
    if isinstance(source, Loaded):
        findings.notes += source.findings.notes
        findings.questions += source.findings.questions
        return source.table
    reader = FileReader(options, findings, selection, code_page)
    sources = source if isinstance(source, list | tuple) else [source]
    limits.check("files", len(sources))
    tables = [table for part in sources for table in _tables(part, reader)]
    filled = [table for table in tables if len(table)]
    if empty := [table.origins[0] for table in tables if not len(table)]:
        if filled and selection is None:
            findings.note("empty-files", f"No rows in {', '.join(empty[:5])}.", files=empty)
        elif not filled:
            return tables[0]
    return latest_versions(join(filled)) if filled else Table.of([], [], "the source")


def load_weather(source: Any, options: ReadOptions, findings: Findings) -> Table:
    """A weather file that is not Unicode is taken to be in the load's code page."""
    named = codec_name(options.encoding or "utf-8")
    code_page = None if named.startswith("utf") else named
    with about_weather(findings, options) as own:
        return load(source, options.for_weather(), own, code_page=code_page)


def is_on_disk(source: Any) -> bool:
    """Whether a source names a file or folder that exists."""
    # Unlike `Path.exists`, this does not raise for a URL that is too long to be a path.
    return isinstance(source, str | os.PathLike) and os.path.exists(source)  # noqa: PTH110


def _tables(source: Any, reader: FileReader) -> Iterator[Table]:
    if is_frame(source):
        yield read_frame(source)
    elif is_url(source):
        yield read_query(source, reader.options.query)
    elif isinstance(source, str | os.PathLike) and str(source) and "\0" not in str(source):
        yield from reader.tables(Path(os.path.expanduser(source)))  # noqa: PTH111
    elif hasattr(source, "read"):
        data = source.read()
        limits.check("bytes", len(data))
        yield from reader.content(data.encode() if isinstance(data, str) else data, "the file")
    else:
        raise InputError(
            f"Cannot read this {type(source).__name__}. Give a path, a list of paths, a pandas or "
            "Polars frame, or a database URL."
        )
