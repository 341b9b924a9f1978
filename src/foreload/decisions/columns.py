"""Where a table states the unit of each column, so that one decision can read another's files."""

import re

import pandas as pd

from foreload.data.units import unit_in_header
from foreload.errors import InputError

# A column whose name matches has its unit in this other column. Any other has it in `unit`.
_UNIT_COLUMNS = {
    r".*_rate": "rate_unit",
    r"(.*_)?level(_q.*)?": "level_unit",
    r"draw|peak(_without|_so_far)?": "draw_unit",
    r"(.*_)?price|(shortfall|surplus)_cost": "price_per",
}
# A price's unit in a name that can hold no slash, such as price_eur_mwh.
_PRICE_ENDING = re.compile(r"[ _]([a-z]{2,5})(?<!per)[ _](?:per[ _])?([km]wh)$", re.IGNORECASE)


def unit_column(table: pd.DataFrame, column: str) -> str | None:
    """The column that holds the unit of `column`, if there is one."""
    names = {str(name).strip().lower(): str(name) for name in table}
    own = [unit for form, unit in _UNIT_COLUMNS.items() if re.fullmatch(form, column.lower())]
    return next((names[name] for name in (*own, "unit") if name in names), None)


def stated_unit(rows: pd.DataFrame, column: str, option: str) -> str | None:
    """The unit of `column` in the rows of one series: by its header, or else by its unit column.

    A price that states only what it is for has a unit such as `/MWh`.
    """
    holder, header = unit_column(rows, column), _PRICE_ENDING.sub(r" [\1/\2]", column)
    if (in_header := unit_in_header(header) or unit_in_header(column)) or holder is None:
        return in_header
    texts = sorted({str(text).strip() for text in rows[holder].dropna()} - {""})
    if len(texts) > 1:
        raise InputError(f"{option} has {column} in {' and '.join(texts[:3])}. Use one unit.")
    if not texts:
        return None
    return f"/{texts[0]}" if holder == "price_per" else unit_in_header(f"[{texts[0]}]")
