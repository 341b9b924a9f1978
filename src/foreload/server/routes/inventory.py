"""Renaming, copying, deleting and restoring models."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from foreload.notes import Note
from foreload.server import forms
from foreload.server.access import Calling
from foreload.server.inventory import Deleted
from foreload.server.service import Service, Shared
from foreload.wording import quoted

router = APIRouter(tags=["models"])
Number = Annotated[int, Path(ge=1, lt=2**63)]


class NewName(forms.Strict):
    to: forms.Text = Field(description="A name that no model has.")


class Restoring(forms.Strict):
    to: forms.Text | None = Field(default=None, description="Default: the name that it had.")
    overwrite: bool = Field(default=False, description="Delete a model that has the name now.")


class Named(BaseModel):
    name: str


@router.post("/models/{name}/copy", status_code=201)
def copy(name: str, new: NewName, service: Shared, caller: Calling) -> Named:
    """Copy a model whole, as it is at one moment."""
    service.folder.open(name)
    _check_vacant(service, new.to)
    service.workers.run(partial(service.folder.inventory.copy, name, new.to))
    caller.did(f"Copied it to {quoted(new.to)}")
    return Named(name=new.to)


@router.post("/models/{name}/rename")
def rename(name: str, new: NewName, service: Shared, caller: Calling) -> Named:
    """Rename a model. Whatever writes to the old name is refused from then on."""
    _check_removable(service, name)
    _check_vacant(service, new.to)
    with service.workers.turn(service.folder.file(name)), service.checker.renaming(name, new.to):
        service.folder.inventory.rename(name, new.to)
    caller.did(f"Renamed it to {quoted(new.to)}")
    return Named(name=new.to)


@router.delete("/models/{name}")
def delete(name: str, service: Shared, caller: Calling) -> Deleted:
    """Delete a model. It can be restored."""
    _check_removable(service, name)
    with service.workers.turn(service.folder.file(name)):
        kept = service.folder.inventory.delete(name)
    caller.did("Deleted it")
    return kept


@router.get("/deleted")
def deleted(service: Shared) -> list[Deleted]:
    """The models that were deleted or replaced, newest first."""
    return service.folder.inventory.deleted()


@router.post("/deleted/{number}/restore")
def restore(
    number: Number, service: Shared, caller: Calling, how: Restoring | None = None
) -> Named:
    """Restore a deleted model."""
    kept, how = _kept(service, number), how or Restoring()
    name = how.to or kept.name
    _check_vacant(service, name, how.overwrite)
    with service.workers.turn(service.folder.file(name)):
        service.folder.inventory.restore(number, name, how.overwrite)
    caller.did("Restored it" + f" from {quoted(kept.name)}" * (name != kept.name), model=name)
    return Named(name=name)


@router.delete("/deleted/{number}")
def purge(number: Number, service: Shared, caller: Calling) -> Deleted:
    """Remove a deleted model for good."""
    kept = _kept(service, number)
    with service.workers.turn():
        service.folder.inventory.purge(number)
    caller.did(f"Removed for good the one deleted on {kept.deleted:%Y-%m-%d}", model=kept.name)
    return kept


def _kept(service: Service, number: int) -> Deleted:
    for kept in service.folder.inventory.deleted():
        if kept.id == number:
            return kept
    raise HTTPException(404, "That model is no longer among the deleted ones.")


def _check_vacant(service: Service, name: str, overwrite: bool = False) -> None:
    service.folder.check_name(name, overwrite)
    service.training.check_idle(name)


def _check_removable(service: Service, name: str) -> None:
    if not service.folder.has(name):  # A damaged one cannot be opened, and can be deleted.
        service.folder.open(name)
    service.training.check_idle(name)
    if service.scheduled(name):
        text = (
            f"{quoted(name)} is run from the server's configuration, which would fit it again. "
            "Take it out of there first."
        )
        raise HTTPException(409, Note("model-scheduled", text, "error"))
