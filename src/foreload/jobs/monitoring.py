"""`monitor` and `versions`: the health of a model file, and its earlier fits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.base import retrying
from foreload.forecasting.storage.files import KIND
from foreload.forecasting.storage.places import editing, kind_of, open_model
from foreload.jobs.forecasting import clock_time
from foreload.monitoring import Finding, Health, check, list_versions, restore_version
from foreload.monitoring.versions import versions_of
from foreload.monitoring.window import WINDOW_DAYS


def run_monitor(
    model_file: Location,
    table: Any = None,
    *,
    reading: ReadOptions | None = None,
    now: Time = None,
    days: int = WINDOW_DAYS,
) -> Health:
    """Check a model without changing it. `now` defaults to the clock.

    A table model is checked on the new rows in `table`, and has only a note without them.
    """
    if kind_of(model_file) != KIND:
        return _table_health(Path(str(model_file)), table, reading)
    if table is not None:
        raise InputError(
            f"{model_file} is a forecaster, which is checked on the readings that it holds. Take "
            "new ones in with `foreload update`, then run `foreload monitor` without a file."
        )
    with open_model(model_file) as saved:
        models = (model for model in saved.models() if not model.is_withdrawn)
        first = next(models)
        now = now or clock_time([first.series.grid])
        health = check(chain([first], models), now=now, days=days)
    damaged = [Finding(name, note.code, note) for name, note in saved.damaged.items()]
    return replace(health, findings=[*damaged, *health.findings])


def run_versions(model_file: Location, series: Sequence[str] = ()) -> pd.DataFrame:
    """The versions of the named series, or of all."""
    with open_model(model_file) as saved:
        return list_versions(saved.models(series))


def run_restore(
    model_file: Location, number: int, series: Sequence[str] = (), everywhere: bool = False
) -> list[str]:
    """Restore a version of the named series, or `everywhere` it is kept. Returns their names."""
    restored: list[str] = []

    def restore(name: str) -> None:
        model = edit.saved.read(name)
        if series or not everywhere or number in versions_of(model).kept:
            restore_version(model, number)
            edit.storage.write(model)
            restored.append(name)

    with editing(model_file) as edit:
        names = edit.saved.chosen(series)
        if len(names) > 1 and not series and not everywhere:
            raise InputError("There are several series. Name some with `series`, or give `all`.")
        for name in names:
            retrying(partial(restore, name))
        if not restored:
            raise InputError(f"No series can go back to version {number}. See `foreload versions`.")
        edit.commit()
    return restored


def _table_health(model_file: Path, table: Any, reading: ReadOptions | None) -> Health:
    if table is None:
        message = "A table model is checked on new rows, and none were given."
        note = Finding(model_file.name, "unscored", message, alarm=False)
        return Health.of("table", pd.DataFrame(columns=["name"]), [note])
    from foreload.tables.drift import check_rows
    from foreload.tables.saving import load

    return check_rows(load(model_file), table, reading)
