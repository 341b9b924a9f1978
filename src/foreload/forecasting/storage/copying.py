"""Copying a model whole, and the check that it replaces nothing that it lacks."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np

from foreload.atomic import atomic_path
from foreload.data.deliveries import READINGS, differ
from foreload.data.timing.instants import as_micros
from foreload.errors import ConflictError, DamagedSeriesError, InputError
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage import places
from foreload.forecasting.storage.address import Location, locate
from foreload.forecasting.storage.files import KIND
from foreload.forecasting.storage.saved import SavedModel
from foreload.store import Document
from foreload.wording import quoted


def copy_model(
    source: Any, target: Any, *, only: Sequence[str] = (), overwrite: bool = False
) -> None:
    """Copy a model between files and stores, as it is at one moment. Others may go on writing.

    Args:
        source: A `.foreload` file, or STORE#NAME.
        target: The same. A SQLite store is made if it is missing.
        only: Put just these series into the model at `target`, as to restore a damaged one.
        overwrite: Replace a model that holds readings or issued forecasts that the source lacks.

    Examples:
        >>> copy_model("out/model.foreload", "ops.db#feeder")  # doctest: +SKIP
    """
    source, target = locate(source), locate(target)
    if places.kind_of(source) != KIND:
        return _copy_table_model(source, target, overwrite)
    with places.open_model(source, None) as saved:
        if only:
            return _copy_series(saved, saved.chosen(only), target, overwrite)
        check = partial(refuse_loss, target, saved.header, saved.names, saved.durable)
        documents = ((name, _sound(saved, name)) for name in saved.names)
        return places.replace_model(target, saved.header, documents, None if overwrite else check)


def refuse_loss(
    target: Location,
    own_header: Header,
    names: Collection[str],
    model_of: Callable[[str], SeriesModel],
    even_if_fresh: bool = False,
) -> None:
    """Refuse to put these models in place of one that has been updated with what they lack."""
    header = places.existing(target)
    if header is None or not (header.updates or even_if_fresh):
        return
    own, events = set(names), set(own_header.settings.events)
    events.update(*(change.added + change.removed for change in own_header.event_changes))
    added = {event for change in header.event_changes for event in change.added}
    if added.intersection(header.settings.events) - events:
        raise _loss(target, "events")
    with places.open_model(target, None) as saved:
        for name in saved.names:
            if name not in own or _lacks(model_of(name), saved.durable(name)):
                raise _series_loss(target, name)


def _series_loss(target: Location, name: str) -> ConflictError:
    return _loss(
        target,
        f"readings, deliveries, adjustments or issued forecasts of {quoted(name)}",
        series=name,
    )


def _loss(target: Location, what: str, **fields: Any) -> ConflictError:
    return ConflictError(
        f"{target} holds {what} that would be lost. "
        "Load it again and update that, choose another place, or replace it with `overwrite`.",
        {"overwrite": True},
        **fields,
    )


def _lacks(model: SeriesModel, other: SeriesModel) -> bool:
    """Whether `other` has a reading, a delivery or an issue of which `model` has no trace."""
    if not (model.summed and other.summed) and _lacks_readings(model, other):
        return True
    if other.deliveries.is_ahead_of(model.deliveries, model.series):
        return True
    if _signatures(other) - _signatures(model):
        return True
    issues = np.setdiff1d(other.issued.issued, model.issued.issued)
    dropped_before = model.issued.issued[:1] if model.settings.keep_issued else issues[:1]
    return bool((issues >= dropped_before.min(initial=issues.max(initial=0))).any())


def _signatures(model: SeriesModel) -> set[object]:
    """Of each adjustment by hand, and of each withdrawal."""
    both = ((one, side) for one in model.manual_adjustments for side in (one.made, one.withdrawn))
    return {
        (one.number, one.change, one.reason, side, side is one.made) for one, side in both if side
    }


def _lacks_readings(model: SeriesModel, other: SeriesModel) -> bool:
    series, at = model.series, np.flatnonzero(~np.isnan(other.series.readings))
    times, values = other.series.grid.times(at), other.series.readings[at]
    positions = series.grid.locate(times)
    inside = (positions >= 0) & (positions < len(series.readings))
    absent = ~inside | differ(values, series.readings[positions * inside])
    logged = model.deliveries.to_frame().query(f"column == '{READINGS}'")
    seen = {
        cell
        for side in ("before", "after")
        for cell in zip(logged["time"], logged[side], strict=True)
    }
    return not seen.issuperset(zip(as_micros(times)[absent], values[absent], strict=True))


def _sound(saved: SavedModel, name: str) -> Document:
    """A file keeps an empty record in place of a damaged one, which must not pass for a backup."""
    document = saved.document(name)
    with saved.whole(name):
        return document | {"series": document["series"]}


def _copy_series(saved: SavedModel, names: list[str], target: Location, overwrite: bool) -> None:
    with places.editing(target) as edit:
        for name in set(names).intersection(edit.saved.names) if not overwrite else ():
            with suppress(DamagedSeriesError):
                if _lacks(saved.durable(name), edit.saved.durable(name)):
                    raise _series_loss(target, name)
        last = saved.header.deliveries  # No later delivery may take a number that is in their logs.
        edit.storage.change_header(lambda old: replace(old, deliveries=max(old.deliveries, last)))
        edit.storage.change_header(
            lambda old: replace(old, adjusted=max(old.adjusted, saved.header.adjusted, key=len))
        )
        for name in names:
            model = saved.read(name)
            edit.storage.remove(name)
            edit.storage.write(model)
        edit.commit()


def _copy_table_model(source: Location, target: Location, overwrite: bool) -> None:
    if not isinstance(source, Path) or not isinstance(target, Path):
        raise InputError("A store holds only forecasting models. Keep a table model in a file.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. `overwrite` replaces it.", {"overwrite": True})
    with atomic_path(target, private=True) as draft:
        copyfile(source, draft)
