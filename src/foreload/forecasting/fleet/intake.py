"""The first half of a run: readings go from a source into the models of a storage."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from foreload.data.deliveries import Effect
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
from foreload.forecasting.config.events import spelling
from foreload.forecasting.config.hierarchy import members, totals_of
from foreload.forecasting.fleet.aggregate import summed
from foreload.forecasting.fleet.deliveries import take_in
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Batch, SeriesInfo, Storage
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
    others: dict[str, SeriesInfo] = field(default_factory=dict)  # There, and not to be forecast.
    stored: dict[str, int] = field(default_factory=dict)  # Of an update, its readings by series.
    delivery: int | None = None  # Its number, if it kept anything.
    effects: dict[str, dict[str, Effect]] = field(default_factory=dict)  # Of it, by series.

    def put(self, model: SeriesModel) -> None:
        self.storage.write(model)
        self.infos[model.name] = SeriesInfo.of(model)
        if self.delivery:
            self.effects[model.name] = model.deliveries.effects(self.delivery, model.series.grid)

    def add(self, part: "Intake") -> None:
        """Take over what was done for other series."""
        self.infos |= part.infos
        self.errors |= part.errors
        self.stored |= part.stored
        self.effects |= part.effects
        self.notes = list(dict.fromkeys([*self.notes, *part.notes]))

    def narrow(self, names: Collection[str], stored: dict[str, SeriesInfo]) -> None:
        """Forecast only the named series. All the `stored` ones may still teach, and be parts."""
        self.others = {name: info for name, info in stored.items() if name not in names}
        self.infos = {name: info for name, info in self.infos.items() if name in names}
        self.errors = {name: error for name, error in self.errors.items() if name in names}

    def new_models(self, found: Iterable[LoadSeries]) -> Iterator[SeriesModel]:
        """An unfitted model for each series that can have one."""
        for series in found:
            try:
                yield SeriesModel(series, self.storage.header.settings, self.storage.regressors)
            except InputError as error:
                self.errors[series.name] = error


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
        try:
            workers.check_access(path for path in (source, weather) if isinstance(path, Path))
        except InputError:  # A cluster that does not see the source is given the readings.
            workers = Workers()
        read = partial(_read, source, weather, settled.updated(step=reading.step))
        parts = dict(workers.run("Reading", batches, lambda b: partial(read, b, intake.storage)))
        for batch in batches:
            if isinstance(part := parts[batch], WriteError):
                raise part
            if isinstance(part, ForeloadError):
                intake.errors |= dict.fromkeys(batch, part)
                continue
            intake.add(part[0])
            options.append(part[1])
    sum_totals(intake)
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
    batch = Batch(storage)
    intake = Intake(batch, errors=errors, notes=list(data.notes))
    for model in intake.new_models(data):
        intake.put(model)
    batch.commit()
    return replace(intake, storage=storage), data.options


def sum_totals(intake: Intake) -> None:
    """Give each total that has no meter the sum of its parts as they are now."""
    storage, errors = intake.storage, intake.errors
    totals = totals_of(storage.header.settings.hierarchy)
    present = intake.infos | intake.others
    _check_names(members(totals), totals, {*present, *errors})
    for name, parts in totals.items():
        model = storage.read(name) if name in intake.infos else None
        if (model is None and (name in errors or name in present)) or (
            model is not None and not model.summed
        ):
            continue
        try:
            if unread := [part for part in parts if part not in present]:
                raise InputError(f"It is the sum of {listed(unread, 3)}, which could not be read.")
            series = summed(name, parts, storage.read)
            if model is None:
                model = SeriesModel(series, storage.header.settings, storage.regressors)
                model.summed = True
            else:
                take_in(model, series)
                if model.series.grid == series.grid:  # A part's reading may have been undone.
                    model.series = series
                if model.weather:  # Its own, in place of the mean of its parts'.
                    model.take_weather(model.weather)
            intake.put(model)
            present[name] = intake.infos[name]
        except WriteError:
            raise
        except InputError as error:
            errors[name] = error


def _check_names(wanted: list[str], totals: Collection[str], present: set[str]) -> None:
    spelled = {spelling(name): name for name in present}
    absent = [name for name in wanted if name not in present]
    for name in absent:
        if (alike := spelled.get(spelling(name))) and alike not in wanted:
            raise InputError(
                f"The hierarchy names {quoted(name)}, and the data {quoted(alike)}. "
                "Write them the same way."
            )
    if unknown := [name for name in absent if name not in totals]:
        raise InputError(
            f"The hierarchy names {listed(unknown, 5)}, of which there are no readings. "
            f"The series are {listed(sorted(present), 5)}."
        )
