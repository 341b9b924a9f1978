"""`adjust`: changing a saved model's latest forecast by hand, and what came of that."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from foreload.errors import DamagedSeriesError
from foreload.forecasting.config.adjustment import Adjustment
from foreload.forecasting.evaluation.value_added import ValueAdded, value_added
from foreload.forecasting.fleet import adjusting
from foreload.forecasting.model.series_model import Time
from foreload.forecasting.results.series_forecast import SeriesForecast, forecast_frame, level_frame
from foreload.forecasting.storage.address import MODEL, Location
from foreload.forecasting.storage.places import Edit, editing, open_model
from foreload.jobs.forecasting import clock_time
from foreload.jobs.outputs import Content, write_together
from foreload.jobs.results import FORECAST, LEVELS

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
    """The forecast's files beside a model are rewritten with it, so that none is left outdated."""
    with editing(model) as edit:
        now = now or clock_time([edit.saved.part(edit.saved.names[0], "series").grid])
        result = change(now, edit.saved.names, edit.read, edit.storage)
        files = dict(_forecast_files(model, edit))
        write_together(files | edit.pending())
    return result


def _forecast_files(model: Location, edit: Edit) -> Iterator[tuple[Path, Content]]:
    if (
        not isinstance(model, Path)
        or model.name != MODEL
        or not (model.parent / FORECAST).is_file()
    ):
        return
    changed: dict[str, Any] = getattr(edit.storage, "models", {})
    latest: list[SeriesForecast] = []
    for name in edit.saved.names:
        with suppress(DamagedSeriesError):  # Every forecast names it.
            own = changed[name].latest if name in changed else edit.saved.part(name, "latest")
            latest += [own] if own else []
    levels = edit.saved.header.settings.quantiles
    tables = {
        FORECAST: [forecast_frame([one], levels) for one in latest],
        LEVELS: [level_frame(one) for one in latest if one.support is not None],
    }
    for name, frames in tables.items():
        if frames:
            yield model.parent / name, pd.concat(frames, ignore_index=True)
