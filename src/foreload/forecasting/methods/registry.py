"""The methods by name, and which one suits a job."""

import pandas as pd

from foreload.data.series import LoadSeries
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts.narx_fleet.fitted import NAME as NARX_FLEET
from foreload.forecasting.methods.base import Method
from foreload.forecasting.methods.discrete.method import DiscreteLevels
from foreload.forecasting.methods.fleet_narx import FleetNarx
from foreload.forecasting.methods.long_range.method import LongRange
from foreload.forecasting.methods.short_range.method import ShortRange
from foreload.forecasting.results.discrete_levels import find_support

METHODS: dict[str, type[Method]] = {
    "short-range": ShortRange,
    "long-range": LongRange,
    "discrete": DiscreteLevels,
    NARX_FLEET: FleetNarx,
}


def is_network_alone(settings: Settings) -> bool:
    """Whether the fleet's network is the only model that the user chose."""
    return set(settings.models) == {NARX_FLEET}


def suited_method(schedule: IssueSchedule, has_levels: bool, own_regressors: bool) -> str:
    """The name of the method. Experts that the user chose are used even on a target with levels."""
    if schedule.is_long:
        return "long-range"
    if is_network_alone(schedule.settings):
        return NARX_FLEET
    chosen = own_regressors or schedule.settings.models
    return "discrete" if has_levels and not chosen else "short-range"


def check_history(series: LoadSeries, schedule: IssueSchedule) -> None:
    """Refuse, without fitting, a series that is too short to be forecast on its own."""
    issue = schedule.issues(pd.DatetimeIndex([schedule.arrival(series.end)]))
    kind = suited_method(schedule, find_support(series, series.end) is not None, False)
    METHODS[kind](series.name, schedule, (), {}).require_history(issue, len(series.read_positions))
