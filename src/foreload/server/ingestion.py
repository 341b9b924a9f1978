"""Storing new readings and weather as a step of its own, which no forecast can undo."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from foreload import store
from foreload.atomic import locked
from foreload.data.arrivals import NewRows
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.fleet.runner import Ingestion
from foreload.forecasting.model.persistence import KIND, read_header, read_model, write_models
from foreload.forecasting.model.series_model import SeriesModel
from foreload.server.answers import Receipt

_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def store_rows(path: Path, source: Any, weather: Any, layout: dict[str, Any]) -> Receipt:
    """Add the rows to a model file, which is synced to disk when this returns.

    `layout` holds reading options that replace the saved ones for these rows only.
    """
    with locked(path):
        with store.Archive(path, KIND) as archive:
            header, names = read_header(archive, {})
            models = [read_model(archive, name, header, {}) for name in names]
        for posted in (source, weather):
            if isinstance(posted, pd.DataFrame) and header.reading.decimal == ",":
                _check_numbers(posted, header.reading)
        rows = NewRows(source, header.reading.updated(**layout), names, weather)
        ingestion = Ingestion(rows, header.settings, {})
        ingestion.into(models)
        models = [*map(_realigned, models), *ingestion.finish()]
        # The count of updates is what keeps `foreload forecast` from replacing these readings.
        write_models(path, replace(header, updates=header.updates + 1), models)
    refused = {name: str(error) for name, error in ingestion.errors.items()}
    stored = {name: count for name, count in rows.counts.items() if name not in refused}
    return Receipt(stored=stored, refused=refused, notes=ingestion.notes)


def _check_numbers(posted: pd.DataFrame, reading: ReadOptions) -> None:
    """A program that quotes "9.412" means a decimal point; the model's file meant thousands."""
    for name, cells in posted.items():
        if name == reading.series or name in reading.ignore:
            continue
        for cell in cells:
            if isinstance(cell, str) and _POINT_OR_THOUSANDS.fullmatch(cell.strip()):
                raise InputError(
                    f"{name!r} has the text {cell!r}, which reads two ways, as the model's file "
                    "had decimal commas. Send it as a JSON number, without quotes."
                )


def _realigned(model: SeriesModel) -> SeriesModel:
    """Rows before the first stored one move position 0, which the latest forecast counts from."""
    latest, grid = model.latest, model.series.grid
    if latest is not None and latest.grid != grid:
        shift = int(grid.locate(pd.DatetimeIndex([latest.grid.start]))[0])
        model.latest = replace(
            latest, grid=grid, cutoff=latest.cutoff + shift, first=latest.first + shift
        )
    return model
