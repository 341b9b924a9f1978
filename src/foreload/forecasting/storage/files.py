"""A model file, and the work folder in which its changed series wait for the next one."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from foreload import store
from foreload.atomic import PathLike, atomic_path
from foreload.errors import DamagedSeriesError, InputError, ModelFileError
from foreload.forecasting.model.persistence import Header, from_document, to_document
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Staging, Storage
from foreload.forecasting.storage.saved import SavedModel
from foreload.forecasting.storage.shared_parts import SharedParts

KIND, WORK = "forecaster", "work"
HEADER, SERIES_PREFIX = "header", "series/"


class ModelFile(SavedModel):
    """An open model file. It stays as it is, whoever replaces it meanwhile."""

    location: Path

    def __init__(self, path: PathLike, regressors: Mapping[str, Any] | None) -> None:
        self.location, self._archive = Path(path), store.Archive(path, KIND)
        self._shared = SharedParts()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self._take_header(Header.from_document(self._archive.read(HEADER)), regressors)
            except InputError:
                raise
            except Exception as error:
                message = f"{path} is damaged ({error!r}). Restore a backup, or fit it again."
                raise ModelFileError(message) from error
            on_failure.pop_all()

    @cached_property
    def names(self) -> list[str]:
        parts = [name for name in self._archive.names if name.startswith(SERIES_PREFIX)]
        return [name.removeprefix(SERIES_PREFIX) for name in parts]

    def close(self) -> None:
        self._archive.close()

    def successor(self, staging: Staging) -> Callable[[Path], None]:
        """What writes this model with the changes in `staging`. A damaged series stays listed."""
        header = replace(staging.header, updates=self.header.updates + 1)
        kept = dict.fromkeys(self.names, True) | staging.changed

        def documents() -> Iterator[tuple[str, store.Document]]:
            with ModelFile(self.location, None) as old:
                for name in filter(kept.get, kept):
                    try:
                        yield name, (staging if name in staging.changed else old).document(name)
                    except DamagedSeriesError:  # Some of its readings may yet be recovered.
                        with atomic_path(f"{self.location}.damaged", private=True) as draft:
                            shutil.copyfile(self.location, draft)
                        yield name, {"format": store.FORMAT_VERSION}

        return partial(write_file, header=header, series=documents())

    def _document(self, name: str, parts: Sequence[str] | None) -> store.Document:
        if SERIES_PREFIX + name not in self._archive:
            self.chosen([name])  # Says which series there are.
        return self._shared.with_copies(
            self._archive.read(SERIES_PREFIX + name), self._archive.read
        )


def write_file(
    path: PathLike, header: Header, series: Iterable[tuple[str, store.Document]]
) -> None:
    """Write a model file from each series' name and document, holding one at a time."""
    named = ((SERIES_PREFIX + name, document) for name, document in series)
    parts = SharedParts().without_copies(named)
    store.write(path, KIND, chain([(HEADER, header.to_document())], parts))


def file_name(series: str) -> str:
    return hashlib.sha256(ascii(series).encode()).hexdigest()[:32]


@dataclass(eq=False, kw_only=True)
class FolderStorage(Staging):
    """A file for each series. One that has not been written here is read from `below`."""

    folder: Path
    below: Storage | None = None
    shared: SharedParts = field(default_factory=SharedParts)

    def read(self, name: str) -> SeriesModel:
        return from_document(self.document(name), self.header.settings, self.regressors)

    def write(self, model: SeriesModel) -> None:
        self.changed[model.name] = True
        (_, own), *parts = self.shared.without_copies([("", to_document(model))])
        for name, part in parts:
            if not self._path(name, shared=True).exists():
                _write_work(self._path(name, shared=True), part)
        _write_work(self._path(model.name), own)

    def document(self, name: str) -> store.Document:
        if self.below is not None and not self._path(name).exists():
            return self.below.document(name)
        own = _read_work(self._path(name))
        return self.shared.with_copies(own, lambda key: _read_work(self._path(key, shared=True)))

    def _path(self, name: str, shared: bool = False) -> Path:
        return self.folder / (file_name(name) + ".shared" * shared)


def _write_work(path: Path, document: store.Document) -> None:
    store.write(path, WORK, [("", document)], private=False)  # The folder decides.


def _read_work(path: Path) -> store.Document:
    with store.Archive(path, WORK) as archive:
        return archive.read("")
