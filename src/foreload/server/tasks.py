"""The work that runs in a worker process. Files are named from the worker's scratch folder."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.data.options import ReadOptions
from foreload.decisions import DecisionSettings
from foreload.errors import InputError
from foreload.forecasting.forecaster import load
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.results.forecast import Forecast
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.places import open_model
from foreload.jobs.decisions import decide_from
from foreload.jobs.deliveries import list_deliveries, settle_delivery
from foreload.jobs.forecasting import Outcome, run_update
from foreload.jobs.monitoring import run_monitor
from foreload.jobs.routine import PLACE, ROUTINE, change_routine, suggest_for_model, typical_series
from foreload.server import answers
from foreload.server.answers import csv_bytes, records
from foreload.workers import attempt


def deliveries(
    path: Location, series: str | None, number: int | None = None, limit: int | None = None
) -> answers.Table:
    rows = list_deliveries(path, [series] if series else (), number)
    return answers.Table(notes=[], rows=records(rows[:limit]))


def settle(path: Location, number: int, undo: bool) -> answers.Remarks:
    return answers.Remarks(notes=list(settle_delivery(path, number, undo)))


def routine(path: Location) -> answers.Routine:
    with open_model(path, None) as saved:
        model, settings = typical_series(saved), saved.header.settings
    schedule = model.schedule
    return answers.Routine(
        settings={name: getattr(settings, name) for name in (*ROUTINE, *PLACE)},
        in_force={name: str(getattr(schedule, name)) for name in ROUTINE},
        suggested=suggest_for_model(model),
        timezone=model.series.grid.zone,
    )


def set_routine(path: Location, values: dict[str, Any]) -> answers.Routine:
    change_routine(path, **values)
    return routine(path)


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
    return remarks(outcome)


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


def health(path: Location, file: Path | None = None, **options: Any) -> answers.Health:
    return answers.Health(**run_monitor(path, file, **options).to_dict())


def remarks(outcome: Outcome) -> answers.Remarks:
    notes = [*outcome.doubts, *outcome.notes, *outcome.transfers]
    return answers.Remarks(notes=notes, failures=dict(outcome.failures))
