"""Storing new readings and weather as a step of its own, which no forecast can undo."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreload import store
from foreload.data.reading import read_more
from foreload.data.series import LoadSeries
from foreload.forecasting.model import SeriesModel
from foreload.forecasting.model_file import KIND, read_header, read_model, write_models
from foreload.server.answers import Receipt


def store_rows(path: Path, source: Any, weather: Any, layout: dict[str, Any]) -> Receipt:
    """Add the rows to a model file, which is synced to disk when this returns.

    `layout` holds reading options that replace the saved ones for these rows only.
    """
    with store.locked(path):
        with store.Archive(path, KIND) as archive:
            header, names = read_header(archive, {})
            models = {name: read_model(archive, name, header, {}) for name in names}
        like = [model.series for model in models.values()]
        new = read_more(source, like, header.reading.updated(**layout), weather=weather)
        notes = list(new.notes)
        for series in new:
            if revised := _take_in(models[series.name], series):
                notes.append(f"{series.name}: {revised} stored reading(s) revised.")
        # The count of updates is what keeps `foreload forecast` from replacing these readings.
        write_models(path, replace(header, updates=header.updates + 1), models.values())
    return Receipt(stored={series.name: _count(series) for series in new}, notes=notes)


def _take_in(model: SeriesModel, series: LoadSeries) -> int:
    revised, latest, grid = model.take_in(series), model.latest, model.series.grid
    if latest is not None and latest.grid != grid:  # Earlier rows have moved position 0.
        shift = int(grid.locate(pd.DatetimeIndex([latest.grid.start]))[0])
        model.latest = replace(
            latest, grid=grid, cut=latest.cut + shift, first=latest.first + shift
        )
    return revised


def _count(series: LoadSeries) -> int:
    return int(np.isfinite(series.readings if series.register is None else series.register).sum())
