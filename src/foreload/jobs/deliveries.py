"""`deliveries`: what arrived in a saved model, and taking it back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pandas as pd

from foreload.data.deliveries import DeliveryLog, State
from foreload.errors import DamagedSeriesError
from foreload.forecasting.fleet import deliveries
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import editing, open_model
from foreload.forecasting.storage.saved import SavedModel
from foreload.notes import Note


def list_deliveries(
    model: Location, series: Sequence[str] = (), number: int | None = None
) -> pd.DataFrame:
    """The deliveries to the named series or to all; or the values that one of them changed."""
    with open_model(model, None) as saved:
        logs = _logs(saved, series)
        if number is None:
            return deliveries.listing(saved.header, logs)
        return deliveries.changes(logs, number, lambda name: saved.part(name, "series"))


def settle_delivery(
    model: Location, number: int, undo: bool, series: Sequence[str] = ()
) -> list[Note]:
    """Undo or confirm a delivery, in the named series or in all."""
    with editing(model) as edit:
        state, logs = State.UNDONE if undo else State.TAKEN, _logs(edit.saved, series)
        notes = deliveries.set_state(number, state, logs, edit.read, edit.storage)
        edit.commit()
    return notes


def _logs(saved: SavedModel, series: Sequence[str]) -> Iterator[tuple[str, DeliveryLog]]:
    for name in saved.chosen(series):
        with suppress(DamagedSeriesError):  # Every forecast names it.
            yield name, saved.part(name, "deliveries")
