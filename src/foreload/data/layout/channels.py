"""Channels that a table holds in rows of their own, told apart by a column, and added up."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meters import USUAL_KEYS, find_keys, meters_of
from foreload.data.layout.roles import Roles
from foreload.data.layout.sums import tariffs_among_labels, terms_among
from foreload.data.layout.targets import find_load
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import labels_of, sample
from foreload.data.units import parse_unit, unit_in_header
from foreload.wording import listed

_MOST_CHANNELS = 24


def with_tariffs_summed(
    timed: TimedTable, roles: Roles, options: ReadOptions, findings: Findings
) -> ReadOptions:
    """If what tells the series apart is a column of tariffs, the options that add them up."""
    stated = [*roles.units.values(), *((roles.unit_column and roles.unit_column.labels) or ())]
    units = [unit_in_header(f"[{unit}]") for unit in stated if unit]
    rates = any(unit and not parse_unit(unit).is_amount for unit in units)
    if options.sum or options.series or roles.several or rates:
        return options
    for key in roles.meters.keys:
        labels = labels_of(timed.table.columns[key])[1]
        if key not in USUAL_KEYS and tariffs_among_labels(labels):
            text = f"The load adds up the tariffs {listed(labels)}; `series` keeps them apart."
            findings.note("summed-tariffs", text, columns=labels)
            return replace(options, sum=tuple(labels))
    return options


def with_channel_columns(
    timed: TimedTable, options: ReadOptions, findings: Findings
) -> tuple[TimedTable, ReadOptions]:
    """If `sum` names the labels of a column, the table with a column for each of them."""
    table, names = timed.table, timed.other_columns
    if not options.sum or terms_among(options.sum, names)[0]:
        return timed, options
    few = [n for n in names if len(sample(table.columns[n]).unique()) <= _MOST_CHANNELS]
    labelled = {name: labels_of(table.columns[name]) for name in few}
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
