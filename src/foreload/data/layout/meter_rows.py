"""One meter's rows, and those among them that are doubled, off the grid or far astray."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.findings import Findings
from foreload.data.layout.drivers import Driver
from foreload.data.sources.table import Table
from foreload.data.timing.instants import DAY, in_order
from foreload.data.timing.placing import Placement
from foreload.wording import counted, quoted

_MOST_STRAYS = 3  # So few stamps, so far from the rest, are mistyped or a logger's reset clock.
_STRAY_DISTANCE = 300 * DAY
_CLASHING_SHARE = 0.2  # With more rows than this in conflict, the table holds several series.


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
    lengths: Ints | None = None  # Of each interval in minutes, if the step changes.

    def take(self, at: Ints) -> "MeterRows":
        arrays: dict[str, Any] = {
            name: v[at] for name, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, drivers={n: d.take(at) for n, d in self.drivers.items()}, **arrays)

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
        f"{quoted(meter.name)}: left out {counted(stray.sum(), 'row')} dated far from all the "
        f"others, such as {table.where(meter.rows[stray][0])}."
    )
    return meter.take(np.flatnonzero(~stray))


def are_several(doubled: int, rows: int) -> bool:
    """Whether so many doubled stamps are no slips, but several series that nothing tells apart."""
    return doubled > max(2, _CLASHING_SHARE * rows)


def report_rows(meter: MeterRows, placement: Placement, table: Table, findings: Findings) -> None:
    """Say, by meter and row, which readings do not have a position of their own."""
    if placement.verbatim:
        return
    valued, name = ~np.isnan(meter.readings), quoted(meter.name)

    def example(at: Ints) -> str:
        return f"({'first: ' * (len(at) > 1)}{table.where(meter.rows[at.min()])})"

    if len(astray := placement.astray[valued[placement.astray]]):
        findings.note(
            f"{name}: left out {counted(len(astray), 'reading')} off the grid of "
            f"{placement.grid.step} {example(astray)}."
        )
    if len(placement.moved):
        findings.note(
            f"{name}: rounded {counted(len(placement.moved), 'stamp')} to the grid "
            f"{example(placement.moved)}."
        )
    rows, positions = (
        column[valued[placement.rows]] for column in (placement.rows, placement.positions)
    )
    if (np.diff(positions) > 0).all():
        return
    order = np.argsort(positions, kind="stable")
    again = np.flatnonzero(np.diff(positions[order]) == 0)
    earlier, later = rows[order[again]], rows[order[again + 1]]
    differs = meter.readings[earlier] != meter.readings[later]
    same_file = table.parts[meter.rows[earlier]] == table.parts[meter.rows[later]]
    if len(copies := later[same_file & ~differs]):
        findings.note(
            f"{name}: left out {counted(len(copies), 'duplicate row')} {example(copies)}."
        )
    if len(doubled := later[same_file & differs]):
        problem = f"{name}: {counted(len(doubled), 'doubled stamp')} {example(doubled)}"
        if are_several(len(doubled), len(rows)):
            findings.ask(
                f"{problem}. Name the column that tells the meters apart with `series`, or all "
                "the columns of the time with `time`."
            )
        else:
            findings.note(f"{problem}; the later row counts.")
    if len(revised := later[~same_file & differs]):
        problem = (
            f"{name}: a later file changes {counted(len(revised), 'reading')} {example(revised)}"
        )
        sheets = ", sheet " in table.origins[0]
        if len(revised) > (0.5 if sheets else 1.5) * (len(rows) - len(again)):
            findings.ask(
                f"{problem}, so each {'sheet' if sheets else 'file'} seems to be another meter. "
                f"{'Choose one with `sheet`' if sheets else 'Read them one at a time'}, or add a "
                "column that names the meter."
            )
        else:
            findings.note(f"{problem}; the later file counts.")
