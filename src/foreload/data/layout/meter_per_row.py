"""Tables with a meter, or a time of day, in each row and a column for each date or stamp."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.sources.table import TEXT, Table, alike
from foreload.data.timing.kinds import kind_of

_DATED = re.compile(r"(\d{4}\W\d\d?\W\d\d?|\d\d?\W\d\d?\W\d{4})([ T]\d\d?:\d\d.*)?|\d{4}-\d\d")


def with_stamps_in_rows(table: Table) -> Table:
    """If the headers hold the times and no column does, a row for each filled cell below them."""
    stamps = list(filter(_DATED.fullmatch, table.columns))
    others = table.without(stamps)
    if not stamps or any(_holds_dates(*column) for column in others.columns.items()):
        return table
    limits.check("rows", len(table) * len(stamps))
    values = pa.concat_arrays(alike([table.columns[name] for name in stamps]))
    filled = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
    stamp, row = np.divmod(filled, len(table))
    long = others.without(["stamp", "load"]).take(row)
    columns = {"stamp": pa.array(stamps, TEXT).take(stamp), "load": values.take(filled)}
    return replace(long, columns=long.columns | columns)


def _holds_dates(name: str, column: pa.Array) -> bool:
    return words.YEAR.spell(name) or kind_of(name, column) in ("date", "stamp")
