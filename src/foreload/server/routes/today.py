"""What needs attention, across all models and series."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from foreload.errors import ForeloadError
from foreload.running import routine
from foreload.running.journal import Journal
from foreload.server import forms
from foreload.server.access import Calling
from foreload.server.service import Service, Shared
from foreload.server.status import answers
from foreload.server.status.queries import (
    MOST_ROWS,
    AlarmSearch,
    SeriesSearch,
    StatusQueries,
    Words,
)
from foreload.wording import counted, listed

router = APIRouter(tags=["today"])


def _queries(service: Shared) -> StatusQueries:
    return StatusQueries(service.checker.call())


Recorded = Annotated[StatusQueries, Depends(_queries)]


class Acknowledgement(forms.Strict):
    keys: list[Words] = Field(min_length=1, max_length=MOST_ROWS, description="Of the alarms.")
    remark: Words = Field("", description="What is known, or being done.")


class Acknowledged(BaseModel):
    count: int = Field(description="Without any that had ended or been acknowledged meanwhile.")


@router.get("/today")
def today(recorded: Recorded) -> answers.Today:
    """How many alarms there are, and how many series are in each state."""
    return recorded.today()


@router.get("/alarms")
def alarms(asked: Annotated[AlarmSearch, Query()], recorded: Recorded) -> answers.Alarms:
    """The alarms that have begun and not ended, the most urgent first."""
    return recorded.alarms(asked)


@router.get("/series")
def states(asked: Annotated[SeriesSearch, Query()], recorded: Recorded) -> answers.SeriesStates:
    """The series of all models, those in alarm first."""
    return recorded.series(asked)


@router.get("/feeds")
def feeds(service: Shared, recorded: Recorded) -> list[answers.Feed]:
    """Each forecasting model's last run and its next."""
    times, blank = recorded.latest_times(), dict.fromkeys(answers.Feed.model_fields)
    scheduled = {model.name for model in service.config.models} if service.config else set()
    return [
        answers.Feed.model_validate(
            blank
            | times.get(name, {})
            | {"model": name, "scheduled": name in scheduled}
            | {"next_run": _next_run(service, Journal(recorded.journal, name))}
        )
        for name in sorted({*times, *scheduled})
    ]


def _next_run(service: Service, journal: Journal) -> datetime | None:
    with suppress(ForeloadError, HTTPException):  # It has no time zone, or cannot be read.
        served = service.folder.open(journal.model)
        found = served.remembered("routine", partial(routine.routine_of, served.location))
        return found.around(datetime.now(UTC), journal.first_due())[1]
    return None


@router.post("/models/{name}/acknowledgements")
def acknowledge(
    name: Words, given: Acknowledgement, recorded: Recorded, caller: Calling
) -> Acknowledged:
    """Acknowledge alarms. Each stays so until it ends; if it comes back, it is a new one."""
    done = recorded.acknowledge(name, given.keys, caller.name, given.remark)
    subjects = listed(done, 3) if done else counted(0, "alarm")
    caller.did(f"Acknowledged {subjects}" + f": {given.remark}" * bool(given.remark))
    return Acknowledged(count=len(done))


@router.delete("/models/{name}/acknowledgements/{key}", status_code=204)
def reopen(name: Words, key: Words, recorded: Recorded, caller: Calling) -> None:
    """Take an acknowledgement back."""
    if not (done := recorded.reopen(name, key)):
        raise HTTPException(404, "There is no such alarm. It may have ended.")
    caller.did(f"Took back the acknowledgement of {done[0]}")
