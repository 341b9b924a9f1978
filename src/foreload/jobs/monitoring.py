"""`monitor`: the health of a model file of either kind."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from foreload import progress, store
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.model import SeriesModel, Time
from foreload.forecasting.model_file import KIND, read_header, read_model
from foreload.jobs.forecasting import clock_time
from foreload.monitoring import Finding, Health, check
from foreload.monitoring.standing import WINDOW_DAYS


def run_monitor(
    model_file: Path,
    table: Any = None,
    *,
    reading: ReadOptions | None = None,
    now: Time = None,
    days: int = WINDOW_DAYS,
) -> Health:
    """Check a model without changing it. `now` defaults to the clock.

    A table model is checked on the new rows in `table`, and has only a note without them.
    """
    if store.kind_of(model_file) != KIND:
        return _table_health(model_file, table, reading)
    if table is not None:
        raise InputError(
            f"{model_file} is a forecaster, which is checked on the readings that it holds. Take "
            "new ones in with `foreload update`, then run `foreload monitor` without a file."
        )
    with store.Archive(model_file, KIND) as archive:
        models = stored_models(archive)
        first = next(models)
        return check(chain([first], models), now=now or clock_time([first]), days=days)


def stored_models(archive: store.Archive) -> Iterator[SeriesModel]:
    """The models of an open file, read one at a time."""
    header, names = read_header(archive, {})
    for done, name in enumerate(names):
        progress.report("Series", done / len(names))
        yield read_model(archive, name, header, {})
    progress.report("Series", 1)


def _table_health(model_file: Path, table: Any, reading: ReadOptions | None) -> Health:
    if table is None:
        message = "A table model is checked on new rows, and none were given."
        note = Finding(model_file.name, "unscored", message, alarm=False)
        return Health.of("table", pd.DataFrame(columns=["name"]), [note])
    from foreload.tables.drift import check_rows
    from foreload.tables.saving import load

    return check_rows(load(model_file), table, reading)
