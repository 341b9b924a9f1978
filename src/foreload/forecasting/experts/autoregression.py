"""A seasonal autoregression on the load itself, for series without weather.

Without drivers the baseline's seasons hold the weather of past years. In training it therefore
looks better than it will be, and the experts that correct it learn to fall back on it too soon.
This one takes only the effect of weekdays and holidays from it.
"""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.experts.recursive_ridge import AdaptiveLinear
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.lags import (
    DAY_HOURS,
    LOOKBACK_DAYS,
    READING_HOURS,
    RECENT_HOURS,
    RecentDays,
)
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.forecasting.numerics.ridge import Levels

# The sizes of the second yearly wave and of the calendar's effect: smaller shrinks them more.
WAVE_WEIGHT, CALENDAR_WEIGHT = 0.7, 0.5


@dataclass
class Autoregression(AdaptiveLinear):
    """Corrects the last week's mean at each time of day, by the latest days and the season."""

    memory: float = 0.999
    levels: Levels = ((np.inf, 0.06), (1.0, 0.4))
    update_days: float = 7.0

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        if batch.drivers or not batch.baseline.model.calendar.has_seasons:
            raise UnsuitableError("it needs a year of readings and no drivers", code="not-needed")
        super().fit(batch, rng)

    def inputs(self, batch: ForecastBatch) -> tuple[Floats, list[Floats]]:
        clock, blocks = batch.clock, row_blocks(len(batch.issues), LOOKBACK_DAYS * batch.per_day)
        week, *lags = np.concatenate([_lags(batch.take(issues)) for issues in blocks], axis=1)
        day, slot = clock.day(batch.targets), clock.slot(batch.targets)
        calendar, year = batch.baseline.day_effect[day, slot], 2 * np.pi / YEAR_DAYS * clock.days
        waves = [wave(year)[day] for wave in (np.sin, np.cos)]
        return week + calendar, [
            *lags,
            week - batch.baseline.model.profile[slot],
            np.ones_like(week),
            CALENDAR_WEIGHT * calendar,
            *waves,
            *(WAVE_WEIGHT * wave(2 * year)[day] for wave in (np.sin, np.cos)),
            # A hot spell shows by day and a cold one by night, and they last differently.
            *(WAVE_WEIGHT * wave * lag for lag in lags[:3] for wave in waves),
        ]


def _lags(batch: ForecastBatch) -> Floats:
    """Columns × issues × leads: the last week's mean at each target's time of day, and then
    departures from it, the latest first. All are without the effect of the kind of day."""
    clock, past = batch.clock, RecentDays(batch)
    days = past.residuals + batch.baseline.usual[clock.day(past.positions), np.arange(clock.slots)]
    issue, slot = np.arange(len(days))[:, None], clock.slot(batch.targets)
    week, age = days[:, :7].mean(axis=1), clock.slot_ages(batch.last_observed)
    own, apart = week[issue, slot], days - week[:, None]
    latest = [
        np.average(apart[:, 0], axis=1, weights=np.exp(-age / hours), keepdims=True)
        for hours in (RECENT_HOURS, DAY_HOURS, READING_HOURS)
    ]
    columns = [own, apart[:, 0][issue, slot], *latest, apart[:, 1][issue, slot]]
    columns += [apart[:, :count].mean(axis=1)[issue, slot] for count in (14, LOOKBACK_DAYS)]
    columns += [apart.mean(axis=(1, 2))[:, None], own - week.mean(axis=1, keepdims=True)]
    return np.array(np.broadcast_arrays(*columns), np.float32)
