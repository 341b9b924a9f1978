"""The work that runs in a worker process. Files are named from the worker's scratch folder."""

from contextlib import suppress
from dataclasses import replace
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
from foreload.forecasting.storage.files import KIND, ModelFile
from foreload.jobs.decisions import decide_from
from foreload.jobs.forecasting import MODEL, REPORT, run_forecast, run_update, store_rows
from foreload.jobs.inspection import inspect as inspect_source
from foreload.jobs.monitoring import run_monitor
from foreload.report.digest import forecast_digest
from foreload.report.fleet import Run, SeriesStatus, ranked
from foreload.server import answers
from foreload.server.answers import csv_bytes, records
from foreload.server.forms import check_numbers
from foreload.tables.settings import LearnSettings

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
    out: Path,
    settings: Settings,
    reading: ReadOptions,
    tables: dict[str, Any],
    **options: Any,
) -> answers.Remarks:
    """`tables` are the uploads for the settings that take a file."""
    progress.report("Reading the file", 0)
    forecaster = Forecaster(settings, reading, **tables)
    outcome = run_forecast(file, out, forecaster, jobs=1, **options)
    return answers.Remarks(notes=list(outcome.notes), failures=dict(outcome.failures))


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


def take_in(path: Path, source: Any, weather: Any, layout: dict[str, Any]) -> answers.Receipt:
    """Add rows to a model, which is synced to disk when this returns.

    `layout` holds reading options that replace the saved ones for these rows only.
    """
    with ModelFile(path) as saved:
        for posted in (source, weather):
            if isinstance(posted, pd.DataFrame) and saved.header.reading.decimal == ",":
                check_numbers(posted, saved.header.reading)
    intake, stored = store_rows(path, source, weather, layout)
    refused: dict[str, str] = {name: error.note for name, error in intake.errors.items()}
    return answers.Receipt(stored=stored, refused=refused, notes=list(intake.notes))


def forecast(path: Path, now: Time) -> Forecast:
    return load(path).predict(now=now)


def issue(path: Path, now: str | None, start: str | None) -> answers.Remarks:
    """Issue and record a forecast. A model with a folder of its own gets its CSV files renewed."""
    out = path.parent if path.name == MODEL else Path.cwd()
    outcome = run_update(path, None, out, now=now, start=start, report=False, jobs=1)
    return answers.Remarks(notes=list(outcome.notes), failures=dict(outcome.failures))


def decide(path: Path, settings: DecisionSettings, format: str) -> bytes | str:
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


def predict(path: Path, file: Path, reading: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    from foreload.jobs.tables import predict_table

    return predict_table(path, file, reading)


def report(path: Path) -> str:
    """The page of the model as it is now."""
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
    return _forecast_page(load(path))


def _forecast_page(forecaster: Forecaster) -> str:
    from foreload.report.forecast import forecast_page

    digests = {model.name: forecast_digest(model) for model in forecaster if model.latest}
    failures = dict.fromkeys(forecaster.models.keys() - digests, "It has no forecast yet.")
    standings = ranked([SeriesStatus.of(forecaster[name], one) for name, one in digests.items()])
    shown = [digests[standing.series] for standing in standings]
    shared = [line for line in shown[0].assumptions if all(line in d.assumptions for d in shown)]
    return forecast_page(Run(standings, shown, shared, (), failures), forecaster.__getitem__)


def health(path: Path, file: Path | None = None, **options: Any) -> answers.Health:
    return answers.Health(**run_monitor(path, file, **options).to_dict())


def _updates(path: Path) -> int:
    with ModelFile(path) as saved:
        return saved.header.updates
