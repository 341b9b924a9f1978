"""Inputs that tell how widely a load may scatter: its recent readings, and the drivers' ramps."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.features.issue_data import IssueData

# The readings at the target's time of day, on so many days of its kind, are taken in rising order.
DAYS, RANKS = 28, np.array([0.1, 0.3, 0.5, 0.7, 0.9])
LATEST_DAYS = 8  # Their mean on all days is taken over the same span, and over this one.
MEDIAN_COLUMN = len(RANKS) // 2
MOST_RAMPED = 6  # More drivers cost time, and the further ones seldom matter.


def recent_readings(batch: IssueData) -> Floats:
    """Issues × leads × the `RANKS` and four means; NaN where there is no reading."""
    clock, targets, ends = batch.clock, batch.targets, batch.last_observed[:, None, None]
    days = clock.day(ends - 1) - np.arange(DAYS)
    same_time = batch.load(clock.at(days, clock.slot(targets)[..., None]))
    kind = batch.baseline.working.take(days, mode="clip") - batch.workday_weight(targets)[..., None]
    rising = np.sort(np.where(np.abs(kind) < 0.5, same_time, np.nan))
    counts = (~np.isnan(rising)).sum(axis=-1, keepdims=True)
    ranked = np.take_along_axis(rising, (RANKS * counts).astype(int), -1)
    stride = -(-batch.per_day // 96)
    week = batch.load(ends - 1 - np.arange(0, 7 * batch.per_day, stride))
    spans = same_time[..., :LATEST_DAYS], same_time, week[..., : batch.per_day // stride], week
    return np.dstack([ranked, *np.broadcast_arrays(*map(_mean, spans))])


def _mean(load: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(load, axis=-1) / (~np.isnan(load)).sum(axis=-1)


def ramped_drivers(batch: IssueData) -> list[str]:
    """The known drivers, those of the baseline first.

    One that leaves the mean alone may still move the spread, as ramps of wind move the reserve.
    """
    asof, used = batch.asof, [term.name for term in batch.drivers]
    known = [name for name in asof.known if name not in asof.series.categories]
    return sorted(known, key=lambda name: name not in used)[:MOST_RAMPED]


def ramps(batch: IssueData, drivers: list[str]) -> list[Floats]:
    """Each driver at the targets, and its change into and out of them."""
    hindsight = batch.outcomes_as_of if isinstance(batch.outcomes_as_of, int) else 0
    columns = []
    for name in drivers:
        before, now, after = (
            batch.asof.driver(name, batch.targets + step, batch.issues, hindsight)[0]
            for step in (-1, 0, 1)
        )
        columns += [now, now - before, after - now]
    return columns
