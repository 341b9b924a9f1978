"""The forecaster: the models of a file's series under one set of options."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, Self

import pandas as pd

from foreload import store
from foreload.data.options import ReadOptions
from foreload.data.reading import read, read_more
from foreload.data.series import Dataset, LoadSeries
from foreload.data.special_days import special_days
from foreload.errors import InputError
from foreload.forecasting.assumptions import assumptions
from foreload.forecasting.experts import registry
from foreload.forecasting.forecast import Forecast, named
from foreload.forecasting.model import SeriesModel, Time
from foreload.forecasting.model_file import Header, read_header, read_model, write_models
from foreload.forecasting.settings import Settings


class Forecaster:
    """Learns from readings, and issues calibrated forecasts.

    Keyword options are the fields of `Settings` (horizon, country, …) and of `ReadOptions`
    (target, timezone, …). `regressors` adds scikit-learn regressors to the blend, by name.

    After `fit`, `models` holds a model for each series and `failures` the reason for each series
    that has none. An error is raised only if no series can be forecast.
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
        settings = settings or Settings()
        own["holidays"] = special_days(own.get("holidays", settings.holidays))
        self.settings = replace(settings, **own)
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
        dataset = read(data, self.reading, weather=weather)
        models = [SeriesModel(series, self.settings, self.regressors) for series in dataset]
        now = now or _default_time(models)
        self.models, self.failures = each(models, lambda model: model.fit(now, start))
        self.reading, self.notes, self.updates = dataset.options, list(dataset.notes), 0
        return self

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
        settings = self.settings if events is None else replace(self.settings, events=events)
        models = {model.name: model.branch() for model in self}  # Bad input must change nothing.
        new = Dataset(())
        if data is not None or weather is not None:
            like = [model.series for model in models.values()]
            new = read_more(data, like, self.reading, weather=weather)
        notes = [*new.notes, *(note for series in new for note in self._take_in(models, series))]
        if events is not None:
            for model in models.values():
                model.set_events(settings.events)
            gone = [event for event in self.settings.events if event not in settings.events]
            notes += [f"No longer an event: {event}." for event in gone]
        now = now or _default_time(list(models.values()))

        def issue(model: SeriesModel) -> SeriesModel:
            if model.latest is None:
                return model.fit(now, start)
            model.issue(now, start)
            return model

        issued, self.failures = each(list(models.values()), issue)
        self.models, self.notes, self.updates = models, notes, self.updates + 1
        self.settings = settings
        return Forecast(
            tuple(m.latest for m in issued.values() if m.latest), self.settings.quantiles
        )

    def assumptions(self, series: str | None = None) -> list[str]:
        """What the latest forecast of a series assumed and had to do without."""
        return assumptions(self[series])

    def issued(self) -> pd.DataFrame:
        """Every forecast that was issued, as it was."""
        frames = {model.name: model.issued.to_frame(model.series.grid) for model in self}
        return pd.concat(frames, names=["series"]).reset_index("series").reset_index(drop=True)

    def save(self, path: store.PathLike) -> None:
        """Write the model file, which holds the readings too."""
        write_models(path, self.header, self)

    def _take_in(self, models: dict[str, SeriesModel], series: LoadSeries) -> list[str]:
        if series.name not in models:
            models[series.name] = SeriesModel(series, self.settings, self.regressors)
            return [f"{series.name} is a new series."]
        revised = models[series.name].take_in(series)
        return [f"{series.name}: {revised} stored reading(s) revised."] if revised else []

    def _fitted(self) -> dict[str, SeriesModel]:
        if not self.models:
            raise InputError("This forecaster has no data yet. Call fit first.")
        return self.models


def load(path: store.PathLike, *, regressors: Mapping[str, Any] | None = None) -> Forecaster:
    """Open a model file. Regressors of your own are not in it, and must be passed again."""
    with store.Archive(path, "forecaster") as archive:
        header, names = read_header(archive, regressors or {})
        own = {name: (regressors or {})[name] for name in header.regressors}
        forecaster = Forecaster(header.settings, header.reading, regressors=own)
        forecaster.models = {name: read_model(archive, name, header, own) for name in names}
    forecaster.updates = header.updates
    return forecaster


def each(
    models: list[SeriesModel], work: Callable[[SeriesModel], Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Results and failures by name. If every series fails, the first error is raised."""
    results, errors = {}, {}
    for model in models:
        try:
            results[model.name] = work(model)
        except InputError as error:
            errors[model.name] = error
    if not results:
        raise next(iter(errors.values()))
    return results, {name: str(error) for name, error in errors.items()}


def _default_time(models: list[SeriesModel]) -> pd.Timestamp:
    """One issue time for all series, so that a meter whose feed is late gets the same period."""
    return max(each(models, SeriesModel.default_time)[0].values())
