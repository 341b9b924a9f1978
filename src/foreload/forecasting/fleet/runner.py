"""What the series of a fleet do together, whether their models are in memory or on disk."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.arrivals import NewRows
from foreload.data.fleets import Errors
from foreload.data.grid import Step
from foreload.data.series import LoadSeries
from foreload.errors import InputError
from foreload.forecasting.config.hierarchy import families, members, totals_of
from foreload.forecasting.config.settings import Settings, read_settings
from foreload.forecasting.fleet.aggregate import summed
from foreload.forecasting.fleet.reconciliation import ErrorHistory, latest_errors, reconcile
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.numerics.seeds import name_hash
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.transfer.cold_start import ALONE_DAYS
from foreload.wording import listed, quoted

# Of each step, so many series are looked at as lenders: enough to hold some of every usual kind.
CANDIDATES = 100


@dataclass(frozen=True)
class SeriesInfo:
    """The little that a fleet must know of each of its series."""

    name: str
    step: Step
    zoned: bool
    may_donate: bool  # A sum of other series has nothing of its own to teach.
    since: pd.Timestamp | None  # The first reading.
    due: pd.Timestamp | None  # When the last one arrived.

    @classmethod
    def of(cls, model: SeriesModel) -> "SeriesInfo":
        grid, read = model.series.grid, np.flatnonzero(~np.isnan(model.series.readings))
        times = (grid.times(read[:1])[0], model.default_time()) if len(read) else (None, None)
        may_donate = len(read) >= ALONE_DAYS * grid.step.per_day and not model.summed
        return cls(model.name, grid.step, bool(grid.zone), may_donate, *times)


def default_time(infos: Iterable[SeriesInfo]) -> pd.Timestamp | None:
    """One issue time for all series, so that a meter whose feed is late gets the same period."""
    return max((info.due for info in infos if info.due is not None), default=None)


def candidates(infos: Iterable[SeriesInfo]) -> list[str]:
    """The series that new meters may borrow from: the oldest, which no later reading changes."""
    by_step: dict[Step, list[str]] = {}
    old = [info for info in infos if info.may_donate]
    for info in sorted(old, key=lambda info: (info.since, name_hash(info.name))):
        by_step.setdefault(info.step, []).append(info.name)
    return [name for names in by_step.values() for name in names[:CANDIDATES]]


@dataclass(frozen=True, eq=False)
class Peers:
    """The usual loads of the named models, fetched only if a new meter asks for them."""

    models: Mapping[str, SeriesModel]
    names: Sequence[str]

    def __iter__(self) -> Iterator[LoadSeries]:
        return iter(self._series)

    @cached_property
    def _series(self) -> list[LoadSeries]:
        models = map(self.models.__getitem__, self.names)
        return [model.adjustments.removed(model.series) for model in models]


def new_models(
    found: Iterable[LoadSeries], settings: Settings, regressors: Mapping[str, Any], errors: Errors
) -> Iterator[SeriesModel]:
    """An unfitted model for each series; one that cannot have any is added to `errors`."""
    for series in found:
        try:
            yield SeriesModel(series, settings, regressors)
        except InputError as error:
            errors[series.name] = error


def summed_totals(
    models: Mapping[str, SeriesModel],
    settings: Settings,
    regressors: Mapping[str, Any],
    errors: Errors,
) -> Iterator[SeriesModel]:
    """The model of each total that has no meter, with the sum of its parts as they are now."""
    totals = totals_of(settings.hierarchy)
    if not totals:
        return
    _check_names(members(totals), totals, {*models, *errors})
    for name, parts in totals.items():
        model = models.get(name)
        if (model is None and name in errors) or (model is not None and not model.summed):
            continue
        try:
            if unread := [part for part in parts if part not in models]:
                raise InputError(f"It is the sum of {listed(unread, 3)}, which could not be read.")
            series = summed(name, parts, lambda part: models[part].series)
            if model is None:
                model = SeriesModel(series, settings, regressors)
                model.summed = True
            else:
                model.take_in(series)
        except InputError as error:
            errors[name] = error
        else:
            yield model


class Ingestion:
    """Takes new rows and events into stored models, a few at a time."""

    def __init__(
        self, rows: NewRows, settings: Settings, regressors: Mapping[str, Any], events: Any = None
    ) -> None:
        self.rows, self.regressors, self.taken = rows, regressors, False
        self.settings = settings if events is None else read_settings(settings, events=events)
        gone = [event for event in settings.events if event not in self.settings.events]
        self._notes = [f"No longer an event: {event}." for event in gone]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.rows.notes, *self._notes]))

    @property
    def errors(self) -> Errors:
        """Of the series whose new rows were refused. What they had stored is as it was."""
        return self.rows.errors

    def into(self, models: Sequence[SeriesModel]) -> None:
        by_name = {model.name: model for model in models}
        for series in self.rows.of([model.series for model in models]):
            try:
                if revised := by_name[series.name].take_in(series):
                    self._notes.append(f"{series.name}: {revised} stored reading(s) revised.")
                self.taken |= series.end > 0
            except InputError as error:
                self.errors[series.name] = error
        for model in models:
            if model.settings.events != self.settings.events:
                model.set_events(self.settings.events)

    def finish(self) -> list[SeriesModel]:
        """The models of new meters. If every new reading was refused, that is an error."""
        new = list(new_models(self.rows.unseen(), self.settings, self.regressors, self.errors))
        if self.errors and not new and not self.taken:
            raise next(iter(self.errors.values()))
        self._notes += [f"{model.name} is a new series." for model in new]
        return new


def each(
    models: list[SeriesModel], work: Callable[[SeriesModel], Any], earlier: Errors | None = None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Results and failures by name. If every series fails, the first error is raised.

    A series that has an `earlier` error stays failed.
    """
    results, errors = {}, dict(earlier or {})
    for model in models:
        try:
            if model.name not in errors:
                results[model.name] = work(model)
        except InputError as error:
            errors[model.name] = error
    if not results:
        raise next(iter(errors.values()))
    return results, {name: str(error) for name, error in errors.items()}


def issue(model: SeriesModel, now: Time, start: Time, peers: Iterable[LoadSeries]) -> SeriesModel:
    """Make the model's next forecast, which is not yet reconciled or recorded."""
    (model.fit if model.latest is None else model.issue)(now, start, record=False, donors=peers)
    return model


def record(models: Mapping[str, SeriesModel], settings: Settings) -> None:
    """Reconcile the forecasts that `issue` made, and record them."""
    tracks = {name: latest_errors(models[name]) for name in related(models, settings)}
    made = reconciled(tracks, settings)
    for name, model in models.items():
        model.record(*made.get(name, ()))


def related(names: Collection[str], settings: Settings) -> list[str]:
    """Those of `names` that are in the hierarchy."""
    return [name for name in members(totals_of(settings.hierarchy)) if name in names]


def reconciled(
    tracks: Mapping[str, ErrorHistory], settings: Settings
) -> dict[str, list[SeriesForecast]]:
    result: dict[str, list[SeriesForecast]] = {}
    for family in families(totals_of(settings.hierarchy)):
        result |= reconcile(family, {n: tracks[n] for n in members(family) if n in tracks})
    return result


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
