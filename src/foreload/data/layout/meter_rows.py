"""One meter's rows, and those among them that are doubled, off the grid or far astray."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.findings import Findings
from foreload.data.grid import Grid
from foreload.data.layout.drivers import Driver
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.data.timing.instants import DAY, in_order
from foreload.data.timing.placing import Placement
from foreload.data.units import conversion, unit_in_header
from foreload.wording import counted, listed, quoted

_MOST_STRAYS = 3  # So few stamps, so far from the rest, are mistyped or a logger's reset clock.
_STRAY_DISTANCE = 300 * DAY
_CLASHING_SHARE = 0.2  # With more rows than this in conflict, the table holds several series.
_TELL_APART = (
    "Name the column that tells the meters apart with `series`, or all the columns of the time "
    "with `time`."
)
# With more changes than this for each reading, the parts of a source are meters, not revisions.
_SHEETS, _FILES = (
    ("sheet", "Choose one with `sheet`", 0.5),
    ("file", "Read them one at a time", 1.5),
)


@dataclass(frozen=True, eq=False)
class MeterRows:
    """One target of one meter, row by row in the table's order."""

    name: str
    rows: Ints  # Indices into the table.
    times: Ints
    readings: Floats
    drivers: dict[str, Driver]
    estimated: Bools | None
    compare: Floats | None
    unit: str | None
    siblings: tuple[str, ...] = ()
    column: str = ""  # The target, which need not be part of the name.
    lengths: Ints | None = None  # Of each interval in minutes, if the step changes.
    until: Ints | None = None  # Each interval's end, where the source gives it; else NO_TIME.
    terms: dict[str, Floats] = field(default_factory=dict)  # The registers that were added up.
    versions: Floats | None = None  # When each row was received or updated, if the source says.

    def take(self, at: Ints) -> "MeterRows":
        arrays: dict[str, Any] = {
            name: v[at] for name, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        arrays["terms"] = {name: values[at] for name, values in self.terms.items()}
        return replace(self, drivers={n: d.take(at) for n, d in self.drivers.items()}, **arrays)

    def in_unit(self, unit: str | None, factors: Floats | float) -> "MeterRows":
        compare = None if self.compare is None else self.compare * factors
        terms = {name: values * factors for name, values in self.terms.items()}
        readings = self.readings * factors
        return replace(self, readings=readings, compare=compare, unit=unit, terms=terms)

    def on(self, grid: Grid, readings: Floats) -> LoadSeries:
        """A series of this meter with these readings, and as yet without its other columns."""
        labels = {name: d.labels for name, d in self.drivers.items() if d.labels is not None}
        return LoadSeries(
            self.name, grid, readings, categories=labels, unit=self.unit, siblings=self.siblings
        )

    def reading_times(self) -> Ints:
        blank = np.isnan(self.readings)
        return in_order(self.times[~blank] if blank.any() else self.times)


def without_strays(meter: MeterRows, table: Table, findings: Findings) -> MeterRows:
    """The rows without the odd stamp that lies far before or after all the others."""
    if len(meter.times) < 10 * _MOST_STRAYS or np.ptp(meter.times) < _STRAY_DISTANCE:
        return meter
    times = in_order(meter.times)
    if len(times) < 10 * _MOST_STRAYS:
        return meter
    far = np.flatnonzero(
        np.diff(times) > max(_STRAY_DISTANCE, 30 * np.ptp(times[3:-3]) / len(times))
    )
    early, late = far[far < _MOST_STRAYS], far[far >= len(times) - 1 - _MOST_STRAYS]
    first, last = times[early.max(initial=-1) + 1], times[late.min(initial=len(times) - 1)]
    stray = (meter.times < first) | (meter.times > last)
    if not stray.any():
        return meter
    findings.note(
        "stray-dates",
        f"{quoted(meter.name)}: left out {counted(stray.sum(), 'row')} dated far from all the "
        f"others, such as {table.where(meter.rows[stray][0])}.",
        series=[meter.name],
    )
    return meter.take(np.flatnonzero(~stray))


def in_unit_of_rows(meter: MeterRows, column: Driver, findings: Findings) -> MeterRows:
    """The rows in one unit, given a `column` that names the unit of each."""
    stated = [unit_in_header(f"[{label}]") for label in column.labels or ()]
    found = list(dict.fromkeys(filter(None, stated)))
    if len(found) < 2:
        return replace(meter, unit=meter.unit or next(iter(found), None))
    unit = meter.unit if conversion(found[0], meter.unit) else found[0]
    factors = [conversion(own or unit, unit) for own in stated]
    problem = f"{quoted(meter.name)} has rows in {listed(found)}"
    if None in factors:
        findings.ask("mixed-units", f"{problem}. Use one unit.", series=[meter.name])
        return meter
    findings.note("converted-units", f"{problem}: converted to {unit}.", series=[meter.name])
    codes = np.nan_to_num(column.values, nan=-1).astype(int)
    return meter.in_unit(unit, np.array([*factors, 1.0])[codes])


def report_doubled(
    problem: str, count: int, rows: int, remedy: str, findings: Findings, **fields: Any
) -> None:
    """A few doubled stamps are slips. Many are several series that nothing tells apart."""
    if count > max(2, _CLASHING_SHARE * rows):
        findings.ask("doubled-stamps", f"{problem}. {remedy}", count=count, **fields)
    else:
        findings.note("doubled-stamps", f"{problem}; the later row counts.", count=count, **fields)


def _problem(meter: MeterRows, table: Table, text: str, noun: str, at: Ints) -> str:
    example = "first: " * (len(at) > 1) + table.where(meter.rows[at.min()])
    return f"{quoted(meter.name)}: {text.format(counted(len(at), noun))} ({example})"


def report_rows(meter: MeterRows, placement: Placement, table: Table, findings: Findings) -> None:
    """Say, by meter and row, which readings do not have a position of their own."""
    if placement.verbatim:
        return
    valued, series = ~np.isnan(meter.readings), [meter.name]

    def note(code: str, text: str, noun: str, at: Ints) -> None:
        if len(at):
            findings.note(
                code, _problem(meter, table, text, noun, at) + ".", series=series, count=len(at)
            )

    astray = placement.astray[valued[placement.astray]]
    note("off-grid", f"left out {{}} off the grid of {placement.grid.step}", "reading", astray)
    note("rounded-stamps", "rounded {} to the grid", "stamp", placement.moved)
    kept = valued[placement.rows]
    rows, positions = placement.rows[kept], placement.positions[kept]
    if (np.diff(positions) > 0).all():
        return
    report_repeats(meter, rows, positions, table, findings)


def report_repeats(
    meter: MeterRows, rows: Ints, positions: Ints, table: Table, findings: Findings
) -> None:
    """Say which of the meter's `rows` have the position of an earlier one in the same file."""
    order = np.argsort(positions, kind="stable")
    again = np.flatnonzero(np.diff(positions[order]) == 0)
    earlier, later = rows[order[again]], rows[order[again + 1]]
    differs = meter.readings[earlier] != meter.readings[later]
    same_file = table.parts[meter.rows[earlier]] == table.parts[meter.rows[later]]
    series = [meter.name]
    if len(alike := later[same_file & ~differs]):
        text = _problem(meter, table, "left out {}", "duplicate row", alike)
        findings.note("duplicate-rows", f"{text}.", series=series, count=len(alike))
    if len(doubled := later[same_file & differs]):
        text = _problem(meter, table, "{}", "doubled stamp", doubled)
        report_doubled(text, len(doubled), len(rows), _TELL_APART, findings, series=series)
    if len(revised := later[~same_file & differs]):
        text = _problem(meter, table, "a later file changes {}", "reading", revised)
        part, remedy, share = _SHEETS if table.from_sheets else _FILES
        if len(revised) > share * (len(rows) - len(again)):
            text += f", so each {part} seems to be another meter. {remedy}"
            findings.ask("meter-per-file", f"{text}, or add a column that names the meter.")
        else:
            findings.note("revised-readings", f"{text}; the later file counts.", series=series)
