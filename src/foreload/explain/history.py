"""A model's past as it was known at one time: what every explanation starts from."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.errors import UnsuitableError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel, Time

MOST_DAYS = 1830
# Running means of the drivers have forgotten their start after this long.
RUN_IN_DAYS = 21
LEAST_STRUCTURE_DAYS = 14


class History:
    """The last `days` of a model's readings that were known at `now`, without faulty ones.

    The model's events are taken out, as they are for forecasting.
    `now` defaults to the latest issue time. Tables have a row for each of `self.days`.
    """

    def __init__(self, model: SeriesModel, days: int = MOST_DAYS, now: Time = None) -> None:
        self.model, self.grid = model, model.series.grid
        self.series = model.adjustments.removed(model.series)
        if self.grid.step.minutes > MINUTES_PER_DAY:
            raise UnsuitableError("it needs daily or finer readings")
        self.issue = _issue(model, now)
        self.cutoff, per_day = int(self.issue.cutoff[0]), self.grid.step.per_day
        present = np.flatnonzero(~np.isnan(self.series.measured[: max(self.cutoff, 0)]))
        if not len(present):
            raise UnsuitableError("there are no readings before the issue time")
        self.end = int(present[-1]) + 1
        self.start = max(int(present[0]), self.end - days * per_day)
        origin, stop = self.start - RUN_IN_DAYS * per_day, int(self.issue.stop[0]) + 2 * per_day
        self.asof = AsOfData(self.series, model.settings, model.known, origin, stop)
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

    def load(self, positions: Ints) -> Floats:
        """The readings; NaN where there is no sound one."""
        return self.asof.load(positions, self.cutoff)

    def driver(self, name: str, positions: Ints) -> Floats:
        """A driver's observed values; NaN where there is no sound one."""
        values, real = self.asof.observed(name)
        return np.where(real & (np.arange(len(real)) < self.cutoff), values, np.nan).take(
            positions, mode="clip"
        )

    @cached_property
    def own_structure(self) -> BaselineModel | None:
        """The model of weather and calendar behind the forecast, if its method has one."""
        latest = self.model.latest
        if (
            latest is None or self.cutoff < latest.cutoff
        ):  # It would have learned from later readings.
            return None
        return self.model.learned().baseline_model

    @cached_property
    def baseline(self) -> BaselineComponents:
        """The forecast's own structure over these days, or else one fitted to them."""
        structure = self.own_structure
        if structure is None:
            self.require_days(LEAST_STRUCTURE_DAYS)
            quick = AsOfData(
                self.series,
                replace(self.model.settings, effort="fast"),
                self.model.known,
                self.asof.origin,
                self.asof.stop,
            )
            structure = fit_baseline(quick, self.start, self.cutoff)
        return BaselineComponents(structure, self.asof)

    @cached_property
    def batch(self) -> ForecastBatch:
        """The issue at `now`."""
        return ForecastBatch(self.baseline, self.model.schedule, self.issue, self.issue.targets())

    def require_days(self, least: int) -> None:
        """Raise `UnsuitableError` unless so many days have readings."""
        count = int((~np.isnan(self.load(self.positions))).any(axis=1).sum())
        if count < least:
            raise UnsuitableError(f"it needs {least} days of readings, and there are {count}")


Subject = Forecaster | SeriesModel | History


def history_of(subject: Subject, days: int = MOST_DAYS, now: Time = None) -> History:
    """The history of one series' model, or of a forecaster's only series."""
    if isinstance(subject, History):
        return subject
    return History(subject[None] if isinstance(subject, Forecaster) else subject, days, now)


def trailing(table: Floats, rows: int, least: int, statistic: str = "median") -> Floats:
    """For each row and column, a statistic of the `rows` before it, if `least` have a value."""
    window = pd.DataFrame(table).rolling(rows, min_periods=least)
    return getattr(window, statistic)().shift().to_numpy().reshape(table.shape)


def _issue(model: SeriesModel, now: Time) -> IssueTimes:
    if now is None:
        return model.latest_issue()
    return model.schedule.issues(pd.DatetimeIndex([model.series.grid.instant(now)]))
