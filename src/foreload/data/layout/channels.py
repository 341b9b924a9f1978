"""Channels and resolutions that a table holds in rows of their own, told apart by a column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meters import USUAL_KEYS, find_keys, meters_of
from foreload.data.layout.sums import terms_among
from foreload.data.layout.targets import find_load
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import labels_of, sample
from foreload.data.timing.instants import DAY, in_order
from foreload.wording import listed, quoted

_MOST_CHANNELS = 24
_MOST_RESOLUTIONS = 5
_RESOLUTION = words.Words("*period* *interval* *resolution* granular* aggregat* auflosung step pas")
_LONGEST_TOTAL = 32 * DAY  # The autumn hour comes twice more seldom than a month's total does.
_MISMATCH = 0.05  # By this share, a total may differ from the readings that it covers.


def with_channel_columns(
    timed: TimedTable, options: ReadOptions, findings: Findings
) -> tuple[TimedTable, ReadOptions]:
    """If `sum` names the labels of a column, the table with a column for each of them."""
    table, names = timed.table, timed.other_columns
    if not options.sum or terms_among(options.sum, names)[0]:
        return timed, options
    labelled = {
        n: labels_of(table.columns[n]) for n in names if _is_coarse(timed, n, _MOST_CHANNELS)
    }
    key = next((n for n in labelled if terms_among(options.sum, labelled[n][1])[0]), None)
    if key is None:
        return timed, options
    (codes, labels), names = labelled[key], [name for name in names if name != key]
    terms, unmatched = terms_among(options.sum, labels)
    moments = pd.factorize(timed.instants)[0]
    keys = find_keys(table, names, moments * len(labels) + codes)
    if options.series:
        keys = tuple(
            words.find_column(k, names, "series") for k in words.split_names(options.series, names)
        )
    given = (
        options.target
        or find_load([n for n in names if n not in keys], timed.numbers, findings).target
    )
    value = words.find_column(next(iter(given), "load"), names)
    values, unit = timed.numbers.load(value, None)
    # The nth row of each channel at one stamp belongs with the others' nth, as in autumn.
    place = pd.DataFrame(
        {"meter": meters_of(table, keys).codes, "part": table.parts, "at": moments}
    )
    place["turn"] = place.assign(channel=codes).groupby([*place, "channel"]).cumcount()
    rows = np.flatnonzero(np.isin(codes, [labels.index(label) for label in terms]))
    groups = place.iloc[rows].groupby(list(place), sort=False).ngroup().to_numpy()
    firsts = rows[np.unique(groups, return_index=True)[1]]
    wide = np.full((len(labels), len(firsts)), np.nan)
    wide[codes[rows], groups] = values[rows]
    columns = {label: pa.array(wide[labels.index(label)], from_pandas=True) for label in terms}
    if options.time and options.step:  # A later delivery need not have every channel.
        columns |= {item.lstrip("-"): pa.nulls(len(firsts), pa.float64()) for item in unmatched}
    table = table.without([key, value]).take(firsts)
    units = table.units | (dict.fromkeys(columns, unit) if unit else {})
    table = replace(table, columns=table.columns | columns, units=units)
    numbers = NumberReader(table, options.decimal, findings)
    timed = replace(timed, table=table, stamps=timed.stamps.take(firsts), numbers=numbers)
    return timed, replace(options, target=(value,), series=",".join(keys) or None)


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
        if not _is_coarse(timed, name, _MOST_RESOLUTIONS) or words.is_quality(name):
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


def _is_coarse(timed: TimedTable, name: str, most: int) -> bool:
    return len(sample(timed.table.columns[name]).unique()) <= most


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
