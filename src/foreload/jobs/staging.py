"""A run's work folder, where series wait on disk so that memory does not grow with the fleet.

Every file there is named after what went into it, so a run that follows an interrupted one finds
the work that was done on the same input under the same options, and no other.
"""

import hashlib
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from foreload import __version__, store
from foreload.atomic import locked
from foreload.data.fleets import (
    Errors,
    common_options,
    is_stream,
    parquet_meters,
    read_valid_series,
)
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import is_on_disk
from foreload.errors import ForeloadError, InputError, WriteError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.fleet.runner import Ingestion, SeriesInfo, new_models, summed_totals
from foreload.forecasting.model.persistence import (
    STATE_VERSION,
    Header,
    from_document,
    read_model,
    to_document,
)
from foreload.forecasting.model.series_model import SeriesModel
from foreload.jobs.workers import Workers

KIND = "work"
# Series read, and held, at once. More saves passes over a single large file and costs memory.
BATCH = 50


def key_of(*inputs: object) -> str:
    """A file name for the work on `inputs`, which must show all that matters in their `repr`."""
    return hashlib.sha256(ascii((__version__, STATE_VERSION, inputs)).encode()).hexdigest()[:32]


@contextmanager
def work_folder(out: Path, job: str, private: bool = True) -> Iterator[Path]:
    """A hidden folder in `out`, which is kept only if there may be something to resume."""
    folder, existed = out.absolute() / f".{job}.unfinished", out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder):
            resumed = folder.exists()
            folder.mkdir(mode=0o700 if private else 0o777, exist_ok=True)
            try:
                yield folder
            except InputError as error:
                if not resumed and not isinstance(error, WriteError):
                    shutil.rmtree(folder, ignore_errors=True)
                raise
            shutil.rmtree(folder, ignore_errors=True)
    except InputError:
        if not existed:
            with suppress(OSError):
                folder.with_name(f".{folder.name}.lock").unlink(missing_ok=True)
                out.rmdir()
        raise


@dataclass(frozen=True, eq=False)
class StagingStore(Mapping[str, SeriesModel]):
    """Models on disk, each read afresh when it is asked for."""

    folder: Path
    settings: Settings
    regressors: Mapping[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    infos: dict[str, SeriesInfo] = field(default_factory=dict)

    def __getitem__(self, name: str) -> SeriesModel:
        return self.model_from(self.document(name))

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def document(self, name: str) -> store.Document:
        with store.Archive(self.folder / self.files[name], KIND) as archive:
            return archive.read(name)

    def model_from(self, document: store.Document) -> SeriesModel:
        return from_document(document, self.settings, self.regressors)

    def only(self, names: Iterable[str]) -> "StagingStore":
        """A shelf that is small enough to send to a worker."""
        return StagingStore(
            self.folder, self.settings, self.regressors, {n: self.files[n] for n in names}
        )

    def put(self, models: Iterable[SeriesModel]) -> None:
        waiting = iter(models)
        while batch := list(islice(waiting, BATCH)):
            draft = self.folder / secrets.token_hex(16)
            store.write(draft, KIND, ((model.name, to_document(model)) for model in batch))
            with draft.open("rb") as file:
                name = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            draft.replace(self.folder / name)
            self.files.update({model.name: name for model in batch})
            self.infos.update({model.name: SeriesInfo.of(model) for model in batch})


def changes_of(model: SeriesModel) -> store.Document:
    """What a task may change in a model's document. The series, which is large, stays shelved."""
    return {key: part for key, part in to_document(model).items() if key != "series"}


@dataclass(frozen=True, eq=False)
class Staged:
    """The models of a run before any is fitted, and the error of each series that is not to be."""

    shelf: StagingStore
    errors: Errors
    notes: list[str]
    reading: ReadOptions


def stage_source(
    source: Any, weather: Any, reading: ReadOptions, shelf: StagingStore, workers: Workers
) -> Staged:
    """Put an unfitted model for each series and total on the empty `shelf`.

    Of Parquet, each worker reads its own meters. Other sources can only be read whole.
    """
    listing = None if is_stream(weather) else parquet_meters(source, reading)
    if listing is None or len(listing[0]) <= BATCH:
        parts = [_read(source, weather, reading, None, shelf.only(()))]
    else:
        names, reading = listing
        source, weather = Path(source).absolute(), _anywhere(weather)
        workers.check_access(path for path in (source, weather) if isinstance(path, Path))
        first, *batches = (tuple(names[at : at + BATCH]) for at in range(0, len(names), BATCH))
        # The first batch settles what the columns mean, so that no other is read another way.
        parts = [_read(source, weather, reading, first, shelf.only(()))]
        settled = parts[0].reading.updated(step=reading.step)
        tasks = {b: partial(_read, source, weather, settled, b, shelf.only(())) for b in batches}
        for batch, part in workers.run("Reading", tasks).items():
            if isinstance(part, WriteError):
                raise part
            if isinstance(part, ForeloadError):
                part = Staged(shelf.only(()), dict.fromkeys(batch, part), [], parts[0].reading)
            parts.append(part)
    errors = Errors()
    for part in parts:
        shelf.files.update(part.shelf.files)
        shelf.infos.update(part.shelf.infos)
        errors |= part.errors
    shelf.put(summed_totals(shelf, shelf.settings, shelf.regressors, errors))
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return Staged(shelf, errors, notes, common_options([part.reading for part in parts]))


def stage_update(
    archive: store.Archive, header: Header, names: list[str], ingestion: Ingestion, folder: Path
) -> Staged:
    """Put the stored models, with their new rows taken in, and those of new meters on a shelf."""
    shelf = StagingStore(folder, ingestion.settings, {})
    size = BATCH if header.reading.series else len(names)  # A column for each is read whole.
    for at in range(0, len(names), size):
        models = [read_model(archive, name, header, {}) for name in names[at : at + size]]
        ingestion.into(models)
        shelf.put(models)
    shelf.put(ingestion.finish())
    shelf.put(summed_totals(shelf, shelf.settings, {}, ingestion.errors))
    return Staged(shelf, ingestion.errors, ingestion.notes, header.reading)


def _read(
    source: Any,
    weather: Any,
    reading: ReadOptions,
    only: tuple[str, ...] | None,
    shelf: StagingStore,
) -> Staged:
    data, errors = read_valid_series(source, reading, weather, only)
    shelf.put(new_models(data, shelf.settings, shelf.regressors, errors))
    return Staged(shelf, errors, list(data.notes), data.options)


def _anywhere(source: Any) -> Any:
    """A path that means the same to a worker that was started in another folder."""
    return Path(source).absolute() if is_on_disk(source) else source
