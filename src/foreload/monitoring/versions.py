"""Listing a model's versions, and restoring one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from foreload.data.timing.instants import as_index
from foreload.errors import InputError
from foreload.forecasting.methods.versions import Versions
from foreload.forecasting.model.series_model import SeriesModel
from foreload.monitoring.health import Finding
from foreload.monitoring.window import MINUTE, MonitoringWindow

_COLUMNS = ["series", "version", "fitted", "status", "error", "previous_error", "restorable"]


def list_versions(models: Iterable[SeriesModel] | SeriesModel) -> pd.DataFrame:
    """The fits of a forecaster's series, the latest first.

    Args:
        models: A fitted `Forecaster`, or some of its series.

    Returns:
        A row for each. `error` and `previous_error` are its mean absolute error and that of the
        version before, on the days of its trial if that is over, else on the week before the fit.

    Examples:
        >>> list_versions(model)[["version", "fitted", "status"]]
    """
    rows = []
    for model in [models] if isinstance(models, SeriesModel) else models:
        versions = versions_of(model)
        for version in reversed(model.versions):
            number = version.number
            fitted = model.series.grid.shown(as_index(np.array([version.fitted_at])))[0]
            errors = version.comparison.error, version.comparison.previous_error
            restorable = number in versions.kept
            rows.append([model.name, number, fitted, version.status, *errors, restorable])
    return pd.DataFrame(rows, columns=_COLUMNS)


def restore_version(model: SeriesModel, number: int) -> None:
    """Let an earlier version make the next forecasts, for at least four weeks.

    Readings and issued forecasts stay, and the version that it replaces can be restored in turn.

    Args:
        model: One series of a forecaster, such as `model["load"]`.
        number: A `version` that `list_versions` shows as restorable.

    Examples:
        >>> versions = list_versions(model)
        >>> for number in versions.query("restorable")["version"].head(1):
        ...     restore_version(model["load"], number)
    """
    if not isinstance(model, SeriesModel):
        raise InputError('Versions belong to one series: give it as model["name"].')
    versions = versions_of(model)
    if versions.history and number == versions.serving:
        return
    if number not in versions.kept:
        kept = " or ".join(map(str, sorted(versions.kept)))
        choice = f"Choose {kept}" if kept else "It has no earlier version"
        raise InputError(f"Version {number} of {model.name} cannot be restored. {choice}.")
    assert model.method
    model.method.restore_version(number, int(model.latest_issue().cutoff[0]))


def versions_of(model: SeriesModel) -> Versions:
    """Empty for the methods that keep none."""
    return model.method.versions if model.method else Versions()


def refit_findings(window: MonitoringWindow) -> list[Finding]:
    """A note if an earlier version serves because a refit within the window was worse."""
    history = versions_of(window.model).history
    last = history[max(history)] if history else None
    if last is None or not last.comparison.worse or last.status not in ("refused", "withdrawn"):
        return []
    fitted = as_index(np.array([last.fitted_at]))[0]
    error, previous = float(last.comparison.error), float(last.comparison.previous_error)
    message = (
        f"The refit of {window.local(fitted):{MINUTE}} was {last.status}: its error was "
        f"{window.amount(error)} against {window.amount(previous)}."
    )
    note = window.finding("refit", message, alarm=False, error=error, previous_error=previous)
    return [note] if window.grid.times([window.start])[0] <= fitted <= window.time else []
