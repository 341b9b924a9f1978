"""The record of who changed what. It is in the journal, and outlasts the models that it names."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from inspect import getdoc
from pathlib import Path

import sqlalchemy as sa
from anyio import to_thread
from fastapi import Request
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foreload.errors import ForeloadError
from foreload.forecasting.storage import connection
from foreload.forecasting.storage.address import StoreAddress, is_name
from foreload.forecasting.storage.schema import changes
from foreload.notes import Note
from foreload.running.journal import open_journal, storable, utc
from foreload.server.access import Calling, is_change

MOST_LETTERS = 500

_log = logging.getLogger(__name__)


class Change(BaseModel):
    id: int
    time: datetime
    who: str = Field(description="The name of the token.")
    model: str | None
    route: str = Field(description="Its operationId in this schema.")
    action: str = Field(description="What was done, in words.")
    status: int | None = Field(description="Of the answer. Null if there has been none.")


@dataclass(frozen=True)
class ChangeLog:
    journal: StoreAddress

    def begin(self, who: str, model: str | None, route: str, action: str) -> int:
        if not self._exists():
            open_journal(self.journal)
        row = {"time": datetime.now(UTC), "who": who, "model": model, "route": route}
        with connection.transaction(self.journal, writes=True) as db:
            return connection.insert(db, changes, row | {"action": action})

    def end(self, number: int, status: int, texts: dict[str, str]) -> None:
        values = {"status": status} | {name: _storable(text) for name, text in texts.items()}
        try:
            with connection.transaction(self.journal, writes=True) as db:
                db.execute(changes.update().where(changes.c.id == number), values)
        except ForeloadError as error:  # The change stands, and its answer must still go out.
            _log.error("The outcome of change %s was not recorded. %s", number, error)

    def latest(self, most: int, before: int | None, **equal: str | None) -> list[Change]:
        """Newest first. `equal` has the values of columns to select by."""
        if not self._exists():
            return []
        chosen = [changes.c[name] == _storable(value) for name, value in equal.items() if value]
        query = changes.select().where(changes.c.id < before if before else sa.true(), *chosen)
        with connection.transaction(self.journal) as db:
            rows = db.execute(query.order_by(changes.c.id.desc()).limit(most)).all()
        return [Change.model_validate(row._asdict() | {"time": utc(row.time)}) for row in rows]

    def _exists(self) -> bool:
        return not self.journal.is_sqlite or Path(self.journal.store).exists()


async def admit_change(request: Request, caller: Calling) -> None:
    """Refuse a reader's change, and record any other before it is made, so that none is missed."""
    if not is_change(request):
        return
    if not caller.may_write:
        text = f"The token of {caller.name} may only read. This needs one that may write."
        raise HTTPException(403, Note("read-only", text, "error"))
    name, endpoint = request.path_params.get("name", ""), request.scope["endpoint"]
    route = request.scope["route"].name
    described = " ".join((getdoc(endpoint) or route).split()).partition(". ")[0].rstrip(".")
    entry = caller.name, name if is_name(name) else None, route, described
    request.state.change = await to_thread.run_sync(request.app.state.changes.begin, *entry)


class Recorded:
    """ASGI middleware that adds the outcome to the record of a change, before it is answered."""

    def __init__(self, app: ASGIApp, log: ChangeLog) -> None:
        self.app, self.log = app, log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_recorded(message: Message) -> None:
            if message["type"] == "http.response.start" and "change" in (state := scope["state"]):
                outcome = state["change"], message["status"], state["caller"].record
                await to_thread.run_sync(self.log.end, *outcome)
            await send(message)

        await self.app(scope, receive, send_recorded)


def _storable(text: str) -> str:
    return storable(text[:MOST_LETTERS])
