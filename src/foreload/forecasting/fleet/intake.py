"""The first half of a run: readings go from a source into the models of a storage."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from foreload.data.arrivals import NewRows
from foreload.data.fleets import (
    Errors,
    common_options,
    is_stream,
    parquet_meters,
    read_valid_series,
)
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.data.sources.loading import is_on_disk
from foreload.errors import ForeloadError, InputError, WriteError
from foreload.forecasting.config.hierarchy import members, totals_of
from foreload.forecasting.fleet.aggregate import summed
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import SeriesInfo, Storage
from foreload.notes import Note
from foreload.wording import listed, quoted
from foreload.workers import Workers

# Series read, and held, at once. More saves passes over a single large file and costs memory.
BATCH = 50


@dataclass(eq=False)
class Intake:
    """The series that are ready in `storage`, and the error of each that is not to be forecast."""

    storage: Storage
    infos: dict[str, SeriesInfo] = field(default_factory=dict)
    errors: Errors = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def put(self, model: SeriesModel) -> None:
        self.storage.write(model)
        self.infos[model.name] = SeriesInfo.of(model)

    def add(self, found: Iterable[LoadSeries]) -> None:
        """Put in an unfitted model for each series that can have one."""
        for series in found:
            try:
                model = SeriesModel(series, self.storage.header.settings, self.storage.regressors)
            except InputError as error:
                self.errors[series.name] = error
            else:
                self.put(model)


def read_source(
    source: Any,
    weather: Any,
    reading: ReadOptions,
    storage_for: Callable[[int], Storage],
    workers: Workers | None = None,
) -> tuple[Intake, ReadOptions]:
    """An unfitted model for each series and total, and the options as the reader settled them.

    `storage_for` gives an empty storage for so many series. Of Parquet, each of the `workers` reads
    its own meters; other sources can only be read whole.
    """
    listing = parquet_meters(source, reading) if workers and not is_stream(weather) else None
    names, by_meter = listing if listing and len(listing[0]) > BATCH else ([], reading)
    first, *batches = [tuple(names[at : at + BATCH]) for at in range(0, len(names), BATCH)] or [()]
    # The first batch settles what the columns mean, so that no other is read another way.
    intake, settled = _read(source, weather, by_meter, first, storage_for, len(names))
    options = [settled]
    if batches and workers:
        source = Path(source).absolute()
        weather = Path(weather).absolute() if is_on_disk(weather) else weather
        workers.check_access(path for path in (source, weather) if isinstance(path, Path))
        read = partial(_read, source, weather, settled.updated(step=reading.step))
        parts = dict(workers.run("Reading", batches, lambda b: partial(read, b, intake.storage)))
        for batch in batches:
            if isinstance(part := parts[batch], WriteError):
                raise part
            if isinstance(part, ForeloadError):
                intake.errors |= dict.fromkeys(batch, part)
                continue
            intake.infos |= part[0].infos
            intake.errors |= part[0].errors
            intake.notes = list(dict.fromkeys([*intake.notes, *part[0].notes]))
            options.append(part[1])
    _sum_totals(intake)
    return intake, common_options(options)


def _read(
    source: Any,
    weather: Any,
    reading: ReadOptions,
    only: tuple[str, ...],
    storage: Storage | Callable[[int], Storage],
    count: int = 0,
) -> tuple[Intake, ReadOptions]:
    data, errors = read_valid_series(source, reading, weather, only or None)
    storage = storage if isinstance(storage, Storage) else storage(count or len(data))
    intake = Intake(storage, errors=errors, notes=list(data.notes))
    intake.add(data)
    return intake, data.options


class Stored(Protocol):
    """Models from before the run."""

    @property
    def header(self) -> Header: ...

    def read(self, name: str) -> SeriesModel: ...


def take_in(rows: NewRows, stored: Stored, names: Sequence[str], storage: Storage) -> Intake:
    """Put the `stored` models in `storage`, with their new rows and the events of its header.

    A series whose rows are refused stays as it was. If all new readings are, that is an error.
    """
    intake, events, taken = Intake(storage, errors=rows.errors), storage.header.settings.events, 0
    for event in stored.header.settings.events:
        if event not in events:
            intake.notes.append(Note("event-removed", f"No longer an event: {event}."))
    size = BATCH if rows.options.series else len(names)  # A column for each is read whole.
    for at in range(0, len(names), size):
        models = {name: stored.read(name) for name in names[at : at + size]}
        for series in rows.of([model.series for model in models.values()]):
            try:
                if revised := models[series.name].take_in(series):
                    text = f"{series.name}: {revised} stored reading(s) revised."
                    intake.notes.append(Note("revised", text, series=series.name, readings=revised))
                taken += series.end
            except InputError as error:
                intake.errors[series.name] = error
        for model in models.values():
            if model.settings.events != events:
                model.set_events(events)
            intake.put(_realigned(model))
    intake.add(rows.unseen())
    new = list(intake.infos)[len(names) :]
    if intake.errors and not new and not taken:
        raise next(iter(intake.errors.values()))
    intake.notes += [Note("new-series", f"{name} is a new series.", series=name) for name in new]
    intake.notes = list(dict.fromkeys([*rows.notes, *intake.notes]))
    _sum_totals(intake)
    return intake


def _realigned(model: SeriesModel) -> SeriesModel:
    """Rows before the first stored one move position 0, which the latest forecast counts from."""
    latest, grid = model.latest, model.series.grid
    if latest is not None and latest.grid != grid:
        shift = int(grid.locate(latest.grid.times([0]))[0])
        model.latest = replace(
            latest, grid=grid, cutoff=latest.cutoff + shift, first=latest.first + shift
        )
    return model


def _sum_totals(intake: Intake) -> None:
    """Give each total that has no meter the sum of its parts as they are now."""
    storage, errors = intake.storage, intake.errors
    totals = totals_of(storage.header.settings.hierarchy)
    _check_names(members(totals), totals, {*intake.infos, *errors})
    for name, parts in totals.items():
        model = storage.read(name) if name in intake.infos else None
        if (model is None and name in errors) or (model is not None and not model.summed):
            continue
        try:
            if unread := [part for part in parts if part not in intake.infos]:
                raise InputError(f"It is the sum of {listed(unread, 3)}, which could not be read.")
            series = summed(name, parts, lambda part: storage.read(part).series)
            if model is None:
                model = SeriesModel(series, storage.header.settings, storage.regressors)
                model.summed = True
            else:
                model.take_in(series)
        except InputError as error:
            errors[name] = error
        else:
            intake.put(_realigned(model))


def _check_names(wanted: list[str], totals: Collection[str], present: set[str]) -> None:
    spelled = {name.casefold().lstrip("0"): name for name in present}
    absent = [name for name in wanted if name not in present]
    for name in absent:
        if (alike := spelled.get(name.casefold().lstrip("0"))) and alike not in wanted:
            raise InputError(
                f"The hierarchy names {quoted(name)}, and the data {quoted(alike)}. "
                "Write them the same way."
            )
    if unknown := [name for name in absent if name not in totals]:
        raise InputError(
            f"The hierarchy names {listed(unknown, 5)}, of which there are no readings. "
            f"The series are {listed(sorted(present), 5)}."
        )
