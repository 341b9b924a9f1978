"""Forecasts, and the readings and weather that they rest on."""

from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, File, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.config.settings import checked_levels
from foreload.forecasting.results.forecast import Forecast
from foreload.forecasting.storage.places import existing
from foreload.jobs.forecasting import clock_time
from foreload.server import answers, forms, intake_tasks, tasks
from foreload.server.access import Caller, Calling, changes_nothing
from foreload.server.folder import FORECASTER, Served
from foreload.server.problems import note_of
from foreload.server.service import Service, Shared, also, formatted
from foreload.server.uploads import Scratch
from foreload.wording import counted

# A forecast for an earlier time, or a much later one, is slow or large, and goes to a worker.
NEAR = timedelta(days=31)
FEW_ROWS = 100  # So many go into a store sooner than a worker process starts.

router = APIRouter(prefix="/models/{name}", tags=["forecasts"])
_PARTLY: Any = {207: {"model": answers.Receipt, "description": "Some series were refused"}}


class Asked(forms.Strict):
    series: forms.Text | None = Field(None, description="Only this series.")
    quantiles: forms.Text | None = Field(None, description="Levels such as 0.1,0.5,0.9.")
    now: Literal["clock"] | forms.Time | None = Field(
        None, description="Forecast anew as of this time. The result is not recorded."
    )
    format: Literal["json", "csv"] = "json"


@router.get("/forecast", response_model=answers.Forecast, responses=also("csv"))
def forecast(name: str, asked: Annotated[Asked, Query()], service: Shared) -> Response:
    """The forecast that was issued last."""
    served = service.folder.open(name, FORECASTER)
    latest = served.model.predict() if served.file else tasks.latest(served.location, asked.series)
    clock = clock_time(one.grid for one in latest)

    def body() -> bytes | str:
        now = clock if asked.now == "clock" else asked.now
        found = latest if now is None else _anew(service, served, now, asked.series)
        if asked.series is not None:
            found = Forecast((found[asked.series],), found.levels)
        frame = found.to_frame(checked_levels(asked.quantiles) if asked.quantiles else None)
        if asked.format == "csv":
            return answers.csv_bytes(frame)
        ended = (f.grid.times(f.positions[-1:] + 1)[0] <= f.grid.instant(clock) for f in found)
        rows = answers.records(frame)
        answer = answers.Forecast(notes=list(found.notes), rows=rows, expired=any(ended))
        return answer.model_dump_json()

    question = asked.series, asked.quantiles, asked.now, asked.format, clock
    return formatted(served.remembered(question, body) if served.file else body(), asked.format)


def _anew(service: Service, served: Served, now: str | datetime, series: str | None) -> Forecast:
    latest = served.model.predict().series[0] if served.file else None
    if not latest or not timedelta(0) <= latest.grid.instant(now) - latest.issued <= NEAR:
        return service.workers.run(partial(tasks.forecast, served.location, now, series))
    with service.workers.turn(), served.in_use:  # Those who waited here share the first's result.
        return served.remembered(now, lambda: served.model.predict(now=now))


@router.post("/forecast")
def issue(name: str, service: Shared, when: forms.Issue | None = None) -> answers.Remarks:
    """Issue a forecast. It rests on what the model holds, and is recorded."""
    served, when = service.folder.open(name, FORECASTER), when or forms.Issue()
    with service.scratch() as scratch:
        return _issue(service, served, scratch, when, [])


@router.post("/readings", response_model=answers.Receipt, responses=_PARTLY)
def post_rows(name: str, new: forms.NewRows, service: Shared, caller: Calling) -> Response:
    """Store readings and weather, then issue a forecast. Status 200 means they are on disk."""
    served = service.folder.open(name, FORECASTER)
    readings, weather = forms.frame_of(new.readings), forms.frame_of(new.weather)
    with service.scratch() as scratch:
        return _acknowledged(caller, _take_in(service, served, scratch, new, readings, weather))


@router.post("/readings/upload", response_model=answers.Receipt, responses=_PARTLY)
def post_files(
    name: str, new: Annotated[forms.NewFiles, File()], service: Shared, caller: Calling
) -> Response:
    """Store files of readings and weather. They are read as `foreload update` reads them."""
    served = service.folder.open(name, FORECASTER)
    with service.scratch() as scratch:
        readings, weather = scratch.keep(new.file), scratch.keep(new.weather)
        return _acknowledged(caller, _take_in(service, served, scratch, new, readings, weather))


@router.post("/readings/preview")
@changes_nothing
def preview(name: str, new: Annotated[forms.NewFiles, File()], service: Shared) -> answers.Preview:
    """The receipt that these files would get now. Nothing is stored."""
    served, layout = service.folder.open(name, FORECASTER), forms.given(ReadOptions, new)
    with service.scratch() as scratch:
        files = scratch.keep(new.file), scratch.keep(new.weather)
        work = partial(intake_tasks.preview, served.location, *files, layout)
        return service.workers.run(work, scratch.path)


def _acknowledged(caller: Caller, receipt: answers.Receipt) -> Response:
    kinds = {"reading": receipt.readings, "weather value": receipt.weather}
    counts = " and ".join(counted(kind.added + kind.revised, noun) for noun, kind in kinds.items())
    stored = f"Delivery {receipt.delivery}: {counts}" if receipt.delivery else "Sent nothing new"
    caller.did(stored + "; issued a forecast" * receipt.issued)
    return JSONResponse(receipt.model_dump(mode="json"), 207 if receipt.refused else 200)


def _take_in(
    service: Service, served: Served, scratch: Scratch, new: Any, readings: Any, weather: Any
) -> answers.Receipt:
    if readings is None and weather is None:
        raise InputError("There is nothing to store. Send readings, weather or both.")
    service.training.check_idle(served.name)
    layout = forms.given(ReadOptions, new)
    storing = partial(intake_tasks.take_in, served.location, readings, weather, layout)
    if (
        served.file
        or not isinstance(readings, pd.DataFrame)
        or weather is not None
        or len(readings) > FEW_ROWS
    ):
        receipt = service.workers.run(storing, scratch.path, writes=served.file)
    else:
        with service.workers.turn():
            receipt = storing()
    if not new.forecast or not (served.file or receipt.stored):
        return receipt
    # From here on the rows are on disk, and the answer must say so whatever else fails.
    try:
        outcome = _issue(service, served, scratch, new, [] if served.file else list(receipt.stored))
        receipt.issued, receipt.failures = True, outcome.failures
        receipt.notes += outcome.notes
        receipt.messages += outcome.messages
    except Exception as error:
        note = note_of(error, service.folder.root)
        receipt.problem = str(note)
        receipt.messages.append(answers.Message(**note.to_dict()))
    return receipt


def _issue(
    service: Service, served: Served, scratch: Scratch, when: forms.Issue, only: list[str]
) -> answers.Remarks:
    url = service.weather_url(served.name)
    issuing = partial(tasks.issue, served.location, when.now, when.start, only, url)
    # Posts for different parts issue the same totals, so in a store too they take turns.
    header = None if served.file else existing(served.location)
    writes = served.location if header and header.settings.hierarchy else served.file
    return service.workers.run(issuing, scratch.path, writes=writes)
