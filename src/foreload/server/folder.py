"""The served folder: models by name, kept loaded until their file changes."""

import os
import re
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached
from starlette.exceptions import HTTPException

from foreload import store, tables
from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.files import KIND as FORECASTER
from foreload.jobs.forecasting import MODEL

T = TypeVar("T")

TABLE, SUFFIX = "table", ".foreload"
MAX_NAME_BYTES = 200
KEPT_ANSWERS = 8  # For each model.
LEAST_WEIGHT = 10**6  # A small model counts as this many bytes, for the answers kept with it.

_NAME = re.compile(r"\w([\w .()+-]*[\w)])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_KINDS = {FORECASTER: "a forecasting model", TABLE: "a table model"}


def is_name(text: str) -> bool:
    """Whether `text` is one plain, visible entry of a folder on any system."""
    plain = _NAME.fullmatch(text) and not _DEVICE.fullmatch(text) and not text.endswith(SUFFIX)
    return bool(plain) and len(text.encode()) <= MAX_NAME_BYTES


@dataclass(eq=False)
class Served:
    """One version of a model file, with what has been worked out from it."""

    name: str
    path: Path
    kind: str
    version: tuple[int, ...]
    weight: int
    in_use: threading.Lock = field(default_factory=threading.Lock)  # Held to compute with `model`.
    _model: Any = None
    _loading: threading.Lock = field(default_factory=threading.Lock)
    _remembering: threading.Lock = field(default_factory=threading.Lock)
    _answers: Any = field(default_factory=lambda: LRUCache(KEPT_ANSWERS))

    @property
    def model(self) -> Any:
        """The `Forecaster` or `TableModel`."""
        with self._loading:
            if self._model is None:
                self._model = (tables.load if self.kind == TABLE else load)(self.path)
            return self._model

    def remembered(self, question: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which is not done again while the question is a recent one."""
        remembering = cached(self._answers, lambda: question, self._remembering)
        return remembering(work)()


class ModelFolder:
    """A model is `NAME/model.foreload`, as `--out` writes it, or `NAME.foreload`."""

    def __init__(self, root: Path, cache_bytes: int) -> None:
        self.root = root.resolve()
        # A model that is larger than the whole cache has it to itself.
        self._cache: LRUCache[str, Served] = LRUCache(
            cache_bytes, lambda served: min(served.weight, cache_bytes)
        )
        self._lock = threading.Lock()

    def files(self) -> dict[str, Path]:
        names = sorted({entry.name.removesuffix(SUFFIX) for entry in self.root.iterdir()})
        return {name: path for name in names if (path := self.file(name))}

    def file(self, name: str) -> Path | None:
        places = [self.root / name / MODEL, self.root / f"{name}{SUFFIX}"] if is_name(name) else []
        for path in places:
            with suppress(PermissionError):  # Such as a folder of another user's.
                if path.is_file() and self._holds(path):
                    return path
        return None

    def place_for(self, name: str, overwrite: bool) -> Path:
        """The folder into which a new model of this name is to be written."""
        if not is_name(name):
            raise HTTPException(
                422,
                "A model's name starts and ends with a letter or digit, may have spaces and "
                f"_ . - + ( ) between, and takes at most {MAX_NAME_BYTES} bytes. Choose another.",
            )
        place, existing = self.root / name, self.file(name)
        is_other = place.exists() and not place.is_dir()
        if is_other or not self._holds(place / MODEL) or existing not in (None, place / MODEL):
            raise HTTPException(409, f"The name {name!r} is taken by a file. Choose another.")
        if existing and not overwrite:
            raise HTTPException(
                409,
                f"There is already a model named {name!r}. Choose another name, or send "
                "overwrite=true to replace it along with the readings that it holds.",
            )
        return place

    def open(self, name: str, kind: str | None = None) -> Served:
        """The model as its file is now, whoever wrote that. `kind` is the one that is needed."""
        path = self.file(name)
        if path is None:
            raise HTTPException(404, f"There is no model named {name[:100]!r}. See /api/models.")
        served = self._current(name, path)
        if kind not in (None, served.kind):
            raise HTTPException(409, f"{name!r} is not {_KINDS[kind]}, which this request needs.")
        return served

    def _current(self, name: str, path: Path) -> Served:
        # Taken before the file is read: a change in between then only costs one more load.
        status = path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        with self._lock:
            served = self._cache.get(name)
            if served is None or served.version != version:
                weight = max(status.st_size, LEAST_WEIGHT)
                served = self._cache[name] = Served(
                    name, path, store.kind_of(path), version, weight
                )
            return served

    def _holds(self, path: Path) -> bool:
        """False if a link leads out of the folder."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)
