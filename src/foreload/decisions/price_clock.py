"""Which clock a table of prices keeps, where its times do not say."""

from typing import Any

import numpy as np

from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.reading import read
from foreload.data.timing.clock_changes import misses_clock_change
from foreload.data.timing.conventions import LOCAL
from foreload.data.timing.instants import DAY, wall_of
from foreload.errors import InputError
from foreload.notes import Note

# A shorter table may begin and end at any hour, as one of the coming 48 hours does.
TELLING_DAYS = 7

REMEDY = f"Give `price_utc_offset='0'` for UTC, or `price_utc_offset='{LOCAL}'` for local times."


def clock_notes(
    source: Any, column: str, unit: str | None, zone: str, option: str
) -> tuple[Note, ...]:
    """What is assumed in reading bare times on the clock of `zone`.

    Raises:
        InputError: If the times are plainly in UTC.
    """
    try:
        series = read(source, target=column, unit=unit, cumulative=False).series[0]
    except InputError:  # It cannot be read without the zone, so it shows that zone's clock.
        return ()
    grid, given = series.grid, np.flatnonzero(~np.isnan(series.readings))
    if grid.zone or zone == "UTC" or grid.step.minutes >= MINUTES_PER_DAY:
        return ()
    ends = grid.times([given[0], given[-1] + 1]).asi8
    whole_days_as_utc = (ends % DAY).any() and not (wall_of(ends, zone) % DAY).any()
    if whole_days_as_utc and np.ptp(ends) >= TELLING_DAYS * DAY:
        raise InputError(
            f"{option} has times without a zone, which fill whole days in {zone} only if they "
            f"are in UTC. {REMEDY}",
            {"price_utc_offset": "0"},
            code="which-utc-offset",
        )
    text = f"{option} has times without a zone, which are read as local times of {zone}."
    if misses_clock_change(grid.times(given).asi8, zone):
        text += f" But it has 24 hours on the day of a clock change, as UTC has. {REMEDY}"
        return (Note("prices-may-be-utc", text, "warning", zone=zone),)
    text += " If they are in UTC, give `price_utc_offset='0'`."
    return (Note("assumed-local-time", text, zone=zone),)
