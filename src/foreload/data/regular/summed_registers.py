"""Registers that add up to one meter, each held from one delivery to the next while it is blank."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.findings import Findings
from foreload.data.layout.meter_rows import MeterRows, in_unit_of_rows
from foreload.data.layout.roles import Roles
from foreload.data.layout.sums import named_terms, signed_terms, sum_of
from foreload.data.layout.timed_table import TimedTable
from foreload.data.options import ReadOptions
from foreload.data.regular.latest_rows import after_rows
from foreload.data.series import LoadSeries


def registers_in(timed: TimedTable, roles: Roles, options: ReadOptions) -> Floats | None:
    """A row of counts for each register, if several are added up."""
    if not options.cumulative or len(roles.sum_option) < 2:
        return None
    terms = named_terms(roles.sum_option, timed.other_columns, timed.numbers)
    return signed_terms(terms, timed.numbers, options)[0]


def with_terms(
    meter: MeterRows, registers: Floats | None, roles: Roles, old: LoadSeries | None = None
) -> MeterRows:
    """The rows with each register's own counts, if any of these is or was ever blank."""
    if registers is None:
        return meter
    own = registers[:, meter.rows]
    blank = np.isnan(own)
    if (blank == blank[0]).all() and not (old and old.latest_rows and old.latest_rows.terms):
        return meter
    found = replace(meter, terms={str(number): counts for number, counts in enumerate(own)})
    if roles.unit_column:
        stated = replace(found, unit=roles.units[meter.column])
        terms = in_unit_of_rows(stated, roles.unit_column.take(meter.rows), Findings()).terms
        return replace(found, terms=terms)
    return found


def summed_with_kept(meter: MeterRows, old: LoadSeries, options: ReadOptions) -> MeterRows:
    """The rows added up as if they followed the kept ones, and any later one that this changes."""
    kept = old.latest_rows
    if not meter.terms or kept is None or not kept.terms:
        return meter
    rows = after_rows(meter, kept)
    # A blank does not replace a register's count for the same time.
    terms = pd.DataFrame(rows.terms).groupby(rows.times).transform("last")
    at = np.arange(len(rows.times))
    sums = sum_of(terms.to_numpy().T, rows.times, [at], True, options)
    changed = ~np.isnan(sums) & ~np.isclose(sums, rows.readings, rtol=1e-12, atol=0)
    changed &= (rows.times > meter.times.min()) & ~np.isin(rows.times, meter.times)
    rows = replace(rows, readings=sums, terms={name: terms[name].to_numpy() for name in rows.terms})
    return rows.take(np.flatnonzero(changed | (at >= len(kept.times))))
