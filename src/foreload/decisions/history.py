"""The readings behind a decision: those known when it was taken, and those that settle it."""

from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.model.series_model import SeriesModel


class History:
    """A model's readings up to position `stop`, without those that cleaning takes for faults."""

    def __init__(self, model: SeriesModel, stop: int) -> None:
        self.model, self.stop = model, stop

    def known(self, positions: Ints, cutoff: int) -> Floats:
        """The readings as they were known at `cutoff`; NaN where there was none."""
        return self._asof.load(positions, cutoff)

    def happened(self, positions: Ints) -> Floats:
        """The readings as they are known now."""
        return self.known(positions, self.model.series.end)

    @cached_property
    def days(self) -> Ints:
        """The local day of each position, as days since 1970."""
        clock = self._asof.clock
        return clock.first_day + clock.day(np.arange(self._asof.stop))

    @cached_property
    def hours(self) -> Floats:
        return self.model.series.grid.hours(np.arange(len(self.days)))

    @cached_property
    def _asof(self) -> AsOfData:
        series = self.model.series
        return AsOfData(series, self.model.settings, (), 0, max(self.stop, series.end))
