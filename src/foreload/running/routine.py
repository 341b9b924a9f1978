"""What a saved model says of when to run: its schedule, and how far its readings have come."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from foreload.errors import DamagedSeriesError, InputError
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import open_model

# A meter that is this far behind the rest of its fleet is not waited for, nor does it set `:since`.
SILENT_AFTER = timedelta(days=7)


@dataclass(frozen=True)
class Progress:
    """How far the readings of a series have come."""

    end: datetime  # Of its last reading, on the local clock and without a zone.
    next_due: datetime  # When the next reading should have arrived.


@dataclass(frozen=True)
class Routine:
    schedule: IssueSchedule
    last_issued: datetime | None

    def around(self, time: datetime, first_run: datetime | None) -> tuple[datetime, datetime]:
        """The latest issue time up to `time`, and the next."""
        anchor = pd.Timestamp(first_run or self.last_issued or time)
        last, following = self.schedule.before_and_after(pd.Timestamp(time), anchor)
        return last.to_pydatetime(), following.to_pydatetime()


def routine_of(location: Location) -> Routine:
    series = first_series(location)
    return Routine(series.schedule, series.latest.issued if series.latest else None)


def first_series(location: Location) -> SeriesModel:
    """All the series of a model share its routine."""
    with open_model(location, None) as saved:
        for name in saved.names[:-1]:
            with suppress(DamagedSeriesError):
                return _on_a_clock(saved.durable(name))
        return _on_a_clock(saved.durable(saved.names[-1]))


def progress(location: Location) -> Progress:
    return furthest_behind(progress_by_series(location).values())


def furthest_behind(found: Collection[Progress]) -> Progress:
    newest = max(one.end for one in found)
    return min((one for one in found if newest - one.end <= SILENT_AFTER), key=lambda one: one.end)


def progress_by_series(location: Location) -> dict[str, Progress]:
    """Of each series that takes readings, silent ones too."""
    found = {}
    with open_model(location, None) as saved:
        for name in saved.names:
            with suppress(DamagedSeriesError):
                series = saved.part(name, "series")
                # A total follows its parts only in a run.
                if len(series.read_positions) and not saved.part(name, "summed"):
                    due = IssueSchedule(series.grid, saved.header.settings).arrival(series.end + 1)
                    end: pd.Timestamp = series.grid.wall([series.end])[0]
                    found[name] = Progress(end.to_pydatetime(), due.to_pydatetime())
    return found


def _on_a_clock(model: SeriesModel) -> SeriesModel:
    if not model.series.grid.zone:
        raise InputError(
            "The model has no time zone, so its issue times are not known. Fit it with `timezone`.",
            code="load-clock-needed",
        )
    return model
