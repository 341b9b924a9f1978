"""What every forecasting method offers, and the steps that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import pandas as pd

from foreload.data.series import LoadSeries
from foreload.forecasting.baseline.model import BaselineModel
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.methods.versions import Versions
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note


class Method(ABC):
    """Holds all that is learned about one series. It can be rebuilt from the readings.

    Callers use only what is declared here. The defaults suit a method without experts.
    """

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
    def needs_scipy(self) -> bool:
        """Whether SciPy is loaded while it runs, and so must have its threads limited too."""
        return True

    @property
    def training_seconds(self) -> Mapping[str, float]:
        """For each expert, the time that it was trained for in this process."""
        return {}

    def is_stale(self, series: LoadSeries, now: pd.Timestamp) -> bool:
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


def late_readings(count: int) -> Note:
    text = f"The last {count} reading(s) are missing or unusable."
    return Note("late-readings", text, "warning", readings=count)
