"""What a forecaster knows and the model cannot: events, false steps, and adjustments by hand."""

from dataclasses import asdict, fields
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import Field

from foreload.forecasting.config.adjustment import Adjustment
from foreload.forecasting.config.events import ACTIONS, Event
from foreload.jobs import adjustments as adjusting
from foreload.jobs import events as listing
from foreload.server import answers, forms
from foreload.server.access import Calling
from foreload.server.folder import FORECASTER
from foreload.server.problems import note_of
from foreload.server.service import Service, Shared

router = APIRouter(prefix="/models/{name}", tags=["knowledge"])
Number = Annotated[int, Path(ge=1, lt=2**31)]
Action: Any = Literal[ACTIONS]


class NewEvent(forms.Strict):
    """A row of a table of events."""

    start: forms.Time
    end: forms.Time | None = Field(None, description="A bare date takes in that day; null goes on.")
    action: Action
    value: forms.Number | None = None
    series: forms.Text | None = Field(None, description="Default: all.")
    receiver: forms.Text | None = Field(None, description="Of a transfer.")
    note: forms.Text = ""


class _Dated(forms.Strict):
    now: forms.Time | None = Field(
        None, description="Only later intervals are scored. Default: the clock."
    )


NewAdjustment = forms.form_of(
    "NewAdjustment", _Dated, {Adjustment: [option.name for option in fields(Adjustment)]}
)


@router.get("/events")
def events(name: str, service: Shared, series: forms.Text | None = None) -> answers.Table:
    """The model's events, or those that concern one series, each with its `id` and who gave it."""
    served = service.folder.open(name, FORECASTER)
    rows = listing.list_events(served.location, series)
    return answers.Table(notes=[], rows=answers.records(rows))


@router.post("/events")
def add_event(name: str, new: NewEvent, service: Shared, caller: Calling) -> answers.Receipt:
    """Add an event, as a delivery, and issue the latest forecast again with it."""
    event = Event(**new.model_dump())
    caller.did(f"Entered an event for {event.series or 'all series'}: {event}")
    return _change_events(service, name, caller.name, added=event)


@router.delete("/events/{event_id}")
def remove_event(name: str, event_id: str, service: Shared, caller: Calling) -> answers.Receipt:
    """Remove an event, in the same way. One that is already gone changes nothing."""
    saved = listing.saved_events(service.folder.open(name, FORECASTER).location)
    if (event := next((one for one in saved if one.id == event_id), None)) is None:
        return answers.Receipt()
    caller.did(f"Removed an event for {event.series or 'all series'}: {event}")
    return _change_events(service, name, caller.name, removed=event)


@router.get("/steps")
def steps(name: str, service: Shared, series: forms.Text | None = None) -> answers.Table:
    """The steps and returns that are judged to stand in one series. A `no-step` event overrules."""
    served = service.folder.open(name, FORECASTER)
    rows = service.workers.run(partial(listing.list_steps, served.location, series))
    return answers.Table(notes=[], rows=answers.records(rows))


@router.get("/adjustments")
def adjustments(name: str, service: Shared, series: forms.Text | None = None) -> answers.Adjusted:
    """The adjustments by hand, and whether they have helped."""
    served = service.folder.open(name, FORECASTER)
    found = service.workers.run(partial(adjusting.list_adjustments, served.location, series))
    return answers.Adjusted(**{n: answers.records(rows) for n, rows in asdict(found).items()})


@router.post("/adjustments")
def adjust(name: str, new: NewAdjustment, service: Shared, caller: Calling) -> answers.Numbered:  # type: ignore[valid-type]
    """Adjust the latest forecast by hand. The same request again changes nothing."""
    asked = forms.settings_of(Adjustment, new)
    caller.did(f"Adjusted {asked.series or 'the forecast'} by {asked.worded(None)}: {asked.reason}")
    now = getattr(new, "now", None)
    return answers.Numbered(number=_write(service, name, adjusting.adjust, asked, caller.name, now))


@router.delete("/adjustments/{number}")
def withdraw(
    name: str, number: Number, service: Shared, caller: Calling, now: forms.Time | None = None
) -> answers.Numbered:
    """Take an adjustment out of the forecast. It stays listed, and what it did is still scored."""
    caller.did(f"Withdrew adjustment {number}")
    _write(service, name, adjusting.withdraw, number, caller.name, now)
    return answers.Numbered(number=number)


def _write(service: Service, name: str, job: Any, *arguments: Any, **options: Any) -> Any:
    served = service.folder.open(name, FORECASTER)
    service.training.check_idle(name)
    with service.scratch() as scratch:
        work = partial(job, served.location, *arguments, **options)
        return service.workers.run(work, scratch.path, writes=served.file)


def _change_events(service: Service, name: str, by: str, **change: Event) -> answers.Receipt:
    delivery = _write(service, name, listing.change_events, by, **change)
    # From here on the event is on disk, and the answer must say so whatever else fails.
    try:
        url = service.weather_url(name)
        failures = _write(service, name, listing.issue_again, *change.values(), url)
    except Exception as error:
        return answers.Receipt(delivery=delivery, problem=note_of(error, service.folder.root))
    return answers.Receipt(delivery=delivery, issued=True, failures=failures)
