"""`monitor` and `versions`: the health of a model file, and its earlier fits."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from foreload import store
from foreload.atomic import locked
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.model.persistence import to_document
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.storage.files import KIND, ModelFile, write_file
from foreload.jobs.forecasting import clock_time
from foreload.monitoring import Finding, Health, check, list_versions, restore_version
from foreload.monitoring.versions import versions_of
from foreload.monitoring.window import WINDOW_DAYS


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
    with ModelFile(model_file) as saved:
        models = saved.models()
        first = next(models)
        return check(chain([first], models), now=now or clock_time([first]), days=days)


def run_versions(model_file: Path, series: Sequence[str] = ()) -> pd.DataFrame:
    """The versions of the named series, or of all."""
    with ModelFile(model_file) as saved:
        return list_versions(saved.models(series))


def run_restore(
    model_file: Path, number: int, series: Sequence[str] = (), everywhere: bool = False
) -> list[str]:
    """Restore a version of the named series, or `everywhere` it is kept. Returns their names."""
    store.kind_of(model_file)  # A mistyped path should not be given a lock file.
    restored: list[str] = []

    def documents() -> Iterator[tuple[str, store.Document]]:
        # The file is closed before the new one takes its place, as Windows requires.
        with ModelFile(model_file) as saved:
            for model in saved.models():
                if model.name in chosen or (everywhere and number in versions_of(model).kept):
                    restore_version(model, number)
                    restored.append(model.name)
                yield model.name, to_document(model)
        if not restored:
            raise InputError(f"No series can go back to version {number}. See `foreload versions`.")

    with locked(model_file):
        with ModelFile(model_file) as saved:
            chosen = saved.chosen(series) if series or not everywhere else []
        if len(chosen) > 1 and not series:
            raise InputError("There are several series. Name some with `series`, or give `all`.")
        write_file(model_file, saved.header, documents())
    return restored


def _table_health(model_file: Path, table: Any, reading: ReadOptions | None) -> Health:
    if table is None:
        message = "A table model is checked on new rows, and none were given."
        note = Finding(model_file.name, "unscored", message, alarm=False)
        return Health.of("table", pd.DataFrame(columns=["name"]), [note])
    from foreload.tables.drift import check_rows
    from foreload.tables.saving import load

    return check_rows(load(model_file), table, reading)
