"""The ways of turning a series into forecasts, and which one suits a job."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import pandas as pd

from foreload.data.series import LoadSeries
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.methods.discrete.method import DiscreteLevels
from foreload.forecasting.methods.long_range.method import LongRange
from foreload.forecasting.methods.short_range.method import ShortRange
from foreload.forecasting.results.series_forecast import SeriesForecast


class Method(Protocol):
    """Holds all that is learned about one series. It can be rebuilt from the readings."""

    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        """Forecast issues that are no earlier than the last, fitting whenever that is due."""

    def out_of_sample(self) -> pd.DataFrame | None:
        """Past out-of-sample forecasts: `issued` (microseconds), `position`, `mean`, `q0.1`,
        `q0.5`, `q0.9` and a column for each expert or reference. None if it keeps none."""

    def state(self) -> dict[str, Any]: ...

    def restore(self, state: dict[str, Any]) -> None: ...


# Each takes the series' name, its routine, the drivers known ahead and the user's regressors.
METHODS: dict[str, Callable[[str, IssueSchedule, tuple[str, ...], Mapping[str, Any]], Method]] = {
    "short-range": ShortRange,
    "long-range": LongRange,
    "discrete": DiscreteLevels,
}


def suited_method(schedule: IssueSchedule, has_levels: bool, own_regressors: bool) -> str:
    """The name of the method. Experts that the user chose are used even on a target with levels."""
    if schedule.is_long:
        return "long-range"
    chosen = own_regressors or schedule.settings.models
    return "discrete" if has_levels and not chosen else "short-range"
