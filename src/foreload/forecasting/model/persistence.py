"""The stored records of a forecaster: one header, and one record for each series.

To keep another attribute of `SeriesModel`, add it to `SeriesRecord` with a default. To rename or
reshape a stored field, raise `store.FORMAT_VERSION` and add a line to the migrations.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, cast

from foreload.data.deliveries import FIRST, Delivery, DeliveryLog
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.provisional import Revisions
from foreload.forecasting.asof.relatives import Relatives
from foreload.forecasting.config.events import Event
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts.narx_fleet.fitted import RECIPE, FleetNetwork
from foreload.forecasting.methods.versions import Version
from foreload.forecasting.model.learned_past import LearnedPast
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.manual_adjustments import ManualAdjustment
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.serialization import Migration, build, dump, migrate, rename
from foreload.store import FORMAT_VERSION, Document
from foreload.weather.drivers import with_weather, without_weather
from foreload.weather.records import FetchedWeather

# Raise this whenever learned state changes its shape or meaning: it is then learned again.
STATE_VERSION = 5
_OPTIONAL = ("weather", "network")


def _drop_loan(document: Document) -> None:
    """Format 1 gave a new meter a copy of other series' readings, to borrow from."""
    document.pop("loan", None)


def _lift_versions(document: Document) -> None:
    """Format 1 had the history of versions in the cache."""
    with suppress(KeyError, TypeError):
        document["past_versions"] = document["cache"]["state"]["versions"]["lines"]
        for version in document["past_versions"]:
            version["comparison"] = version.pop("verdict")


# By format, the changes that lead to the next one.
HEADER_MIGRATIONS: dict[int, list[Migration]] = {}
SERIES_MIGRATIONS: dict[int, list[Migration]] = {
    1: [
        rename("latest.cut", "cutoff"),
        rename("latest.knots", "quantile_grid"),
        _drop_loan,
        _lift_versions,
    ],
}


@dataclass(frozen=True)
class EventChange:
    """The events that came and went with a delivery."""

    delivery: Delivery
    added: tuple[Event, ...]
    removed: tuple[Event, ...]
    undone: bool = False


@dataclass(frozen=True)
class Header:
    """What all the series of a model share."""

    settings: Settings
    reading: ReadOptions
    regressors: tuple[str, ...] = ()  # Only the names of the user's own.
    updates: int = 0  # Rises with every change since the fit.
    deliveries: int = FIRST  # The number of the last.
    event_changes: tuple[EventChange, ...] = ()
    self_hosted_weather: bool = False  # The address is not saved: a file must not choose one.
    adjusted: tuple[str, ...] = ()  # The series of each adjustment by hand, from number 1.

    def to_document(self) -> Document:
        return {"format": FORMAT_VERSION, **dump(self)}

    @classmethod
    def from_document(cls, document: Document) -> "Header":
        return build(cls, migrate(document, HEADER_MIGRATIONS))


@dataclass(frozen=True, eq=False)
class SeriesRecord:
    """The attributes of a `SeriesModel` that outlast any change of its learned state."""

    series: LoadSeries
    known: tuple[str, ...]
    latest: SeriesForecast | None
    issued: IssuedForecasts = field(default_factory=IssuedForecasts)
    summed: bool = False
    deliveries: DeliveryLog = field(default_factory=DeliveryLog)
    past_versions: tuple[Version, ...] = ()
    revisions: Revisions = Revisions()
    weather: FetchedWeather | None = None  # `series` is saved without the drivers that it gives.
    giver_loads: dict[str, LoadSeries] = field(default_factory=dict)
    relatives: Relatives = Relatives()
    manual_adjustments: tuple[ManualAdjustment, ...] = ()
    network: FleetNetwork | None = None  # One series could not learn it again by itself.


def to_document(model: SeriesModel) -> Document:
    """The model's record and schedule, and under `cache` what it has learned."""
    record = SeriesRecord(*(getattr(model, part.name) for part in fields(SeriesRecord)))
    if model.weather:
        record = replace(record, series=without_weather(model.series))
    routine = {"minute": model.schedule.minute, "gap": model.schedule.gap}
    cache = model.method and {
        "recipe": STATE_VERSION,
        "routine": _routine_of(model),
        "method": model.method_name,
        "state": model.method.state(),
        "past": dump(model.learned_past),
    }
    parts = {"issued": model.issued.compact(), "routine": routine, "cache": cache}
    document = {"format": FORMAT_VERSION, **dump(record), **parts}
    return {part: value for part, value in document.items() if value or part not in _OPTIONAL}


def _routine_of(model: SeriesModel) -> str:
    """What was learned holds only for this. So a change of routine need only reach the header."""
    schedule = model.schedule
    return f"{schedule.horizon} {schedule.issue_at} {schedule.every} {schedule.latency}"


def part_of(document: Document, name: str) -> Any:
    """One field of the record in a document, which need have no other."""
    declared = next(part for part in fields(SeriesRecord) if part.name == name)
    if name not in migrate(document, SERIES_MIGRATIONS) and callable(declared.default_factory):
        return declared.default_factory()
    return build(cast(type, declared.type), document[name])


def from_document(
    document: Document, settings: Settings, regressors: Mapping[str, Any] | None = None
) -> SeriesModel:
    """The model of a document of any format. The document is used up."""
    document = migrate(document, SERIES_MIGRATIONS)
    routine, cache = document.pop("routine"), document.pop("cache", None)
    if "network" in document and document["network"].get("recipe") != RECIPE:
        del document["network"]
    record = build(SeriesRecord, document)
    if record.weather:
        record = replace(record, series=with_weather(record.series, record.weather))
    model = SeriesModel(record.series, settings, regressors)
    vars(model).update(vars(record))
    if settings.issue_at is not None:  # It may have been set since the series was written.
        routine["minute"] = model.schedule.minute
    model.schedule = replace(model.schedule, **routine)
    with suppress(Exception):  # Whatever is wrong with learned state, the readings teach it again.
        if cache and (cache["recipe"], cache["routine"]) == (STATE_VERSION, _routine_of(model)):
            model.method_name = cache["method"]
            method = model.new_method()
            method.restore(cache["state"])
            model.method, model.learned_past = method, build(LearnedPast, cache["past"])
    return model
