"""A series' values as rates, in which peaks and ratings are given, and as energy."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.units import Unit, parse_unit


@dataclass(frozen=True)
class Rates:
    """Values without a known unit are taken to be rates, and have no energy."""

    grid: Grid
    unit: Unit | None

    @classmethod
    def of(cls, grid: Grid, unit: str | None) -> "Rates":
        return cls(grid, parse_unit(unit) if unit else None)

    @property
    def name(self) -> str | None:
        if self.unit is None:
            return None
        return self.unit.rate_name if self.unit.is_amount else self.unit.name

    @property
    def energy_name(self) -> str | None:
        return self.unit.amount_name if self.unit and self.unit.counterpart else None

    def of_values(self, values: Floats, positions: Ints) -> Floats:
        if self.unit and self.unit.is_amount:
            return self.unit.to_rate(values, self.grid.hours(positions))
        return values

    def energy(self, rate_hours: float) -> float:
        """The amount that so many hours at a rate of 1 add up to."""
        if not (self.energy_name and self.name):
            return np.nan
        return float(parse_unit(self.name).to_amount(rate_hours, 1.0))
