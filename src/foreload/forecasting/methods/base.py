"""What every forecasting method offers, and the steps that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import Change
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.baseline.model import BaselineModel
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.methods.versions import Versions
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.distribution import mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note


@dataclass(frozen=True)
class RefitPolicy:
    """A refit is due once the history has grown by the share `growth`, within limits in days."""

    growth: float
    most_days: float = inf
    least_days: int = 0

    def due(self, cutoff: int, readings: int, per_day: int) -> int:
        """The cutoff at which to renew a fit that was made at `cutoff` from so many `readings`."""
        wait = max(int(self.growth * readings), self.least_days * per_day)
        return cutoff + int(min(wait, self.most_days * per_day))


class Method(ABC):
    """Holds all that is learned about one series. It can be rebuilt from the readings.

    Callers use only what is declared here. The defaults suit a method without experts.
    """

    # The days and the readings that it needs, and in words the history that a good forecast needs.
    least_history = 0, 0, ""

    def __init__(
        self,
        name: str,
        schedule: IssueSchedule,
        known: tuple[str, ...],
        regressors: Mapping[str, Any],
    ) -> None:
        self.name, self.schedule, self.known, self.regressors = name, schedule, known, regressors
        self.baseline_model: BaselineModel | None = None  # The fitted calendar and weather model.
        self.weights: dict[str, float] = {}  # Each expert's share in the latest blend.
        self.versions = Versions()
        self.record = IssuedForecasts()  # Forecasts issued earlier, which it may calibrate on.

    @abstractmethod
    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        """Forecast issues that are no earlier than the last, fitting whenever that is due."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What was learned, as a plain document."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave."""

    @property
    def experts(self) -> Mapping[str, Expert]:
        """The fitted experts by name."""
        return {}

    @property
    def training_seconds(self) -> Mapping[str, float]:
        """For each expert, the time that it was trained for in this process."""
        return {}

    def follow(self, step: Change) -> bool:
        """Move what was learned to the load's new level. If it cannot, it is learned afresh."""
        return False

    def is_stale(self, series: JudgedSeries, cutoff: int) -> bool:
        """Whether it has missed so many readings that it must be learned afresh."""
        return False

    def restore_version(self, number: int, cutoff: int) -> None:
        """Let one of `versions.kept` make the forecasts from position `cutoff` on."""
        raise KeyError(number)

    def out_of_sample(self) -> pd.DataFrame | None:
        """Past out-of-sample forecasts: `issued` (microseconds), `position`, `mean`, `q0.1`,
        `q0.5`, `q0.9` and a column for each expert or reference. None if it keeps none."""
        return None

    def in_climate(
        self, series: LoadSeries, issue: IssueTimes, climate: Case
    ) -> list[SeriesForecast]:
        """One issue in the usual climate and in another; none if it cannot vary the weather."""
        return []

    def require_history(self, issue: IssueTimes, usable: int) -> int:
        """Refuse fewer `usable` readings than `least_history` asks for, and return that count."""
        grid, (days, readings, good) = self.schedule.grid, self.least_history
        needed = max(days * MINUTES_PER_DAY // grid.step.minutes, readings)
        if usable < needed:
            raise ShortHistoryError(
                f"{self.name} has {usable} usable readings before the issue time, "
                f"{grid.shown(issue.time)[0]}. A forecast for {self.schedule.horizon} needs "
                f"{needed} ({needed * grid.step.minutes // MINUTES_PER_DAY} days), and a good one "
                f"{good}.",
                readings=usable,
                needed=needed,
            )
        return needed

    def _assemble(
        self,
        series: LoadSeries,
        issues: IssueTimes,
        index: int,
        quantile_grid: Floats,
        never_negative: bool,
        **details: Any,
    ) -> SeriesForecast:
        """The forecast of one of `issues`, within the load's bounds. `details` are its fields."""
        floor, ceiling = self.schedule.settings.bounds(never_negative)
        quantile_grid = np.clip(quantile_grid, floor, ceiling)
        return SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            issues.time[index],
            int(issues.cutoff[index]),
            int(issues.first[index]),
            mean_of(quantile_grid),
            quantile_grid,
            floor=floor if np.isfinite(floor) else None,
            ceiling=ceiling if np.isfinite(ceiling) else None,
            **details,
        )


def late_readings(count: int) -> Note:
    text = f"The last {count} reading(s) are missing or unusable."
    return Note("late-readings", text, "warning", readings=count)
