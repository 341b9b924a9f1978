"""Storing new readings and weather, or saying what that would change."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foreload.data.arrivals import NewRows
from foreload.data.deliveries import READINGS
from foreload.data.timing.instants import as_index
from foreload.forecasting.fleet import updating
from foreload.forecasting.fleet.intake import Intake
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.base import Staging
from foreload.forecasting.storage.places import open_model
from foreload.jobs.forecasting import store_rows
from foreload.server import answers
from foreload.server.forms import check_numbers
from foreload.server.uploads import blaming

SHOWN_REVISIONS = 10


def take_in(path: Location, source: Any, weather: Any, layout: dict[str, Any]) -> answers.Receipt:
    """Add rows to a model, which is synced to disk when this returns.

    `layout` holds reading options that replace the saved ones for these rows only.
    """
    with open_model(path) as saved:
        for posted in (source, weather):
            if isinstance(posted, pd.DataFrame) and saved.header.reading.decimal == ",":
                check_numbers(posted, saved.header.reading)
    return answers.Receipt(**_receipt(store_rows(path, source, weather, layout, "HTTP")))


def preview(path: Location, source: Any, weather: Any, layout: dict[str, Any]) -> answers.Preview:
    """Take the same steps as `take_in`, and keep nothing."""
    with open_model(path) as saved:

        def attempt(weather: Any) -> answers.Preview:
            storage = _Discarding(saved.header, earlier=saved.header.deliveries)
            rows = NewRows(source, saved.header.reading.updated(**layout), saved.names, weather)
            intake = updating.take_in(rows, rows.concerned(saved.names), saved.durable, storage, "")
            return answers.Preview(**_receipt(intake), revisions=storage.revisions)

        return blaming(attempt, weather)


def _receipt(intake: Intake) -> dict[str, Any]:
    return {
        "stored": intake.stored,
        "delivery": intake.delivery,
        "refused": {name: error.note for name, error in intake.errors.items()},
        "notes": list(intake.notes),
        **{kind: _changed(intake, kind) for kind in (READINGS, "weather")},
    }


def _changed(intake: Intake, kind: str) -> answers.Changed:
    effects = [of_series[kind] for of_series in intake.effects.values() if kind in of_series]
    if not effects:
        return answers.Changed()
    return answers.Changed(
        series=len(effects),
        added=sum(effect.added for effect in effects),
        revised=sum(effect.revised for effect in effects),
        first=min(effect.first for effect in effects),
        last=max(effect.last for effect in effects),
    )


@dataclass(eq=False)
class _Discarding(Staging):
    """Of the series that are written, it keeps only the largest revisions."""

    revisions: answers.Rows = field(default_factory=list)
    earlier: int = 0  # The last delivery before this one.

    def read(self, name: str) -> SeriesModel:
        raise KeyError(name)

    def write(self, model: SeriesModel) -> None:
        cells = model.deliveries.to_frame().dropna(subset=["before", "after"])
        cells = cells[(cells["delivery"] > self.earlier) & (cells["column"] == READINGS)]
        cells = cells.loc[(cells["after"] - cells["before"]).abs().nlargest(SHOWN_REVISIONS).index]
        times = model.series.grid.shown(as_index(cells["time"].to_numpy()))
        rows = cells[["before", "after"]].assign(series=model.name, time=times)
        found = [*self.revisions, *answers.records(rows)]
        found.sort(key=lambda row: -abs(row["after"] - row["before"]))
        self.revisions = found[:SHOWN_REVISIONS]
