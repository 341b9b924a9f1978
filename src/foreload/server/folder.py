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
from foreload.errors import ConflictError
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
from foreload.server.folder_inventory import FolderInventory
from foreload.server.inventory import Inventory, name_taken
from foreload.server.store_inventory import StoreInventory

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
        self.inventory: Inventory = FolderInventory(self.root)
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

    def has(self, name: str) -> bool:
        return self.file(name) is not None

    def check_name(self, name: str, overwrite: bool) -> None:
        """Refuse, before any work is done, a name that a new model cannot have."""
        if not is_name(name):
            raise HTTPException(422, f"{NAME_RULE} Choose another.")
        if self.has(name):
            if overwrite:
                return
            text = f"{name_taken(name)} To replace that model, give `overwrite`."
            raise ConflictError(text, {"overwrite": True}, code="model-exists")
        folder, single = self.root / name, self.root / f"{name}{SUFFIX}"
        is_other = (folder.exists() and not folder.is_dir()) or os.path.lexists(single)
        if is_other or not self._holds(folder / MODEL):
            raise HTTPException(409, f"The name {name!r} is taken by a file. Choose another.")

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
        self.inventory = StoreInventory(self.journal)

    @property
    def journal(self) -> StoreAddress:
        return StoreAddress(self._store, "")

    def changed(self) -> dict[str, datetime]:
        return self._listed()

    def has(self, name: str) -> bool:
        return is_name(name) and bool(self._listed(name))

    def _current(self, name: str) -> Served | None:
        changed = self._listed(name).get(name) if is_name(name) else None
        if changed is None:
            return None
        version = (int(changed.timestamp() * 10**6),)
        return self._kept(name, version, LEAST_WEIGHT, StoreAddress(self._store, name))
