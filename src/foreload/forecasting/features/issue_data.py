"""The load, drivers and baseline as each of many issue times knew them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.units import driver_kind
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.local_calendar import Clock
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.generation.output import Output


@dataclass(frozen=True, eq=False)
class IssueData:
    """The part of a `ForecastBatch` that its features are computed from."""

    baseline: BaselineComponents
    schedule: IssueSchedule
    issues: IssueTimes
    targets: Ints
    outcomes_as_of: Ints | int = 0

    @property
    def asof(self) -> AsOfData:
        return self.baseline.asof

    @property
    def clock(self) -> Clock:
        """Gives the local day and time of day of any position."""
        return self.asof.clock

    @property
    def per_day(self) -> int:
        """Steps in a day."""
        return self.asof.per_day

    @property
    def cutoffs(self) -> Ints:
        """For each issue, the first position whose reading it cannot know."""
        return self.issues.cutoff

    @property
    def drivers(self) -> tuple[DriverTerm, ...]:
        """The drivers that the baseline selected, strongest first."""
        return self.baseline.model.inputs

    def workday_weight(self, positions: Ints) -> Floats:
        """1 on an ordinary working day, down to 0 on a rest day or holiday."""
        return self.baseline.working[self.clock.day(positions)]

    def day_count(self, positions: Ints) -> int:
        """How many different local days `positions` fall on."""
        return len(np.unique(self.clock.day(positions)))

    @cached_property
    def last_observed(self) -> Ints:
        """For each issue, the position after its last usable reading."""
        return self.asof.last_observed(self.cutoffs)

    @property
    def leads(self) -> Ints:
        """Steps from the last usable reading; 1 is the interval right after it."""
        return self.targets - self.last_observed[:, None] + 1

    @property
    def wanted(self) -> Bools:
        """False on the padding of horizons that are shorter than others."""
        return self.targets < self.issues.stop[:, None]

    @cached_property
    def outcomes(self) -> Floats:
        """The load at the targets, where it may be learned from; otherwise NaN."""
        load = self.asof.load(self.targets, self.outcomes_as_of)
        return np.where(self.wanted, self.baseline.model.scale.forward(load), np.nan)

    def load(self, positions: Ints) -> Floats:
        """The load at any positions as each issue knew it; otherwise NaN."""
        load = self.asof.load(positions, self._cutoffs(positions))
        return self.baseline.model.scale.forward(load)

    def residuals(self, positions: Ints) -> Floats:
        """The load less the baseline at any positions, as each issue knew it; otherwise NaN."""
        values = self.baseline.residuals.take(positions, mode="clip")
        return np.where(self.asof.visible(positions, self._cutoffs(positions)), values, np.nan)

    def driver(self, rank: int, positions: Ints) -> tuple[Floats, Bools]:
        """`drivers[rank]` as each issue knew it, standardised, and where it is not imputed."""
        hindsight = self.outcomes_as_of if isinstance(self.outcomes_as_of, int) else 0
        return self.drivers[rank].seen(self.asof, positions, self.issues, hindsight)

    @cached_property
    def window(self) -> Ints:
        """Every position from each issue's cutoff to the end of the longest horizon."""
        stops = np.maximum(self.targets.max(axis=1) + 1, self.issues.stop)
        return self.cutoffs[:, None] + np.arange((stops - self.cutoffs).max())

    def at_targets(self, over_window: Floats) -> Floats:
        """Pick the targets from values whose last two axes match `window`."""
        offsets = self.targets - self.cutoffs[:, None]
        return over_window[..., np.arange(len(offsets))[:, None], offsets]

    @cached_property
    def window_smoothed(self) -> list[Floats]:
        """For each driver, moving averages × issues × window."""
        smoothed = []
        for rank, (item, past) in enumerate(zip(self.drivers, self.baseline.smoothed, strict=True)):
            before = past.take(self.cutoffs - 1, axis=1, mode="clip")
            smoothed.append(item.smoothed(self.asof, self.driver(rank, self.window)[0], before))
        return smoothed

    @cached_property
    def smoothed(self) -> list[Floats]:
        """For each driver, moving averages × issues × leads."""
        return [self.at_targets(own) for own in self.window_smoothed]

    @cached_property
    def weather_terms(self) -> Floats:
        """The baseline's driver terms × issues × leads."""
        return self.baseline.weather_terms(self.smoothed, self.targets)

    @cached_property
    def weather(self) -> Floats:
        """What the drivers add at the targets."""
        return self.baseline.weather_effect(self.smoothed, self.targets)

    @cached_property
    def generated(self) -> Output:
        """What solar and wind behind the meter are expected to give at the targets."""
        return self.baseline.generated(self.smoothed, self.targets)

    def has_weather(self, kind: str) -> Bools:
        """False at the targets where generation lacks its driver of this kind, sun or wind."""
        for rank, item in enumerate(self.drivers):
            if item.lags and driver_kind(item.name) == kind:
                return self.driver(rank, self.targets)[1]
        return np.ones(self.targets.shape, bool)

    @cached_property
    def expected(self) -> Floats:
        """The baseline's forecast."""
        return self.baseline.calendar_effect(self.targets) + self.weather

    def _cutoffs(self, positions: Ints) -> Ints:
        return self.cutoffs.reshape(-1, *[1] * (positions.ndim - 1))
