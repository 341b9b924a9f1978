"""The first half of an update: new rows and events go into the stored models, as one delivery."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from foreload.data.arrivals import NewRows
from foreload.data.deliveries import Delivery, emptied
from foreload.data.delivery_checks import without_mistakes
from foreload.data.series import LoadSeries
from foreload.data.sources.loading import is_on_disk
from foreload.errors import (
    ConflictError,
    DamagedSeriesError,
    ForeloadError,
    HeldError,
    InputError,
    WriteError,
)
from foreload.forecasting.config.events import read_events
from foreload.forecasting.config.settings import read_settings
from foreload.forecasting.fleet.deliveries import deliver, with_events
from foreload.forecasting.fleet.intake import BATCH, Intake
from foreload.forecasting.fleet.weather import checked_provider
from foreload.forecasting.model.persistence import EventChange, Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import NOT_FOR_ROWS, Batch, Storage, retrying
from foreload.notes import Note
from foreload.wording import quoted
from foreload.workers import Workers

MOST_SOURCE_LETTERS = 200


@dataclass(frozen=True, eq=False)
class Changes:
    """What an update is to change besides readings. None leaves a thing as it is."""

    events: Any = None  # In place of the saved ones.
    add_events: Any = None
    keep_issued: Any = None
    location: Any = None
    locations: Any = None  # Beside the saved ones.
    weather_from: Any = None
    remove_events: Any = None


def source_name(*sources: Any, otherwise: str) -> str:
    """The names of the files among `sources`. A URL may hold a secret, and is never kept."""
    parts = [part for s in sources for part in (s if isinstance(s, list | tuple) else [s])]
    names = [Path(part).name for part in parts if is_on_disk(part)]
    return ", ".join(names)[:MOST_SOURCE_LETTERS] or otherwise


def take_in(
    rows: NewRows,
    names: Sequence[str],
    read: Callable[[str], SeriesModel],
    storage: Storage,
    source: str,
    changes: Changes | None = None,
    workers: Workers | None = None,
) -> Intake:
    """Put the named models in `storage` with their new rows, and those of new meters beside them.

    A series whose rows are refused stays as it was. If all new readings are, that is an error.
    `workers` may share the series if `storage` is where they are read from.
    """
    intake, received = Intake(storage, errors=rows.errors), time.time_ns() // 1000
    change_settings = _settings_change(storage.header, changes or Changes())

    @cache
    def delivery() -> Delivery:
        header = storage.change_header(lambda old: replace(old, deliveries=old.deliveries + 1))
        intake.delivery = header.deliveries
        return Delivery(header.deliveries, received, source)

    size = BATCH if rows.options.series else len(names) or 1  # A column for each is read whole.
    left = [tuple(names[at : at + size]) for at in range(0, len(names), size)]
    # The delivery gets its number from the first series that has something to keep.
    while left and not (workers and intake.delivery and rows.is_sorted and len(left) > 1):
        _take_batch(intake, rows, left.pop(0), read, delivery)
    if left and workers:

        def task(some: tuple[str, ...]) -> Callable[[], Intake]:
            return partial(_take_apart, storage, rows.only_of(some), some, delivery())

        parts = dict(workers.run("Taking in", left, task))
        for some in left:
            if isinstance(part := parts[some], WriteError):
                raise part
            if isinstance(part, ForeloadError):
                intake.errors |= dict.fromkeys(some, part)
            else:
                intake.add(part)
    for model in intake.new_models(rows.unseen()):
        log = model.deliveries.listing(delivery())
        model.deliveries = log.recording(delivery().number, emptied(model.series), model.series)
        intake.errors[model.name] = ConflictError("Another run has just added it. Try again.")
        with suppress(ConflictError):
            intake.put(model)
            del intake.errors[model.name]
            intake.stored[model.name] = len(model.series.read_positions)
            text = f"{model.name} is a new series."
            intake.notes.append(Note("new-series", text, series=model.name))
    refused = [e for e in intake.errors.values() if not isinstance(e, DamagedSeriesError)]
    is_idle = not intake.delivery and not any(intake.stored.values())
    if intake.errors and (not intake.infos or (refused and is_idle)):
        raise next(iter(refused or intake.errors.values()))
    if change_settings:
        change_settings(intake, delivery)
    intake.notes = list(dict.fromkeys([*rows.notes, *intake.notes]))
    return intake


def _take_apart(
    storage: Storage, rows: NewRows, names: Sequence[str], delivery: Delivery
) -> Intake:
    intake = Intake(storage, errors=rows.errors, delivery=delivery.number)
    _take_batch(intake, rows, names, storage.read, lambda: delivery)
    intake.notes += rows.notes
    return intake


def _take_batch(
    intake: Intake,
    rows: NewRows,
    names: Sequence[str],
    read: Callable[[str], SeriesModel],
    delivery: Callable[[], Delivery],
) -> None:
    """These series are read together and written together."""

    def again(name: str) -> None:
        model = read(name)
        _into(intake, model, next(iter(rows.of([model.series])), None), delivery)

    storage, models = intake.storage, {}
    together = storage.read_all(names, NOT_FOR_ROWS)
    for name in names:
        try:
            models[name] = together.get(name) or read(name)
        except DamagedSeriesError as error:
            intake.errors[name] = error
    found = {series.name: series for series in rows.of([m.series for m in models.values()])}
    intake.storage = batch = Batch(storage)
    for name, model in models.items():
        _into(intake, model, found.get(name), delivery)
    intake.storage = storage
    for name in batch.commit():
        retrying(partial(again, name))


def _into(
    intake: Intake, model: SeriesModel, new: LoadSeries | None, delivery: Callable[[], Delivery]
) -> None:
    if model.is_withdrawn and (new is None or not len(new.read_positions)):
        intake.storage.write(model)
        return
    name, notes, count = model.name, list[Note](), None
    try:
        if new is not None:
            if model.summed and len(new.read_positions):
                raise InputError(
                    f"{quoted(name)} is the sum of its parts, and takes no readings. Leave its "
                    "rows out, or fit the model again with them."
                )
            new, notes = without_mistakes(model.series, new)
            if revised := deliver(model, new, delivery):
                text = f"{name}: {revised} stored reading(s) revised."
                notes.append(Note("revised", text, series=name, readings=revised))
            count = len(new.read_positions)
    except WriteError:
        raise
    except InputError as error:
        intake.errors[name] = error
        if isinstance(error, HeldError):
            intake.delivery = intake.delivery or error.fields["delivery"]
    intake.put(model)
    intake.notes += notes
    intake.stored |= {} if count is None else {name: count}


def _settings_change(
    header: Header, changes: Changes
) -> Callable[[Intake, Callable[[], Delivery]], None] | None:
    """The files are read now, so that a bad one is refused before anything is stored."""
    old, given = header.settings, {n: v for n, v in vars(changes).items() if v is not None}
    more = read_settings(old, events=given.pop("add_events", ())).events if given else ()
    gone = set(read_events(given.pop("remove_events", ())))
    new = read_settings(old, **given) if given else old
    before = set(old.events)
    events = dict.fromkeys(event for event in (*new.events, *more) if event not in gone)
    added = tuple(event for event in events if event not in before)
    removed = tuple(event for event in old.events if event not in events)
    others = {name: getattr(new, name) for name in given if name != "events"}
    if others.keys() - {"keep_issued"}:
        checked_provider(new, None)
    if not (added or removed or others):
        return None

    def apply(intake: Intake, delivery: Callable[[], Delivery]) -> None:
        logged = (EventChange(delivery(), added, removed),) if added or removed else ()

        def change(header: Header) -> Header:
            header = with_events(header, added, removed)
            settings = replace(header.settings, **others)
            if "weather_from" in others:
                header = replace(header, self_hosted_weather=False)
            return replace(header, settings=settings, event_changes=header.event_changes + logged)

        intake.storage.change_header(change)
        for event in removed:
            number = delivery().number
            text = f"No longer an event: {event}. Undoing delivery {number} brings it back."
            intake.notes.append(Note("event-removed", text, delivery=number))

    return apply
