"""Sources whose column `received_at` says when each row arrived, revisions included."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.delivery_checks import names_meters
from foreload.data.findings import Findings, collecting
from foreload.data.layout.meters import USUAL_KEYS, find_keys, meters_of
from foreload.data.layout.timed_table import timed_table
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import load
from foreload.data.sources.table import Table, labels_of
from foreload.data.timing.columns import TimeColumns
from foreload.data.timing.instants import NO_TIME, instants_of
from foreload.data.timing.parsing import read_stamps
from foreload.data.timing.stamps import Stamps
from foreload.data.timing.zones import both_instants
from foreload.errors import InputError
from foreload.wording import quoted

COLUMN, NOTE = "received_at", "received-at"


def in_order_received(
    table: Table, options: ReadOptions, findings: Findings
) -> tuple[Table, ReadOptions]:
    """The table without that column, in parts such that a later revision overrides an earlier.

    Revisions repeat a stamp as meters do, so the options now say which column names the meter.
    """
    name = words.match_column(COLUMN, table.columns)
    passed_over = words.match_column(name or "", [options.time or "", *options.ignore])
    if name is None or passed_over or not len(table):
        return table, options
    received, table = _received(table, name, options, None), table.without([name])
    timed = timed_table(table, options, Findings())
    times = _instants(timed.stamps, None)
    keys = _keys(table, timed.other_columns, options, times)
    cells = {"meter": meters_of(table, keys).codes, "time": times, "received": received}
    ranks = pd.DataFrame(cells).groupby(["meter", "time"])["received"].rank(method="dense")
    rounds = ranks.to_numpy(int) - 1
    findings.note(NOTE, f"Of a revised reading, the last by {quoted(name)} counts.", column=name)
    parts, kinds = pd.factorize(rounds * len(table.origins) + table.parts, sort=True)
    origins = tuple(table.origins[kind % len(table.origins)] for kind in kinds)
    units = {n: tuple(u[kind % len(u)] for kind in kinds) for n, u in table.part_units.items()}
    table = replace(table, parts=parts, origins=origins, part_units=units)
    table = replace(table, versions={"": received.astype(float)})
    table = table.take(np.argsort(parts, kind="stable"))
    return table, replace(options, series=options.series or ",".join(keys) or None)


@dataclass(frozen=True, eq=False)
class ReceivedRows:
    """The rows of such a source, to be handed out as they arrived."""

    table: Table
    options: ReadOptions  # As the reader settled them.
    by_meter: dict[str, Ints]

    @classmethod
    def of(cls, source: Any, options: ReadOptions) -> Self:
        table = load(source, options, Findings())
        keys = words.split_names(options.series, table.columns) if options.series else []
        meters = meters_of(table, [words.find_column(key, table.columns) for key in keys])
        return cls(table, options, meters.rows())

    @property
    def fingerprint(self) -> int:
        frame = pa.table(self.table.columns).to_pandas()
        return int(pd.util.hash_pandas_object(frame).sum())

    def of_series(self, name: str) -> Self | None:
        """Only the rows of its meter; None for a total that has none."""
        meters = (name, name.rpartition("/")[0], "")
        rows = next((self.by_meter[meter] for meter in meters if meter in self.by_meter), None)
        return None if rows is None else replace(self, table=self.table.take(rows), by_meter={})

    def batches(self, times: Ints, zone: str | None) -> list[Table]:
        """For each of the rising `times`, the rows that arrived by then and not before."""
        received = _received(
            self.table, words.find_column(COLUMN, self.table.columns), self.options, zone
        )
        batch = np.searchsorted(times, received)
        tables = (self.table.take(np.flatnonzero(batch == at)) for at in range(len(times)))
        return [in_order_received(table, self.options, Findings())[0] for table in tables]


def _keys(table: Table, names: list[str], options: ReadOptions, times: Ints) -> list[str]:
    given = words.split_names(options.series, names) if options.series else USUAL_KEYS
    named = list(filter(None, (words.match_column(key, names) for key in given)))
    plain = [n for n in filter(names_meters, names) if len(table.columns[n].unique()) > 1]
    return named or plain[:1] or list(find_keys(table, names, times))


def _received(table: Table, name: str, options: ReadOptions, zone: str | None) -> Ints:
    """When each row arrived. A blank is NO_TIME, and so before any other."""
    codes, labels = labels_of(table.columns[name])
    blank = np.array([words.is_missing(label) for label in labels])[codes]
    if blank.all():
        return np.full(len(table), NO_TIME)
    own = ReadOptions(utc_offset=options.utc_offset)
    with collecting() as findings:
        stamps = read_stamps(table, TimeColumns((name,), ()), own, findings, options.date_order)
    if len(unread := np.flatnonzero((stamps.wall == NO_TIME) & ~blank)):
        raise InputError(
            f"{quoted(labels[codes[unread[0]]])} in {table.where(unread[0])} is no time, as "
            f"{quoted(name)} needs. Correct it, or give the column to `ignore`."
        )
    return _instants(stamps, zone)


def _instants(stamps: Stamps, zone: str | None) -> Ints:
    """In a doubled hour the later instant is taken: a reading must not be known too soon."""
    wall = np.where(stamps.wall == NO_TIME, stamps.wall.max(), stamps.wall)
    times = np.maximum(both_instants(wall, zone)[1], instants_of(wall, zone)) if zone else wall
    if stamps.offsets is not None:
        stated = wall - np.nan_to_num(stamps.offsets).astype(np.int64)
        times = np.where(np.isnan(stamps.offsets), times, stated)
    return np.where(stamps.wall == NO_TIME, NO_TIME, times)
