"""The work that runs in a worker process. Files are named from the worker's scratch folder."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress, store
from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.sources import loading
from foreload.data.sources.table import Table, cell_text
from foreload.data.tables import read_table
from foreload.decisions import DecisionSettings
from foreload.errors import InputError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.forecaster import Forecaster, load
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.results.forecast import Forecast
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.files import KIND
from foreload.forecasting.storage.places import open_model
from foreload.jobs.decisions import decide_from
from foreload.jobs.deliveries import list_deliveries, settle_delivery
from foreload.jobs.forecasting import (
    MOST_DIGESTS,
    REPORT,
    Outcome,
    run_forecast,
    run_update,
    store_rows,
)
from foreload.jobs.inspection import inspect as inspect_source
from foreload.jobs.monitoring import run_monitor
from foreload.report.digest import forecast_digest
from foreload.report.fleet import Run, SeriesStatus, ranked
from foreload.server import answers
from foreload.server.answers import csv_bytes, records
from foreload.server.forms import check_numbers
from foreload.tables.settings import LearnSettings
from foreload.workers import attempt

PREVIEW_ROWS, PREVIEW_COLUMNS, OUTLINE_POINTS = 4, 200, 360


def inspect(
    file: Path, weather: Path | None, reading: ReadOptions, is_table: bool
) -> answers.Inspected:
    """How a file is read. What is unresolved is part of the answer, beside the first rows."""
    found: dict[str, Any] = {}
    source: Path | loading.Loaded = file
    with suppress(InputError):  # The full reading says more about what is wrong.
        table = loading.load(file, reading, findings := Findings())
        found["columns"], found["first_rows"] = _preview(table)
        source = loading.Loaded(table, findings)
    try:
        if is_table:
            return answers.Inspected(**found, notes=read_table(source, reading).attrs["notes"])
        inspection = inspect_source(source, reading, weather)
    except InputError as error:
        return answers.Inspected(**found, unresolved=error.note, suggested=error.suggested)
    first = inspection.data.series[0]
    parts = np.arange(first.end) * OUTLINE_POINTS // max(first.end, 1)
    return answers.Inspected(
        **found,
        series=inspection.to_json()["series"],
        notes=list(inspection.data.notes),
        repairs=len(inspection.repairs),
        outline=pd.Series(first.readings[: first.end]).groupby(parts).mean().tolist(),
    )


def _preview(table: Table) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and the first rows as they are written."""
    columns = table.columns
    names = list(columns)[:PREVIEW_COLUMNS]
    cells = [map(_cell, columns[name][:PREVIEW_ROWS].to_pylist()) for name in names]
    return names, [list(row) for row in zip(*cells, strict=True)]


def _cell(value: object) -> str:
    return (
        f"{value:.8g}" if isinstance(value, float) and np.isfinite(value) else cell_text(value)[:80]
    )


def train(
    file: Path,
    place: Location,
    settings: Settings,
    reading: ReadOptions,
    tables: dict[str, Any],
    **options: Any,
) -> answers.Remarks:
    """`tables` are the forecaster's other keywords: uploads, and the server's `weather_url`."""
    progress.report("Reading the file", 0)
    forecaster = Forecaster(settings, reading, **tables)
    out, store = (place, None) if isinstance(place, Path) else (Path.cwd() / "out", place)
    outcome = run_forecast(file, out, forecaster, store=store, report=not store, jobs=1, **options)
    return _remarks(outcome)


def learn(
    file: Path, out: Path, target: str, settings: LearnSettings, reading: ReadOptions
) -> answers.Remarks:
    from foreload.jobs.tables import check_folder, write_results
    from foreload.tables.learning import learn

    progress.report("Reading the file", 0)
    check_folder(out)
    model = learn(file, target, settings, replace(reading, target=()))
    list(write_results(model, out, report=True))
    return answers.Remarks(notes=list(model.notes))


def take_in(path: Location, source: Any, weather: Any, layout: dict[str, Any]) -> answers.Receipt:
    """Add rows to a model, which is synced to disk when this returns.

    `layout` holds reading options that replace the saved ones for these rows only.
    """
    with open_model(path) as saved:
        for posted in (source, weather):
            if isinstance(posted, pd.DataFrame) and saved.header.reading.decimal == ",":
                check_numbers(posted, saved.header.reading)
    intake = store_rows(path, source, weather, layout, "HTTP")
    refused: dict[str, str] = {name: error.note for name, error in intake.errors.items()}
    return answers.Receipt(
        stored=intake.stored, delivery=intake.delivery, refused=refused, notes=list(intake.notes)
    )


