"""The routine and the location of a saved model: what suits its readings, and changing them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.deliveries import READINGS, State
from foreload.data.grid import MINUTES_PER_DAY, Grid, to_wall
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.errors import InputError
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.fleet.weather import checked_provider
from foreload.forecasting.methods.registry import check_history
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import editing
from foreload.forecasting.storage.saved import SavedModel
from foreload.weather.registry import NONE
from foreload.wording import counted

ROUTINE = ("issue_at", "latency", "horizon", "every")
PLACE = ("location", "weather_from")

# A file that ends longer ago than this, and than two intervals, is history and no day's delivery.
FRESH = pd.Timedelta(days=4)
DELIVERIES_JUDGED = 14  # More is steadier, and slower to follow a feed that has changed.
IN_ONE_GO = pd.Timedelta(minutes=10)
USUAL_HOUR = 10  # By when a daily export is taken to have come, if nothing shows it.

_HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Suggestion:
    """Values of settings, and why. It is `observed` if it rests on when readings really came."""

    values: dict[str, str] = field(default_factory=dict)
    reason: str = ""
    observed: bool = False


def suggest_for_file(series: LoadSeries, arrived: datetime) -> Suggestion:
    """The routine for readings that come as these did, at the instant `arrived`."""
    end = series.grid.times([series.end])[0]
    return _suggestion(series.grid, [(end, _on_its_clock(series.grid, arrived))], end)


def suggest_for_model(model: SeriesModel) -> Suggestion:
    """The routine that its latest deliveries of new readings have kept."""
    log, grid, cells = model.deliveries, model.series.grid, model.deliveries.to_frame()
    added = cells[(cells["column"] == READINGS) & cells["before"].isna()]
    last = added.groupby("delivery")["time"].max()
    arrivals = []
    for number, received in zip(log.entries.number, log.entries.received, strict=True):
        if number in last.index and log.state(number) is State.TAKEN:
            end = grid.times(grid.locate(as_index(last[[number]].to_numpy())) + 1)[0]
            arrivals.append((end, _on_its_clock(grid, datetime.fromtimestamp(received / 1e6, UTC))))
    # Of a backlog that is sent in one go, only the last delivery says how old readings are.
    apart = (one for one, following in pairwise(arrivals) if following[1] - one[1] > IN_ONE_GO)
    arrivals = [*apart, *arrivals[-1:]]
    return _suggestion(grid, arrivals[-DELIVERIES_JUDGED:], grid.times([model.series.end])[0])


def _on_its_clock(grid: Grid, instant: datetime) -> pd.Timestamp:
    """Stamps without a zone are taken to be on this computer's clock."""
    return grid.instant(instant if grid.zone else instant.astimezone().replace(tzinfo=None))


def _suggestion(
    grid: Grid, arrivals: Sequence[tuple[pd.Timestamp, pd.Timestamp]], end: pd.Timestamp
) -> Suggestion:
    """`arrivals` are where the readings of a delivery ended, and when it came."""
    longest = max(FRESH, pd.Timedelta(minutes=2 * grid.step.minutes))
    fresh = sorted((came - to, came) for to, came in arrivals if -_HOUR < came - to <= longest)
    if fresh:
        lag, came = fresh[len(fresh) // 2]
        wall = to_wall(pd.DatetimeIndex([came]), grid.zone)[0]
        hours = max(0, (lag - (wall - wall.floor("h"))) // _HOUR)
        return Suggestion(
            {"issue_at": f"{wall:%H}:00", "latency": f"{hours}h"},
            f"Readings came at {wall:%H:%M}, {counted(max(0, lag // _HOUR), 'hour')} after the "
            "last one ended.",
            observed=True,
        )
    wall = to_wall(pd.DatetimeIndex([end]), grid.zone)[0]
    if wall != wall.normalize() or grid.step.minutes > MINUTES_PER_DAY:
        return Suggestion()
    return Suggestion(
        {"issue_at": f"{USUAL_HOUR}:00", "latency": f"{USUAL_HOUR}h"},
        "The readings end at midnight, as a daily export does. This suits one that comes by "
        f"{USUAL_HOUR}:00.",
    )


def typical_series(saved: SavedModel) -> SeriesModel:
    """Of the first few, the one with the most readings of its own. All share the routine."""
    models = [saved.durable(name) for name in saved.names[:5]]
    return max(models, key=lambda m: (not m.summed, np.isfinite(m.series.readings).sum()))


def change_routine(model: Location, **values: Any) -> None:
    """Set some of `ROUTINE` and `PLACE`. Each series learns a new routine at its next forecast."""

    def change(header: Header) -> Header:
        old, new = header.settings, replace(header.settings, **values)
        if old.weather_from and not new.weather_from:  # Or the fetched weather would stay.
            new = replace(new, weather_from=NONE)
        if checked_provider(new, None) and not series.grid.zone:
            raise InputError(
                "Fetched weather is in UTC, and this model has no time zone. Train it again with "
                "`timezone`.",
                code="load-clock-needed",
            )
        if values.keys() & {"horizon", "latency"}:
            check_history(series, IssueSchedule.around(series.grid, new))
        return replace(header, settings=new)

    with editing(model) as edit:
        series = typical_series(edit.saved).series
        edit.storage.change_header(change)
        edit.commit()
