"""From an upload to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, File
from starlette.exceptions import HTTPException

from foreload.data.options import ReadOptions
from foreload.forecasting.config.settings import Settings
from foreload.server import forms, training_tasks
from foreload.server.access import Caller, Calling, changes_nothing
from foreload.server.answers import Inspected, Job
from foreload.server.folder import ModelStore
from foreload.server.forms import settings_of
from foreload.server.service import Service, Shared
from foreload.server.training_tasks import Destination
from foreload.server.uploads import Scratch
from foreload.tables.settings import LearnSettings
from foreload.wording import quoted

router = APIRouter(tags=["training"])


@router.post("/inspect")
@changes_nothing
def inspect(form: Annotated[forms.Inspecting, File()], service: Shared) -> Inspected:
    """Say how a file is read, and what is unresolved. Nothing is kept."""
    reading, settings = settings_of(ReadOptions, form), settings_of(Settings, form)
    if form.table:
        _check_holds_tables(service)
    with service.scratch() as scratch:
        file, weather = scratch.save(form.file), scratch.keep(form.weather)
        work = partial(training_tasks.inspect, file, weather, reading, settings, form.table)
        return service.workers.run(work, scratch.path)


@router.post("/models/{name}/train", status_code=202)
def train(
    name: str, form: Annotated[forms.Training, File()], service: Shared, caller: Calling
) -> Job:
    """Queue the training of a forecasting model. It is that of `foreload forecast`."""
    out = _destination(service, caller, name, form)
    settings, reading = settings_of(Settings, form), settings_of(ReadOptions, form)
    with _scratch_for_job(service) as scratch:
        file, uploaded = scratch.save(form.file), forms.UPLOADED_SETTINGS
        tables: dict[str, Any] = {
            name: scratch.keep(getattr(form, name)) or () for name in uploaded
        }
        options = form.model_dump(include={"now", "start"})
        options["report"] = not isinstance(service.folder, ModelStore)
        options["weather"] = scratch.keep(form.weather)
        tables["weather_url"] = settings.weather_from and service.settings.weather_url
        work = partial(training_tasks.train, file, out, settings, reading, tables, **options)
        return service.training.submit(name, work, scratch)


@router.post("/models/{name}/learn", status_code=202)
def learn(
    name: str, form: Annotated[forms.Learning, File()], service: Shared, caller: Calling
) -> Job:
    """Queue the training of a table model. It is that of `foreload learn`."""
    _check_holds_tables(service)
    out = _destination(service, caller, name, form)
    settings, reading = settings_of(LearnSettings, form), settings_of(ReadOptions, form)
    with _scratch_for_job(service) as scratch:
        work = partial(
            training_tasks.learn, scratch.save(form.file), out, form.target, settings, reading
        )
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
def cancel(job_id: str, service: Shared, caller: Calling) -> Job:
    """Stop a job that is queued or running."""
    found = service.training.job(job_id)
    service.training.cancel(found)
    caller.did("Stopped its training", model=found.model)
    return found


def _destination(service: Service, caller: Caller, name: str, form: Any) -> Destination:
    service.folder.check_name(name, form.overwrite)
    replacing = ", to replace it" * service.folder.has(name)
    caller.did(f"Started training on {quoted(form.file.filename or 'a file')}{replacing}")
    return Destination(service.folder.inventory, name, form.overwrite)


def _check_holds_tables(service: Service) -> None:
    if isinstance(service.folder, ModelStore):
        text = "This server keeps its models in a store, which holds only forecasting models."
        raise HTTPException(409, f"{text} Serve a folder for tables.")


@contextmanager
def _scratch_for_job(service: Service) -> Iterator[Scratch]:
    """It outlives the request, unless the job is refused."""
    scratch = service.scratch()
    try:
        yield scratch
    except BaseException:
        scratch.remove()
        raise
