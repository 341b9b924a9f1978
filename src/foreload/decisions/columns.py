"""Where a table states the unit of each column, so that one decision can read another's files."""

import re

import pandas as pd

from foreload.data.units import unit_in_header
from foreload.decisions.price_headers import price_unit
from foreload.errors import InputError

# A column whose name matches has its unit in this other column. Any other has it in `unit`.
_UNIT_COLUMNS = {
    r".*_rate": "rate_unit",
    r"(.*_)?level(_q.*)?": "level_unit",
    r"draw|peak(_without|_so_far)?": "draw_unit",
    r"(.*_)?price|(shortfall|surplus)_cost": "price_per",
}


def unit_column(table: pd.DataFrame, column: str) -> str | None:
    """The column that holds the unit of `column`, if there is one."""
    names = {str(name).strip().lower(): str(name) for name in table}
    own = [unit for form, unit in _UNIT_COLUMNS.items() if re.fullmatch(form, column.lower())]
    return next((names[name] for name in (*own, "unit") if name in names), None)


def stated_unit(
    rows: pd.DataFrame, column: str, option: str, is_price: bool, found: str | None = None
) -> str | None:
    """The unit of `column` in the rows of one series: by its header, or else by its unit column,
    or else the one that the reader `found`.

    A price that states only what it is for has a unit such as `/MWh`.
    """
    if in_header := price_unit(column, option) if is_price else unit_in_header(column):
        return in_header
    holder = unit_column(rows, column)
    texts = sorted({str(text).strip() for text in rows[holder].dropna()} - {""}) if holder else []
    if len(texts) > 1:
        raise InputError(f"{option} has {column} in {' and '.join(texts[:3])}. Use one unit.")
    if texts and holder == "price_per":
        return f"/{texts[0]}"
    if not is_price:
        return (unit_in_header(f"[{texts[0]}]") if texts else None) or found
    text = texts[0] if texts else found or ""
    # Beside other numbers, a plain kWh may be the unit of those.
    shared = re.fullmatch("(?i)[kmgt]?wh", text) and rows.select_dtypes("number").shape[1] > 1
    return None if shared else price_unit(text, option)
