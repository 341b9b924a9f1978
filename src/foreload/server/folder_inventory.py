"""The inventory of a folder. A deleted model lies in `.deleted/NUMBER`, as it lay in the folder."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from foreload.atomic import link_or_copy, locked
from foreload.errors import ConflictError
from foreload.forecasting.storage.address import MODEL, SUFFIX
from foreload.jobs.forecasting import FORECAST_FILES
from foreload.jobs.tables import HELD_OUT, LEADERBOARD
from foreload.server import uploads
from foreload.server.inventory import Deleted, Inventory, gone, name_taken
from foreload.wording import quoted

DELETED = ".deleted"
# These go with a model that has a folder of its own. Anything else in there is the user's.
OUTPUTS = (LEADERBOARD, HELD_OUT, *FORECAST_FILES)


@dataclass(frozen=True)
class FolderInventory(Inventory):
    root: Path

    def add(self, out: Path, name: str, overwrite: bool) -> None:
        with self._locked_place(name, out / MODEL, overwrite) as target:
            self._put(out / MODEL, target, name, overwrite)

    def copy(self, name: str, to: str) -> None:
        (self.root / uploads.FOLDER).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / uploads.FOLDER) as out:
            shutil.copy(self._file(name), Path(out) / MODEL)  # Writers replace it whole.
            self.add(Path(out), to, overwrite=False)

    def rename(self, name: str, to: str) -> None:
        source = self._movable(name)
        with self._locked_place(to, source, False, also=source) as target:
            self._put(source, target, to, False)

    def delete(self, name: str) -> Deleted:
        source = self._movable(name)
        with locked(source):
            if not source.exists():
                raise gone()
            kept = self._keep(source, name)
            source.unlink()
            return kept

    def deleted(self) -> list[Deleted]:
        entries = (self.root / DELETED).glob("*")
        numbers = sorted((int(e.name) for e in entries if e.name.isdecimal()), reverse=True)
        return [_entry(n, self._name_of(file)) for n in numbers if (file := self._kept(n))]

    def restore(self, number: int, name: str, overwrite: bool) -> None:
        with locked(self.root / DELETED):
            if (source := self._kept(number)) is None:
                raise gone()
            with self._locked_place(name, source, overwrite) as target:
                self._put(source, target, name, overwrite)
            shutil.rmtree(self.root / DELETED / str(number), ignore_errors=True)

    def purge(self, number: int) -> None:
        with locked(self.root / DELETED), suppress(FileNotFoundError):
            shutil.rmtree(self.root / DELETED / str(number))

    @contextmanager
    def _locked_place(
        self, name: str, like: Path, overwrite: bool, also: Path | None = None
    ) -> Iterator[Path]:
        """The file of that name; for a new name, in a folder of its own if `like` is in one."""
        existing = self._existing(name)
        if existing and not overwrite:
            raise name_taken(name)
        target = existing or self._place(self.root, name, like)
        target.parent.mkdir(exist_ok=True)
        with ExitStack() as locks:
            for path in sorted({target, also or target}):  # In one order, or two would deadlock.
                locks.enter_context(locked(path))
            yield target

    def _put(self, source: Path, target: Path, name: str, overwrite: bool) -> None:
        """Killed at any point, it leaves both models whole, and at worst one of them twice."""
        if not source.exists():
            raise gone()
        if existing := self._existing(name):
            if not overwrite or existing != target:
                raise name_taken(name)
            self._keep(target, name)
        link_or_copy(source, target)
        source.unlink()
        self._move_outputs(source, target)

    def _keep(self, file: Path, name: str) -> Deleted:
        number = time.time_ns() // 1000
        (self.root / DELETED).mkdir(0o700, exist_ok=True)
        (folder := self.root / DELETED / str(number)).mkdir()
        link_or_copy(file, kept := self._place(folder, name, file))
        self._move_outputs(file, kept)
        return _entry(number, name)

    def _kept(self, number: int) -> Path | None:
        return next((self.root / DELETED / str(number)).rglob(f"[!.]*{SUFFIX}"), None)

    def _existing(self, name: str) -> Path | None:
        places = self.root / name / MODEL, self.root / f"{name}{SUFFIX}"
        return next((path for path in places if path.is_file()), None)

    def _file(self, name: str) -> Path:
        if (path := self._existing(name)) is None:
            raise gone()
        return path

    def _movable(self, name: str) -> Path:
        if (path := self._file(name)) != path.resolve():
            text = f"{quoted(name)} is a link to another model. Change it in the server's folder."
            raise ConflictError(text, code="linked-model")
        return path

    def _has_folder(self, file: Path) -> bool:
        """`model.foreload` may also be the model named `model`, among the others."""
        is_among_others = self.root == file.parent or self.root / DELETED == file.parent.parent
        return file.name == MODEL and not is_among_others

    def _place(self, root: Path, name: str, like: Path) -> Path:
        return root / name / MODEL if self._has_folder(like) else root / f"{name}{SUFFIX}"

    def _name_of(self, file: Path) -> str:
        return file.parent.name if self._has_folder(file) else file.stem

    def _move_outputs(self, source: Path, target: Path) -> None:
        for name in OUTPUTS if self._has_folder(source) and self._has_folder(target) else ():
            with suppress(FileNotFoundError):
                shutil.move(source.with_name(name), target.with_name(name))


def _entry(number: int, name: str) -> Deleted:
    return Deleted(id=number, name=name, deleted=datetime.fromtimestamp(number / 1e6, UTC))
