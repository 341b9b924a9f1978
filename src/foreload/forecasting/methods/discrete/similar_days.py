"""What similar past days say of the coming levels, and the other inputs of the classifier."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.rest_days import is_usual_rest_day
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.numerics.extrapolation import unfamiliarity

VOTING_DAYS = 91  # More reach into another season, and cost time in every row.
# Three votes of the same time on past days. For each: the memory in days, how fast a day's weight
# falls as its main driver differs, and the weight of a day of another kind.
VOTES = ((5.0, 0.0, 0.1), (20.0, 5.0, 0.2), (60.0, 10.0, 1.0))
# A difference in the ramp counts this many times one in the value.
RAMP_WEIGHT = 3.0
LAG_DAYS = (1, 2, 3, 7, 14)  # The classifier also sees the load so many days before.
SUNDAY = 6


@dataclass(frozen=True, eq=False)
class Rows:
    """Issues × leads on the first two axes."""

    table: Floats  # × features.
    vote: Floats  # × levels: the votes' mean, a forecast in itself.
    naive: Floats  # The reading of the latest same weekday.
    unfamiliarity: Floats


def level_of(load: Floats, support: Floats) -> Ints:
    """The index of each reading's level; -1 for a missing reading or a stray value."""
    index = np.minimum(np.searchsorted(support, load), len(support) - 1)
    return np.where(support[index] == load, index, -1)


def level_rows(
    asof: AsOfData,
    inputs: tuple[DriverTerm, ...],
    support: Floats,
    issues: IssueTimes,
    targets: Ints,
    hindsight: int = 0,
) -> Rows:
    """Each row holds only what its issue knew; `hindsight` is as in `AsOfData.driver`."""
    clock, cutoffs = asof.clock, issues.cutoff[:, None, None]
    back = np.arange(1, VOTING_DAYS + 1)
    earlier = clock.days_before(targets[..., None], back)
    load = asof.load(earlier, cutoffs)
    levels, ends = level_of(load, support), asof.last_observed(issues.cutoff)[:, None]
    weekday = np.where(asof.holidays == 1, SUNDAY, weekdays(clock.days))
    kind = np.where(asof.special_days, SUNDAY, weekday)
    kind *= is_usual_rest_day(kind)  # Working days are all alike, and each rest day is a kind.
    alike = kind[clock.day(earlier)] == kind[clock.day(targets)][..., None]
    columns = [clock.slot(targets), weekday[clock.day(targets)], targets - ends]
    columns += [asof.load(ends - 1, issues.cutoff[:, None])]
    columns += [load[..., days - 1] for days in LAG_DAYS]

    distance, outside = np.zeros(earlier.shape, np.float32), np.zeros(targets.shape)
    for rank, term in enumerate(inputs):
        around = [term.seen(asof, targets + k, issues, hindsight)[0] for k in (-2, -1, 0, 1)]
        coming = _with_ramps(*around[1:])
        columns += [*coming, around[1] - around[0]]
        outside += unfamiliarity(around[2], term.low, term.high)
        if rank == 0:
            values = term.observed(asof)[0].astype(np.float32)
            then = [
                values.take(np.minimum(earlier + k, cutoffs - 1), mode="clip") for k in (-1, 0, 1)
            ]
            for own, past in zip(coming, _with_ramps(*then), strict=True):
                distance += (own[..., None] - past) ** 2

    votes = [_vote(levels, len(support), alike, np.sqrt(distance), *rule) for rule in VOTES]
    columns += [vote @ np.arange(len(support)) for vote in votes]
    table = np.concatenate([np.stack(np.broadcast_arrays(*columns), -1), *votes], -1)
    weekly = load[..., 6::7]
    naive = np.take_along_axis(weekly, np.isnan(weekly).argmin(axis=-1)[..., None], -1)[..., 0]
    return Rows(table.astype(np.float32), np.mean(votes, axis=0), naive, outside)


def _with_ramps(before: Floats, now: Floats, after: Floats) -> list[Floats]:
    """A driver's value with its ramps into and out of the interval, on comparable scales."""
    return [now, RAMP_WEIGHT * (now - before), RAMP_WEIGHT * (after - now)]


def _vote(
    levels: Ints,
    count: int,
    alike: Bools,
    distance: Floats,
    days: float,
    sharpness: float,
    unlike: float,
) -> Floats:
    age = np.arange(VOTING_DAYS, dtype=np.float32)
    strength = np.where(levels >= 0, -age / days - sharpness * distance, -1e6)
    weights = np.exp(strength - strength.max(axis=-1, keepdims=True)) * np.where(alike, 1, unlike)
    totals = np.stack([(weights * (levels == n)).sum(axis=-1) for n in range(count)], -1) + 1e-9
    return totals / totals.sum(axis=-1, keepdims=True)
