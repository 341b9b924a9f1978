"""Taking in what is new in a model's feed: files that are whole, or the rows of a query."""

import glob
import hashlib
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any

from foreload.data.arrivals import NewRows
from foreload.data.deliveries import FIRST
from foreload.data.findings import Findings
from foreload.data.sources.loading import Loaded
from foreload.data.sources.sql import read_query
from foreload.errors import (
    ConflictError,
    ForeloadError,
    HeldError,
    InputError,
    ModelFileError,
    WriteError,
)
from foreload.forecasting.config.durations import Duration
from foreload.forecasting.storage import places
from foreload.jobs.forecasting import store_rows
from foreload.notes import Note
from foreload.running import held_rows, routine
from foreload.running.config import ModelConfig
from foreload.running.journal import Alarm, Journal
from foreload.wording import encodable
from foreload.workers import attempt

# A text file that stops in mid-line must rest so many times longer: its writer may have stalled.
MID_LINE_PATIENCE = 20
BEFORE_ALL_READINGS = datetime(1900, 1, 1)

_NOT_YET_DATA = re.compile(r"^[._~]|\.(tmp|temp|part|partial|filepart|crdownload|lock)$", re.I)
_TEXT = (".csv", ".tsv", ".txt", ".dat")
_LAYOUT = ("time", "date_order", "decimal", "sheet", "encoding", "weather_options")


@dataclass(frozen=True)
class FeedFile:
    path: Path
    name: str  # From the feed's folder, so that it is the same on every machine.
    is_weather: bool
    size: int
    modified: int

    @property
    def key(self) -> str:
        return ascii(("weather" if self.is_weather else "load", self.name))

    def is_unchanged(self) -> bool:
        status = self.path.stat()
        return (status.st_size, status.st_mtime_ns) == (self.size, self.modified)


@dataclass
class Taken:
    """What a look at the feed found."""

    notes: list[Note] = field(default_factory=list)
    refused: list[Alarm] = field(default_factory=list)
    unfinished: list[FeedFile] = field(default_factory=list)
    held: bool = False  # Whether the rows of any series were held.


