"""Opening, changing and replacing a model, wherever it is."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from foreload import store
from foreload.atomic import locked
from foreload.errors import InputError, ModelFileError
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.address import Location, StoreAddress
from foreload.forecasting.storage.base import NOT_FOR_ROWS, MemoryStorage, Staging, Storage
from foreload.forecasting.storage.files import KIND, ModelFile, write_file
from foreload.forecasting.storage.saved import SavedModel

_NONE: Mapping[str, Any] = MappingProxyType({})


def open_model(location: Location, regressors: Mapping[str, Any] | None = _NONE) -> SavedModel:
    """The model, to be read in a `with` block. With `regressors` None, it cannot forecast."""
    if isinstance(location, Path):
        return ModelFile(location, regressors)
    from foreload.forecasting.storage.database import StoredModel

    return StoredModel(location, regressors)


def kind_of(location: Location) -> str:
    """A store holds only forecasters."""
    return store.kind_of(location) if isinstance(location, Path) else KIND


@dataclass(eq=False)
class Edit:
    """A change to a saved model: series come from `read`, and are written to `storage`.

    From a store, `read` gives only what taking in rows needs, and no issued forecast or method.
    """

    saved: SavedModel
    read: Callable[[str], SeriesModel]
    storage: Storage
    version: int = 0  # Of a file, which must be the same for an interrupted run to resume.

    def pending(self) -> dict[Path, Callable[[Path], None]]:
        """The file that is still to be written, and what writes it. A store has none."""
        if not isinstance(self.saved, ModelFile) or not isinstance(self.storage, Staging):
            return {}
        self.saved.close()  # Windows cannot replace a file that is open.
        return {self.saved.location: self.saved.successor(self.storage)}

    def commit(self) -> None:
        for path, write in self.pending().items():
            write(path)


@contextmanager
def editing(
    location: Location, staging: Callable[[SavedModel], Storage] | None = None
) -> Iterator[Edit]:
    """A file is locked meanwhile, and its changed series wait in `staging`, by default memory."""
    if isinstance(location, StoreAddress):
        from foreload.forecasting.storage.database import StoredModel

        stored = StoredModel(location, {})
        yield Edit(stored, partial(stored.read, without=NOT_FOR_ROWS), stored)
        return
    store.kind_of(location)  # A mistyped path should not be given a lock file.
    with locked(location), ModelFile(location, {}) as saved:
        yield Edit(
            saved,
            saved.read,
            staging(saved) if staging else MemoryStorage(saved.header),
            location.stat().st_mtime_ns,
        )


def replace_model(
    location: Location,
    header: Header,
    series: Iterable[tuple[str, store.Document]] | Storage,
    check: Callable[[], None] | None,
) -> None:
    """Write a whole model in place of any that is there, unless `check` raises at that moment.

    The `series` are each one's name and document, or a `draft` that holds them.
    """
    if isinstance(location, Path):
        assert not isinstance(series, Storage)
        location.parent.mkdir(parents=True, exist_ok=True)
        with locked(location):
            if check:
                check()
            return write_file(location, header, series)
    from foreload.forecasting.storage.database import StoredModel

    if not isinstance(series, Storage):
        if check:
            check()
        documents, series = series, StoredModel.draft(location, header, {})
        for name, document in documents:
            series.write_document(name, document)
    assert isinstance(series, StoredModel)
    return series.publish(header, check)


def draft(address: StoreAddress, header: Header, regressors: Mapping[str, Any]) -> Storage:
    """An empty model in a store, which nobody sees until `replace_model` is given it."""
    from foreload.forecasting.storage.database import StoredModel

    return StoredModel.draft(address, header, regressors)


def existing(location: Location) -> Header | None:
    """The header of the model that is there, if one is."""
    if isinstance(location, Path) and not location.exists():
        return None
    try:
        with open_model(location, None) as saved:
            return saved.header
    except ModelFileError as error:
        if error.code == "no-model":
            return None
        message = f"{error} It is left as it is; `overwrite` replaces it."
        raise InputError(message, {"overwrite": True}, code="model-exists") from None


def protect(location: Location) -> None:
    """Refuse to replace a model whose readings and issued forecasts may exist nowhere else."""
    if (header := existing(location)) and header.updates:
        raise InputError(
            f"{location} has been updated since it was fitted, and holds readings and issued "
            "forecasts that would be lost. Go on updating it, choose another place, or replace it "
            "with `overwrite`.",
            {"overwrite": True},
            code="model-exists",
        )
