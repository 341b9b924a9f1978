"""Rows at several resolutions in one table, such as daily totals among hours."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.layout.meters import USUAL_KEYS, meters_of
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.sources.table import labels_of, sample
from foreload.data.timing.instants import DAY, in_order
from foreload.wording import listed, quoted

_MOST_RESOLUTIONS = 5
_RESOLUTION = words.Words("*period* *interval* *resolution* granular* aggregat* auflosung step pas")
_LONGEST_TOTAL = 32 * DAY  # The autumn hour comes twice more seldom than a month's total does.
_MISMATCH = 0.05  # By this share, a total may differ from the readings that it covers.


def with_resolutions_apart(
    timed: TimedTable,
    keys: tuple[str, ...],
    loads: Floats,
    options: ReadOptions,
    findings: Findings,
) -> ReadOptions:
    """The options, changed if a column marks rows at longer steps than the others'.

    Totals of the finer rows are left out. Anything else is another channel, and a series.
    """
    table, times = timed.table, timed.instants
    if options.where or options.series or any(key in USUAL_KEYS for key in keys):
        return options
    for name in timed.other_columns:
        if len(sample(table.columns[name]).unique()) > _MOST_RESOLUTIONS or words.is_quality(name):
            continue
        others = [key for key in keys if key != name]
        rows = max(meters_of(table, others).rows().values(), key=len)
        rows = rows[~np.isnan(loads[rows])]
        if name not in keys and (np.diff(times[rows]) > 0).all():
            continue
        codes, labels = labels_of(table.columns[name].take(rows))
        if not 1 < len(labels) <= _MOST_RESOLUTIONS:
            continue
        groups = {label: rows[codes == code] for code, label in enumerate(labels)}
        finest = min(groups, key=lambda label: _step(times[groups[label]]))
        fine = groups.pop(finest)
        if not all(_is_coarser(times[fine], times[coarse]) for coarse in groups.values()):
            continue
        totals = all(_are_totals(times, loads, fine, coarse) for coarse in groups.values())
        if not totals and not _RESOLUTION.within(name):
            return options if name in keys else replace(options, series=",".join([*others, name]))
        findings.note(
            "several-resolutions",
            f"Read the rows whose {quoted(name)} is {quoted(finest)}. Those with {listed(groups)} "
            "are of longer intervals; `where` chooses them.",
            column=name,
        )
        return replace(options, where=f"{name}={finest}")
    return options


def without_unmarked_totals(meter: MeterRows) -> MeterRows:
    """The rows without the totals that share a stamp with a reading, and that nothing marks."""
    times, loads = meter.times, meter.readings
    if (times[1:] > times[:-1]).all() or (times[1:] < times[:-1]).all():
        return meter
    rows = np.flatnonzero(~np.isnan(loads))
    doubled = rows[pd.Index(times[rows]).duplicated(keep=False)]
    doubled = doubled[np.lexsort((np.abs(loads[doubled]), times[doubled]))]
    coarse = doubled[np.diff(times[doubled], append=0) != 0]  # The larger at each stamp.
    if not 1 < len(coarse) < len(rows) / 4:
        return meter
    fine = np.setdiff1d(rows, coarse)
    larger = np.median(np.abs(loads[coarse])) > 2 * np.mean(np.abs(loads[fine]))
    if (
        larger
        and _is_coarser(times[fine], times[coarse])
        and _are_totals(times, loads, fine, coarse)
    ):
        return meter.take(np.setdiff1d(np.arange(len(times)), coarse))
    return meter


def _step(times: Ints) -> float:
    gaps = np.diff(in_order(times))
    return float(np.median(gaps)) if len(gaps) else np.inf


def _is_coarser(fine: Ints, coarse: Ints) -> bool:
    """Whether rows come at a longer step, and over the same time."""
    within = coarse[(coarse >= fine.min()) & (coarse <= fine.max())]
    longer = 1.5 * _step(fine) < _step(coarse) <= _LONGEST_TOTAL
    return bool(longer and len(within) and np.isin(within, fine).mean() > 0.5)


def _are_totals(times: Ints, loads: Floats, fine: Ints, coarse: Ints) -> bool:
    """Whether the `coarse` rows are the sums or means of the `fine` ones, after or before them."""
    edges, at = np.unique(times[coarse], return_index=True)
    for side in ("right", "left"):
        bins = np.searchsorted(edges, times[fine], side) - (side == "right")
        parts = pd.Series(loads[fine]).groupby(bins)
        for made in (parts.sum(), parts.mean()):
            stated = pd.Series(loads[coarse][at])
            if (made - stated).abs().median() <= _MISMATCH * stated.abs().median():
                return True
    return False
