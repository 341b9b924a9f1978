"""`monitor` and `versions`: the health of a model file, and its earlier fits."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from foreload import progress, store
from foreload.atomic import locked
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.model.persistence import KIND, read_header, read_model, write_models
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.forecast import named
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
    with store.Archive(model_file, KIND) as archive:
        models = stored_models(archive)
        first = next(models)
        return check(chain([first], models), now=now or clock_time([first]), days=days)


def run_versions(model_file: Path, series: Sequence[str] = ()) -> pd.DataFrame:
    """The versions of the named series, or of all."""
    with store.Archive(model_file, KIND) as archive:
        return list_versions(stored_models(archive, series))


def run_restore(
    model_file: Path, number: int, series: Sequence[str] = (), everywhere: bool = False
) -> list[str]:
    """Restore a version of the named series, or `everywhere` it is kept. Returns their names."""
    store.kind_of(model_file)  # A mistyped path should not be given a lock file.
    restored: list[str] = []

    def models() -> Iterator[SeriesModel]:
        # The file is closed before the new one takes its place, as Windows requires.
        with store.Archive(model_file, KIND) as archive:
            for model in stored_models(archive):
                if model.name in chosen or (everywhere and number in versions_of(model).kept):
                    restore_version(model, number)
                    restored.append(model.name)
                yield model
        if not restored:
            raise InputError(f"No series can go back to version {number}. See `foreload versions`.")

    with locked(model_file):
        with store.Archive(model_file, KIND) as archive:
            header, names = read_header(archive, {})
        if len(names) > 1 and not series and not everywhere:
            raise InputError("There are several series. Name some with `series`, or give `all`.")
        chosen = _chosen(names, series) if series or not everywhere else []
        write_models(model_file, header, models())
    return restored


def _chosen(names: list[str], series: Sequence[str]) -> list[str]:
    known = {name: name for name in names}
    return [named(known, name) for name in dict.fromkeys(series)] or names


def stored_models(archive: store.Archive, series: Sequence[str] = ()) -> Iterator[SeriesModel]:
    """The models of an open file, or the named ones, read one at a time."""
    header, names = read_header(archive, {})
    names = _chosen(names, series)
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
