"""Which drivers have future values at the issue time."""

import numpy as np

from foreload.data.series import LoadSeries
from foreload.errors import InputError
from foreload.forecasting.config.settings import Settings


def known_ahead(series: LoadSeries, settings: Settings, since: int = 0) -> tuple[str, ...]:
    """Those named in the settings, or else those with vintages or with values past both the last
    reading and position `since`."""
    per = (settings.per or "").strip().casefold()  # It multiplies the load, and is no input.
    names = _known_ahead(series, settings, since)
    return tuple(name for name in names if name.strip().casefold() != per)


def _known_ahead(series: LoadSeries, settings: Settings, since: int) -> tuple[str, ...]:
    issued = list(series.vintages.values) if series.vintages else []
    if settings.known is None:
        end = max(series.end, since)
        ahead = [name for name, values in series.drivers.items() if (~np.isnan(values[end:])).any()]
        ahead = [name for name in ahead if name not in series.siblings]
        return tuple(dict.fromkeys([*ahead, *issued]))
    names = {name.strip().casefold(): name for name in (*series.drivers, *issued)}
    for name in settings.known:
        if name.strip().casefold() not in names:
            offered = f"The drivers are {', '.join(names.values())}" if names else "There are none"
            raise InputError(f"`known` names {name!r}, which is not a driver. {offered}.")
    return tuple(names[name.strip().casefold()] for name in settings.known)
