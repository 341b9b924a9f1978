"""Readings whose time has not come: an export's padding, or a mistyped stamp."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.data.findings import Findings
from foreload.data.series import LoadSeries
from foreload.wording import counted, quoted

# How far ahead of the clock an interval with a reading may start. Without a zone, a day.
CLOCK_SLACK, ZONE_SLACK = pd.Timedelta(hours=1), pd.Timedelta(days=1)
# A simulation has this many days of changing readings ahead of the clock, or more than behind it.
SIMULATED_DAYS = 14


def without_future(
    series: LoadSeries, findings: Findings, padding_only: bool = False
) -> LoadSeries:
    """The series with no readings that are stamped in the future. Its drivers go on.

    A simulation is left whole. With `padding_only`, so is all but a run of one value.
    """
    read, now = series.read_positions, pd.Timestamp.now("UTC")
    slack = CLOCK_SLACK if series.grid.zone else ZONE_SLACK
    if not len(read) or series.grid.times(read[-1:])[0] <= now + slack:
        return series
    times = series.grid.times(read)
    values = series.as_read[read]
    first = int(times.searchsorted(now + slack, "right"))
    changes = np.count_nonzero(np.diff(values[first:]))
    simulated = changes >= min(SIMULATED_DAYS * series.grid.step.per_day, first)
    if simulated or (padding_only and changes):
        return series
    if not changes:  # Padding begins at the present, which without a zone is only roughly known.
        padding = np.flatnonzero(np.r_[True, values != values[-1]])[-1]
        first = max(int(padding), int(times.searchsorted(now - slack, "right")), 1)
    start = int(read[first])
    since = f"{series.grid.stamps([start])[0]:%Y-%m-%d %H:%M}"
    findings.note(
        "future-readings",
        f"Left out {counted(len(read) - first, 'reading')} of {quoted(series.name)} from {since} "
        "on, which lie in the future. If they do not, check the stamps and `timezone`.",
        series=[series.name],
        readings=len(read) - first,
        since=since,
    )
    return _ending_at(series, start)


def _ending_at(series: LoadSeries, stop: int) -> LoadSeries:
    positions, register, rows = np.arange(len(series.readings)), series.register, series.latest_rows
    if rows is not None:
        past = rows.times < series.grid.times([stop]).asi8[0]
        rows = rows.with_readings(np.where(past, rows.readings, np.nan))
    return replace(
        series,
        # A register's last interval needs the count at its end.
        readings=np.where(positions < stop - (register is not None), series.readings, np.nan),
        register=None if register is None else np.where(positions < stop, register, np.nan),
        latest_rows=rows,
    )
