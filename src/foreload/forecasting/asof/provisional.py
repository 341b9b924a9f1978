"""Provisional readings: how far the newest ones are usually revised, by their age.

This is the actuary's chain ladder. Each delivery shows by what share the readings of each age
changed. A reading's correction is the product of the changes that are still to come.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.series import LoadSeries

# Ages, in hours from the end of the readings, at which a new band begins.
BANDS = np.array([0, 1, 2, 3, 6, 12, *range(24, 36 * 24, 24)])
# The usual change is the median of so many deliveries. Fewer adapts sooner, and to chance too.
KEPT_DELIVERIES, LEAST_DELIVERIES = 9, 4
AGREEMENT = 0.7  # The share of them that must have moved a band the same way.
LARGEST_CHANGE = 0.9  # As a share. A larger one replaces a reading rather than revises it.


@dataclass(frozen=True, eq=False)
class Revisions:
    """The last deliveries that brought new readings, oldest first."""

    advances: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """By how many intervals each took the readings further."""
    changes: Floats = field(default_factory=lambda: np.empty((0, len(BANDS) - 1)))
    """Deliveries × bands: the share by which the readings of that age then changed."""

    def after(self, old: LoadSeries, new: LoadSeries) -> "Revisions":
        """With the delivery that turned `old` into `new`, which begins at the same time."""
        advance, advances, changes = new.end - old.end, self.advances, self.changes
        if advance < 0 or (not advance and not len(advances)):
            return self
        # Revisions that come apart from new readings belong to the delivery before them.
        end = old.end - (0 if advance else int(advances[-1]))
        band = _bands(old, end)
        before, after = (series.measured[:end][::-1][: len(band)] for series in (old, new))
        known = ~np.isnan(before + after) & (np.abs(after - before) <= np.abs(before) * 10)
        moved, sizes = [
            np.bincount(band[known], (before * values)[known], len(BANDS) - 1)
            for values in (after - before, before)
        ]
        change = np.divide(moved, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        if not advance:
            return replace(self, changes=np.r_[changes[:-1], [changes[-1] + change]])
        kept = slice(-KEPT_DELIVERIES, None)
        return Revisions(np.r_[advances, advance][kept], np.r_[changes, [change]][kept])

    def factors(self, series: LoadSeries) -> Floats:
        """What the last readings are expected to be multiplied by, newest first."""
        if len(self.advances) < LEAST_DELIVERIES or not self.changes.any():
            return np.empty(0)
        usual = np.median(self.changes, axis=0).clip(-LARGEST_CHANGE)
        agreed = (self.changes * usual > 0).mean(axis=0) >= AGREEMENT
        logs = np.log1p(usual * agreed)[_bands(series, series.end)]
        advance = int(np.median(self.advances))
        turns = np.r_[logs, np.zeros(-len(logs) % advance)].reshape(-1, advance)
        to_come = np.cumsum(turns[::-1], axis=0)[::-1].ravel()
        return np.exp(np.trim_zeros(to_come, "b"))

    def corrected(self, series: LoadSeries) -> LoadSeries:
        """`series` with its last readings as they are expected to end up."""
        factors = self.factors(series)
        if not len(factors):
            return series
        readings = series.readings.copy()
        readings[series.end - len(factors) : series.end] *= factors[::-1]
        return replace(series, readings=readings)


def _bands(series: LoadSeries, end: int) -> Ints:
    """The band of each of the readings before position `end` that has one, newest first."""
    hours = series.grid.step.minutes / 60
    ages = np.arange(min(max(end, 0), int(np.ceil(BANDS[-1] / hours)))) * hours
    return np.searchsorted(BANDS, ages, "right") - 1
