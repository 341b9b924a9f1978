"""The forecaster: the models of a source's series under one set of options."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import fields, replace
from datetime import timedelta
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import pandas as pd

from foreload.atomic import PathLike
from foreload.data.arrivals import NewRows
from foreload.data.deliveries import State
from foreload.data.options import ReadOptions
from foreload.errors import HeldError, InputError
from foreload.forecasting.config.adjustment import Adjustment
from foreload.forecasting.config.settings import DEFAULT_QUANTILES, Effort, Settings, read_settings
from foreload.forecasting.evaluation.value_added import ValueAdded, value_added
from foreload.forecasting.experts import registry
from foreload.forecasting.fleet import adjusting
from foreload.forecasting.fleet.deliveries import Logs, changes, listing, set_state
from foreload.forecasting.fleet.intake import Intake, read_source, sum_totals
from foreload.forecasting.fleet.runner import Issue, default_time, run
from foreload.forecasting.fleet.updating import Changes, source_name, take_in
from foreload.forecasting.fleet.weather import add_weather
from foreload.forecasting.model.assumptions import assumptions
from foreload.forecasting.model.persistence import Header, to_document
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.forecast import Forecast, named
from foreload.forecasting.storage.address import Location, locate
from foreload.forecasting.storage.base import MemoryStorage
from foreload.forecasting.storage.copying import refuse_loss
from foreload.forecasting.storage.places import existing, open_model, replace_model
from foreload.notes import Note
from foreload.weather.registry import server_url

Span = str | timedelta
Names = str | Sequence[str]
_CHANGEABLE = ("events", "location", "locations", "weather_from")  # By an update.
Init = TypeVar("Init", bound=Callable[..., None])


def _filling_keywords(init: Init) -> Init:
    """Take the keywords that are left out from `settings` and `reading`.

    The body of `__init__` could not tell those from keywords that are given at their defaults.
    """

    @wraps(init)
    def filled(self: Any, settings: Any = None, reading: Any = None, **keywords: Any) -> None:
        if not (isinstance(settings, Settings | None) and isinstance(reading, ReadOptions | None)):
            raise InputError("Give options by name, such as `horizon='24h'`, and the data to fit.")
        if not isinstance(keywords.get("regressors") or {}, Mapping):
            raise InputError("`regressors` takes a dict of names and regressors.")
        base = (vars(reading) if reading else {}) | (vars(settings) if settings else {})
        init(self, settings, reading, **base | keywords)

    return cast(Init, filled)


class Forecaster:
    """Learns from readings, and issues calibrated forecasts for one series or many.

    Each keyword is a field of `Settings` (from `horizon`) or of `ReadOptions` (from `target`), and
    is described there. `get_params`, `set_params` and scikit-learn's `clone` work with them.

    Args:
        settings: Gives each of its options that is not given as a keyword.
        reading: The same for the options on how data is read.
        regressors: Scikit-learn regressors or `Expert`s to add to the blend, by name.
        events: `Event`s, a frame of them, or a file.
        hierarchy: A dict of each total's parts, a frame, or a file.
        locations: A dict of each series' location, a frame, or a file.
        weather_url: A self-hosted server for `weather_from`. It is not saved with the model.
            Default: `$FORELOAD_WEATHER_URL`.

    Attributes:
        models: After `fit`, the model of each series. Index the forecaster by name to get one.
        failures: Why each series without a new forecast has none. An error is raised only if no
            series can be forecast.
        notes: How the data of the last `fit` or `update` was understood.

    Examples:
        >>> from foreload import example
        >>> model = Forecaster(country="DE", horizon="24h", effort="fast").fit(example("power"))
        >>> len(model.predict().to_frame())
        24
    """

    @_filling_keywords
    def __init__(
        self,
        settings: Settings | None = None,
        reading: ReadOptions | None = None,
        *,
        regressors: Mapping[str, Any] | None = None,
        horizon: Span | None = None,
        issue_at: str | None = None,
        every: Span | None = None,
        latency: Span = "0h",
        known: Names | None = None,
        country: str | None = None,
        holidays: Any = (),
        day_labels: Names = (),
        events: Any = (),
        hierarchy: Any = (),
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        effort: Effort = "standard",
        models: Names = (),
        min: float | None = None,
        max: float | None = None,
        per: str | None = None,
        clean: bool = True,
        seed: int = 0,
        keep_issued: Span | None = None,
        location: Any = (),
        locations: Any = (),
        weather_from: str | None = None,
        weather_url: str | None = None,
        target: Names = (),
        sum: Names = (),
        time: str | None = None,
        series: str | None = None,
        ignore: Names = (),
        where: str | None = None,
        unit: str | None = None,
        timezone: str | None = None,
        utc_offset: str | None = None,
        stamps: str | None = None,
        cumulative: bool | None = None,
        compare: str | None = None,
        estimated: str | None = None,
        step: Span | None = None,
        resample: Span | None = None,
        hold: Span | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        query: str | None = None,
        weather_query: str | None = None,
        encoding: str | None = None,
        weather_options: Names | Mapping[str, Any] = (),
    ) -> None:
        self._params = {name: value for name, value in locals().items() if name in _DEFAULTS}
        options: dict[str, Any] = dict(self._params)
        options["country"] = options["country"] or (reading and reading.country)
        self.settings = read_settings(**{f.name: self._params[f.name] for f in fields(Settings)})
        self.reading = ReadOptions(**{f.name: options[f.name] for f in fields(ReadOptions)})
        self.regressors = dict(regressors or {})
        self.weather_url = weather_url and server_url(weather_url)
        if weather_url and not self.settings.weather_from:
            raise InputError("`weather_url` needs `weather_from`.", {"weather_from": "open-meteo"})
        registry.members(self.settings, self.regressors)
        self.models: dict[str, SeriesModel] = {}
        self.failures: dict[str, Note] = {}
        self.notes: list[Note] = []
        self._counts = Header(self.settings, self.reading)  # Of updates and deliveries.
        self._origin: tuple[Location, int] | None = None  # Where it was last saved, and as of what.
        self._is_partial = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords, as they were given."""
        return dict(self._params)

    def set_params(self, **params: Any) -> Self:
        """Change some keywords. What was fitted is dropped."""
        if unknown := [name for name in params if name not in self._params]:
            raise InputError(f"{unknown[0]!r} is not an option. Use {', '.join(self._params)}.")
        vars(self).update(vars(type(self)(**self._params | params)))
        return self

    def __repr__(self) -> str:
        shown = (f"{name}={_short(value)}" for name, value in _changed(self._params).items())
        fitted = f", fitted to {len(self.models):,} series" if self.models else ""
        return f"<Forecaster({', '.join(shown)}){fitted}>"

    def __iter__(self) -> Iterator[SeriesModel]:
        return (model for model in self._fitted().values() if not model.is_withdrawn)

    def __contains__(self, name: object) -> bool:
        return name in self.models

    def __getitem__(self, name: str | None) -> SeriesModel:
        """The model of the named series; `None` stands for the only one."""
        model: SeriesModel = named(self._fitted(), name)
        return model

    @property
    def header(self) -> Header:
        own = {"settings": self.settings, "reading": self.reading}
        return replace(self._counts, regressors=tuple(self.regressors), **own)  # type: ignore[arg-type]

    def new_header(self) -> Header:
        """That of a model with these options and no past."""
        return Header(self.settings, self.reading, tuple(self.regressors))

    @property
    def updates(self) -> int:
        return self._counts.updates

    def fit(self, data: Any, *, weather: Any = None, now: Time = None, start: Time = None) -> Self:
        """Learn from the readings, and issue the first forecast.

        Args:
            data: A frame, a file, or anything else that `foreload.read` takes.
            weather: Drivers in a second source.
            now: The issue time. Default: the end of the last reading plus the latency.
            start: The first interval to forecast. Default: the issue time.

        Returns:
            This forecaster.
        """
        storage = MemoryStorage(self.new_header(), self.regressors)
        intake, reading = read_source(data, weather, self.reading, lambda _: storage)
        add_weather(intake, self.weather_url, now or default_time(intake.infos.values()), start)
        self._issue(intake, now, start)
        self.models, self.reading = storage.models, reading
        self._counts, self._origin, self._is_partial = storage.header, None, False
        return self

    def predict(self, *, weather: Any = None, now: Time = None, start: Time = None) -> Forecast:
        """The latest forecast, or the one for other weather or another time. Changes nothing."""
        if weather is None and now is None and start is None:
            return Forecast(tuple(m.latest for m in self if m.latest), self.settings.quantiles)
        now = now or max(model.latest.issued for model in self if model.latest)
        return copy(self)._update(None, weather, Changes(), now, start, fetch=False)

    def update(
        self,
        data: Any = None,
        *,
        weather: Any = None,
        events: Any = None,
        add_events: Any = None,
        remove_events: Any = None,
        location: Any = None,
        locations: Any = None,
        weather_from: str | None = None,
        now: Time = None,
        start: Time = None,
    ) -> Forecast:
        """Take in new or revised readings and weather, then issue and record a forecast.

        Args:
            data: New rows, laid out as those that were fitted.
            weather: New drivers in a second source.
            events: Events that replace the saved ones.
            add_events: Events to keep beside the saved ones.
            remove_events: Those of the saved events that are to go.
            location: In place of the saved one.
            locations: Those of series that are new or have moved.
            weather_from: The service to fetch weather from, from now on; `none` stops it.
            now: The issue time. Default: the end of the last reading plus the latency.
            start: The first interval to forecast. Default: the issue time.

        Returns:
            The new forecast of each series that is not in `failures`.

        Raises:
            HeldError: The rows look like a mistake, and wait for `confirm`. In a fleet, the series
                is listed in `failures` instead.
        """
        other = Changes(events, add_events, None, location, locations, weather_from, remove_events)
        return self._update(data, weather, other, now, start, fetch=True)

    def _update(
        self, data: Any, weather: Any, other: Changes, now: Time, start: Time, fetch: bool
    ) -> Forecast:
        storage, rows = self._branched(), NewRows(data, self.reading, self.models, weather)
        source = source_name(data, weather, otherwise="Python")
        intake = take_in(rows, list(self.models), storage.read, storage, source, other)
        try:
            sum_totals(intake)
            if fetch:
                time = now or default_time(intake.infos.values())
                add_weather(intake, self.weather_url, time, start)
            forecast = self._issue(intake, now, start)
        except HeldError:
            self._keep(storage)
            raise
        self._keep(storage)
        return forecast

    def deliveries(self, number: int | None = None) -> pd.DataFrame:
        """What arrived when, and how much it changed; or each value that one delivery changed."""
        logs = self._logs()
        if number is None:
            return listing(self.header, logs)
        return changes(logs, number, lambda name: self[name].series)

    def undo(self, delivery: int) -> None:
        """Take a delivery back. Values that later ones changed stay, and so do issued forecasts."""
        self._set_state(delivery, State.UNDONE)

    def confirm(self, delivery: int) -> None:
        """Take in a delivery that is held, or was undone."""
        self._set_state(delivery, State.TAKEN)

    def adjust(
        self,
        *,
        reason: str,
        add: float | None = None,
        percent: float | None = None,
        series: str | None = None,
        start: Time = None,
        end: Time = None,
        by: str = "",
        now: Time = None,
    ) -> int:
        """Move the latest forecast by hand. Forecasts and decisions then have the change in them.

        It stays in later forecasts of the same intervals. The model does not learn from it.

        Args:
            reason: Why. It is shown with the forecast.
            add: So much more load, in its own unit; negative for less.
            percent: Or so many percent more.
            series: Which, if there are several. Its totals and parts move with it.
            start: From this time. Default: the forecast's start.
            end: Up to this time; a bare date takes in that day. Default: the forecast's end.
            by: Who made it.
            now: When. Only later intervals are scored. Default: the last reading's arrival.

        Returns:
            Its number.

        Examples:
            >>> number = model.adjust(percent=5, reason="cup final")
            >>> model.withdraw(number)
        """
        asked = Adjustment(
            add=add, percent=percent, reason=reason, series=series, start=start, end=end
        )
        storage = self._branched()
        number = adjusting.adjust(asked, by, now, list(self.models), storage.read, storage)
        self._keep(storage)
        return number

    def withdraw(self, adjustment: int, *, by: str = "", now: Time = None) -> None:
        """Take an adjustment out of the forecast. What it did until `now` is still scored."""
        storage = self._branched()
        adjusting.withdraw(adjustment, by, now, list(self.models), storage.read, storage)
        self._keep(storage)

    def adjustments(self) -> ValueAdded:
        """The adjustments by hand, both versions of each, and whether they have helped."""
        return value_added(self._fitted().values())

    def assumptions(self, series: str | None = None) -> list[Note]:
        """What the latest forecast of a series assumed and had to do without."""
        return assumptions(self[series])

    def issued(self) -> pd.DataFrame:
        """Every forecast that was issued, as the model made it: without adjustments by hand."""
        frames = {name: m.issued.to_frame(m.series.grid) for name, m in self._fitted().items()}
        return pd.concat(frames, names=["series"]).reset_index("series").reset_index(drop=True)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save the model, with its readings, in a file or as STORE#NAME.

        Args:
            path: Where to.
            overwrite: Replace a model that has been updated with readings that this one lacks.

        Raises:
            ConflictError: Such readings would be lost, as when another writer came after `load`.
        """
        place, models = _resolved(path), self._fitted()

        def others_model() -> Header | None:
            with suppress(InputError):  # What is no forecaster has no readings to lose.
                if (there := existing(place)) and (place, there.updates) != self._origin:
                    return there
            return None

        def check() -> None:
            if others_model():
                refuse_loss(place, self.header, models, models.__getitem__, self._is_partial)

        # The count must move on, or whoever wrote that model would take this one for their own.
        if self.updates and (there := others_model()):
            self._counts = replace(self._counts, updates=max(self.updates, there.updates + 1))
        documents = ((name, to_document(model)) for name, model in models.items())
        replace_model(place, self.header, documents, None if overwrite else check)
        self._origin = place, self.updates

    def _branched(self) -> MemoryStorage:
        """Copies of the models, since bad input must change nothing."""
        models = {name: model.branch() for name, model in self._fitted().items()}
        return MemoryStorage(self.header, self.regressors, models=models)

    def _keep(self, storage: MemoryStorage) -> None:
        self.models, self.settings = storage.models, storage.header.settings
        self._counts = replace(storage.header, updates=self.updates + 1)
        self._params = self._params | {n: getattr(self.settings, n) for n in _CHANGEABLE}

    def _logs(self) -> Logs:
        return [(name, model.deliveries) for name, model in self._fitted().items()]

    def _set_state(self, delivery: int, state: State) -> None:
        storage = self._branched()
        self.notes = set_state(delivery, state, self._logs(), storage.read, storage)
        self._keep(storage)

    def _issue(self, intake: Intake, now: Time, start: Time) -> Forecast:
        made, self.failures = run(Issue(now or default_time(intake.infos.values()), start), intake)
        self.notes = intake.notes
        return Forecast(tuple(made.values()), self.settings.quantiles)

    def _fitted(self) -> dict[str, SeriesModel]:
        if not self.models:
            raise InputError("This forecaster has no data yet. Call fit first.", code="not-fitted")
        return self.models


_DEFAULTS = {
    name: parameter.default
    for name, parameter in signature(Forecaster).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
}


def _changed(params: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults. A frame or an array never is."""
    return {
        name: value
        for name, value in params.items()
        if type(value) is not type(_DEFAULTS.get(name)) or value != _DEFAULTS.get(name)
    }


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else "…"


