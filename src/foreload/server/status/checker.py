"""The thread that notices changed series and has them checked."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException

from foreload.errors import ForeloadError, ModelFileError
from foreload.forecasting.storage.address import StoreAddress
from foreload.running.journal import open_journal
from foreload.server.folder import ModelFolder
from foreload.server.problems import note_of
from foreload.server.status import checks
from foreload.server.status.records import StatusRecords
from foreload.workers import Process

POLL_SECONDS = 10  # Between looks for what other programs have changed.
BATCH = 20  # Series of one model, before the next model has its turn.

_log = logging.getLogger(__name__)


class Checker:
    """It works in one process of low priority, and only once someone has asked for its results."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder, self._closing = folder, ExitStack()
        journal = folder.journal
        if journal.is_sqlite and not os.access(Path(journal.store).parent, os.W_OK):
            elsewhere = self._closing.enter_context(tempfile.TemporaryDirectory(prefix="foreload-"))
            journal = StoreAddress(str(Path(elsewhere) / "status.db"), "")
        self.journal, self._records = journal, StatusRecords(journal, folder.root)
        self._listed: dict[str, datetime] = {}
        self._thread = threading.Thread(target=self._run, name="checks", daemon=True)
        self._worker: Process | None = None
        self._called, self._stopped = threading.Event(), threading.Event()
        self._lock, self._listing = threading.Lock(), threading.Lock()

    def resume(self) -> None:
        """At the server's start: go on, if there have been checks before."""
        try:
            is_there = not self.journal.is_sqlite or Path(self.journal.store).exists()
            if is_there and self._records.models():
                self._start()
        except ForeloadError as error:
            _log.error("The series are not being checked. %s", error)

    def call(self) -> StoreAddress:
        """Bring the list of series up to date, set off any checks, and return their journal."""
        self._start()
        self._list_changed()
        self._called.set()
        return self.journal

    @contextmanager
    def renaming(self, name: str, to: str) -> Iterator[None]:
        """Around the renaming of a model, which would else look like one gone and one new."""
        with self._listing:
            yield
            if name in self._listed:
                with suppress(ForeloadError):  # The name stands; its series are checked afresh.
                    self._records.rename(name, to)
                self._listed[to] = datetime.min

    def close(self) -> None:
        with self._lock:
            self._stopped.set()
            self._called.set()
            if self._worker:
                self._worker.stop()
        if self._thread.is_alive():
            self._thread.join()
        self._closing.close()

    def _start(self) -> None:
        with self._lock:
            if self._thread.ident is None:
                open_journal(self.journal)
                self._listed = dict.fromkeys(self._records.models(), datetime.min)
                self._thread.start()

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._called.clear()
            try:
                self._list_changed()
                if self._records.models_due():
                    self._work_off()
            except Exception as error:  # Such as a store that is down. The next look tries again.
                if not self._stopped.is_set():
                    _log.error("The series were not checked. %s", error)
                self._stopped.wait(POLL_SECONDS)
            self._called.wait(POLL_SECONDS)

    def _list_changed(self) -> None:
        with self._listing:
            current = self._folder.changed()
            for name in self._listed.keys() - current.keys():
                self._records.list_series(name, {}, None)
                del self._listed[name]
            for name, changed in current.items():
                if self._listed.get(name) != changed:
                    self._list(name, changed)
                    self._listed[name] = changed

    def _list(self, name: str, changed: datetime) -> None:
        revisions, trouble = {}, None
        try:
            revisions = checks.revisions(self._folder.open(name).location, changed)
        except HTTPException:  # It has just been removed.
            pass
        except ModelFileError as error:
            trouble = note_of(error, self._folder.root)
        self._records.list_series(name, revisions, trouble)

    def _work_off(self) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            self._worker = worker = Process(background=True)
        with worker:
            while models := self._records.models_due():
                for model in models:
                    if not self._check(worker, model, self._records.due(model, BATCH)):
                        return
                self._list_changed()

    def _check(self, worker: Process, model: str, names: list[str]) -> bool:
        """False if the worker may be of no more use."""
        location, revisions = self._folder.open(model).location, self._records.revisions(model)
        try:
            checked = worker.run(partial(checks.check_series, location, names))
        except (ForeloadError, RuntimeError) as error:
            if not self._stopped.is_set():
                cause = note_of(error, self._folder.root)
                self._records.keep(model, [checks.failed(name, cause) for name in names], revisions)
            return False
        self._records.keep(model, checked, revisions)
        return True
