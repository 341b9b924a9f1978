"""The events of a saved model: listing and changing them, and the steps that they may overrule."""

from dataclasses import asdict, fields
from datetime import datetime
from functools import partial
from pathlib import Path

import pandas as pd

from foreload.data.arrivals import NewRows
from foreload.data.cleaning import standing
from foreload.data.repairs import STEPS
from foreload.errors import InputError
from foreload.forecasting.config.events import Event, concerns, is_bare_date, same_name
from foreload.forecasting.fleet.updating import Changes, take_in
from foreload.forecasting.results.forecast import named
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.places import editing, open_model
from foreload.forecasting.storage.saved import SavedModel
from foreload.jobs.forecasting import clock_time, run_update
from foreload.workers import attempt


def saved_events(model: Location) -> tuple[Event, ...]:
    with open_model(model, None) as saved:
        return saved.header.settings.events


def list_events(model: Location, series: str | None = None) -> pd.DataFrame:
    """Each with the `source` and the time (UTC) of its delivery, unless the fit was given it."""
    with open_model(model, None) as saved:
        header = saved.header
    came = {event: change.delivery for change in header.event_changes for event in change.added}
    rows = [
        {"id": event.id, **asdict(event), **(vars(came[event]) if event in came else {})}
        for event in header.settings.events
        if series is None or concerns(event, series)
    ]
    columns = ["id", *(field.name for field in fields(Event)), "source", "received"]
    frame = pd.DataFrame(rows, columns=columns)
    times = {name: frame[name].map(_extended, na_action="ignore") for name in ("start", "end")}
    return frame.assign(**times, received=pd.to_datetime(frame["received"], unit="us", utc=True))


def list_steps(model: Location, series: str | None = None) -> pd.DataFrame:
    """After each, the load is `factor` times what it was, plus `offset`."""
    with open_model(model, None) as saved:
        one = saved.durable(named({name: name for name in saved.names}, series))
    rows = [
        (one.name, step.kind, one.series.grid.stamps([step.start])[0], *vars(step.change).values())
        for step in standing(one.judged.repairs)
        if step.kind in STEPS
    ]
    frame = pd.DataFrame(rows, columns=["series", "kind", "start", "factor", "offset"])
    return frame.assign(unit=one.series.unit)


def change_events(
    model: Location, source: str, added: Event | None = None, removed: Event | None = None
) -> int | None:
    """Return the number of the delivery, or None if the model already was as asked."""
    with editing(model) as edit:
        saved = edit.saved
        if added:
            _check(added, saved)
        changes = Changes(add_events=added, remove_events=removed)
        rows = NewRows(None, saved.header.reading, saved.names)
        intake = take_in(rows, [], edit.read, edit.storage, source, changes)
        if intake.delivery:
            edit.commit()
    return intake.delivery


def issue_again(model: Location, event: Event, weather_url: str | None) -> dict[str, str]:
    """Issue the latest forecast anew, for the same time and period, where `event` bears on it.

    Intervals that have begun are still scored on what was issued before. Returns why any series
    failed. A model with a folder of its own gets its CSV files renewed.
    """
    own_folder = isinstance(model, Path) and model.name == MODEL
    with open_model(model, None) as saved:
        names = saved.with_families([n for n in saved.names if own_folder or concerns(event, n)])
        issued = (attempt(partial(saved.part, name, "latest")) for name in names)
        forecasts = [found for found in issued if isinstance(found, SeriesForecast)]
        if not forecasts:
            raise InputError("There is no forecast yet.", code="no-forecast")
        latest = max(forecasts, key=lambda forecast: forecast.issued)
        routine = saved.durable(latest.name).schedule.issues(pd.DatetimeIndex([latest.issued]))
    outcome = run_update(
        model,
        None,
        Path(model.parent) if own_folder else Path.cwd(),
        only=() if own_folder else names,
        weather_url=weather_url,
        now=latest.issued,
        renewed_at=clock_time([latest.grid]),
        start=None if routine.first[0] == latest.first else latest.grid.times([latest.first])[0],
        report=False,
        jobs=1,
    )
    return dict(outcome.failures)


def _extended(time: str) -> str:
    """In the one form of ISO 8601 that every client reads. A bare date stays one."""
    parsed = datetime.fromisoformat(time)
    return (parsed.date() if is_bare_date(time) else parsed).isoformat()


def _check(event: Event, saved: SavedModel) -> None:
    """An event for no series would do nothing, and a wrong transfer would stop two forecasts."""
    names = [
        next((name for name in saved.names if same_name(typed, name)), typed)
        for typed in (event.series, event.receiver)
        if typed
    ]
    saved.chosen(names)
    if (
        event.action == "transfer-share"
        and len({saved.part(n, "series").grid.step for n in names}) > 1
    ):
        raise InputError(f"To {event}, both series need the same step.", code="bad-transfer")
