"""A weather driver's usual course through the day and the year."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.learners.ridge import solve_ridge

# Ridge penalties, in days, on the yearly and the half-yearly wave: lower follows seasons from a
# shorter history, and mistakes more spells of weather for them.
MEAN_DOUBT_DAYS, SIZE_DOUBT_DAYS = (2.0, 40.0), (60.0, 120.0)
LEAST_SIZE = 0.3  # Of the average size; no season is taken to be calmer.


@dataclass(frozen=True, eq=False)
class Normals:
    """For each position, the usual value and the relative size of departures from it."""

    mean: Floats
    size: Floats

    @classmethod
    def fit(cls, asof: AsOfData, values: Floats, seen: Bools) -> "Normals":
        """Yearly waves for each time of day, through the `values` of wholly `seen` days."""
        clock, normals = asof.clock, cls(np.zeros(asof.stop), np.ones(asof.stop))
        positions = clock.whole_days(np.arange(len(clock.days)))
        present = seen.take(positions, mode="clip") & (positions >= asof.origin)
        whole = np.flatnonzero(present.all(axis=1))
        if not len(whole):
            return normals
        table = values.take(positions, mode="clip")
        mean = _waves(clock.days, table, whole, MEAN_DOUBT_DAYS)
        apart = np.abs(table - mean).mean(axis=1) + 1e-9
        size = _waves(clock.days, apart / apart[whole].mean(), whole, SIZE_DOUBT_DAYS)
        span = np.arange(asof.origin, asof.stop)
        day = np.minimum(middle_day(asof, span), len(clock.days) - 1)
        normals.mean[span] = mean[day, clock.slot(span)]
        normals.size[span] = np.maximum(size, LEAST_SIZE)[day]
        return normals

    def moved(self, values: Floats, source: Ints, target: Ints) -> Floats:
        """The `values` at `source`, had they lain as far from the usual at `target`."""
        return self.mean[target] + self.size[target] * ((values - self.mean) / self.size)[source]


def middle_day(asof: AsOfData, positions: Ints) -> Ints:
    """The clock's day of each position; for a week or a month, its middle one."""
    half = asof.series.grid.step.minutes // (2 * MINUTES_PER_DAY)
    return asof.clock.day(positions) + half


def _waves(days: Ints, values: Floats, seen: Ints, penalties: tuple[float, ...]) -> Floats:
    """A ridge fit of a constant and yearly harmonics to the `seen` rows, for all `days`."""
    angles = 2 * np.pi / YEAR_DAYS * np.outer(days, np.arange(1, len(penalties) + 1))
    terms = np.column_stack([np.ones(len(days)), np.sin(angles), np.cos(angles)])
    gram, moments = terms[seen].T @ terms[seen], values[seen].T @ terms[seen]
    return terms @ solve_ridge(gram, moments, [0, *penalties, *penalties]).T
