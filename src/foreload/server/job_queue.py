"""Queues of jobs that a client does not wait for. They live in memory; results are on disk."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from starlette.exceptions import HTTPException

from foreload.server.answers import Job, Message, Remarks
from foreload.server.problems import busy, note_of
from foreload.server.settings import ServerSettings
from foreload.server.uploads import Scratch
from foreload.workers import Process

KEPT_JOBS = 200  # Of those that have ended.


class JobQueue:
    def __init__(self, root: Path, settings: ServerSettings) -> None:
        self._root, self._most = root, settings.max_queued
        self._threads = ThreadPoolExecutor(settings.trainers, "job")
        self._jobs: dict[str, Job] = {}
        self._scratches: dict[str, Scratch] = {}
        self._workers: dict[str, Process] = {}
        self._lock = threading.RLock()

    def jobs(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def job(self, job_id: str) -> Job:
        if (job := self._jobs.get(job_id)) is None:
            raise HTTPException(404, "There is no such job. A restart forgets jobs, not models.")
        return job

    def submit(self, model: str, work: Callable[[], Remarks], scratch: Scratch) -> Job:
        """Queue `work`. Once it is accepted, `scratch` is removed when the job ends."""
        with self._lock:
            ended = [job.id for job in self.jobs() if not job.is_open]
            if len(self._jobs) - len(ended) >= self._most:
                raise busy(f"The queue is full, at `max_queued` {self._most}.")
            for old in ended[:-KEPT_JOBS]:
                del self._jobs[old]
            job = Job(id=secrets.token_hex(8), model=model)
            self._jobs[job.id], self._scratches[job.id] = job, scratch
            self._threads.submit(self._run, job, work)
        return job

    def cancel(self, job: Job) -> None:
        with self._lock:
            if job.is_open:
                if worker := self._workers.get(job.id):
                    worker.stop()
                self._end(job, state="cancelled")

    def close(self) -> None:
        with self._lock:
            for job in self.jobs():
                self.cancel(job)
        self._threads.shutdown()

    def _run(self, job: Job, work: Callable[[], Remarks]) -> None:
        def show(task: str, share_done: float) -> None:
            job.task, job.share_done = task, float(share_done)

        try:
            with self._lock:
                if not job.is_open:
                    return
                worker = Process(self._scratches[job.id].path, background=True)
                self._workers[job.id], job.state = worker, "running"
            with worker:
                remarks = worker.run(work, show)
            self._end(job, **dict(remarks), share_done=1.0, state="done")
        except Exception as error:
            note, suggested = note_of(error, self._root), getattr(error, "suggested", {})
            messages = [Message(**note.to_dict())]
            self._end(job, error=str(note), messages=messages, suggested=suggested, state="failed")

    def _end(self, job: Job, **outcome: object) -> None:
        with self._lock:
            if job.is_open:
                self._workers.pop(job.id, None)
                self._scratches.pop(job.id).remove()
                for name, value in outcome.items():
                    setattr(job, name, value)


class TrainingQueue(JobQueue):
    """Its jobs write their model, so each model has one at a time."""

    def check_idle(self, model: str) -> None:
        """Refuse to change a model that a job is about to write."""
        if any(job.is_open and job.model.casefold() == model.casefold() for job in self.jobs()):
            raise HTTPException(409, f"{model!r} is being trained. Try again when that has ended.")

    def submit(self, model: str, work: Callable[[], Remarks], scratch: Scratch) -> Job:
        with self._lock:
            self.check_idle(model)
            return super().submit(model, work, scratch)
