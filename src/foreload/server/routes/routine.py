"""When a model is issued, for how far ahead, and where it is."""

from functools import partial

from fastapi import APIRouter
from starlette.exceptions import HTTPException

from foreload.notes import Note, keyword
from foreload.server import answers, forms, tasks
from foreload.server.access import Calling
from foreload.server.folder import FORECASTER
from foreload.server.service import Service, Shared

router = APIRouter(prefix="/models/{name}/routine", tags=["models"])


@router.get("")
def routine(name: str, service: Shared) -> answers.Routine:
    """The model's routine and location, and the routine that its deliveries suggest."""
    served = service.folder.open(name, FORECASTER)
    found = service.workers.run(partial(tasks.routine, served.location))
    return found.model_copy(update={"configured": _configured(service, name)})


@router.patch("")
def set_routine(
    name: str, form: forms.Routine, service: Shared, caller: Calling
) -> answers.Routine:
    """Change the routine or the location. Null is the default. No forecast is issued."""
    served, values = service.folder.open(name, FORECASTER), forms.routine_of(form)
    service.training.check_idle(name)
    if fixed := [option for option in values if option in _configured(service, name)]:
        text = f"{keyword(fixed[0])} is set in the server's configuration. Change it there."
        raise HTTPException(409, Note("option-configured", text, "error", options=fixed))
    work = partial(tasks.set_routine, served.location, values)
    found = service.workers.run(work, writes=served.file)
    shown = {name: "; ".join(v) if isinstance(v, list) else v for name, v in values.items()}
    caller.did(
        "Set " + ", ".join(f"{keyword(n)} to {v or 'the default'}" for n, v in shown.items())
    )
    return found.model_copy(update={"configured": _configured(service, name)})


def _configured(service: Service, name: str) -> list[str]:
    stated = model.options if (model := service.scheduled(name)) else ()
    return [option for option in forms.Routine.model_fields if option in stated]
