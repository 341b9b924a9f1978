"""From an upload to a model, in a worker process. Files are named from its scratch folder."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress
from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.sources import loading
from foreload.data.sources.table import Table, cell_text
from foreload.data.tables import read_table
from foreload.errors import InputError
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.methods.registry import check_history
from foreload.jobs.forecasting import run_forecast
from foreload.jobs.inspection import inspect as inspect_source
from foreload.jobs.routine import suggest_for_file
from foreload.server import answers, tasks
from foreload.server.inventory import Inventory
from foreload.server.uploads import blaming
from foreload.tables.settings import LearnSettings

PREVIEW_ROWS, PREVIEW_COLUMNS, OUTLINE_POINTS = 4, 200, 360
OUT = Path(".out")  # No upload has such a name.


@dataclass(frozen=True)
class Destination:
    """Where a model goes once it is whole."""

    inventory: Inventory
    name: str
    overwrite: bool

    def take(self, out: Path) -> None:
        self.inventory.add(out.absolute(), self.name, self.overwrite)


def inspect(
    file: Path, weather: Path | None, reading: ReadOptions, settings: Settings, is_table: bool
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
        inspection = blaming(lambda given: inspect_source(source, reading, given), weather)
    except InputError as error:
        found["upload"] = error.fields.get("upload", "file")
        return answers.Inspected(**found, unresolved=error.note, suggested=error.suggested)
    first = inspection.data.series[0]
    longest = max(inspection.data, key=lambda series: len(series.read_positions))
    try:
        check_history(longest, IssueSchedule.around(longest.grid, settings))
    except InputError as error:
        found["unresolved"] = error.note
    parts = np.arange(first.end) * OUTLINE_POINTS // max(first.end, 1)
    return answers.Inspected(
        **found,
        series=inspection.to_json()["series"],
        notes=list(inspection.data.notes),
        repairs=len(inspection.repairs),
        outline=pd.Series(first.readings[: first.end]).groupby(parts).mean().tolist(),
        routine=suggest_for_file(longest, datetime.now(UTC)),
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
    destination: Destination,
    settings: Settings,
    reading: ReadOptions,
    tables: dict[str, Any],
    **options: Any,
) -> answers.Remarks:
    """`tables` are the forecaster's other keywords: uploads, and the server's `weather_url`."""
    progress.report("Reading the file", 0)
    outcome = run_forecast(file, OUT, Forecaster(settings, reading, **tables), jobs=1, **options)
    destination.take(OUT)
    return tasks.remarks(outcome)


def learn(
    file: Path, destination: Destination, target: str, settings: LearnSettings, reading: ReadOptions
) -> answers.Remarks:
    from foreload.jobs.tables import write_results
    from foreload.tables.learning import learn

    progress.report("Reading the file", 0)
    model = learn(file, target, settings, replace(reading, target=()))
    list(write_results(model, OUT, report=True))
    destination.take(OUT)
    return answers.Remarks(notes=list(model.notes))
