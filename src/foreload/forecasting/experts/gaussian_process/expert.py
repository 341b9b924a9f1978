"""The Gaussian process as an expert."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload import serialization
from foreload.arrays import Floats
from foreload.forecasting.experts.base import LEAST_DAYS, training_rows
from foreload.forecasting.experts.gaussian_process.posterior_mean import PosteriorMean
from foreload.forecasting.experts.gaussian_process.residual_filter import WINDOW_DAYS, outlook
from foreload.forecasting.experts.recursive_ridge import AdaptiveLinear
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.lags import (
    DAY_HOURS,
    READING_HOURS,
    RECENT_HOURS,
    fading_with_lead,
    unlike_last_day,
)
from foreload.forecasting.numerics.circular import circular_mean
from foreload.forecasting.numerics.ridge import Levels

# The regression on surprises is small, and starts from the last so many days or issues.
TRAINING_DAYS, TRAINING_ISSUES = 365, 1500
# Departures and surprises are also given as means over so many hours on either side.
DEPARTURE_HOURS, SURPRISE_HOURS = 1, 2


@dataclass
class GaussianProcess(AdaptiveLinear):
    """Each time of day is a process over the days, with a lasting pattern and passing departures.

    It learns the gross load, before any solar or wind.
    What the latest surprises at other times of day add is learned by the adaptive regression.
    """

    memory: float = 0.999
    levels: Levels = ((np.inf, 10), (2.0, 80))
    update_days: float = 7.0

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, LEAST_DAYS)
        self.pattern_ = PosteriorMean.fit(batch.latest, rng)
        super().fit(batch.last(TRAINING_DAYS, TRAINING_ISSUES), rng)

    def state(self) -> dict[str, Any]:
        return (super().state() or {}) | {"pattern_": serialization.dump(self.pattern_)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state | {"pattern_": serialization.build(PosteriorMean, state["pattern_"])})

    def inputs(self, batch: ForecastBatch) -> tuple[Floats, list[Floats]]:
        clock, ahead = batch.clock, outlook(self.pattern_, batch)
        day, slot = clock.day(batch.targets), clock.slot(batch.targets)
        at_targets = np.arange(len(day))[:, None], day - day[:, :1], slot
        departure = ahead.coming_departures[at_targets]
        smoothed = _around(ahead.coming_departures, DEPARTURE_HOURS)[at_targets]
        columns = [smoothed - departure, *_surprises(batch, ahead.past_surprises)]
        generated = batch.generated.total / batch.baseline.model.scale.spread
        return ahead.coming_pattern[at_targets] + departure - generated, [
            *np.broadcast_arrays(*columns)
        ]


def _surprises(batch: ForecastBatch, surprises: Floats) -> list[Floats]:
    """The one-step errors of the last hours and days, and last at each target's time of day."""
    clock = batch.clock
    slots, last = np.arange(clock.slots), clock.slot(batch.last_observed[:, None] - 1)
    days = WINDOW_DAYS - 1 - (slots > last)[:, None] - np.arange(7)[:, None]
    latest, before, *earlier = np.take_along_axis(surprises, days, axis=1).swapaxes(0, 1)
    age = clock.slot_ages(batch.last_observed)

    def mean(values: Floats, hours: float) -> Floats:
        return np.average(values, axis=1, weights=np.exp(-age / hours), keepdims=True)

    reading, hours = mean(latest, READING_HOURS), mean(latest, RECENT_HOURS)
    slot = clock.slot(batch.targets)
    return [
        reading,
        *fading_with_lead(batch, reading).values(),
        hours,
        hours * unlike_last_day(batch),
        mean(latest, DAY_HOURS),
        mean(before, RECENT_HOURS),
        mean(before, DAY_HOURS),
        mean(np.mean(earlier, axis=0), DAY_HOURS),
        np.take_along_axis(latest, slot, axis=1),
        np.take_along_axis(_around(latest, SURPRISE_HOURS), slot, axis=1),
    ]


def _around(by_slot: Floats, hours: int) -> Floats:
    """The mean over the slots within so many hours."""
    return circular_mean(by_slot, max(1, by_slot.shape[-1] * hours // 24))
