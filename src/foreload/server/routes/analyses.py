"""Starting an analysis, and fetching its result."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path as Folder
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Path, Request, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from foreload.server.access import changes_nothing
from foreload.server.analyses import forms, results
from foreload.server.analyses.kinds import ANALYSES, Analysis
from foreload.server.analyses.queue import Analyses
from foreload.server.answers import Job
from foreload.server.folder import FORECASTER
from foreload.server.guard import report_policy
from foreload.server.service import Shared, also, formatted

router = APIRouter(tags=["analyses"])


async def _analyses(request: Request) -> Analyses:
    analyses: Analyses = request.app.state.analyses
    return analyses


Queue = Annotated[Analyses, Depends(_analyses)]


def _register(analysis: Analysis) -> None:
    form_type: Any = Annotated[forms.form_of(analysis.name, analysis.settings), File()]

    @changes_nothing
    def start(name: str, form: form_type, service: Shared, queue: Queue) -> Job:
        served = service.folder.open(name, FORECASTER)
        with ExitStack() as on_refusal:
            uploads = on_refusal.enter_context(service.scratch())
            settings = [forms.settings_from(kind, form, uploads) for kind in analysis.settings]
            work = partial(analysis.run, served.location, *settings)
            if analysis.fetches:
                work = partial(work, weather_url=service.weather_url(name))
            job = queue.submit(name, work, uploads, analysis.is_long(*settings))
            on_refusal.pop_all()
        return job

    router.post(
        f"/models/{{name}}/analyses/{analysis.name}",
        name=f"start_{analysis.name}",
        description=analysis.description,
        status_code=202,
    )(start)


for _analysis in ANALYSES:
    _register(_analysis)


@router.get("/analyses/{job_id}")
def analysis(job_id: str, queue: Queue) -> Job:
    """How far an analysis has come, or why it failed."""
    return queue.job(job_id)


@router.delete("/analyses/{job_id}")
@changes_nothing
def stop_analysis(job_id: str, queue: Queue) -> Job:
    """Stop an analysis that is queued or running."""
    return queue.cancel(job_id)


@router.get("/analyses/{job_id}/result", response_model=results.Overview)
def analysis_result(job_id: str, queue: Queue) -> Response:
    """The answer for each series in brief, and the names of the files."""
    return _result(queue.folder(job_id))


@router.get("/analyses/{job_id}/result/{number}", response_model=results.SeriesResult)
def series_result(job_id: str, number: Annotated[int, Path(ge=0)], queue: Queue) -> Response:
    """All about one series, by its place in the result from 0."""
    return _result(queue.folder(job_id), number)


@router.get("/analyses/{job_id}/files/{file}", responses=also("csv", "html"))
def analysis_file(job_id: str, file: str, queue: Queue) -> Response:
    """A CSV file or the report."""
    files = {path.name: path for path in (queue.folder(job_id) / results.FILES).iterdir()}
    if file not in files:
        raise HTTPException(404, "This analysis has no such file.")
    return FileResponse(files[file], headers=report_policy())


def _result(folder: Folder, number: int | None = None) -> Response:
    if (body := results.read(folder, number)) is None:
        raise HTTPException(404, "The result has no series at this place.")
    return formatted(body, "json")
