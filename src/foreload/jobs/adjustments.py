"""`adjust`: changing a saved model's latest forecast by hand, and what came of that."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from foreload.forecasting.config.adjustment import Adjustment
from foreload.forecasting.evaluation.value_added import ValueAdded, value_added
from foreload.forecasting.fleet import adjusting
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.places import editing, open_model
from foreload.jobs.forecasting import REPORT, clock_time, rewrite_files
from foreload.jobs.results import FORECAST

T = TypeVar("T")


def adjust(model: Location, asked: Adjustment, by: str, now: Time = None) -> int:
    """Return the adjustment's number. `now` defaults to the clock."""
    return _change(model, partial(adjusting.adjust, asked, by), now)


def withdraw(model: Location, number: int, by: str, now: Time = None) -> None:
    _change(model, partial(adjusting.withdraw, number, by), now)


def list_adjustments(model: Location, series: str | None = None) -> ValueAdded:
    """Those of one series, or of all. Only series that were adjusted are read."""
    with open_model(model, None) as saved:
        adjusted = set(saved.header.adjusted)
        names = [name for name in saved.chosen([series] if series else ()) if name in adjusted]
        return value_added(map(saved.durable, names))


def _change(model: Location, change: Callable[..., T], now: Time) -> T:
    """A forecast's files in the model's own folder are renewed, so that none is left outdated."""
    with editing(model) as edit:
        now = now or clock_time([edit.saved.part(edit.saved.names[0], "series").grid])
        result = change(now, edit.saved.names, edit.read, edit.storage)
        edit.commit()
    if isinstance(model, Path) and model.name == MODEL and (model.parent / FORECAST).is_file():
        rewrite_files(model, report=(model.parent / REPORT).is_file())
    return result
