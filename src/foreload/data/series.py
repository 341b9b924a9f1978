"""Regular series as they were read: the readings before any repair, and what came with them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.data.options import ReadOptions
from foreload.notes import Note
from foreload.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Vintages:
    """Driver forecasts as they stood when issued: one entry for each issue and grid position."""

    issued: Ints  # Microseconds since 1970, UTC.
    positions: Ints
    values: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class SourceRows:
    """Readings at the source's own step, by the instants of their stamps."""

    times: Ints  # Microseconds since 1970, UTC.
    readings: Floats
    drivers: dict[str, Floats]
    estimated: Bools | None = None
    compare: Floats | None = None
    ends: bool = False  # Whether the stamps name the ends of intervals.
    spanning: bool = True  # Whether each row lasts to the next, so that a blank ends a value.
    terms: dict[str, Floats] = field(default_factory=dict)  # The registers that were added up.
    versions: Floats | None = None

    @property
    def valued(self) -> Bools:
        return np.asarray(~np.isnan([self.readings, *self.terms.values()]).all(axis=0))

    def with_readings(self, readings: Floats) -> Self:
        """Where they are not the rows' own, the terms and versions are not theirs, and go."""
        own = np.isclose(readings, self.readings, rtol=1e-12, atol=0, equal_nan=True)
        terms = {name: np.where(own, values, np.nan) for name, values in self.terms.items()}
        versions = None if self.versions is None else np.where(own, self.versions, np.nan)
        return replace(self, readings=readings, terms=terms, versions=versions)

    def take(self, at: Ints) -> Self:
        taken: dict[str, Any] = {}
        for name, part in vars(self).items():
            if isinstance(part, np.ndarray):
                taken[name] = part[at]
            elif isinstance(part, dict):
                taken[name] = {key: values[at] for key, values in part.items()}
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class LoadSeries:
    """One target on its grid. Every array starts at position 0 and has the same length.

    The arrays reach as far as any column does, so `readings` ends in NaN where drivers go on.

    Attributes:
        name: The meter, the column, or meter/column.
        grid: The start, step and local zone of the intervals.
        readings: As they came; NaN where there is none.
        drivers: The columns that may explain the load, by name.
        categories: The labels of each text driver, whose values index them.
        estimated: Readings that the source marks as not measured.
        compare: The user's own forecast: scored, never an input.
        vintages: Forecasts of drivers, as they stood when issued.
        unit: Such as kW or m³, if it is known.
        register: A cumulative meter's count at each interval's start.
        latest_rows: The last weeks' rows, if later ones may need them, as when resampled.
        siblings: The drivers that are targets too, and so never known ahead.
        identity: Of a source's only meter, the column that names it and that name.
        several_registers: Whether `register` is a sum, of which each term rolls over by itself.
        versions: When each reading or count was received or updated, in microseconds since 1970,
            if the source says.
        estimated_counts: Those of `register` that the source marks as not measured.
    """

    name: str
    grid: Grid
    readings: Floats
    drivers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    estimated: Bools | None = None
    compare: Floats | None = None
    vintages: Vintages | None = None
    unit: str | None = None
    register: Floats | None = None
    latest_rows: SourceRows | None = None
    siblings: tuple[str, ...] = ()
    identity: tuple[str, ...] = ()
    several_registers: bool = False
    versions: Floats | None = None
    estimated_counts: Bools | None = None

    def __repr__(self) -> str:
        span = f"{self.end:,} × {self.grid.step} from {self.grid.stamps([0])[0].isoformat()}"
        return f"<LoadSeries {self.name!r}: {span}, {self.unit or 'no unit'}>"

    @property
    def end(self) -> int:
        """The position after the last reading; 0 if there is none."""
        return np.isnan(self.readings).tobytes().rfind(0) + 1

    @property
    def as_read(self) -> Floats:
        """What the meter showed: a register's counts, or else the readings."""
        return self.readings if self.register is None else self.register

    @property
    def read_positions(self) -> Ints:
        """Where the meter was read. For a register, that is where it has a count."""
        return np.flatnonzero(~np.isnan(self.as_read))

    @property
    def marked_counts(self) -> Bools | None:
        """`estimated_counts`, or if a file was saved without them, those between two estimates."""
        if self.register is None or self.estimated is None or self.estimated_counts is not None:
            return self.estimated_counts
        before, after = np.append(True, self.estimated[:-1]), np.append(self.estimated[1:], False)
        lone = self.estimated & ~before & ~after  # Its delivery ended on the estimated count.
        return (self.estimated & before) | np.append(False, lone[:-1])

    @property
    def measured(self) -> Floats:
        """The readings without the estimated ones: what may be learned from and scored."""
        if self.estimated is None:
            return self.readings
        return np.where(self.estimated, np.nan, self.readings)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The series of one source, which it yields when iterated.

    Attributes:
        series: One for each meter and target.
        notes: What the reader assumed or left out.
        options: The options as the reader settled them, under which later rows read the same way.
    """

    series: tuple[LoadSeries, ...]
    notes: tuple[Note, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)

    def __repr__(self) -> str:
        return (
            f"<Dataset of {listed((s.name for s in self), 3)}; {counted(len(self.notes), 'note')}>"
        )

    def __iter__(self) -> Iterator[LoadSeries]:
        return iter(self.series)

    def __len__(self) -> int:
        return len(self.series)
