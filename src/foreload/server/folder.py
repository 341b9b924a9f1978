"""The served models by name. Files are kept loaded until they change; a store's never are."""

import os
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached
from starlette.exceptions import HTTPException

from foreload import tables
from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.address import (
    MODEL,
    NAME_RULE,
    SUFFIX,
    Location,
    StoreAddress,
    is_name,
)
from foreload.forecasting.storage.files import KIND as FORECASTER
from foreload.forecasting.storage.places import kind_of
from foreload.running.config import JOURNAL

T = TypeVar("T")

TABLE = "table"
KEPT_ANSWERS = 8  # For each model.
LEAST_WEIGHT = 10**6  # A small model counts as this many bytes, for the answers kept with it.

_KINDS = {FORECASTER: "a forecasting model", TABLE: "a table model"}


@dataclass(eq=False)
class Served:
    """One version of a model, with what has been worked out from it."""

    name: str
    location: Location
    kind: str
    version: tuple[int, ...]
    weight: int
    in_use: threading.Lock = field(default_factory=threading.Lock)  # Held to compute with `model`.
    _model: Any = None
    _loading: threading.Lock = field(default_factory=threading.Lock)
    _remembering: threading.Lock = field(default_factory=threading.Lock)
    _answers: Any = field(default_factory=lambda: LRUCache(KEPT_ANSWERS))

    @property
    def file(self) -> Path | None:
        return self.location if isinstance(self.location, Path) else None

    @property
    def model(self) -> Any:
        """The `Forecaster` or `TableModel` of a file."""
        with self._loading:
            if self._model is None:
                self._model = (tables.load if self.kind == TABLE else load)(str(self.file))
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

    @property
    def journal(self) -> StoreAddress:
        """The database of runs, alarms and changes. In a folder it is made on the first write."""
        return StoreAddress(str(self.root / JOURNAL), "")

    def changed(self) -> dict[str, datetime]:
        """When each model was last written."""
        names = sorted({entry.name.removesuffix(SUFFIX) for entry in self.root.iterdir()})
        files = {name: path for name in names if (path := self.file(name))}
        return {n: datetime.fromtimestamp(path.stat().st_mtime, UTC) for n, path in files.items()}

    def file(self, name: str) -> Path | None:
        places = [self.root / name / MODEL, self.root / f"{name}{SUFFIX}"] if is_name(name) else []
        for path in places:
            with suppress(PermissionError):  # Such as a folder of another user's.
                if path.is_file() and self._holds(path):
                    return path
        return None

    def place_for(self, name: str, overwrite: bool) -> Location:
        """The folder or the store into which a new model of this name is to be written."""
        if not is_name(name):
            raise HTTPException(422, f"{NAME_RULE} Choose another.")
        place, is_taken = self._place(name)
        if is_taken and not overwrite:
            raise HTTPException(
                409,
                f"There is already a model named {name!r}. Choose another name, or send "
                "overwrite=true to replace it along with the readings that it holds.",
            )
        return place

    def _place(self, name: str) -> tuple[Location, bool]:
        place, existing = self.root / name, self.file(name)
        is_other = place.exists() and not place.is_dir()
        if is_other or not self._holds(place / MODEL) or existing not in (None, place / MODEL):
            raise HTTPException(409, f"The name {name!r} is taken by a file. Choose another.")
        return place, existing is not None

    def open(self, name: str, kind: str | None = None) -> Served:
        """The model as its file is now, whoever wrote that. `kind` is the one that is needed."""
        served = self._current(name)
        if served is None:
            raise HTTPException(404, f"There is no model named {name[:100]!r}. See /api/models.")
        if kind not in (None, served.kind):
            raise HTTPException(409, f"{name!r} is not {_KINDS[kind]}, which this request needs.")
        return served

    def _current(self, name: str) -> Served | None:
        if (path := self.file(name)) is None:
            return None
        # Taken before the file is read: a change in between then only costs one more load.
        status = path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return self._kept(name, version, max(status.st_size, LEAST_WEIGHT), path)

    def _kept(self, name: str, version: tuple[int, ...], weight: int, location: Location) -> Served:
        with self._lock:
            served = self._cache.get(name)
            if served is None or served.version != version:
                served = Served(name, location, kind_of(location), version, weight)
                self._cache[name] = served
            return served

    def _holds(self, path: Path) -> bool:
        """False if a link leads out of the folder."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)


class ModelStore(ModelFolder):
    """The models of a store. Its `root` is a temporary folder, for uploads."""

    def __init__(self, address: StoreAddress, cache_bytes: int) -> None:
        from foreload.forecasting.storage import connection, database

        connection.create(address)
        self._store, self._listed = address.store, partial(database.models_in, address.store)
        self._listed()  # A store that cannot be reached is refused at the start.
        self._temporary = tempfile.TemporaryDirectory(prefix="foreload-")
        super().__init__(Path(self._temporary.name), cache_bytes)

    @property
    def journal(self) -> StoreAddress:
        return StoreAddress(self._store, "")

    def changed(self) -> dict[str, datetime]:
        return self._listed()

    def _place(self, name: str) -> tuple[Location, bool]:
        return StoreAddress(self._store, name), bool(self._listed(name))

    def _current(self, name: str) -> Served | None:
        changed = self._listed(name).get(name) if is_name(name) else None
        if changed is None:
            return None
        version = (int(changed.timestamp() * 10**6),)
        return self._kept(name, version, LEAST_WEIGHT, StoreAddress(self._store, name))
