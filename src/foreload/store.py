"""Model files: a zip of JSON and plain arrays that is written atomically and never holds code.

`manifest.json` gives the format version, the kind and the names of the parts. Part number N is
`N/document.json` and one `N/B.npy` for each array type in it: arrays of a type lie end to end,
so that hundreds of small ones cost no more than a large one.
"""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

import numpy as np

from foreload.atomic import PathLike, atomic_path
from foreload.errors import InputError, ModelFileError

FORMAT_VERSION = 2
MAX_INFLATION = 256 * 2**20  # Bytes by which one part may outgrow the whole file when unpacked.

Document: TypeAlias = Any
"""Nested dicts (with text keys) and lists of JSON values and NumPy arrays."""

_LEVEL = 1  # Of deflating. The default saves 3% of a file, and takes five times as long.
_MANIFEST = "manifest.json"
_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".parquet")
_OPENED_BY = {
    "forecaster": " This one is for `foreload update` and `decide`, or foreload.load in Python.",
    "table": " This one is for `foreload predict`, or foreload.tables.load in Python.",
}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, OverflowError),
)


def write(
    path: PathLike, kind: str, parts: Iterable[tuple[str, Document]], private: bool = True
) -> None:
    """Save named documents, holding one at a time. Equal content gives equal bytes."""
    names: dict[str, int] = {}
    with atomic_path(path, private) as draft, zipfile.ZipFile(draft, "w") as archive:
        for number, (name, document) in enumerate(parts):
            if names.setdefault(name, number) != number:
                raise InputError(f"Two parts of {path} are named {name!r}. Rename one.")
            _write_part(archive, number, document)
        manifest = {"format_version": FORMAT_VERSION, "kind": kind, "parts": list(names)}
        _write_json(archive, _MANIFEST, manifest)


def _write_part(archive: zipfile.ZipFile, number: int, document: Document) -> None:
    found: list[tuple[tuple[str | int, ...], np.ndarray]] = []
    skeleton = _take_arrays([document], (), found)
    blocks: dict[np.dtype, list[tuple[tuple[str | int, ...], np.ndarray]]] = {}
    for place, array in found:
        blocks.setdefault(array.dtype, []).append((place, array))
    for block, members in enumerate(blocks.values()):
        entry, arrays = _entry(f"{number}/{block}.npy"), [array for _, array in members]
        # Times and counts shrink to almost nothing. Measurements hardly shrink, and take long.
        if arrays[0].dtype.kind == "i" and sum(a.nbytes for a in arrays) < MAX_INFLATION // 4:
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry._compresslevel = _LEVEL  # type: ignore[attr-defined]  # Public from Python 3.13.
        with archive.open(entry, "w", force_zip64=True) as stream:
            _write_arrays(stream, arrays)
    layout = [[(place, array.shape) for place, array in members] for members in blocks.values()]
    _write_json(archive, f"{number}/document.json", {"root": skeleton, "arrays": layout})


def _write_arrays(stream: IO[bytes], arrays: list[np.ndarray]) -> None:
    """Arrays of one type as one flat .npy, without joining them in memory."""
    if arrays[0].dtype.hasobject:
        raise ValueError("An array of objects cannot be saved.")
    header = np.lib.format.header_data_from_array_1_0(arrays[0].ravel())
    np.lib.format.write_array_header_1_0(stream, header | {"shape": (sum(a.size for a in arrays),)})
    for array in arrays:
        stream.write(array.ravel().view(np.uint8).data)


def _take_arrays(node: Document, place: tuple[str | int, ...], found: list) -> Document:
    """`node` with null for each array; the arrays and their places go to `found`."""
    if isinstance(node, np.ndarray):
        found.append((place, node))
        return None
    if isinstance(node, dict):
        if not all(isinstance(key, str) for key in node):
            raise TypeError(f"The keys at {place[1:]} are not all text.")
        return {key: _take_arrays(value, (*place, key), found) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_take_arrays(value, (*place, at), found) for at, value in enumerate(node)]
    return node.item() if isinstance(node, np.generic) else node


