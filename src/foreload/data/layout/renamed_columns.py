"""A later delivery's columns, under the names that they had in the history."""

from collections.abc import Sequence
from dataclasses import replace

from foreload.data.sources.table import Table
from foreload.data.units import quantity_named, unit_in_header


def as_named_before(table: Table, names: Sequence[str]) -> Table:
    """The table with each column that has only changed its unit renamed, to be converted."""
    lost = {quantity_named(n): n for n in names if n not in table.columns and unit_in_header(n)}
    renamed = {n: lost[key] for n in table.columns if (key := quantity_named(n)) in lost}
    if not renamed:
        return table
    part_units = {
        old: table.part_units.get(new) or (unit_in_header(new),) * len(table.origins)
        for new, old in renamed.items()
    }
    columns = {renamed.get(name, name): column for name, column in table.columns.items()}
    return replace(table, columns=columns, part_units=table.part_units | part_units)
