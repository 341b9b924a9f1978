"""A net load taken apart into gross load, solar and wind."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Response

from foreload.errors import InputError
from foreload.forecasting.storage.address import Location
from foreload.server import answers, forms
from foreload.server.folder import FORECASTER
from foreload.server.service import Shared, also, formatted

router = APIRouter(prefix="/models/{name}", tags=["forecasts"])


@router.get("/components", response_model=answers.Table, responses=also("csv"))
def components(
    name: str,
    service: Shared,
    series: forms.Text | None = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """Net and gross load, solar and wind, for one series' history and latest forecast."""
    served = service.folder.open(name, FORECASTER)
    return formatted(service.workers.run(partial(_body, served.location, series, format)), format)


def _body(location: Location, series: str | None, format: str) -> bytes | str:
    """Runs in a worker. A whole fleet's history would be too large for one answer."""
    from foreload.forecasting.storage.places import open_model
    from foreload.jobs.components import run_components

    with open_model(location, None) as saved:
        names = saved.chosen([] if series is None else [series])
    if len(names) > 1:
        raise InputError(f"The model has {len(names):,} series. Name one with `series`.")
    done = run_components(location, names)
    if format == "csv":
        return answers.csv_bytes(done.rows)
    rows = answers.records(done.rows)
    return answers.Table(notes=[*done.findings], rows=rows).model_dump_json()