def _resolved(path: Any) -> Location:
    place = locate(path)
    return place.resolve() if isinstance(place, Path) else place


def load(
    path: Any,
    *,
    regressors: Mapping[str, Any] | None = None,
    series: Sequence[str] = (),
    weather_url: str | None = None,
) -> Forecaster:
    """Open a saved model.

    Args:
        path: A `.foreload` file, or STORE#NAME.
        regressors: Those of your own that the model blends. They are not saved with it.
        series: Read only these series of a fleet.
        weather_url: The self-hosted server from which `update` and `plan` are to fetch weather.

    Returns:
        The forecaster as it was saved, with its readings and issued forecasts. A series that is
        damaged is in its `failures`.

    Examples:
        >>> model.save("model.foreload")
        >>> load("model.foreload").predict().to_frame()
    """
    with open_model(locate(path), regressors or {}) as saved:
        header, own = saved.header, saved.regressors or None
        forecaster = Forecaster(header.settings, header.reading, regressors=own)
        forecaster.weather_url = weather_url and server_url(weather_url)
        forecaster.models = {model.name: model for model in saved.models(series)}
        forecaster._is_partial = len(forecaster.models) < len(saved.names)
    forecaster.failures, forecaster._counts = saved.damaged, header
    if not forecaster._is_partial:
        forecaster._origin = _resolved(path), header.updates
    return forecaster
