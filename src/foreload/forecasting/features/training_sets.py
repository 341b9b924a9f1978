"""What the short-range experts learn from: the history at a fit, and later outcomes."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.config.schedule import ROWS_PER_DAY, IssueSchedule, IssueTimes
from foreload.forecasting.features.batch import ForecastBatch

# The history learned from: so many days, fewer on a fine grid, yet enough to see each season twice.
HISTORY_DAYS, HISTORY_READINGS, LEAST_HISTORY_DAYS = 1830, 110_000, 750
# Fast effort trains its expert on only so many days.
FAST_DAYS = 370
# The first readings serve only as lags: so many days, or one part in so many of a short history.
LAG_ONLY_DAYS, LAG_ONLY_PARTS = 7, 8


def history_steps(per_day: int) -> int:
    return per_day * int(np.clip(HISTORY_READINGS // per_day, LEAST_HISTORY_DAYS, HISTORY_DAYS))


def usable_positions(asof: AsOfData, cutoff: int) -> Ints:
    """The positions of the readings to learn from at `cutoff`."""
    span = np.arange(asof.origin, cutoff)
    usable = span[~np.isnan(asof.load(span, cutoff))]
    return usable[usable > usable.max(initial=0) - history_steps(asof.per_day)]


def training_batch(
    baseline: BaselineComponents, schedule: IssueSchedule, issue: IssueTimes
) -> ForecastBatch:
    """The past issues and their outcomes, to train on at one `issue`."""
    cutoff, per_day = int(issue.cutoff[0]), baseline.asof.per_day
    usable = usable_positions(baseline.asof, cutoff)
    start = usable[min(LAG_ONLY_DAYS * per_day, len(usable) // LAG_ONLY_PARTS)] + 1
    if schedule.settings.effort == "fast":
        start = max(start, usable[-FAST_DAYS * per_day :][0])
    past = schedule.training_issues(int(start), issue.time[0])
    past = past[past.first <= usable[-1]]
    past = past if len(past) else issue
    return ForecastBatch(
        baseline, schedule, past, past.targets(ROWS_PER_DAY), outcomes_as_of=cutoff
    )


def batch_with_outcomes(
    baseline: BaselineComponents,
    schedule: IssueSchedule,
    issues: IssueTimes,
    trained_until: int,
    most: int | None = None,
) -> ForecastBatch:
    """The batch to forecast. Its `new_outcomes` are the scheduled issues whose targets, from
    position `trained_until` on, are observed by `issues`; each is read as it first arrived."""
    batch = ForecastBatch(baseline, schedule, issues, issues.targets(most))
    reach = (schedule.reach_days + 1) * baseline.asof.per_day
    past = schedule.training_issues(trained_until - reach, issues.time[-1])
    past = past[(past.stop > trained_until) & (past.first < batch.last_observed.max())]
    past = past if len(past) else issues[-1:]
    targets = past.targets(ROWS_PER_DAY)
    arrival = np.searchsorted(np.maximum.accumulate(batch.last_observed), targets, "right")
    outcomes_as_of = np.where(targets >= trained_until, np.r_[issues.cutoff, 0][arrival], 0)
    new_outcomes = ForecastBatch(baseline, schedule, past, targets, outcomes_as_of)
    return replace(batch, new_outcomes=new_outcomes)
