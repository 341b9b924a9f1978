"""What arrived in a model, and taking it back."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query

from foreload.server import answers, forms, tasks
from foreload.server.access import Calling
from foreload.server.folder import FORECASTER
from foreload.server.service import Shared

router = APIRouter(prefix="/models/{name}/deliveries", tags=["deliveries"])
Number = Annotated[int, Path(ge=1, lt=2**31)]


@router.get("")
def deliveries(name: str, service: Shared, series: forms.Text | None = None) -> answers.Table:
    """What arrived when, and how much it changed."""
    served = service.folder.open(name, FORECASTER)
    return service.workers.run(partial(tasks.deliveries, served.location, series))


@router.get("/{number}")
def delivery(
    name: str,
    number: Number,
    service: Shared,
    series: forms.Text | None = None,
    limit: Annotated[
        int | None, Query(ge=1, lt=2**31, description="Only the first so many.")
    ] = None,
) -> answers.Table:
    """Each value that a delivery changed, beside the one that it replaced."""
    served = service.folder.open(name, FORECASTER)
    return service.workers.run(partial(tasks.deliveries, served.location, series, number, limit))


@router.post("/{number}/{action}")
def settle(
    name: str, number: Number, action: Literal["undo", "confirm"], service: Shared, caller: Calling
) -> answers.Remarks:
    """Take a delivery back, or take in one that is held or was undone."""
    served = service.folder.open(name, FORECASTER)
    service.training.check_idle(name)
    caller.did(f"{'Undid' if action == 'undo' else 'Confirmed'} delivery {number}")
    work = partial(tasks.settle, served.location, number, action == "undo")
    return service.workers.run(work, writes=served.file)
