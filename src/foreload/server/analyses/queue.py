"""The analyses that are waiting, running or done. The results of the latest ones are kept."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException

from foreload.server.analyses import results
from foreload.server.answers import Job, Remarks
from foreload.server.settings import ServerSettings
from foreload.server.training import TrainingQueue
from foreload.server.uploads import Scratch

KEPT_RESULTS = 50
_GONE = f"There is no such result. The latest {KEPT_RESULTS} are kept, until a restart."


class _Line(TrainingQueue):
    def check_idle(self, model: str) -> None:
        """Analyses only read, so a model may have several at once."""


class Analyses:
    """Long ones have a line of their own, so that a decision never waits for a backtest."""

    def __init__(self, root: Path, settings: ServerSettings) -> None:
        quick = replace(settings, trainers=max(2, os.cpu_count() or 1))
        self._root, self._quick, self._long = root, _Line(root, quick), _Line(root, settings)
        self._kept: dict[str, tuple[Job, _Line, Scratch]] = {}

    def submit(
        self, model: str, work: Callable[[Path], results.Findings], uploads: Scratch, is_long: bool
    ) -> Job:
        """`work` writes its files into the folder that it is given."""
        line, folder = self._long if is_long else self._quick, Scratch(self._root)
        try:
            job = line.submit(model, partial(_run, work, folder.path), uploads)
        except BaseException:
            folder.remove()
            raise
        self._kept[job.id] = job, line, folder
        ended = [one.id for one, *_ in list(self._kept.values()) if not one.is_open]
        for old_id in ended[:-KEPT_RESULTS]:
            if old := self._kept.pop(old_id, None):
                old[2].remove()
        return job

    def job(self, job_id: str) -> Job:
        return self._found(job_id)[0]

    def cancel(self, job_id: str) -> Job:
        job, line, _ = self._found(job_id)
        line.cancel(job)
        return job

    def folder(self, job_id: str) -> Path:
        """Of a job that is done."""
        job, _, folder = self._found(job_id)
        if job.state != "done":
            raise HTTPException(409, f"This analysis has no result: it is {job.state}.")
        return folder.path

    def close(self) -> None:
        self._quick.close()
        self._long.close()
        for *_, folder in self._kept.values():
            folder.remove()

    def _found(self, job_id: str) -> tuple[Job, _Line, Scratch]:
        if (found := self._kept.get(job_id)) is None:
            raise HTTPException(404, _GONE)
        return found


def _run(work: Callable[[Path], results.Findings], folder: Path) -> Remarks:
    results.keep(folder, work(folder / results.FILES))
    return Remarks()
