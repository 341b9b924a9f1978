"""Versions of a reading: the one that its source stamps latest counts, whenever it arrives."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, values_at
from foreload.data import vocabulary as words
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.layout.sums import terms_among
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.notes import Note
from foreload.wording import counted, quoted


def with_versions(meter: MeterRows, table: Table, options: ReadOptions) -> MeterRows:
    """The rows with their versions, if the table has any. A sum has the latest of its terms'."""
    if not table.versions:
        return meter
    names = list(filter(None, table.versions))
    own = [*terms_among(options.sum, names)[0], words.match_column(meter.column, names), ""]
    found = [values[meter.rows] for name, values in table.versions.items() if name in own]
    return replace(meter, versions=np.fmax.reduce(found)) if found else meter


def without_outdated_rows(meter: MeterRows, old: LoadSeries) -> tuple[MeterRows, int]:
    """The rows less those that `old` keeps in a later version, and how many of these differ."""
    kept = old.latest_rows
    if kept is None or kept.versions is None:
        return meter, 0
    stored = pd.DataFrame({"version": kept.versions, "reading": kept.readings}, kept.times)
    versions, readings = stored.reindex(meter.times).to_numpy().T
    own = np.full(len(versions), np.nan) if meter.versions is None else meter.versions
    outdated = own < versions
    rows = replace(meter, versions=np.fmax(own, versions)).take(np.flatnonzero(~outdated))
    return rows, _differing(outdated, meter.readings, readings)


def without_outdated(new: LoadSeries, old: LoadSeries) -> tuple[LoadSeries, int]:
    """`new` with a blank where `old` has a later version, and how many of these values differ."""
    if new.versions is None or old.versions is None:
        return new, 0
    at = old.grid.locate(new.grid.times([0]))[0] + np.arange(len(new.readings))
    fresh, stored = new.as_read, values_at(old.as_read, at)
    outdated = (new.versions < old.versions.take(at, mode="clip")) & ~np.isnan(stored + fresh)

    def blanked(values: Floats) -> Floats:
        return np.where(outdated, np.nan, values)

    readings = blanked(new.readings)
    if new.register is not None:
        readings[:-1][outdated[1:]] = np.nan
    current = replace(
        new,
        readings=readings,
        register=None if new.register is None else blanked(new.register),
        drivers={name: blanked(values) for name, values in new.drivers.items()},
        compare=None if new.compare is None else blanked(new.compare),
    )
    return current, _differing(outdated, fresh, stored)


def note_on_outdated(name: str, count: int) -> Note:
    text = (
        f"{quoted(name)}: left out {counted(count, 'reading')} of which a later version is stored."
    )
    return Note("older-version", text, series=[name], count=count)


def _differing(outdated: Bools, fresh: Floats, stored: Floats) -> int:
    return int((outdated & ~np.isnan(fresh) & ~np.isclose(fresh, stored, rtol=1e-12, atol=0)).sum())
