"""The readings behind a decision: those known when it was taken, and those that settle it."""

from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.model import SeriesModel


class History:
    """A model's readings up to position `stop`, without those that cleaning takes for faults."""

    def __init__(self, model: SeriesModel, stop: int) -> None:
        self.model, self.stop = model, stop

    def known(self, positions: Ints, cut: int) -> Floats:
        """The readings as they were known at `cut`; NaN where there was none."""
        return self._knowledge.load(positions, cut)

    def happened(self, positions: Ints) -> Floats:
        """The readings as they are known now."""
        return self.known(positions, self.model.series.end)

    @cached_property
    def days(self) -> Ints:
        """The local day of each position, as days since 1970."""
        clock = self._knowledge.clock
        return clock.first_day + clock.day(np.arange(self._knowledge.stop))

    @cached_property
    def hours(self) -> Floats:
        return self.model.series.grid.hours(np.arange(len(self.days)))

    @cached_property
    def _knowledge(self) -> Knowledge:
        series = self.model.series
        return Knowledge(series, self.model.settings, (), 0, max(self.stop, series.end))