@dataclass(eq=False)
class ModelFeed:
    model: ModelConfig
    journal: Journal
    _noticed: dict[FeedFile, float] = field(default_factory=dict)
    _listed: list[FeedFile] = field(default_factory=list)

    @property
    def longest_rest(self) -> timedelta:
        """After so long without a change, any file counts as whole."""
        return timedelta(seconds=self.model.feed.settle_seconds * MID_LINE_PATIENCE)

    @property
    def overlap(self) -> timedelta:
        return timedelta(minutes=Duration.parse(self.model.feed.overlap, "overlap").minutes)

    @property
    def layout(self) -> dict[str, Any]:
        """The options that say how rows are to be read."""
        return {name: value for name, value in self.model.options.items() if name in _LAYOUT}

    def has_changed(self) -> bool:
        """Whether a file has come or changed since the last look."""
        files = attempt(self.files)
        return isinstance(files, list) and not {*files} <= {*self._listed}

    def files(self) -> list[FeedFile]:
        """In the order in which they were written, so that a revision comes last."""
        found = []
        for is_weather, place in enumerate((self.model.feed.files, self.model.weather.files)):
            for path, name in _matching(place) if place else ():
                with suppress(FileNotFoundError):
                    status = path.stat()
                    facts = bool(is_weather), status.st_size, status.st_mtime_ns
                    found.append(FeedFile(path, name, *facts))
        return sorted(found, key=lambda file: (file.modified, file.name))

    def unfinished(self, files: Sequence[FeedFile], now: datetime) -> list[FeedFile]:
        """Those that may still be being written."""
        clock, waiting = now.timestamp(), {}
        for file in files:
            # A file server's clock may be ahead of this one.
            changed = min(file.modified / 1e9, self._noticed.get(file, clock))
            rest = self.model.feed.settle_seconds * (MID_LINE_PATIENCE if _is_cut(file) else 1)
            if clock - changed < rest:
                waiting[file] = changed
        self._noticed = waiting
        return list(waiting)

    def rows(self, since: datetime) -> Loaded:
        feed = self.model.feed
        return Loaded(read_query(feed.url, feed.query, {"since": since}), Findings())

    @contextmanager
    def history(self, files: Sequence[FeedFile]) -> Iterator[tuple[Any, Any]]:
        """The readings and the weather to fit on. If the block succeeds, they count as taken."""
        digests = {file: _digest(file.path) for file in files}
        load = [file.path for file in files if file.size and not file.is_weather]
        if self.model.feed.files and not load:
            message = f"There is no finished file at {self.model.feed.files} to fit the model on."
            raise InputError(message, code="empty-feed")
        weather = [file.path for file in files if file.size and file.is_weather]
        yield load or self.rows(BEFORE_ALL_READINGS), weather or None
        self.journal.files(FIRST - 1)
        for file, digest in digests.items():
            self._keep(file, digest, FIRST, None)

    def take_files(self, now: datetime, last_delivery: int) -> Taken:
        """Each new or changed file is a delivery of its own, so a bad one holds up no other."""
        known, files = self.journal.files(last_delivery), self.files()
        self._listed, layout = files, self._layout_digest()
        as_kept = {
            (key, row.size, row.modified)
            for key, row in known.items()
            if not row.problem or row.digest == layout
        }
        new = [file for file in files if (file.key, file.size, file.modified) not in as_kept]
        taken = Taken(unfinished=self.unfinished(new, now))
        problems = {key: row.problem for key, row in known.items()}
        # A file waits for an older one, which would otherwise undo its revisions.
        for file in takewhile(lambda file: file not in self._noticed, new):
            try:
                problems[file.key] = problem = self._take(file, known.get(file.key), taken)
                if problem:  # It may be overwritten before a run makes an alarm of it.
                    taken.notes.append(_refusal(file, problem))
            except OSError as error:
                problems[file.key] = f"Cannot read it: {error.strerror}."
            except ForeloadError:  # The model or its store has failed, and would for every file.
                raise
            except Exception as error:
                problems[file.key] = f"It failed unexpectedly ({type(error).__name__}: {error})."
        for file in files:
            if problem := problems.get(file.key):
                taken.refused.append(Alarm(file.name, _refusal(file, problem)))
        return taken

    def take_rows(self) -> Taken:
        reached = routine.progress_by_series(self.model.location)
        since = routine.furthest_behind(reached.values()).end - self.overlap
        silent = {name: one.end for name, one in reached.items() if one.end < since}
        held = held_rows.first_held(self.model.location, since - self.overlap)
        # Held rows are asked for until they are settled, so that their correction is seen.
        since = min([since, *(first - self.overlap for first in held.values() if first)])
        taken, rows = Taken(), self.rows(since)
        if len(rows.table) and (ends := self._ends_of_returned(rows, silent)):
            rows = self.rows(min(since, min(ends) - self.overlap))
        problem = self._store(rows, None, taken, held) if len(rows.table) else None
        if taken.held:  # The good rows were held with the others.
            held = held_rows.first_held(self.model.location, since - self.overlap)
            problem = self._store(rows, None, taken, held)
        if problem:
            note = Note("rows-refused", f"Some rows were not taken in. {problem}", "alarm")
            taken.refused.append(Alarm("query", note))
        return taken

    def _ends_of_returned(self, rows: Loaded, silent: dict[str, datetime]) -> list[datetime]:
        """Where those of the `silent` meters ended that now have rows again."""
        if not silent:
            return []
        # Rows that cannot be read are named when they are stored.
        with places.open_model(self.model.location, None) as saved, suppress(InputError):
            new = NewRows(rows, saved.header.reading.updated(**self.layout), saved.names)
            found = new.of([saved.part(name, "series") for name in silent])
            return [silent[series.name] for series in found if len(series.read_positions)]
        return []

    def _layout_digest(self) -> str:
        """Kept in place of a refused file's digest, so that other options get it another try."""
        return hashlib.sha256(ascii(sorted(self.layout.items())).encode()).hexdigest()

    def _take(self, file: FeedFile, row: Any, taken: Taken) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copyfile(file.path, Path(folder, file.path.name)))
            if not file.is_unchanged():
                taken.unfinished.append(file)
                return None
            digest, problem = _digest(copy), None
            if row is not None and row.digest == digest and not row.problem:
                self._keep(file, digest, row.delivery, None)
                return None
            if file.size:
                source, weather = (None, copy) if file.is_weather else (copy, None)
                problem = self._store(source, weather, taken)
        header = places.existing(self.model.location)
        digest = self._layout_digest() if problem else digest
        self._keep(file, digest, header.deliveries if header else FIRST, problem)
        return problem

    def _store(
        self, source: Any, weather: Any, taken: Taken, held: Collection[str] = ()
    ) -> str | None:
        """Returns why rows were refused, if any were. `held` series get only their good rows."""
        location = self.model.location
        try:
            good = held_rows.set_aside(location, source, self.layout, held) if held else None
            intake = store_rows(location, source, weather, self.layout, held_rows.QUERY, good)
        except (WriteError, ConflictError, ModelFileError):
            raise
        except HeldError:
            taken.held = True
            return None
        except InputError as error:
            return str(error)
        taken.notes += intake.notes
        taken.held |= any(isinstance(error, HeldError) for error in intake.errors.values())
        errors = (
            e for e in intake.errors.values() if not isinstance(e, HeldError | ModelFileError)
        )
        return next(map(str, errors), None)

    def _keep(self, file: FeedFile, digest: str, delivery: int, problem: str | None) -> None:
        facts = {"size": file.size, "modified": file.modified, "digest": digest}
        problem = problem and encodable(problem)
        self.journal.keep_file(file.key, problem, delivery=delivery, **facts)


def folder_of(place: Path) -> Path:
    """The feed's folder: the last part of its path before any pattern or file."""
    plain = (p for p in (place, *place.parents) if p.is_dir() or not glob.has_magic(str(p)))
    found = next(plain)
    return found.parent if found == place and (place.is_file() or _is_file_name(place)) else found


def _refusal(file: FeedFile, problem: str) -> Note:
    text = f"{file.name} was not taken in whole. {problem} Correct it or remove it."
    return Note("file-refused", encodable(text), "alarm", file=encodable(file.name))


def _is_file_name(place: Path) -> bool:
    return bool(place.suffix) and not place.is_dir()


def _matching(place: Path) -> Iterator[tuple[Path, str]]:
    folder = folder_of(place)
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.", code="no-feed")
    pattern = "*" if folder == place else place.relative_to(folder).as_posix()
    pattern += "/*" * pattern.endswith("**")  # Alone, it would match only folders.
    for path in [place] if place.is_file() else folder.glob(pattern):
        name = path.relative_to(folder)
        if path.is_file() and not any(map(_NOT_YET_DATA.search, name.parts)):
            yield path, name.as_posix()


def _is_cut(file: FeedFile) -> bool:
    """Whether a text file ends without a line break."""
    if file.path.suffix.lower() not in _TEXT:
        return False
    with suppress(OSError), file.path.open("rb") as stream:
        stream.seek(max(file.size - 2, 0))
        return not {*b"\r\n"} & {*stream.read(2)}
    return False


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
