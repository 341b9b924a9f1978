"""Taking a delivery into a model, and listing, undoing and confirming deliveries."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from foreload.data.deliveries import (
    DRIVER,
    ESTIMATED_COUNTS,
    FIRST,
    READINGS,
    VERSIONS,
    VINTAGE,
    Delivery,
    DeliveryLog,
    MeterChange,
    State,
    are_alike,
    differences,
    same_rows,
)
from foreload.data.delivery_checks import reason_to_hold
from foreload.data.merging import merge
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.errors import HeldError, InputError
from foreload.forecasting.config.events import Event
from foreload.forecasting.model.persistence import EventChange, Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage, retrying
from foreload.notes import Note
from foreload.wording import counted, quoted

Logs: TypeAlias = Iterable[tuple[str, DeliveryLog]]
_COUNTS = ["series", "added", "revised", "weather", "events"]
_COLUMNS = ["delivery", "received", "source", "state", *_COUNTS, "first", "last"]


def deliver(model: SeriesModel, new: LoadSeries, delivery: Callable[[], Delivery]) -> int:
    """Log and take in rows, and return how many readings they revised.

    `delivery` is called only if there is something to keep. Rows that are held raise `HeldError`.
    """
    old, log = model.series, model.deliveries
    merged = merge(old, new)[0]
    if not differences(old, merged) and same_rows(old.latest_rows, merged.latest_rows):
        return 0
    if reason := reason_to_hold(old, new):
        alike = (int(n) for n, rows in log.held.items() if are_alike(rows, new))
        number = next((n for n in alike if log.state(n) is State.HELD), None)
        if number is None:
            model.deliveries, number = log.holding(delivery(), new), delivery().number
        raise HeldError(
            f"Delivery {number} to {quoted(old.name)} is held, as {reason}. If it is right, "
            f"the deliveries command takes it in with `confirm={number}`, as confirm({number}) "
            "does in Python.",
            delivery=number,
            reason=reason,
        )
    model.deliveries = log.listing(delivery())
    return _take(model, new, delivery().number)


def take_in(model: SeriesModel, new: LoadSeries) -> int:
    """Rows before the first stored one move position 0, which the latest forecast counts from."""
    revised = model.take_in(new)
    latest, grid = model.latest, model.series.grid
    if latest is not None and latest.grid != grid:
        shift = int(grid.locate(latest.grid.times([0]))[0])
        model.latest = replace(
            latest, grid=grid, cutoff=latest.cutoff + shift, first=latest.first + shift
        )
    return revised


def with_events(header: Header, added: Iterable[Event], removed: Iterable[Event]) -> Header:
    gone = set(removed)
    events = [event for event in header.settings.events if event not in gone]
    return replace(header, settings=replace(header.settings, events=(*events, *added)))


def listing(header: Header, logs: Logs) -> pd.DataFrame:
    """A row for each delivery. One that some series took and others hold has a row for both."""
    rows = [row for _, log in logs for row in _rows(log)]
    for change in header.event_changes:
        row = vars(change.delivery) | {"state": State.UNDONE if change.undone else State.TAKEN}
        rows.append(row | {"events": len(change.added) + len(change.removed)})
    rows.insert(0, {"number": FIRST, "source": "fit", "state": State.TAKEN})
    frame = pd.DataFrame(rows).rename(columns={"number": "delivery"}).reindex(columns=_COLUMNS)
    how = dict.fromkeys(_COUNTS, "sum") | {"received": "min", "first": "min", "last": "max"}
    frame = frame.groupby(["delivery", "state", "source"], as_index=False).agg(how)
    times = {n: pd.to_datetime(frame[n], unit="us", utc=True) for n in how if n not in _COUNTS}
    states = [State(state).name.lower() for state in frame["state"]]
    frame = frame.assign(**times, state=states).astype(dict.fromkeys(_COUNTS, "Int64"))
    frame.loc[frame["delivery"] == FIRST, _COUNTS] = pd.NA
    return frame[_COLUMNS]


def changes(logs: Logs, number: int, series_of: Callable[[str], LoadSeries]) -> pd.DataFrame:
    """Each value that a delivery changed, or would change, beside the one that it replaces."""
    frames = {}
    for name, log in logs:
        if (held := log.held.get(str(number))) is not None:
            log = log.recording(number, old := series_of(name), merge(old, held)[0])
        frames[name] = log.to_frame().query(f"delivery == {int(number)}")
    frame = pd.concat(frames, names=["series"]).reset_index("series").reset_index(drop=True)
    frame = frame[~frame["column"].isin([VERSIONS, ESTIMATED_COUNTS])].reset_index(drop=True)
    times = {name: as_index(frame[name].to_numpy()) for name in ("issued", "time")}
    return frame.assign(**times)[["series", "column", "time", "before", "after", "issued"]]


def set_state(
    number: int, state: State, logs: Logs, read: Callable[[str], SeriesModel], storage: Storage
) -> list[Note]:
    """Undo a delivery, or confirm one that is held or was undone. Doing it twice does no harm."""
    states = {name: found for name, log in logs if (found := log.state(number)) is not None}
    if not states and all(c.delivery.number != number for c in storage.header.event_changes):
        fit = "is the history that the model was fitted on, and stays"
        raise InputError(
            f"Delivery {number} {fit if number == FIRST else 'is not among those listed'}.",
            code="no-delivery",
        )
    names, notes = [name for name in states if states[name] is not state], []

    def change(name: str) -> None:
        model = read(name)
        _set_state(model, number, state)
        if model.is_withdrawn:
            model.latest = None
            text = (
                f"{name} came with this delivery, and is no longer forecast. Confirming the "
                "delivery, or new rows, bring it back."
            )
            notes.append(Note("series-withdrawn", text, series=name))
        storage.write(model)

    for name in names:
        retrying(partial(change, name))
    before = storage.header.settings.events
    after = storage.change_header(partial(_events_in_state, number, state)).settings.events
    verb, events = "undone" if state is State.UNDONE else "confirmed", len({*before} ^ {*after})
    text = f"Delivery {number} is {verb}, in {len(names):,} series"
    text += f" and {counted(events, 'event')}" * bool(events)
    text += ". The next forecast will show it."
    if not names and not events:
        text = f"Delivery {number} is {'undone' if state is State.UNDONE else 'taken'} already."
    return [Note(f"delivery-{verb}", text, delivery=number, series=names), *notes]


def _take(model: SeriesModel, new: LoadSeries, number: int) -> int:
    old, revised = model.series, take_in(model, new)
    model.deliveries = model.deliveries.recording(number, old, model.series)
    return revised


def _set_state(model: SeriesModel, number: int, state: State) -> None:
    log = model.deliveries
    if (held := log.held.get(str(number))) is not None and state is State.TAKEN:
        _take(model, held, number)
        if held.identity and held.identity != model.series.identity:
            changed = (
                *log.meter_changes,
                MeterChange(number, model.series.identity, held.identity),
            )
            model.deliveries = replace(model.deliveries, meter_changes=changed)
        model.series = model.deliveries.settled(model.series, number)
        return
    model.deliveries = log = replace(log.marked(number, state), reversals=log.reversals + 1)
    if held is None:
        model.series, model.method = log.settled(model.series, number), None


def _events_in_state(number: int, state: State, header: Header) -> Header:
    undone, changed = state is State.UNDONE, []
    for change in header.event_changes:
        if change.delivery.number == number and change.undone != undone:
            both = change.added, change.removed
            header = with_events(header, *(both[::-1] if undone else both))
            change = EventChange(change.delivery, *both, undone)
        changed.append(change)
    return replace(header, event_changes=tuple(changed))


def _rows(log: DeliveryLog) -> Iterator[dict[str, Any]]:
    cells = log.to_frame()
    read, new = cells["column"] == READINGS, cells["before"].isna()
    weather = [name for name in log.columns if name.startswith((DRIVER, VINTAGE))]
    counts = {"added": read & new, "revised": read & ~new, "weather": cells["column"].isin(weather)}
    times = dict.fromkeys(("first", "last"), cells["time"].where(read))
    how = dict.fromkeys(counts, "sum") | {"first": "min", "last": "max"}
    totals = pd.DataFrame(counts | times).groupby(cells["delivery"]).agg(how).to_dict("index")
    for number, received, source, state in zip(*vars(log.entries).values(), strict=True):
        row = {"number": number, "received": received, "source": log.sources[source]}
        if (held := log.held.get(str(number))) is not None and len(at := held.read_positions):
            row["first"], row["last"] = held.grid.times(at[[0, -1]]).as_unit("us").asi8
        yield row | {"state": state, "series": 1} | totals.get(number, {})
