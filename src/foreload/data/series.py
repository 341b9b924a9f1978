"""Regular series as they were read: the readings before any repair, and what came with them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.data.options import ReadOptions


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


@dataclass(frozen=True, eq=False)
class LoadSeries:
    """One target on its grid. Every array starts at position 0 and has the same length.

    The arrays reach as far as any column does, so `readings` ends in NaN where drivers go on.
    """

    name: str
    grid: Grid
    readings: Floats  # As they came; NaN where there is none.
    drivers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Labels of each text driver, in order of first appearance; its values index them."""
    estimated: Bools | None = None  # Readings that the source marks as not measured.
    compare: Floats | None = None  # The user's own forecast: scored, never an input.
    vintages: Vintages | None = None
    unit: str | None = None
    register: Floats | None = None  # Of a cumulative meter, at each interval's start.
    latest_rows: SourceRows | None = None  # If resampled: later rows may complete their interval.
    siblings: tuple[str, ...] = ()  # The drivers that are targets too, and so never known ahead.

    @property
    def end(self) -> int:
        """The position after the last reading; 0 if there is none."""
        present = np.flatnonzero(~np.isnan(self.readings))
        return int(present[-1]) + 1 if len(present) else 0

    @property
    def read_positions(self) -> Ints:
        """Where the meter was read. For a register, that is where it has a count."""
        return np.flatnonzero(~np.isnan(self.readings if self.register is None else self.register))

    @property
    def measured(self) -> Floats:
        """The readings without the estimated ones: what may be learned from and scored."""
        if self.estimated is None:
            return self.readings
        return np.where(self.estimated, np.nan, self.readings)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The series of one source, with notes on how it was understood."""

    series: tuple[LoadSeries, ...]
    notes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)  # As the reader settled them.

    def __iter__(self) -> Iterator[LoadSeries]:
        return iter(self.series)

    def __len__(self) -> int:
        return len(self.series)
