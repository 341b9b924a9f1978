"""One series: its chart, its accuracy, and the reasons for its peak."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from foreload.decisions.settings import PeakSettings
from foreload.forecasting.storage.places import open_model
from foreload.server import forms, series_views
from foreload.server import series_answers as answers
from foreload.server.folder import FORECASTER
from foreload.server.service import Service, Shared, formatted

router = APIRouter(prefix="/models/{name}", tags=["series"])

Series = Annotated[forms.Text | None, Query(description="Default: the model's first.")]


@router.get("/series")
def series_names(
    name: str,
    service: Shared,
    search: Annotated[str, Query(description="Text in the name, in any case.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> answers.SeriesNames:
    """The names of a model's series. A table model has none."""
    served, names = service.folder.open(name), []
    if served.kind == FORECASTER:
        with open_model(served.location, None) as saved:
            names = saved.names
    part = search.casefold()
    found = sorted((n for n in names if part in n.casefold()), key=lambda n: n != search)
    return answers.SeriesNames(kind=served.kind, count=len(names), names=found[:limit])


@router.get("/chart", response_model=answers.Chart)
def chart(
    name: str,
    service: Shared,
    series: Series = None,
    days: Annotated[int, Query(ge=1, le=100_000, description="Before the last reading.")] = 35,
) -> Response:
    """Readings, forecasts, weather, limits and verdicts. At most 200,000 readings."""
    decisions = own.decisions if (own := service.scheduled(name)) else ()
    peak = next((one for one in decisions if isinstance(one, PeakSettings)), None)
    return _answer(service, name, series_views.chart, series, days, peak)


@router.get("/issued/{time}", response_model=answers.Issue)
def issued_forecast(name: str, time: int, service: Shared, series: Series = None) -> Response:
    """The forecast that was issued at one of the chart's `issues`."""
    return _answer(service, name, series_views.issued_forecast, series, time)


@router.get("/accuracy", response_model=answers.Accuracy)
def accuracy(name: str, service: Shared, series: Series = None) -> Response:
    """The errors of the last 13 weeks, beside the naive forecast's and the user's own."""
    return _answer(service, name, series_views.accuracy, series)


@router.get("/peak-reasons", response_model=answers.PeakReasons)
def peak_reasons(name: str, service: Shared, series: Series = None) -> Response:
    """The highest value of the latest forecast, as parts that add up to it."""
    return _answer(service, name, series_views.peak_reasons, series)


def _answer(service: Service, name: str, view: Callable[..., BaseModel], *asked: Any) -> Response:
    location = service.folder.open(name, FORECASTER).location
    answer = service.workers.read(partial(view, location, *asked))
    return formatted(answer.model_dump_json(), "json")
