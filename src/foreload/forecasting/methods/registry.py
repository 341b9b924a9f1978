"""The methods by name, and which one suits a job."""

from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.methods.base import Method
from foreload.forecasting.methods.discrete.method import DiscreteLevels
from foreload.forecasting.methods.long_range.method import LongRange
from foreload.forecasting.methods.short_range.method import ShortRange

METHODS: dict[str, type[Method]] = {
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
