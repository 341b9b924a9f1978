"""The alarms of a run, from each of the things that it has done."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import pandas as pd

from foreload.data.deliveries import State
from foreload.decisions.outcome import Decision
from foreload.errors import DamagedSeriesError, HeldError
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import open_model
from foreload.forecasting.storage.saved import SavedModel
from foreload.jobs.monitoring import run_monitor
from foreload.notes import Note, keyword
from foreload.running.config import ModelConfig
from foreload.running.journal import Alarm, Period
from foreload.weather.provider import WeatherError
from foreload.wording import counted, listed

# The options that a run brings a saved model up to date with. The others need a new fit.
CHANGEABLE = ("events", "keep_issued", "location", "locations", "weather_from")
# The warnings of a decision that someone must act on, and the alarm that each raises.
_DECISION_ALARMS = {
    "reliability-not-met": "tank-warning",
    "demand-not-met": "tank-warning",
    "old-prices": "old-prices",
}


def failure(code: str, subject: str, cause: Note, series: str | None = None) -> Alarm:
    return Alarm(subject, Note(code, f"{subject}: {cause}", "alarm", cause=cause.code), series)


def of_series(failures: Mapping[str, str]) -> list[Alarm]:
    return [failure("series-failed", n, as_note(cause), n) for n, cause in failures.items()]


def of_weather(notes: Sequence[Note]) -> list[Alarm]:
    outages = [note for note in notes if note.code == WeatherError.code]
    return [Alarm("weather", Note(n.code, n, "alarm", **n.fields)) for n in outages[:1]]


def of_monitoring(location: Location, now: datetime) -> list[Alarm]:
    return [Alarm(found.subject, found) for found in run_monitor(location, now=now).alarms]


def of_deliveries(location: Location) -> list[Alarm]:
    """One for each delivery that is held, until it is confirmed or undone."""
    held: dict[int, list[str]] = {}
    with open_model(location, None) as saved:
        for name in saved.names:
            with suppress(DamagedSeriesError):
                log = saved.part(name, "deliveries")
                for number in map(int, log.held):
                    if log.state(number) is State.HELD:
                        held.setdefault(number, []).append(name)
    found = []
    for number, names in held.items():
        text = (
            f"Delivery {number} to {listed(names, 5)} looks like a mistake and is held. Forecasts "
            "go on without it. Confirm it or undo it among the model's deliveries."
        )
        note = Note(HeldError.code, text, "alarm", delivery=number, series=names)
        found.append(Alarm(f"delivery {number}", note))
    return found


def periods_of(decision: Decision) -> dict[str, Period]:
    """What the decision covers, for each series whose period has not passed."""
    found = {}
    for one in decision:
        if not one.expired:
            span = next(note.fields for note in one.notes if note.code == "period")
            start, end = (pd.Timestamp(span[edge]).timestamp() for edge in ("start", "end"))
            found[one.name] = start, end
    return found


def _period_ahead(saved: SavedModel, name: str) -> Period | None:
    """What a series' forecast covers, if it leaves out the time at which it was issued."""
    with suppress(DamagedSeriesError):
        if name in saved.names and (latest := saved.durable(name).latest):
            start, end = latest.grid.times([latest.first, latest.first + len(latest.mean)])
            return (start.timestamp(), end.timestamp()) if start > latest.issued else None
    return None


def of_decision(decision: Decision, location: Location) -> list[Alarm]:
    kind, periods = decision.settings.kind, periods_of(decision)
    live = [one for one in decision if one.name in periods]
    found = []
    with open_model(location, None) as saved:
        for name, cause in decision.unassessed.items():
            failed = failure("decision-failed", f"{kind} for {name}", as_note(cause), name)
            found.append(replace(failed, period=_period_ahead(saved, name)))
    for one in live if kind == "peak" else ():
        for risk in one.summary.to_dict("records"):
            if risk.get("warning"):
                facts = {name: risk[name] for name in ("side", "limit", "chance", "unit")}
                facts |= {"series": one.name, "likeliest": risk["likeliest"].isoformat()}
                text = f"{one.name}: {one.advice}"
                note = Note("peak-warning", text, "alarm", **facts, doubtful=bool(one.doubts))
                found.append(Alarm(f"{one.name} {risk['side']}", note, one.name, periods[one.name]))
    for one in live:
        for warning in one.warnings:
            if code := _DECISION_ALARMS.get(warning.code):
                note = Note(code, f"{one.name}: {warning}", "alarm", cause=warning.code)
                found.append(Alarm(f"{one.name} {warning.code}", note, one.name, periods[one.name]))
    return found


def of_options(model: ModelConfig, header: Header) -> list[Alarm]:
    """An option that was changed in the file after the fit would otherwise do nothing, unseen."""
    wanted, saved = vars(model.forecaster().settings), vars(header.settings)
    names = [n for n in model.options if n in saved and n not in CHANGEABLE]
    if not (differing := [name for name in names if wanted[name] != saved[name]]):
        return []
    text = (
        f"The file differs from the fitted model in {counted(len(differing), 'option')}: "
        f"{', '.join(map(keyword, differing))}. The model keeps its own. To use the file's, fit it "
        "under a new name."
    )
    return [Alarm("options", Note("options-differ", text, "alarm", options=differing))]


def as_note(text: str) -> Note:
    return text if isinstance(text, Note) else Note("note", text)
