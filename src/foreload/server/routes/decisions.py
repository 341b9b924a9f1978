"""Decisions on a model's latest forecast."""

from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Response

from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings
from foreload.server import answers, forms, tasks
from foreload.server.access import changes_nothing
from foreload.server.folder import FORECASTER
from foreload.server.service import Shared, also, formatted

router = APIRouter(prefix="/models/{name}/decisions", tags=["decisions"])


def _register(kind: Any) -> None:
    form_type: Any = forms.decision_form(kind)

    @changes_nothing
    def decide(
        name: str, form: form_type, service: Shared, format: Literal["json", "csv", "html"] = "json"
    ) -> Response:
        served = service.folder.open(name, FORECASTER)
        work = partial(tasks.decide, served.location, forms.settings_of(kind, form), format)
        return formatted(service.workers.run(work), format)

    router.post(
        f"/{kind.kind}",
        name=kind.kind,
        description=kind.__doc__,
        response_model=answers.Decision,
        responses=also("csv", "html"),
    )(decide)


for _kind in (ReserveSettings, BidSettings, PeakSettings, StorageSettings):
    _register(_kind)
