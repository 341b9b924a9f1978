"""Days as the Gaussian process sees them: a calendar, and the conditions in each part of one."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.baseline.calendar_terms import (
    REST_SEASON_TERMS,
    SEASON_TERMS,
    WEEKDAY_NAMES,
    YEAR_DAYS,
)
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.features.batch import ForecastBatch

# The slots within one part of the day share their conditions, and so one factorisation.
PARTS = 8
# The process learns these by itself, and more freely than any regression term.
_OWN_TERMS = ("level", "trend", *SEASON_TERMS, *REST_SEASON_TERMS)
# The kinds of day, each with a level of its own. They lead `Days.terms`.
_KINDS = (*WEEKDAY_NAMES, "holiday")


@dataclass(frozen=True, eq=False)
class Days:
    """Days in an array of any shape; `terms` has one more axis, for the calendar terms."""

    number: Floats  # Since 1970.
    working: Floats
    unusual: Floats
    terms: Floats

    @classmethod
    def of(cls, baseline: BaselineComponents, index: Ints) -> "Days":
        """For days as the baseline's clock counts them; one that it lacks is like its nearest."""
        names = list(baseline.day_columns)
        others = [name for name in names if name not in (*_KINDS, *_OWN_TERMS)]
        kept = [names.index(name) for name in (*_KINDS, *others)]
        return cls(
            (baseline.asof.clock.first_day + index).astype(np.float32),
            baseline.working.take(index, mode="clip"),
            baseline.unusual.take(index, mode="clip"),
            baseline.day_terms[:, kept].take(index, axis=0, mode="clip"),
        )

    @property
    def kinds(self) -> Floats:
        """Indicators of the weekday, or of a holiday."""
        return self.terms[..., : len(_KINDS)]

    @property
    def monday(self) -> Floats:
        """The `number` of the day on which each one's week began."""
        return self.number - weekdays(self.number.astype(np.int64)).astype(np.float32)

    def alike(self, others: "Days") -> Floats:
        """These × the others: 1 between two working days or two rest days, and 0 across."""
        return 1 - np.abs(self.working[..., None] - others.working[..., None, :])

    def __getitem__(self, chosen: Ints | slice) -> "Days":
        return Days(
            self.number[chosen], self.working[chosen], self.unusual[chosen], self.terms[chosen]
        )


def parts_of_day(slots: int) -> list[slice]:
    bounds = np.linspace(0, slots, min(PARTS, slots) + 1).round().astype(int).tolist()
    return [slice(*pair) for pair in pairwise(bounds)]


def observed_conditions(batch: ForecastBatch, index: Ints) -> Floats:
    """Days × parts of the day × conditions, for days that are over."""
    positions = batch.clock.whole_days(index)
    return _conditions(batch.baseline, index, _observed(batch, positions))


def foreseen_conditions(batch: ForecastBatch, index: Ints) -> Floats:
    """The same for issues × days, as each issue knew them."""
    positions, cutoffs = batch.clock.whole_days(index), batch.cutoffs[:, None, None]
    smoothed = _observed(batch, positions)
    if len(smoothed):
        ahead = batch.aimed_at(np.maximum(positions, cutoffs).reshape(len(index), -1)).smoothed
        smoothed = np.where(
            positions < cutoffs, smoothed, np.concatenate(ahead).reshape(smoothed.shape)
        )
    return _conditions(batch.baseline, index, smoothed)


def _observed(batch: ForecastBatch, positions: Ints) -> Floats:
    smoothed = [own.take(positions, axis=1, mode="clip") for own in batch.baseline.smoothed]
    return np.concatenate([np.empty((0, *positions.shape), np.float32), *smoothed])


def _conditions(baseline: BaselineComponents, index: Ints, smoothed: Floats) -> Floats:
    """From the drivers' moving averages × days × slots."""
    parts = parts_of_day(smoothed.shape[-1])
    columns = [*np.stack([smoothed[..., part].mean(axis=-1) for part in parts], axis=-1)]
    if columns and len(parts) > 1:  # How the main driver moves, and where it is heading.
        main, starts, ends = smoothed[0], [p.start for p in parts], [p.stop - 1 for p in parts]
        columns.append(main[..., ends] - main[..., starts])
        columns.append(np.concatenate([columns[0][..., 1:], main[..., -1:]], axis=-1))
    year = 2 * np.pi / YEAR_DAYS * (baseline.asof.clock.first_day + index).astype(np.float32)
    # A holiday's load depends on the days beside it, and theirs on the holiday.
    working = [baseline.working.take(index + later, mode="clip") for later in (-1, 0, 1)]
    unusual = [baseline.unusual.take(index + later, mode="clip") for later in (-1, 0)]
    for daily in (np.sin(year), np.cos(year), *working, *unusual):
        columns.append(np.repeat(daily[..., None], len(parts), axis=-1))
    return np.stack(columns, axis=-1)
