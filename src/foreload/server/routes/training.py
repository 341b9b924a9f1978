"""From an upload to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, File
from starlette.exceptions import HTTPException

from foreload.data.options import ReadOptions
from foreload.forecasting.config.settings import Settings
from foreload.server import forms, tasks
from foreload.server.access import changes_nothing
from foreload.server.answers import Inspected, Job
from foreload.server.forms import settings_of
from foreload.server.service import Service, Shared
from foreload.server.uploads import Scratch
from foreload.tables.settings import LearnSettings

router = APIRouter(tags=["training"])


@router.post("/inspect")
@changes_nothing
def inspect(form: Annotated[forms.Inspecting, File()], service: Shared) -> Inspected:
    """Say how a file is read, and what is unresolved. Nothing is kept."""
    reading = settings_of(ReadOptions, form)
    with service.scratch() as scratch:
        file, weather = scratch.save(form.file), scratch.keep(form.weather)
        work = partial(tasks.inspect, file, weather, reading, form.table)
        return service.workers.run(work, scratch.path)


@router.post("/models/{name}/train", status_code=202)
def train(name: str, form: Annotated[forms.Training, File()], service: Shared) -> Job:
    """Queue the training of a forecasting model, as `foreload forecast` does it."""
    out = service.folder.place_for(name, form.overwrite)
    settings, reading = settings_of(Settings, form), settings_of(ReadOptions, form)
    with _scratch_for_job(service) as scratch:
        file, uploaded = scratch.save(form.file), forms.UPLOADED_SETTINGS
        tables: dict[str, Any] = {
            name: scratch.keep(getattr(form, name)) or () for name in uploaded
        }
        options = form.model_dump(include={"now", "start", "overwrite"})
        options["weather"] = scratch.keep(form.weather)
        tables["weather_url"] = settings.weather_from and service.settings.weather_url
        work = partial(tasks.train, file, out, settings, reading, tables, **options)
        return service.training.submit(name, work, scratch)


@router.post("/models/{name}/learn", status_code=202)
def learn(name: str, form: Annotated[forms.Learning, File()], service: Shared) -> Job:
    """Queue the training of a table model, as `foreload learn` does it."""
    out = service.folder.place_for(name, form.overwrite)
    if not isinstance(out, Path):
        raise HTTPException(
            409, "A store holds only forecasting models. Serve a folder for tables."
        )
    settings, reading = settings_of(LearnSettings, form), settings_of(ReadOptions, form)
    with _scratch_for_job(service) as scratch:
        work = partial(tasks.learn, scratch.save(form.file), out, form.target, settings, reading)
        return service.training.submit(name, work, scratch)


@router.get("/jobs")
def jobs(service: Shared) -> list[Job]:
    """The training jobs since the server started, oldest first."""
    return service.training.jobs()


@router.get("/jobs/{job_id}")
def job(job_id: str, service: Shared) -> Job:
    """The progress or the outcome of a job."""
    return service.training.job(job_id)


@router.delete("/jobs/{job_id}")
def cancel(job_id: str, service: Shared) -> Job:
    """Stop a job that is queued or running."""
    found = service.training.job(job_id)
    service.training.cancel(found)
    return found


@contextmanager
def _scratch_for_job(service: Service) -> Iterator[Scratch]:
    """It outlives the request, unless the job is refused."""
    scratch = service.scratch()
    try:
        yield scratch
    except BaseException:
        scratch.remove()
        raise
