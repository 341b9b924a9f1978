"""The analyses that are waiting, running or done. The results of the latest ones are kept."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException

from foreload.server.analyses import results
from foreload.server.answers import Job, Remarks
from foreload.server.job_queue import JobQueue
from foreload.server.settings import ServerSettings
from foreload.server.uploads import Scratch

KEPT_RESULTS = 50
_GONE = f"There is no such result. The latest {KEPT_RESULTS} are kept, until a restart."


class Analyses:
    """Long ones have a queue of their own, so that a decision never waits for a backtest."""

    def __init__(self, root: Path, settings: ServerSettings) -> None:
        quick = replace(settings, trainers=max(2, os.cpu_count() or 1))
        self._root, self._quick, self._long = root, JobQueue(root, quick), JobQueue(root, settings)
        self._kept: dict[str, tuple[Job, JobQueue, Scratch]] = {}

    def submit(
        self, model: str, work: Callable[[Path], results.Findings], uploads: Scratch, is_long: bool
    ) -> Job:
        """`work` writes its files into the folder that it is given."""
        queue, folder = self._long if is_long else self._quick, Scratch(self._root)
        try:
            job = queue.submit(model, partial(_run, work, folder.path), uploads)
        except BaseException:
            folder.remove()
            raise
        self._kept[job.id] = job, queue, folder
        ended = [one.id for one, *_ in list(self._kept.values()) if not one.is_open]
        for old_id in ended[:-KEPT_RESULTS]:
            if old := self._kept.pop(old_id, None):
                old[2].remove()
        return job

    def job(self, job_id: str) -> Job:
        return self._found(job_id)[0]

    def cancel(self, job_id: str) -> Job:
        job, queue, _ = self._found(job_id)
        queue.cancel(job)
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

    def _found(self, job_id: str) -> tuple[Job, JobQueue, Scratch]:
        if (found := self._kept.get(job_id)) is None:
            raise HTTPException(404, _GONE)
        return found


def _run(work: Callable[[Path], results.Findings], folder: Path) -> Remarks:
    results.keep(folder, work(folder / results.FILES))
    return Remarks()
