"""Which pass of the doubled autumn hour new rows belong to, given what is stored.

A few rows on the local clock may fit either pass. Their order decides first, then the stored
readings: rows that repeat those of a pass belong to it, and rows that differ belong to the other.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.findings import Findings
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import DAY, MINUTE, NO_TIME, as_index, shown
from foreload.data.timing.stamps import Stamps
from foreload.data.timing.zones import both_instants
from foreload.notes import Note
from foreload.wording import counted, quoted


class _Fit(NamedTuple):
    """How rows at certain instants agree with a stored series. The greater is the likelier."""

    harmless: bool  # They change no stored reading.
    repeats: int  # So many of them are stored already.
    continues: bool  # They begin where the stored readings end.


def in_their_pass(
    meter: MeterRows, stamps: Stamps, old: LoadSeries, ends: bool, findings: Findings
) -> MeterRows:
    """The rows at their instants, less those that could replace the readings of either pass."""
    zone, wall = old.grid.zone, stamps.wall[meter.rows]
    if zone is None or (old.grid.step.unit != "minute" and old.latest_rows is None):
        return meter
    first, second = meter.times, meter.times
    # The end of an interval may be labelled by the clock that ran during it.
    for shift in (0, 1) if stamps.ends else (0,):
        early, late = both_instants(wall - shift, zone)
        first = np.where(early != late, early + shift, first)
        second = np.where(early != late, late + shift, second)
    doubled = first != second
    if not doubled.any() or np.ptp(wall[doubled]) > DAY:  # Years of rows are read as a file is.
        return meter

    def fit(times: Ints) -> _Fit:
        return _fit(times[doubled], meter.readings[doubled], old, ends)

    choices = _choices(meter.times, first, second)
    least = min(map(_disorder, choices))
    likely = [times for times in choices if _disorder(times) == least]
    best = max(likely, key=fit)
    if fit(best).harmless:
        return _moved(meter, best)
    for times in choices:  # Rows that are sent again, some missing or doubled.
        if fit(times).repeats == np.isfinite(meter.readings[doubled]).sum():
            return _moved(meter, times)
    unsure = (np.array(likely) != best).any(axis=0)
    if count := int(np.isfinite(meter.readings[unsure]).sum()):
        text = (
            f"{quoted(old.name)}: left out {counted(count, 'reading')} from "
            f"{shown(wall[unsure].min())}, in the hour that {zone} has twice: both hours are "
            "stored with other values. Send the whole night, or give the stamps a UTC offset."
        )
        findings.notes.append(Note("doubled-hour", text, "warning", series=[old.name], count=count))
    return _moved(meter, best).take(np.flatnonzero(~unsure))


def _choices(own: Ints, first: Ints, second: Ints) -> list[Ints]:
    """The instants that the rows may have, earliest first: in one pass, or across the change."""
    choices, rows = [own, first, second], np.arange(len(own))
    for direction, before, after in ((1, first, second), (-1, second, first)):
        turns = np.flatnonzero(direction * np.diff(first) <= 0)
        if len(turns) == 1:
            choices.append(np.where(rows <= turns[0], before, after))
    return sorted(choices, key=lambda times: int((times - first).sum()))


def _disorder(times: Ints) -> tuple[int, bool, int]:
    """Rows come at distinct instants, in order either way, and without a needless gap."""
    steps = np.diff(times)
    shuffled = bool((steps > 0).any() and (steps < 0).any())
    return len(times) - len(np.unique(times)), shuffled, int(np.ptp(times))


def _fit(times: Ints, readings: Floats, old: LoadSeries, ends: bool) -> _Fit:
    values = pd.Series(old.as_read).dropna()
    if (latest := old.latest_rows) is None:  # Stamps may be a little off the grid.
        positions = old.grid.locate(as_index(times + old.grid.step.minutes * MINUTE // 2)) - ends
    else:
        positions = old.grid.locate(as_index(times - ends))
    stored = values.reindex(positions).to_numpy()
    known = np.full(len(times), latest is None)
    if latest is not None:  # Of a resampled series, only the latest rows can be compared.
        known = times >= latest.times.min()
        rows = pd.Series(latest.readings).groupby(latest.times).last()
        stored = np.where(known, rows.reindex(times), stored)
    same = np.isclose(stored, readings, rtol=1e-12, atol=0)
    changed = ~np.isnan(stored + readings) & ~same
    harmless = not (changed & known if same.any() else changed).any()
    return _Fit(harmless, int(same.sum()), bool(positions.min() == values.index.max() + 1))


def _moved(meter: MeterRows, times: Ints) -> MeterRows:
    until = meter.until
    if until is not None:
        until = np.where(until == NO_TIME, NO_TIME, until + (times - meter.times))
    return replace(meter, times=times, until=until)
