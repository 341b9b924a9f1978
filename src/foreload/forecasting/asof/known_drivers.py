"""Which drivers have future values at the issue time."""

import numpy as np

from foreload.data.series import LoadSeries
from foreload.data.vocabulary import match_column
from foreload.errors import InputError
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.config.settings import Settings

# A driver is known ahead if it reaches over most of the horizon, or at least a day and so many
# steps into a longer one. Fewer would take a measurement that arrives before the load for a plan.
LEAST_STEPS = 3


def known_ahead(series: LoadSeries, settings: Settings, since: int = 0) -> tuple[str, ...]:
    """Those named in the settings, or else those with vintages or with values that reach well past
    both the default issue time and position `since`."""
    per = (settings.per or "").strip().casefold()  # It multiplies the load, and is no input.
    names = _known_ahead(series, settings, since)
    return tuple(name for name in names if name.strip().casefold() != per)


def _known_ahead(series: LoadSeries, settings: Settings, since: int) -> tuple[str, ...]:
    issued = list(series.vintages.values) if series.vintages else []
    if settings.known is None:
        schedule, step = IssueSchedule.around(series.grid, settings), series.grid.step
        start = max(series.end + schedule.latency.minutes // step.minutes, since)
        last = start + min(schedule.steps // 2, max(step.per_day, LEAST_STEPS) - 1)
        ahead = [name for name, own in series.drivers.items() if (~np.isnan(own[last:])).any()]
        ahead = [name for name in ahead if name not in series.siblings]
        return tuple(dict.fromkeys([*ahead, *issued]))
    names, found = list(dict.fromkeys([*series.drivers, *issued])), []
    for name in settings.known:
        if (driver := match_column(name, names)) is None:
            offered = f"The drivers are {', '.join(names)}" if names else "There are none"
            raise InputError(f"`known` names {name!r}, which is not a driver. {offered}.")
        found.append(driver)
    return tuple(found)
