"""The columns beside the load: drivers, marks of estimated readings, and the unit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meanings import (
    describes_surroundings,
    family_of,
    has_values,
    is_bookkeeping,
)
from foreload.data.series import LoadSeries
from foreload.data.sources.numbers import NumberReader
from foreload.data.sources.table import Table, is_text, labels_of, sample
from foreload.data.units import driver_kind, unit_in_header
from foreload.wording import counted, listed, quoted

_PLACE = words.Words("lat latitude lon lng longitude elevation altitude resolution")
_RADIATION = words.Words("*radia[tcz]* *strahlung *straling rayonnement ghi g_[ih] ssrd sunshine")
_MOST_LABELS = 50  # Text with more distinct values is a remark or an identifier.
_MOST_SIBLINGS = 8  # Beyond this, numbered columns like the load's are other meters.


@dataclass(frozen=True, eq=False)
class Driver:
    """A column of the table. With `labels` it is a category, and its values index them."""

    values: Floats
    labels: tuple[str, ...] | None = None

    def take(self, rows: Ints) -> "Driver":
        """These rows, with only the labels that they use, in order of first appearance."""
        values = self.values[rows]
        if self.labels is None:
            return Driver(values)
        codes, used = pd.factorize(values)
        return Driver(np.where(codes < 0, np.nan, codes), tuple(self.labels[int(c)] for c in used))


def find_drivers(
    names: Sequence[str], targets: Sequence[str], numbers: NumberReader, findings: Findings
) -> dict[str, Driver]:
    """The columns that may help to explain the load. The rest are listed in a note."""
    families = set(map(family_of, targets)) - {None}
    siblings = [n for n in names if family_of(n) in families and not describes_surroundings(n)]
    passed_over = set(siblings if len(siblings) > _MOST_SIBLINGS else ())
    drivers = {}
    for name in names:
        if name in passed_over:
            continue
        if not numbers.is_numeric(name):
            remark = words.is_quality(name) or words.CALENDAR.spell(name)
            if not (remark or holds_units(name, numbers.table)) and (
                driver := category(numbers.table, name)
            ):
                drivers[name] = driver
        elif has_values(name, numbers) and not is_bookkeeping(name, numbers):
            # A cost is the load times a price, and so no cause of it.
            priced = (numbers[name].affix or " ")[-1] in "$€£¥₹"
            if words.PRICE.within(name) or not (words.COST.within(name) or priced):
                drivers[name] = Driver(numbers.checked(name))
    unused = [n for n in names if n not in drivers and n not in numbers.table.estimated.values()]
    if unused:
        findings.note(
            "unused-columns",
            f"Not used as drivers (empty, bookkeeping, costs or other meters): {listed(unused)}.",
            columns=unused,
        )
    return drivers


def known_drivers(
    names: Iterable[str], like: Sequence[LoadSeries], numbers: NumberReader
) -> dict[str, Driver]:
    """The columns that are drivers of `like`, under their names and of their kind there."""
    names, drivers = list(names), {}
    known = {name: series.categories.get(name) for series in like for name in series.drivers}
    for name, labels in known.items():
        if column := words.match_column(name, names):
            if labels is None:
                drivers[name] = Driver(numbers.checked(column))
            else:
                drivers[name] = _coded(*labels_of(numbers.table.columns[column]), "" in labels)
    return drivers


def category(table: Table, name: str) -> Driver | None:
    if not is_text(table.columns[name]):
        return None
    codes, labels = labels_of(table.columns[name])
    if len(labels) > (_MOST_LABELS if len(table) < 10 else min(_MOST_LABELS, len(table) / 2)):
        return None
    # Where most rows are blank, as with the names of holidays, blank means "none".
    return _coded(codes, labels, "" in labels and np.mean(codes == labels.index("")) > 0.5)


def _coded(codes: Ints, labels: list[str], blank_is_label: bool) -> Driver:
    blank = np.array([not (label or blank_is_label) for label in labels])
    return Driver(np.where(blank[codes], np.nan, codes), tuple(labels))


def is_constant(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return not len(present) or (len(present) > len(values) / 2 and present.min() == present.max())


def is_idle(name: str, values: Floats, text: bool) -> bool:
    """Whether a driver only describes the meter. Weather, holidays and tariffs may yet vary."""
    if driver_kind(name) or any(m.within(name) for m in (words.WEATHER, words.EVENT, words.PRICE)):
        return False
    fact = text or any(m.within(name) for m in (words.ID, words.METER, words.ELECTRICAL, _PLACE))
    return bool(fact and is_constant(values)) or bool(np.isnan(values).all())


def holds_units(name: str, table: Table) -> bool:
    cells = sample(table.columns[name], 5).to_pylist() if is_text(table.columns[name]) else []
    units = [len(cell.strip()) > 1 and unit_in_header(f"[{cell}]") for cell in cells]
    return bool(cells) and (words.UNIT.spell(name) or all(units))


def estimated_rows(rule: str, table: Table, findings: Findings) -> tuple[str, Bools]:
    """The column that `COLUMN=VALUE[,VALUE]` names, and the rows that it marks."""
    name, values = words.split_rule(rule, "estimated")
    column = words.find_column(name, table.columns, "estimated")
    codes, labels = labels_of(table.columns[column])
    marks = {value.strip().casefold() for value in (values, *values.split(","))}
    marked = np.array([label.casefold() in marks for label in labels])[codes]
    if not marked.any():
        findings.note(
            "no-estimates",
            f"No row has {quoted(values)} in {quoted(column)}, which holds {listed(labels, 5)}.",
            column=column,
        )
    return column, marked


def note_quality_columns(names: Iterable[str], table: Table, findings: Findings) -> None:
    for name in names:
        if words.is_quality(name) and name not in table.estimated.values():
            codes, labels = labels_of(table.columns[name])
            if 1 < len(labels) <= 10:
                rare = np.bincount(codes).argmin()
                rows, rule = counted((codes == rare).sum(), "row"), quoted(f"{name}={labels[rare]}")
                findings.note(
                    "quality-column",
                    f"{quoted(name)} is {quoted(labels[rare])} in {rows}. "
                    f"If that marks estimates, set `estimated` to {rule}.",
                    column=name,
                )


def radiation_among(drivers: dict[str, Driver]) -> Floats | None:
    """A column of the sun's radiation. A plant's output would also depend on how it faces."""
    named = (d for name, d in drivers.items() if _RADIATION.within(name) and d.labels is None)
    return next((driver.values for driver in named), None)
