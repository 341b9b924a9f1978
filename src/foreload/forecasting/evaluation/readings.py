"""A model's readings as they were known at one time, for decisions, explanations and monitoring."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.model.series_model import SeriesModel


class Readings:
    """The positions up to `stop` as known at position `cutoff`, with faulty values as NaN.

    Nothing else is hidden: events, habits and steps are real load. Unless they are wanted
    `as_metered`, the readings are without the user's adjustments and at today's level.
    """

    origin = 0  # Raise it before the first use, to spare the cleaning of older readings.

    def __init__(self, model: SeriesModel, cutoff: int, stop: int, as_metered: bool = False):
        self.model, self.grid, self.cutoff, self.stop = model, model.series.grid, cutoff, stop
        self.series = model.judged.at_level_of(cutoff).with_real_load(cutoff)
        if as_metered:
            self.series = replace(self.series, readings=model.series.readings)

    @cached_property
    def asof(self) -> AsOfData:
        return AsOfData(self.series, self.model.settings, self.model.known, self.origin, self.stop)

    @cached_property
    def local_days(self) -> Ints:
        """The local day of each position, as days since 1970."""
        return self.asof.clock.first_day + self.asof.clock.day(np.arange(self.stop))

    @cached_property
    def hours(self) -> Floats:
        """The length of each position's interval."""
        return self.grid.hours(np.arange(self.stop))

    def load(self, positions: Ints, cutoff: int | None = None) -> Floats:
        """The load, or what was known of it at an earlier `cutoff`."""
        return self.asof.load(positions, self.cutoff if cutoff is None else cutoff)

    def driver(self, name: str, positions: Ints) -> Floats:
        """A driver's observed values."""
        values, real = self.asof.observed(name)
        known = real & (np.arange(len(real)) < self.cutoff)
        return np.where(known, values, np.nan).take(positions, mode="clip")
