"""A model's past as it was known at one time: what every explanation starts from."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.errors import InputError, UnsuitableError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.evaluation.readings import Readings
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel, Time

MOST_DAYS = 1830  # Five years.
# Running means of the drivers have forgotten their start after this long.
RUN_IN_DAYS = 21
LEAST_BASELINE_DAYS = 14


class History(Readings):
    """The last `days` of readings known at `now`, which defaults to the latest issue time.

    They run from position `start` to `end`. Tables have a row for each of `self.days`. Loads are
    those that the model learns from: without the user's events, for one customer if there is a
    count, and at today's level unless they are wanted `with_steps`.
    """

    def __init__(
        self, model: SeriesModel, days: int = MOST_DAYS, now: Time = None, with_steps: bool = False
    ) -> None:
        grid, per_day = model.series.grid, model.series.grid.step.per_day
        if grid.step.minutes > MINUTES_PER_DAY:
            raise UnsuitableError("it needs daily or finer readings", code="step-too-long")
        times = None if now is None else pd.DatetimeIndex([grid.instant(now)])
        self.issue = model.latest_issue() if times is None else model.schedule.issues(times)
        super().__init__(model, int(self.issue.cutoff[0]), int(self.issue.stop[0]) + 2 * per_day)
        if with_steps:
            self.series = model.judged.with_real_load(self.cutoff)
        present = np.flatnonzero(~np.isnan(self.series.measured[: max(self.cutoff, 0)]))
        if not len(present):
            raise UnsuitableError("there are no readings before the issue time", code="no-readings")
        self.end = int(present[-1]) + 1
        self.start = max(int(present[0]), self.end - days * per_day)
        self.origin = self.start - RUN_IN_DAYS * per_day
        self.clock = self.asof.clock
        first, last = self.clock.day(np.array([self.start, self.end - 1]))
        self.days: Ints = np.arange(first, last + 1)  # Counted from the clock's first day.

    @property
    def dates(self) -> Ints:
        """The days, counted from 1970."""
        return self.clock.days[self.days]

    @cached_property
    def positions(self) -> Ints:
        """Days × slots."""
        return self.clock.whole_days(self.days)

    @cached_property
    def own_baseline(self) -> BaselineModel | None:
        """The model of weather and calendar behind the forecast, if its method has one."""
        if self.model.latest is None or self.cutoff < self.model.latest.cutoff:
            return None  # It would have learned from later readings.
        return self.model.learned().baseline_model

    @cached_property
    def baseline(self) -> BaselineComponents:
        """The forecast's own baseline over these days, or else one fitted to them."""
        if (fitted := self.own_baseline) is None:
            self.require_days(LEAST_BASELINE_DAYS)
            fast = replace(self.model.settings, effort="fast")
            data = AsOfData(self.series, fast, self.model.known, self.origin, self.stop)
            fitted = fit_baseline(data, self.start, self.cutoff)
        return BaselineComponents(fitted, self.asof)

    @property
    def drivers_used(self) -> set[str]:
        model = self.baseline.model
        return {name for term in (*model.inputs, *model.past_covariates) for name in term.weights}

    @cached_property
    def batch(self) -> ForecastBatch:
        """The forecast issued at `now`."""
        return ForecastBatch(self.baseline, self.model.schedule, self.issue, self.issue.targets())

    @cached_property
    def customers(self) -> float:
        """The latest count of the column `per`, or 1 without one."""
        counts = self.model.adjustments.counts
        return 1.0 if counts is None else float(counts[self.end - 1])

    def as_metered(self, loads: Floats, positions: Ints) -> Floats:
        """Loads at some positions, as the meter would have read them then."""
        factor, addition, _ = self.model.adjustments.at(positions)
        return self.series.as_it_was(loads, positions) * factor + addition

    def weighted(self, weights: dict[str, float], positions: Ints) -> Floats:
        """A weighted mean of drivers, such as weather stations."""
        return np.asarray(sum(w * self.driver(name, positions) for name, w in weights.items()))

    def require_days(self, least: int) -> None:
        """Raise `UnsuitableError` unless so many days have readings."""
        count = int((~np.isnan(self.load(self.positions))).any(axis=1).sum())
        if count < least:
            message = f"it needs {least} days of readings, and there are {count}"
            raise UnsuitableError(message, code="short-history", needed=least, days=count)


Subject = Forecaster | SeriesModel | History


def history_of(subject: Subject, days: int = MOST_DAYS, now: Time = None) -> History:
    """The history of one series' model, or of a forecaster's only series."""
    if isinstance(subject, History):
        return subject
    if not isinstance(subject, Forecaster | SeriesModel):
        raise InputError(f"Give the fitted Forecaster, not a {type(subject).__name__}.")
    return History(subject[None] if isinstance(subject, Forecaster) else subject, days, now)


def trailing(table: Floats, rows: int, least: int, statistic: str = "median") -> Floats:
    """For each row and column, a statistic of the `rows` before it, if `least` have a value."""
    window = pd.DataFrame(table).rolling(rows, min_periods=least)
    return getattr(window, statistic)().shift().to_numpy().reshape(table.shape)
