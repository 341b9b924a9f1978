"""A series' values as rates, in which peaks and ratings are given, and as energy."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.units import Unit, parse_unit
from foreload.errors import InputError
from foreload.forecasting.model.series_model import SeriesModel


@dataclass(frozen=True)
class Rates:
    """Values without a known unit are taken to be rates, and have no energy."""

    grid: Grid
    unit: Unit | None

    @classmethod
    def of(cls, model: SeriesModel, unit: str | None) -> "Rates":
        """`unit` is for a model that has none."""
        own, given = (parse_unit(name) if name else None for name in (model.series.unit, unit))
        if own and given and own != given:
            raise InputError(
                f"{model.name} is in {own.name}, which `unit` does not change. Write a unit beside "
                "a rating or a size, such as 500 kW."
            )
        return cls(model.series.grid, own or given)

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
