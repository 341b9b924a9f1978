"""The grid that a meter's rows lie on, and each row's position in it."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data import limits
from foreload.data.grid import Grid, Step
from foreload.data.timing.instants import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    as_index,
    as_micros,
    as_timestamp,
    commonest,
    instants_of,
    is_even,
    wall_of,
)

_PHASE_SAMPLE = 100_000  # So many readings show the phase of a longer series.


@dataclass(frozen=True, eq=False)
class Placement:
    """Row `rows[i]` fills position `positions[i]`. Of several in one position, the last counts."""

    grid: Grid
    length: int
    rows: Ints
    positions: Ints
    moved: Ints  # Rows whose stamp was a little off, and was taken to the nearest position.
    astray: Ints  # Rows between positions, which are left out.
    verbatim: bool = False  # Row i fills position i, as in most files.

    def column(self, values: Floats) -> Floats:
        """A column of the rows on the grid. A blank never replaces a value."""
        if self.verbatim:
            return values.astype(float)
        placed, values = np.full(self.length, np.nan), values[self.rows]
        present = ~np.isnan(values)
        placed[self.positions[present]] = values[present]
        return placed

    def spread(self, parts: Ints) -> "Placement":
        """The same, with each row filling as many positions as `parts` says."""
        counts = parts[self.rows]
        positions = np.repeat(self.positions - np.cumsum(counts) + counts, counts)
        positions += np.arange(len(positions))
        rows = np.repeat(self.rows, counts)
        return replace(
            self, length=int(positions.max()) + 1, rows=rows, positions=positions, verbatim=False
        )


def check_span(grid: Grid, length: int, name: str) -> None:
    """Refuse a grid that is too long, before it is allocated."""
    years = length * grid.step.minutes / 525_960
    subject = f"{name!r}, which runs from {grid.start.year} to {int(grid.start.year + years)},"
    limits.check("years", years, subject)
    limits.check("intervals", length, subject)


def place(
    times: Ints, readings: Ints, step: Step, zone: str | None, anchor: int | None = None
) -> Placement:
    """Put rows at `times` on a grid in phase with `anchor`, or else with the `readings`."""
    origin = _usual_phase(readings, step, zone) if anchor is None else anchor
    grid, slack = Grid(as_timestamp(origin), step, zone), _slack(step)
    length = step.minutes * MINUTE
    if step.unit == "minute" and (times[0] - origin) % length == 0 and is_even(times, length):
        rows = np.arange(len(times))
        grid = replace(grid, start=as_timestamp(times[0]))
        return Placement(grid, len(rows), rows, rows, rows[:0], rows[:0], verbatim=True)
    if step.unit == "minute":
        positions, rest = np.divmod(times - origin + slack, length)
        error = np.abs(rest - slack)
    else:
        positions = grid.locate(as_index(times + slack))
        error = np.abs(times - as_micros(grid.times(positions)))
    moved = np.flatnonzero((error > 0) & (error <= slack))
    rows = np.concatenate([moved, np.flatnonzero(error == 0)])
    positions = positions[rows]
    first = positions.min() if len(rows) else 0
    return Placement(
        replace(grid, start=grid.times([first])[0]),
        int(positions.max() - first) + 1 if len(rows) else 0,
        rows,
        positions - first,
        moved[error[moved] > SECOND],
        np.flatnonzero(error > slack),
    )


def keeps_no_beat(times: Ints, step: Step) -> bool:
    """Whether most gaps are no whole steps. At a short step, any stamp is near some position."""
    length = step.minutes * MINUTE
    rest = np.diff(times) % length
    return bool(np.mean(np.minimum(rest, length - rest) > 0.15 * length) > 0.5)


def calendar_starts(times: Ints, step: Step, zone: str | None, ends: bool) -> Ints:
    """The starts of days, weeks or months stamped by their ends, or by a month's last day."""
    if step.unit == "month":
        wall = wall_of(times, zone).view("M8[us]")
        months = wall.astype("M8[M]")
        if ((wall + np.timedelta64(1, "D")).astype("M8[M]") != months).mean() > 0.5:
            firsts = (months - np.timedelta64(step.count - 1, "M")).astype("M8[us]")
            return instants_of(firsts.view(np.int64), zone)
    if not ends:
        return times
    grid = Grid(as_timestamp(_usual_phase(times, step, zone)), step, zone)
    nearest = grid.locate(as_index(times + _slack(step)))
    return times - as_micros(grid.times(nearest)) + as_micros(grid.times(nearest - 1))


def _slack(step: Step) -> int:
    """How far a logger's stamp may be from its position: 4 minutes for hourly data."""
    if step.unit != "minute":
        return 2 * HOUR
    if step.count < 5:
        return 29 * SECOND
    return int(np.clip(step.count * MINUTE // 15, MINUTE, 5 * MINUTE))


def _usual_phase(readings: Ints, step: Step, zone: str | None) -> int:
    """An instant on the grid that most of the readings keep."""
    if step.unit == "minute":
        length, round_mark = step.count * MINUTE, np.gcd(step.count, 15) * MINUTE
        phase = commonest(
            (readings[:: len(readings) // _PHASE_SAMPLE + 1] + 30 * SECOND)
            // MINUTE
            * MINUTE
            % length
        )
        rounded = (phase + round_mark // 2) // round_mark * round_mark
        return int(rounded if abs(rounded - phase) <= _slack(step) else phase)
    wall = (wall_of(readings, zone) + 30 * SECOND) // MINUTE * MINUTE
    if step.unit == "month":
        phases = wall - wall.view("M8[us]").astype("M8[M]").astype("M8[us]").view(np.int64)
    else:
        phases = wall % (step.minutes // 1440 * DAY)
    return int(instants_of(wall[phases == commonest(phases)][:1], zone)[0])
