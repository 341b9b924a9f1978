"""A model file, and the work folder in which its changed series wait for the next one."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

from foreload import progress, store
from foreload.atomic import PathLike
from foreload.errors import InputError, ModelFileError
from foreload.forecasting.model.persistence import Header, from_document, to_document
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.forecast import named
from foreload.forecasting.storage.base import Storage

KIND, WORK = "forecaster", "work"
HEADER, SERIES_PREFIX = "header", "series/"


class ModelFile:
    """An open model file. The user's own `regressors` are not in it, and must be given again."""

    def __init__(self, path: PathLike, regressors: Mapping[str, Any] | None = None) -> None:
        self._archive = store.Archive(path, KIND)
        try:
            with self._whole():
                self.header = Header.from_document(self._archive.read(HEADER))
            self.regressors = _own_regressors(self.header, regressors or {})
        except BaseException:
            self._archive.close()
            raise
        parts = [name for name in self._archive.names if name.startswith(SERIES_PREFIX)]
        self.names = [name.removeprefix(SERIES_PREFIX) for name in parts]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def document(self, name: str) -> store.Document:
        return self._archive.read(SERIES_PREFIX + name)

    def read(self, name: str) -> SeriesModel:
        with self._whole():
            return from_document(self.document(name), self.header.settings, self.regressors)

    def chosen(self, series: Sequence[str] = ()) -> list[str]:
        """The named series, which must exist, or else all."""
        known = {name: name for name in self.names}
        return [named(known, name) for name in dict.fromkeys(series)] or self.names

    def models(self, series: Sequence[str] = ()) -> Iterator[SeriesModel]:
        """One at a time, so that memory does not grow with the fleet."""
        names = self.chosen(series)
        for done, name in enumerate(names):
            progress.report("Series", done / len(names))
            yield self.read(name)
        progress.report("Series", 1)

    @contextmanager
    def _whole(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise ModelFileError(
                f"{self._archive.path} is damaged ({error!r}). Restore a backup, or fit it again."
            ) from error


def write_file(
    path: PathLike, header: Header, series: Iterable[tuple[str, store.Document]]
) -> None:
    """Write a model file from each series' name and document, holding one at a time."""
    parts = ((SERIES_PREFIX + name, document) for name, document in series)
    store.write(path, KIND, chain([(HEADER, header.to_document())], parts))


def file_name(series: str) -> str:
    return hashlib.sha256(ascii(series).encode()).hexdigest()[:32]


@dataclass(eq=False)
class FolderStorage(Storage):
    """A file for each series. One that has not been written here is read from `below`."""

    folder: Path
    header: Header
    regressors: Mapping[str, Any]
    below: Storage | None = None

    def read(self, name: str) -> SeriesModel:
        return from_document(self.document(name), self.header.settings, self.regressors)

    def write(self, model: SeriesModel) -> None:
        store.write(self.folder / file_name(model.name), WORK, [("", to_document(model))])

    def document(self, name: str) -> store.Document:
        path = self.folder / file_name(name)
        if self.below is not None and not path.exists():
            return self.below.document(name)
        with store.Archive(path, WORK) as archive:
            return archive.read("")


def _own_regressors(header: Header, given: Mapping[str, Any]) -> dict[str, Any]:
    if missing := [name for name in header.regressors if name not in given]:
        raise InputError(
            f"This model blends a regressor of your own, {missing[0]!r}. Open it from Python with "
            f"foreload.load(path, regressors={{{missing[0]!r}: ...}}).",
            code="regressor-missing",
            regressor=missing[0],
        )
    return {name: given[name] for name in header.regressors}
