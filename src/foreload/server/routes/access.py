"""Who is calling, and who changed what."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from foreload.server import forms
from foreload.server.access import Calling
from foreload.server.changes import Change, ChangeLog

router = APIRouter(tags=["access"])


class Rights(BaseModel):
    name: str = Field(description="Changes are recorded with it.")
    may_write: bool


class Page(forms.Strict):
    model: forms.Text | None = Field(None, description="Only changes to this model.")
    who: forms.Text | None = Field(None, description="Only those made with this token.")
    before: int | None = Field(None, ge=1, lt=2**63, description="Only those before this id.")
    limit: int = Field(100, ge=1, le=1000)


@router.get("/caller")
async def caller(caller: Calling) -> Rights:
    """Whose token this is, and what it allows."""
    return Rights(name=caller.name, may_write=caller.may_write)


@router.get("/changes")
def changes(page: Annotated[Page, Query()], request: Request) -> list[Change]:
    """The requests that asked for a change, newest first."""
    log: ChangeLog = request.app.state.changes
    return log.latest(page.limit, page.before, model=page.model, who=page.who)
