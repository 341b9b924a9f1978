"""What the short-range experts learn from: the past at a fit, and the lessons that follow it."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Ints
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.schedule import ROWS_PER_DAY, Issues, Routine
from foreload.forecasting.structure import Baseline
from foreload.forecasting.view import View

# The history learned from: so many days, fewer on a fine grid, yet enough to see each season twice.
HISTORY_DAYS, HISTORY_READINGS, LEAST_HISTORY_DAYS = 1830, 110_000, 750
# Fast effort teaches its expert only so many days.
FAST_DAYS = 370


def history_steps(per_day: int) -> int:
    return per_day * int(np.clip(HISTORY_READINGS // per_day, LEAST_HISTORY_DAYS, HISTORY_DAYS))


def usable_positions(knowledge: Knowledge, cut: int) -> Ints:
    """Those of the readings to learn from at `cut`."""
    span = np.arange(knowledge.origin, cut)
    usable = span[~np.isnan(knowledge.load(span, cut))]
    return usable[usable > usable.max(initial=0) - history_steps(knowledge.per_day)]


def training_view(baseline: Baseline, routine: Routine, issue: Issues) -> View:
    """The view to learn from at one issue."""
    cut, per_day = int(issue.cut[0]), baseline.knowledge.per_day
    usable = usable_positions(baseline.knowledge, cut)
    start = usable[min(7 * per_day, len(usable) // 8)] + 1
    if routine.settings.effort == "fast":
        start = max(start, usable[-FAST_DAYS * per_day :][0])
    past = routine.rehearsals(int(start), issue.time[0])
    past = past[past.first <= usable[-1]]
    past = past if len(past) else issue
    return View(baseline, routine, past, past.targets(ROWS_PER_DAY), judged_at=cut)


def view_with_lesson(
    baseline: Baseline, routine: Routine, issues: Issues, taught: int, most: int | None = None
) -> View:
    """The view to forecast, with its lesson: routine forecasts of the readings from position
    `taught` on that arrive by `issues`, each judged on arrival."""
    view = View(baseline, routine, issues, issues.targets(most))
    reach = (routine.reach_days + 1) * baseline.knowledge.per_day
    past = routine.rehearsals(taught - reach, issues.time[-1])
    past = past[(past.stop > taught) & (past.first < view.edges.max())]
    past = past if len(past) else issues[-1:]
    targets = past.targets(ROWS_PER_DAY)
    arrival = np.searchsorted(np.maximum.accumulate(view.edges), targets, "right")
    judged_at = np.where(targets >= taught, np.r_[issues.cut, 0][arrival], 0)
    return replace(view, lesson=View(baseline, routine, past, targets, judged_at))
