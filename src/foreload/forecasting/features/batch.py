"""What experts see: many issues at once, each with only what it could know."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.features.table import Features, feature_rows


@dataclass(frozen=True, eq=False)
class ForecastBatch:
    """Issues and the positions that they forecast (`targets`, issues × leads).

    Loads are on the structure's scale, and arrays have the issues on their first axis. A view
    to learn from has `outcomes_as_of`, the cut from which each target's outcome is read. A view to
    forecast may bring a `new_outcomes`: the rows whose outcomes arrived since the last forecast.
    """

    baseline: BaselineComponents
    schedule: IssueSchedule
    issues: IssueTimes
    targets: Ints
    outcomes_as_of: Ints | int = 0
    new_outcomes: "ForecastBatch | None" = None

    @property
    def asof(self) -> AsOfData:
        return self.baseline.asof

    @cached_property
    def last_observed(self) -> Ints:
        """For each issue, the position after its last usable reading."""
        return self.asof.last_observed(self.issues.cutoff)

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
        """The same less the structure."""
        values = self.baseline.residuals.take(positions, mode="clip")
        return np.where(self.asof.visible(positions, self._cutoffs(positions)), values, np.nan)

    def driver(self, rank: int, positions: Ints) -> tuple[Floats, Bools]:
        """Input number `rank` as each issue knew it, standardised, and where it is no guess."""
        hindsight = self.outcomes_as_of if isinstance(self.outcomes_as_of, int) else 0
        item = self.baseline.model.inputs[rank]
        return item.seen(self.asof, positions, self.issues, hindsight)

    @cached_property
    def window(self) -> Ints:
        """Every position from each issue's cut to the end of the longest horizon."""
        width = int((self.targets.max(axis=1) + 1 - self.issues.cutoff).max())
        return self.issues.cutoff[:, None] + np.arange(
            max(width, int((self.issues.stop - self.issues.cutoff).max()))
        )

    def at_targets(self, over_window: Floats) -> Floats:
        """Pick the targets from values whose last two axes match `window`."""
        offsets = self.targets - self.issues.cutoff[:, None]
        return over_window[..., np.arange(len(offsets))[:, None], offsets]

    @cached_property
    def window_smoothed(self) -> list[Floats]:
        """For each input, traces × issues × window."""
        inputs, smoothed = self.baseline.model.inputs, []
        for rank, (item, past) in enumerate(zip(inputs, self.baseline.smoothed, strict=True)):
            before = past.take(self.issues.cutoff - 1, axis=1, mode="clip")
            smoothed.append(item.smoothed(self.asof, self.driver(rank, self.window)[0], before))
        return smoothed

    @cached_property
    def smoothed(self) -> list[Floats]:
        """For each input, traces × issues × leads."""
        return [self.at_targets(own) for own in self.window_smoothed]

    @cached_property
    def weather_terms(self) -> Floats:
        """The structure's driver terms × issues × leads."""
        return self.baseline.weather_terms(self.smoothed, self.targets)

    @cached_property
    def weather(self) -> Floats:
        """What the drivers add at the targets."""
        return self.baseline.weather_effect(self.smoothed, self.targets)

    @cached_property
    def expected(self) -> Floats:
        """The structure's forecast."""
        return self.baseline.calendar_effect(self.targets) + self.weather

    @cached_property
    def features(self) -> Features:
        return feature_rows(self)

    @property
    def latest(self) -> "ForecastBatch":
        """Of a view to learn from: one issue that knows every outcome, for models of the series."""
        cutoff = np.array([np.max(self.outcomes_as_of)])
        issue = IssueTimes(self.schedule.grid.times(cutoff), cutoff, cutoff, cutoff + 1)
        return ForecastBatch(self.baseline, self.schedule, issue, issue.targets())

    def aimed_at(self, targets: Ints) -> "ForecastBatch":
        """The same issues with other targets, none before the cut."""
        return replace(self, targets=targets, new_outcomes=None)

    def last(self, days: int, most: int | None = None) -> "ForecastBatch":
        """Of a view to learn from: the issues of its last `days`, and at `most` so many."""
        cutoffs = self.issues.cutoff
        first = int(np.searchsorted(cutoffs, cutoffs[-1] - days * self.asof.per_day))
        kept = slice(max(first, len(cutoffs) - (most or len(cutoffs))), None)
        return replace(self, issues=self.issues[kept], targets=self.targets[kept])

    def _cutoffs(self, positions: Ints) -> Ints:
        return self.issues.cutoff.reshape(-1, *[1] * (positions.ndim - 1))
