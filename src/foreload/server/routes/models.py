"""Which models there are, and how each is doing."""

import time
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from foreload.data.options import ReadOptions
from foreload.errors import ModelFileError
from foreload.server import forms, report_tasks, tasks
from foreload.server.access import changes_nothing
from foreload.server.answers import Health, Listed
from foreload.server.folder import TABLE
from foreload.server.service import Service, Shared, formatted

HEALTH_SECONDS = 120  # For so long a check of an unchanged file is not repeated.

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def models(service: Shared) -> list[Listed]:
    """The models in the folder or store, whoever put them there."""
    return [_listed(service, name, time) for name, time in service.folder.changed().items()]


@router.get("/{name}/health")
def health(name: str, service: Shared, now: forms.Time | None = None) -> Health:
    """How the issued forecasts and the feed are doing, as of `now` or the clock."""
    served = service.folder.open(name)
    work = partial(tasks.health, served.location, now=now)
    question = "health", now or time.time() // HEALTH_SECONDS
    return served.remembered(question, lambda: service.workers.run(work))


@router.post("/{name}/health")
@changes_nothing
def table_health(name: str, form: Annotated[forms.TableFile, File()], service: Shared) -> Health:
    """Check a table model for drift on new rows."""
    served, reading = service.folder.open(name, TABLE), forms.settings_of(ReadOptions, form)
    with service.scratch() as scratch:
        work = partial(tasks.health, served.location, scratch.save(form.file), reading=reading)
        return service.workers.run(work, scratch.path)


@router.get("/{name}/report", response_class=HTMLResponse)
def report(name: str, service: Shared) -> Response:
    """The report of the latest forecast, or of a table model: one file that works offline."""
    served = service.folder.open(name)
    return formatted(service.workers.run(partial(report_tasks.report, served.location)), "html")


def _listed(service: Service, name: str, changed: datetime) -> Listed:
    try:
        return Listed(name=name, kind=service.folder.open(name).kind, changed=changed)
    except (ModelFileError, HTTPException):
        return Listed(name=name, kind=None, changed=changed)
