"""The forecaster: the models of a file's series under one set of options."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, Self

import pandas as pd

from foreload import store
from foreload.atomic import PathLike
from foreload.data.arrivals import NewRows
from foreload.data.fleets import Errors, read_valid_series
from foreload.data.options import ReadOptions
from foreload.data.series import Dataset
from foreload.errors import InputError
from foreload.forecasting.config.settings import Settings, read_settings
from foreload.forecasting.experts import registry
from foreload.forecasting.fleet import runner as fleet
from foreload.forecasting.model.assumptions import assumptions
from foreload.forecasting.model.persistence import Header, read_header, read_model, write_models
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.forecast import Forecast, named
from foreload.notes import Note


class Forecaster:
    """Learns from readings, and issues calibrated forecasts.

    Keyword options are the fields of `Settings` (horizon, country, …) and of `ReadOptions`
    (target, timezone, …). `regressors` adds scikit-learn regressors to the blend, by name.

    After `fit`, `models` holds a model for each series and `failures` the reason for each series
    that has no forecast. An error is raised only if no series can be forecast.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        reading: ReadOptions | None = None,
        *,
        regressors: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        own = {f.name: options.pop(f.name) for f in fields(Settings) if f.name in options}
        if unknown := set(options) - {option.name for option in fields(ReadOptions)}:
            names = ", ".join(option.name for option in (*fields(Settings), *fields(ReadOptions)))
            raise InputError(f"{min(unknown)!r} is not an option. The options are {names}.")
        self.settings = read_settings(settings, **own)
        reading = reading or ReadOptions()
        self.reading = reading.updated(**options, country=reading.country or self.settings.country)
        self.regressors = dict(regressors or {})
        registry.members(self.settings, self.regressors)
        self.models: dict[str, SeriesModel] = {}
        self.failures: dict[str, str] = {}
        self.notes: list[str] = []  # On the data of the last `fit` or `update`.
        self.updates = 0

    def __iter__(self) -> Iterator[SeriesModel]:
        return iter(self._fitted().values())

    def __getitem__(self, name: str | None) -> SeriesModel:
        """The model of the named series; `None` stands for the only one."""
        model: SeriesModel = named(self._fitted(), name)
        return model

    @property
    def header(self) -> Header:
        return Header(self.settings, self.reading, tuple(self.regressors), self.updates)

    def fit(self, data: Any, *, weather: Any = None, now: Time = None, start: Time = None) -> Self:
        """Learn from anything that `foreload.read` takes, and issue the first forecast.

        `now` defaults to the end of the last reading plus the latency.
        """
        dataset, models, errors = self.unfitted(data, weather)
        self._issue(models, errors, self.settings, now, start)
        self.models = models  # Also those that failed: more readings may mend them.
        self.reading, self.notes, self.updates = dataset.options, list(dataset.notes), 0
        return self

    def unfitted(
        self, data: Any, weather: Any = None
    ) -> tuple[Dataset, dict[str, SeriesModel], Errors]:
        """The data, a new model for each series and total, and the error of each that has none."""
        dataset, errors = read_valid_series(data, self.reading, weather)
        models = {
            m.name: m for m in fleet.new_models(dataset, self.settings, self.regressors, errors)
        }
        totals = fleet.summed_totals(models, self.settings, self.regressors, errors)
        return dataset, models | {model.name: model for model in totals}, errors

    def predict(self, *, weather: Any = None, now: Time = None, start: Time = None) -> Forecast:
        """The latest forecast, or the one for other weather or another time. Changes nothing."""
        if weather is None and now is None and start is None:
            return Forecast(tuple(m.latest for m in self if m.latest), self.settings.quantiles)
        twin = Forecaster(self.settings, self.reading, regressors=self.regressors)
        twin.models = {model.name: model.branch() for model in self}
        now = now or max(model.latest.issued for model in self if model.latest)
        return twin.update(weather=weather, now=now, start=start)

    def update(
        self,
        data: Any = None,
        *,
        weather: Any = None,
        events: Any = None,
        now: Time = None,
        start: Time = None,
    ) -> Forecast:
        """Take in new or revised readings and weather, then issue and record a forecast.

        `events` replace the saved ones.
        """
        models = {model.name: model.branch() for model in self}  # Bad input must change nothing.
        rows = NewRows(data, self.reading, list(models), weather)
        ingestion = fleet.Ingestion(rows, self.settings, self.regressors, events)
        ingestion.into(list(models.values()))
        models |= {model.name: model for model in ingestion.finish()}
        settings, errors = ingestion.settings, ingestion.errors
        models |= {
            m.name: m for m in fleet.summed_totals(models, settings, self.regressors, errors)
        }
        issued = self._issue(models, errors, settings, now, start)
        self.models, self.notes, self.updates = models, ingestion.notes, self.updates + 1
        self.settings = settings
        return Forecast(
            tuple(m.latest for m in issued.values() if m.latest), self.settings.quantiles
        )

    def assumptions(self, series: str | None = None) -> list[Note]:
        """What the latest forecast of a series assumed and had to do without."""
        return assumptions(self[series])

    def issued(self) -> pd.DataFrame:
        """Every forecast that was issued, as it was."""
        frames = {model.name: model.issued.to_frame(model.series.grid) for model in self}
        return pd.concat(frames, names=["series"]).reset_index("series").reset_index(drop=True)

    def save(self, path: PathLike) -> None:
        """Write the model file, which holds the readings too."""
        write_models(path, self.header, self)

    def _issue(
        self,
        models: dict[str, SeriesModel],
        errors: Errors,
        settings: Settings,
        now: Time,
        start: Time,
    ) -> dict[str, SeriesModel]:
        infos = [fleet.SeriesInfo.of(model) for model in models.values()]
        now, peers = now or fleet.default_time(infos), fleet.Peers(models, fleet.candidates(infos))
        issued, failures = fleet.each(
            list(models.values()), lambda model: fleet.issue(model, now, start, peers), errors
        )
        fleet.record(issued, settings)
        self.failures = failures
        return issued

    def _fitted(self) -> dict[str, SeriesModel]:
        if not self.models:
            raise InputError("This forecaster has no data yet. Call fit first.")
        return self.models


def load(path: PathLike, *, regressors: Mapping[str, Any] | None = None) -> Forecaster:
    """Open a model file. Regressors of your own are not in it, and must be passed again."""
    with store.Archive(path, "forecaster") as archive:
        header, names = read_header(archive, regressors or {})
        own = {name: (regressors or {})[name] for name in header.regressors}
        forecaster = Forecaster(header.settings, header.reading, regressors=own)
        forecaster.models = {name: read_model(archive, name, header, own) for name in names}
    forecaster.updates = header.updates
    return forecaster
