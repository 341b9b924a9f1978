"""What experts see: many issue times at once, each with only what it could know."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.features.issue_data import IssueData
from foreload.forecasting.features.lags import LOOKBACK_DAYS
from foreload.forecasting.features.table import Features, feature_rows
from foreload.forecasting.numerics.blocks import row_blocks


@dataclass(frozen=True, eq=False)
class ForecastBatch(IssueData):
    """Issue times and the intervals that they forecast. Foreload builds it for an `Expert`.

    A position is an interval's number on the series' grid. Arrays have the issues on their first
    axis. Loads are standardised, and logarithmic where that suits the series. `outcomes` is the
    load at the targets, and `expected` the baseline's forecast of it.

    Args:
        baseline: The fitted model of calendar and weather, with the series.
        schedule: When forecasts are issued, and how far ahead.
        issues: The issue times.
        targets: The positions to forecast, issues × leads.
        outcomes_as_of: In training, the cutoff as of which each target's outcome is read.
        new_outcomes: In forecasting, earlier issues whose outcomes have newly arrived.

    Examples:
        The load a week before each target, as each issue knew it:
        `batch.load(batch.clock.days_before(batch.targets, 7))`.
    """

    new_outcomes: "ForecastBatch | None" = None

    @cached_property
    def features(self) -> Features:
        """Lags, weather and calendar, as named columns for a regression."""
        blocks = row_blocks(len(self.targets), LOOKBACK_DAYS * self.per_day)
        if len(blocks) < 2:
            return feature_rows(self)
        return Features.joined([feature_rows(self.take(issues)) for issues in blocks])

    @property
    def latest(self) -> "ForecastBatch":
        """In training: a single issue that knows every outcome, for models of the whole series."""
        cutoff = np.array([np.max(self.outcomes_as_of)])
        issue = IssueTimes(self.schedule.grid.times(cutoff), cutoff, cutoff, cutoff + 1)
        return ForecastBatch(self.baseline, self.schedule, issue, issue.targets())

    def aimed_at(self, targets: Ints) -> "ForecastBatch":
        """The same issues with other targets, none before the cutoff."""
        return replace(self, targets=targets, new_outcomes=None)

    def take(self, chosen: Ints | Bools | slice) -> "ForecastBatch":
        """Only the `chosen` issues."""
        return replace(self, issues=self.issues[chosen], targets=self.targets[chosen])

    def last(self, days: int, most: int | None = None) -> "ForecastBatch":
        """The issues of the last `days`, and at `most` so many."""
        count = len(self.issues)
        first = int(np.searchsorted(self.cutoffs, self.cutoffs[-1] - days * self.per_day))
        return self.take(slice(max(first, count - (most or count)), None))
