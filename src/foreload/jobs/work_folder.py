"""A run's work folder, where series wait on disk so that memory does not grow with the fleet.

Results lie in a subfolder that is named after all that went into them. So a run that follows an
interrupted one finds the work that was done on the same input under the same options, and no other.
"""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from foreload import __version__, serialization, store
from foreload.atomic import atomic_path, locked
from foreload.errors import InputError, WriteError
from foreload.forecasting.fleet.runner import Draft, Results
from foreload.forecasting.model.persistence import STATE_VERSION
from foreload.forecasting.storage.files import WORK, file_name
from foreload.jobs.results import SeriesOutput, Summary
from foreload.report.digest import Digest

T = TypeVar("T")

STAGED = "staged"


def key_of(*inputs: object) -> str:
    """A name for the work on `inputs`, which must show all that matters in their `repr`."""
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
            shutil.rmtree(folder / STAGED, ignore_errors=True)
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


def results_in(folder: Path) -> Results:
    """The results that `folder` holds and will hold. Those of other runs beside it are removed."""
    for other in folder.parent.iterdir():
        if other.is_dir() and other.name not in (STAGED, folder.name):
            shutil.rmtree(other, ignore_errors=True)
    return Results(_Outputs(folder / "outputs"), _Drafts(folder / "drafts"))


@dataclass(frozen=True)
class _Files:
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / file_name(name)

    def __contains__(self, name: str) -> bool:
        return self.path(name).exists()


class _Drafts(_Files):
    def __getitem__(self, name: str) -> Draft:
        return _read(self.path(name), Draft)

    def __setitem__(self, name: str, draft: Draft) -> None:
        _write(self.path(name), [draft])


class _Outputs(_Files):
    def __getitem__(self, name: str) -> "_SavedOutput":
        return _SavedOutput(self.path(name))

    def __setitem__(self, name: str, output: SeriesOutput) -> None:
        for table, content in output.tables.items():
            with atomic_path(f"{self.path(name)}.{table}") as draft:
                draft.write_bytes(content)
        _write(self.path(name), [output.summary, output.digest])  # Last, as it marks them done.


@dataclass(frozen=True)
class _SavedOutput:
    """A `SeriesOutput` whose parts are read when they are asked for."""

    path: Path

    @property
    def summary(self) -> Summary:
        return _read(self.path, Summary)

    @property
    def digest(self) -> Digest:
        return _read(self.path, Digest)

    def table(self, name: str) -> bytes:
        return Path(f"{self.path}.{name}").read_bytes()


class SpooledOutputs(dict[str, Any]):
    """Results whose tables wait in one file, from which no later run resumes."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._path.unlink(missing_ok=True)

    def __setitem__(self, name: str, output: SeriesOutput) -> None:
        places = {}
        try:
            with self._path.open("ab") as file:
                for table, content in output.tables.items():
                    places[table] = file.tell(), file.write(content)
        except OSError as error:
            raise WriteError(f"Cannot write {self._path}: {error.strerror}.") from None
        super().__setitem__(name, _SpooledOutput(output.summary, output.digest, self._path, places))


@dataclass(frozen=True)
class _SpooledOutput:
    summary: Summary
    digest: Digest | None
    path: Path
    places: dict[str, tuple[int, int]]  # Of each table, its start and its length.

    def table(self, name: str) -> bytes:
        start, length = self.places[name]
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(length)


def _write(path: Path, records: Iterable[object]) -> None:
    store.write(path, WORK, ((type(r).__name__, serialization.dump(r)) for r in records))


def _read(path: Path, kind: type[T]) -> T:
    with store.Archive(path, WORK) as archive:
        return serialization.build(kind, archive.read(kind.__name__))
