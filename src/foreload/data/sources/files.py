"""Files, folders and archives. A file's kind is told by its first bytes, never by its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from foreload.data import limits
from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.sources.frames import Selection, read_parquet
from foreload.data.sources.header import has_stamps
from foreload.data.sources.table import TEXT, Table, tidy
from foreload.data.sources.text import read_text
from foreload.data.sources.workbook import check_extent, read_workbook
from foreload.data.vocabulary import Words, fold, month_number
from foreload.errors import InputError
from foreload.wording import counted, listed

_DATA_FILE = re.compile(r"\.(csv|tsv|txt|dat|nem12|xls[xmb]?|ods|parquet|pq|gz|bz2|xz|zip)$", re.I)
_DOCUMENT = re.compile(r"\.(xml|json|jsonl|ndjson|edi)$", re.IGNORECASE)
_NOTES = Words("meta metadat* metadon* notes info legend* description beschreibung lisez_moi leame")
_NOT_DATA = re.compile(r"[._]|~\$|(read ?me|licen[cs]e)\b", re.IGNORECASE)
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_DEEPEST_ARCHIVE = 3
_CHUNK_BYTES = 2**24
_UNMEASURED_BYTES = 2**28  # A packed file that gives more is measured before it is held.
MANY_PARTITIONS = 200


@dataclass
class FileReader:
    """Reads the files of one source, and counts their unpacked bytes against the limit."""

    options: ReadOptions
    findings: Findings
    selection: Selection | None = None
    code_page: str | None = None  # Of text that is not Unicode. Default: Windows-1252.
    spent: int = 0

    def tables(self, path: Path) -> Iterator[Table]:
        """The tables in a file, or in the files under a folder in the order of their names."""
        try:
            if not path.is_dir():
                yield from self._file(path, path.name)
                return
            files = self._selected_partitions(path)
            if not files:
                found = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
                files = self._data_files(found, str(path))
            yield from self._without_notes([t for f in files for t in self._partition(path, f)])
        except OSError as error:
            # A database URL that was taken for a path may hold a password.
            shown = re.sub(r":.*@|(?i:password|pwd)=.*", "***", str(error.filename or path))
            raise InputError(f"Cannot read {shown}: {error.strerror}. Check the path.") from None

    def _selected_partitions(self, folder: Path) -> list[Path]:
        """The selected meters' files, if `folder` holds only a folder for each of many meters.

        To search all of those for each few meters would take the square of their number.
        """
        if not (self.selection and self.selection.keep):
            return []
        names = [entry.name for entry in os.scandir(folder) if not _NOT_DATA.match(entry.name)]
        pairs = [unquote(name).partition("=") for name in names]
        keys = {key for key, _, _ in pairs}
        if (
            len(names) < MANY_PARTITIONS
            or len(keys) > 1
            or not self.selection.key_among(list(keys))
        ):
            return []
        kept = set(self.selection.keep)
        own = [name for name, pair in zip(names, pairs, strict=True) if tidy(pair[2]) in kept]
        found = [f.relative_to(folder) for n in own for f in (folder / n).rglob("*") if f.is_file()]
        return replace(self, findings=Findings())._data_files(found, str(folder)) if found else []

    def _data_files(self, files: list[Any], place: str) -> list[Any]:
        visible = [file for file in files if not any(map(_NOT_DATA.match, file.parts))]
        data = [file for file in visible if _DATA_FILE.search(file.name)]
        data = data or [file for file in visible if _DOCUMENT.search(file.name)]
        data = [file for file in data if not _NOTES.within(file.stem)] or data
        data = data or (visible if len(visible) == 1 else [])
        limits.check("files", len(data), place)
        if not data:
            raise InputError(f"{place} holds no CSV, Excel, Parquet, XML or JSON file.")
        if others := sorted(set(visible) - set(data)):
            self.findings.note(
                "skipped-files", f"In {place}, passed over {listed(others, 5)}.", count=len(others)
            )
        if len(data) > 1:
            self.findings.note(
                "joined-files",
                f"Joined {counted(len(data), 'file')} in the order of their names.",
                count=len(data),
            )
        return sorted(data, key=_natural_order)

    def _without_notes(self, tables: list[Table]) -> Iterator[Table]:
        """A file with no times and none of the largest one's columns only describes the data."""
        largest = max(tables, key=lambda table: len(table) * len(table.columns), default=None)
        for table in tables:
            if largest is None or largest.columns.keys() & table.columns or has_stamps(table):
                yield table
            else:
                text = f"Passed over {table.origins[0]}, which holds no readings."
                self.findings.note("skipped-files", text, count=1)

    def _partition(self, folder: Path, file: Path) -> Iterator[Table]:
        """A file's tables, with a column for each folder above it that is named `column=value`."""
        pairs = [unquote(part).split("=", 1) for part in file.parts[:-1] if "=" in part]
        named = {name: tidy(value) for name, value in pairs}
        if self.selection and (key := self.selection.key_among(named)):
            if self.selection.keep is None:
                yield Table.of([key], [pa.array([named[key]], TEXT)], str(file))
            if named[key] not in (self.selection.keep or ()):
                return
        for table in self._file(folder / file, str(file)):
            added = {n: pa.repeat(pa.scalar(v, TEXT), len(table)) for n, v in named.items()}
            yield replace(table, columns=added | table.columns)

    def _file(self, path: Path, origin: str) -> Iterator[Table]:
        with path.open("rb") as file:
            if path.is_file() and file.peek(4).startswith(_PARQUET):
                yield read_parquet(path, origin, self.selection)
                return
            limits.check("bytes", self.spent + path.stat().st_size, origin)
            data = self._bounded(file, origin, path.stat().st_size)
        yield from self.content(data, origin)

    def content(self, data: bytes, origin: str, depth: int = 0) -> Iterator[Table]:
        """The tables in the bytes of a file of any kind."""
        unpacker = next((u for magic, u in _UNPACKERS.items() if data.startswith(magic)), None)
        if unpacker or data.startswith(_ZIP):
            if depth == _DEEPEST_ARCHIVE:
                raise InputError(f"{origin} is packed too many times over. Unpack it first.")
            try:
                if unpacker:
                    yield from self.content(self._unpack(data, unpacker, origin), origin, depth + 1)
                else:
                    yield from self._archive(data, origin, depth)
            except _DAMAGED:
                raise InputError(
                    f"{origin} is damaged, cut short or locked with a password. Export it again."
                ) from None
        elif data.startswith(_PARQUET):
            yield read_parquet(data, origin, self.selection)
        elif data.startswith(_OLD_EXCEL):
            yield from read_workbook(data, origin, self.options, self.findings)
        elif data.startswith(b"SQLite format"):
            raise InputError(f"{origin} is a database. Give it as sqlite:///PATH with `query`.")
        else:
            yield from read_text(data, origin, self.options, self.code_page, self.findings)

    def _archive(self, data: bytes, origin: str, depth: int) -> Iterator[Table]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {PurePosixPath(m.filename): m for m in archive.infolist() if not m.is_dir()}
            limits.check("bytes", self.spent + sum(m.file_size for m in members.values()), origin)
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                check_extent(archive, origin)
                yield from read_workbook(data, origin, self.options, self.findings)
                return
            tables: list[Table] = []
            for name in self._data_files(list(members), origin):
                with archive.open(members[name]) as member:
                    content = self._bounded(member, origin)
                tables += self.content(content, f"{name} in {origin}", depth + 1)
            yield from self._without_notes(tables)

    def _unpack(self, data: bytes, unpacker: Any, origin: str) -> bytes:
        if unpacker is gzip:  # It ends in its size modulo 4 GB, unless it is cut short.
            stated = int.from_bytes(data[-4:], "little")
            limits.check("bytes", stated * (stated < 1032 * len(data)), origin)
        stream = unpacker.open(io.BytesIO(data))
        content = stream.read(_UNMEASURED_BYTES)
        size = len(content)
        while chunk := stream.read(_CHUNK_BYTES):
            size += len(chunk)
            limits.check("bytes", self.spent + size, origin)
        stream = io.BytesIO(content) if size == len(content) else unpacker.open(io.BytesIO(data))
        return self._bounded(stream, origin, size)

    def _bounded(self, stream: IO[bytes], origin: str, size: int = 0) -> bytes:
        chunks = []
        while chunk := stream.read(max(size, _CHUNK_BYTES)):
            self.spent += len(chunk)
            limits.check("bytes", self.spent, origin)
            chunks.append(chunk)
        return b"".join(chunks)


def _natural_order(file: PurePath) -> list[tuple[int, str]]:
    """`2.csv` before `10.csv`, `jan` before `feb`, and `load` before `load (1)`."""
    return [
        (int(word), "") if word.isdecimal() else (month_number(word) or 10**30, word)
        for word in fold(_DATA_FILE.sub("", str(file))).split()
    ]