def deliveries(path: Location, series: str | None, number: int | None = None) -> answers.Table:
    rows = list_deliveries(path, [series] if series else (), number)
    return answers.Table(notes=[], rows=records(rows))


def settle(path: Location, number: int, undo: bool) -> answers.Remarks:
    return answers.Remarks(notes=list(settle_delivery(path, number, undo)))


def latest(path: Location, series: str | None) -> Forecast:
    """The forecasts that were issued last. Of a store, nothing else is read."""
    with open_model(path, None) as saved:
        found = [
            attempt(partial(saved.part, n, "latest")) for n in ([series] if series else saved.names)
        ]
    sound = tuple(one for one in found if isinstance(one, SeriesForecast))
    if not sound:
        raise found[0] or InputError("There is no forecast yet.", code="no-forecast")
    return Forecast(sound, saved.header.settings.quantiles)


def forecast(path: Location, now: Time, series: str | None) -> Forecast:
    with open_model(path) as saved:
        alone = [series] if series and not saved.header.settings.hierarchy else []
    return load(path, series=alone).predict(now=now)


def issue(
    path: Location, now: str | None, start: str | None, only: list[str], weather_url: str | None
) -> answers.Remarks:
    """Issue and record a forecast. A model with a folder of its own gets its CSV files renewed."""
    out = path.parent if isinstance(path, Path) and path.name == MODEL else Path.cwd()
    outcome = run_update(
        path,
        None,
        out,
        now=now,
        start=start,
        only=only,
        weather_url=weather_url,
        report=False,
        jobs=1,
    )
    return _remarks(outcome)


def decide(path: Location, settings: DecisionSettings, format: str) -> bytes | str:
    decision = decide_from(path, settings)
    if format == "csv":
        return csv_bytes(decision.to_frame())
    if format == "html":
        from foreload.report.decisions import decision_page

        return decision_page(decision)
    return answers.Decision(
        advice=decision.advice,
        notes=decision.notes,
        warnings=decision.warnings,
        unassessed=decision.unassessed,
        summary=records(decision.summary()),
        rows=records(decision.to_frame()),
        details={name: records(table) for name, table in decision.details().items()},
    ).model_dump_json()


def predict(path: Any, file: Path, reading: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    from foreload.jobs.tables import predict_table

    return predict_table(path, file, reading)


def report(path: Location) -> str:
    """The page of the model as it is now."""
    if not isinstance(path, Path):
        return _forecast_page(path)
    is_forecaster, saved = store.kind_of(path) == KIND, path.with_name(REPORT)
    # The page from training also says how the file was read, so it is used while it holds.
    written_with_it = saved.is_file() and saved.stat().st_ctime_ns >= path.stat().st_ctime_ns
    is_own = path.name == MODEL and written_with_it and not saved.is_symlink()
    if is_own and not (is_forecaster and _updates(path)):
        return saved.read_text(encoding="utf-8", errors="replace")
    if not is_forecaster:
        from foreload.report.table import table_page
        from foreload.tables.saving import load as load_table

        return table_page(load_table(path))
    return _forecast_page(path)


def _forecast_page(path: Location) -> str:
    from foreload.report.forecast import forecast_page

    statuses, waiting, shared = [], [], None
    with open_model(path) as saved:
        for model in saved.models():
            if model.is_withdrawn:
                continue
            if model.latest is None:
                waiting.append(model.name)
                continue
            digest = forecast_digest(model)
            statuses.append(SeriesStatus.of(model, digest))
            shared = [note for note in digest.assumptions if shared is None or note in shared]
        statuses = ranked(statuses)
        names = [status.series for status in statuses[:MOST_DIGESTS]]
        shown = [digest if n == digest.name else forecast_digest(saved.read(n)) for n in names]
        failures = {**dict.fromkeys(waiting, "It has no forecast yet."), **saved.damaged}
        return forecast_page(Run(statuses, shown, shared or [], (), failures), saved.read)


def health(path: Location, file: Path | None = None, **options: Any) -> answers.Health:
    return answers.Health(**run_monitor(path, file, **options).to_dict())


def _updates(path: Path) -> int:
    with open_model(path) as saved:
        return saved.header.updates


def _remarks(outcome: Outcome) -> answers.Remarks:
    notes = [*outcome.doubts, *outcome.notes]
    return answers.Remarks(notes=notes, failures=dict(outcome.failures))