def _entry(member: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(member)  # Dated 1980, whenever it is written.
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return entry


def _write_json(archive: zipfile.ZipFile, member: str, value: Document) -> None:
    text = json.dumps(value, separators=(",", ":"))
    method = zipfile.ZIP_DEFLATED if len(text) < MAX_INFLATION else zipfile.ZIP_STORED
    archive.writestr(_entry(member), text, method, compresslevel=_LEVEL)


class Archive:
    """An open model file of the given `kind` (any, if None). Parts are read one at a time."""

    def __init__(self, path: PathLike, kind: str | None) -> None:
        self.path = Path(path)
        try:
            self._file = self.path.open("rb")
        except OSError as error:
            raise ModelFileError(
                f"Cannot open the model file {path}: {error.strerror}. Check the path."
            ) from None
        try:
            with self._reading():
                self._open(kind)
        except BaseException:
            self.close()
            raise

    def _open(self, kind: str | None) -> None:
        self._zip = zipfile.ZipFile(self._file)
        self._limit = os.fstat(self._file.fileno()).st_size + MAX_INFLATION
        manifest = json.loads(self._unpack(_MANIFEST, self._limit))
        self.version: int = manifest["format_version"]
        if self.version > FORMAT_VERSION:
            raise ModelFileError(
                f"{self.path} has format version {self.version}, from a newer release; this one "
                f"reads up to version {FORMAT_VERSION}. Upgrade with: pip install -U foreload"
            )
        self.kind = str(manifest["kind"])
        if kind not in (None, self.kind):
            raise ModelFileError(
                f"{self.path} holds a model of the kind {self.kind!r}, and this job needs the "
                f"kind {kind!r}. Give a file of that kind.{_OPENED_BY.get(self.kind, '')}"
            )
        self.names: list[str] = [str(name) for name in manifest["parts"]]
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def read(self, name: str) -> Document:
        """The document saved under `name`. Tuples come back as lists."""
        if name not in self._numbers:
            raise ModelFileError(f"{self.path} holds nothing named {name!r}. Check the name.")
        number = self._numbers[name]
        with self._reading():
            content = self._unpack(f"{number}/document.json", self._limit)
            allowance, part = self._limit - len(content), json.loads(content)
            for block, members in enumerate(part["arrays"]):
                entry = self._checked(f"{number}/{block}.npy", allowance)
                allowance -= entry.file_size
                with self._zip.open(entry) as stream:
                    _put_arrays(part["root"], members, stream, entry.file_size)
            return part["root"][0]

    def _unpack(self, member: str, allowance: int) -> bytes:
        entry = self._checked(member, allowance)
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size)

    def _checked(self, member: str, allowance: int) -> zipfile.ZipInfo:
        entry = self._zip.getinfo(member)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile  # The other methods inflate without a bound.
        if entry.file_size > allowance:
            raise ModelFileError(
                f"{self.path} unpacks to far more than its own size, as no model file does. "
                "Restore it from a backup, or fit the model again."
            )
        return entry

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ModelFileError:
            raise
        except _DAMAGE as error:
            if self.path.suffix.lower() in _DATA_SUFFIXES:
                raise ModelFileError(
                    f"{self.path} is not a Foreload model file. Make one from it with "
                    "`foreload forecast`, or `foreload learn` for a table without times."
                ) from error
            raise ModelFileError(
                f"{self.path} is damaged or is not a Foreload model file. "
                "Restore it from a backup, or fit the model again."
            ) from error

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _put_arrays(root: Document, members: list, stream: IO[bytes], length: int) -> None:
    """Read each array of a block of `length` bytes by itself, so the block is never held twice."""
    np.lib.format.read_magic(stream)
    dtype = np.lib.format.read_array_header_1_0(stream)[2]
    sizes = [math.prod(shape) * dtype.itemsize for _, shape in members]
    # Only a member that is read to its end has its checksum tested.
    if min(sizes, default=0) < 0 or stream.tell() + sum(sizes) != length:
        raise ValueError("The arrays do not fill their block.")
    for ((*parents, key), shape), size in zip(members, sizes, strict=True):
        node = root
        for parent in parents:
            node = node[parent]
        node[key] = np.frombuffer(stream.read(size), dtype).reshape(shape).copy()


def kind_of(path: PathLike) -> str:
    """The kind of model that a file holds."""
    with Archive(path, None) as archive:
        return archive.kind
