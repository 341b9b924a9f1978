"""The layout of a forecaster's model file: a header, then one part for each series."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from foreload import serialization, store
from foreload.atomic import PathLike
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.errors import InputError, ModelFileError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.transfer.cold_start import DonorData

KIND, HEADER, SERIES_PREFIX = "forecaster", "header", "series/"
# Raise this whenever learned state changes its meaning: older state is then learned again.
STATE_VERSION = 4
_RENAMED = {"cut": "cutoff", "knots": "quantile_grid"}


@dataclass(frozen=True)
class Header:
    settings: Settings
    reading: ReadOptions
    regressors: tuple[str, ...] = ()  # Only the names of the user's own.
    updates: int = 0


def write_models(path: PathLike, header: Header, models: Iterable[SeriesModel]) -> None:
    """Save the models, holding one at a time."""
    write_documents(path, header, ((model.name, to_document(model)) for model in models))


def write_documents(
    path: PathLike, header: Header, models: Iterable[tuple[str, store.Document]]
) -> None:
    """The same for models that are already documents, each after its name."""
    parts = ((SERIES_PREFIX + name, document) for name, document in models)
    store.write(path, KIND, chain([(HEADER, serialization.dump(header))], parts))


def read_header(archive: store.Archive, regressors: Mapping[str, Any]) -> tuple[Header, list[str]]:
    """The header and the names of the series."""
    with _whole(archive):
        header = serialization.build(Header, archive.read(HEADER))
    if missing := [name for name in header.regressors if name not in regressors]:
        raise InputError(
            f"This model blends a regressor of your own, {missing[0]!r}. Open it from Python with "
            f"foreload.load(path, regressors={{{missing[0]!r}: ...}})."
        )
    names = [name for name in archive.names if name.startswith(SERIES_PREFIX)]
    return header, [name.removeprefix(SERIES_PREFIX) for name in names]


def read_model(
    archive: store.Archive, name: str, header: Header, regressors: Mapping[str, Any]
) -> SeriesModel:
    with _whole(archive):
        document = archive.read(SERIES_PREFIX + name)
        return from_document(document, header.settings, regressors)


def to_document(model: SeriesModel) -> store.Document:
    """What is durable in a model, and under `cache` what it has learned."""
    durable = {
        "series": model.series,
        "known": model.known,
        "routine": {"minute": model.schedule.minute, "gap": model.schedule.gap},
        "issued": model.issued,
        "latest": model.latest,
        "summed": model.summed,
        "loan": model.donor_data,
    }
    cached = None
    if model.method is not None:
        cached = {
            "recipe": STATE_VERSION,
            "method": model.method_name,
            "state": model.method.state(),
        }
    return {**serialization.dump(durable), "cache": cached}


def from_document(
    document: store.Document, settings: Settings, regressors: Mapping[str, Any] | None = None
) -> SeriesModel:
    model = SeriesModel(serialization.build(LoadSeries, document["series"]), settings, regressors)
    model.known, model.summed = tuple(document["known"]), document.get("summed", False)
    model.schedule = replace(model.schedule, **document["routine"])
    model.issued = serialization.build(IssuedForecasts, document["issued"])
    latest = document["latest"] and {_RENAMED.get(k, k): v for k, v in document["latest"].items()}
    model.latest = serialization.build(SeriesForecast, latest)
    # Whatever is wrong with learned state, the readings can teach it again.
    with suppress(LookupError, TypeError, ValueError, AttributeError, InputError):
        model.donor_data, cached = (
            serialization.build(DonorData, document.get("loan")),
            document["cache"],
        )
        if cached is not None and cached["recipe"] == STATE_VERSION:
            model.method_name = cached["method"]
            method = model.new_method()
            method.restore(cached["state"])
            model.method = method
    return model


@contextmanager
def _whole(archive: store.Archive) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise ModelFileError(
            f"{archive.path} is damaged ({error!r}). Restore a backup, or run `foreload forecast`."
        ) from error
