"""Listing a model's versions, and restoring one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from foreload.errors import InputError
from foreload.forecasting.issued import instants
from foreload.forecasting.model import SeriesModel
from foreload.forecasting.short_range import ShortRange
from foreload.forecasting.versions import Versions
from foreload.monitoring.health import Finding
from foreload.monitoring.standing import Standing

_COLUMNS = ["series", "version", "fitted", "status", "error", "previous_error", "restorable"]


def list_versions(models: Iterable[SeriesModel] | SeriesModel) -> pd.DataFrame:
    """A row for each fit of each series, the latest first.

    `error` and `previous_error` are its mean absolute error and that of the version before it, on
    the same days: those of its trial if that is over, and else the week before the fit.
    """
    rows = []
    for model in [models] if isinstance(models, SeriesModel) else models:
        versions = versions_of(model)
        for number, line in sorted(versions.lines.items(), reverse=True):
            fitted = model.series.grid.shown(instants(np.array([line.fitted_at])))[0]
            errors = line.verdict.error, line.verdict.previous_error
            rows.append([model.name, number, fitted, line.status, *errors, number in versions.kept])
    return pd.DataFrame(rows, columns=_COLUMNS)


def restore_version(model: SeriesModel, number: int) -> None:
    """Let an earlier version make the next forecasts, for at least four weeks.

    Readings and issued forecasts stay, and the version that it replaces can be restored in turn.
    """
    versions = versions_of(model)
    if versions.lines and number == versions.serving:
        return
    if number not in versions.kept:
        kept = " or ".join(map(str, sorted(versions.kept)))
        choice = f"Choose {kept}" if kept else "It has no earlier version"
        raise InputError(f"Version {number} of {model.name} cannot be restored. {choice}.")
    assert isinstance(model.method, ShortRange)
    model.method.bring_back(number, int(model.latest_issue().cut[0]))


def versions_of(model: SeriesModel) -> Versions:
    """Empty for the methods that keep none."""
    return model.method.versions if isinstance(model.method, ShortRange) else Versions()


def refit_findings(standing: Standing) -> list[Finding]:
    """A note while an earlier version serves because the last refit was worse."""
    lines = versions_of(standing.model).lines
    last = lines[max(lines)] if lines else None
    if last is None or not last.verdict.worse or last.status not in ("refused", "withdrawn"):
        return []
    fitted = instants(np.array([last.fitted_at]))[0]
    message = (
        f"The refit of {standing.shown(fitted)} was {last.status}: its error was "
        f"{last.verdict.error:.4g} against {last.verdict.previous_error:.4g}."
    )
    return [standing.finding("refit", message, alarm=False)] if fitted <= standing.time else []
