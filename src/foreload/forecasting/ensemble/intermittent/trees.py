"""The size of coming bursts, learned by trees from the clock, recent use and the drivers' ramps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.errors import UnsuitableError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.results.distribution import GRID_LEVELS
from foreload.learners import boosting

# A target is intermittent if a quarter of its readings lie below this share of their mean, and
# they differ from those of a week before by more than the second share.
QUIET_SHARE, ERRATIC_SHARE = 0.3, 0.6
LEAST_DAYS = 28  # On fewer, a quiet spell could pass for intermittence.
HALF_LIFE_DAYS = 365  # Long, since bursts are rare and each is worth keeping.
# The load at the same time of day is averaged over the last so many days, and over the second.
LATEST_DAYS, RECENT_DAYS = 8, 28
MOST_DRIVERS, MOST_ROWS, TREES = 6, 20_000, 150  # These bound the time of a fit.
# Large leaves and random splits, as a single burst must not make a leaf.
BOOSTING: dict[str, Any] = {
    "objective": "poisson",
    "num_leaves": 15,
    "min_data_in_leaf": 100,
    "extra_trees": True,
    "max_bin": 63,
}
# The trees learn the mean of the load to this power: higher attends more to the large bursts.
POWER = 1.5
# Rows of like size that show a distribution's shape, and the most such groups.
GROUP_ROWS, MOST_GROUPS = 300, 10


def is_intermittent(asof: AsOfData, usable: Ints) -> bool:
    """Judged on the readings at the `usable` positions."""
    load, week = asof.readings[usable], 7 * asof.per_day
    if len(load) < max(LEAST_DAYS * asof.per_day, 2 * GROUP_ROWS) or load.min() < 0:
        return False
    change = np.abs(load[week:] - load[:-week]).mean()
    is_quiet = np.quantile(load, 0.25) < QUIET_SHARE * load.mean()
    return bool(is_quiet and change > ERRATIC_SHARE * load.mean())


@dataclass(frozen=True, eq=False)
class BurstTrees:
    """Trees give a size; `shapes` (sizes × levels) are the load's quantiles over that size."""

    drivers: tuple[str, ...]
    trees: str
    sizes: Floats
    shapes: Floats

    @classmethod
    def fit(cls, past: ForecastBatch) -> "BurstTrees | None":
        """From a training batch. None if it has too few outcomes, or LightGBM cannot run."""
        asof, cutoff = past.asof, int(np.max(past.outcomes_as_of))
        used = [term.name for term in past.baseline.model.inputs]
        known = [name for name in asof.known if name not in asof.series.categories]
        drivers = tuple(sorted(known, key=lambda name: name not in used)[:MOST_DRIVERS])
        load = np.where(past.wanted, asof.load(past.targets, cutoff), np.nan).ravel()
        rows = np.flatnonzero(~np.isnan(load))[-MOST_ROWS:]
        if len(rows) < GROUP_ROWS or not load[rows].any():
            return None
        table, load = _table(past, drivers, slice(None), cutoff)[rows], load[rows]
        weights = 0.5 ** ((cutoff - past.targets.ravel()[rows]) / asof.per_day / HALF_LIFE_DAYS)
        target, seed = (load / load.mean()) ** POWER, asof.settings.seed
        try:
            trees = boosting.train(table, target, TREES, seed, weights, **BOOSTING)
        except UnsuitableError:
            return None
        sizes = _sizes(trees, table)
        groups = np.array_split(np.argsort(sizes), min(len(rows) // GROUP_ROWS, MOST_GROUPS))
        shapes = [np.quantile(load[own] / sizes[own], GRID_LEVELS) for own in groups]
        return cls(drivers, trees, np.array([sizes[g].mean() for g in groups]), np.array(shapes))

    def quantile_grid(self, batch: ForecastBatch, issue: int) -> Floats:
        """Leads × `GRID_LEVELS` for one issue of the batch."""
        sizes = _sizes(self.trees, _table(batch, self.drivers, slice(issue, issue + 1)))
        return np.column_stack([sizes * np.interp(sizes, self.sizes, own) for own in self.shapes.T])


def _sizes(trees: str, table: Floats) -> Floats:
    return boosting.predict(trees, table) ** (1 / POWER)


def _table(
    batch: ForecastBatch, drivers: tuple[str, ...], chosen: slice, hindsight: int = 0
) -> Floats:
    """A row for each target of the `chosen` issues, with only what its issue knew."""
    asof, issues, targets = batch.asof, batch.issues[chosen], batch.targets[chosen]
    clock, ends, cutoffs = asof.clock, batch.last_observed[chosen], issues.cutoff[:, None, None]
    newest = clock.day(ends - 1)[:, None, None] - np.arange(RECENT_DAYS)
    same_time = asof.load(clock.at(newest, clock.slot(targets)[..., None]), cutoffs)
    latest = asof.load(ends[:, None, None] - 1 - np.arange(7 * asof.per_day), cutoffs)
    columns: list[np.ndarray] = [clock.slot(targets), weekdays(clock.days)[clock.day(targets)]]
    spans = same_time[..., :LATEST_DAYS], same_time, latest[..., : asof.per_day], latest
    columns += map(_mean, spans)
    for name in drivers:
        before, now, after = (
            asof.driver(name, targets + step, issues, hindsight)[0] for step in (-1, 0, 1)
        )
        columns += [now, now - before, after - now]
    return np.stack(np.broadcast_arrays(*columns), -1, dtype=np.float32).reshape(targets.size, -1)


def _mean(load: Floats) -> Floats:
    """Over the last axis; NaN where there is no reading."""
    with np.errstate(invalid="ignore"):
        return np.nansum(load, axis=-1) / (~np.isnan(load)).sum(axis=-1)
