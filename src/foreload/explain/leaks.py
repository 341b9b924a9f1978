"""Possible leaks in water districts, and the smallest leak that each district would show."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data.grid import Grid, from_wall
from foreload.data.series import LoadSeries
from foreload.data.units import parse_unit
from foreload.errors import InputError, UnsuitableError
from foreload.explain.history import MOST_DAYS, History
from foreload.explain.night_flow import (
    CONFIRMING_DAYS,
    NOISE_DAYS,
    SHARED_DAYS,
    YEAR_DAYS,
    Rises,
    less_shared,
    rises_of,
)
from foreload.explain.unusual import amounts_of
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.threads import one_thread
from foreload.wording import Displayed, counted

LEAST_DAYS = 28
# Alarms this close belong to one leak.
QUIET_DAYS = 7
# After this long the season has moved the flow too far to say whether a leak still runs.
FOLLOWED_DAYS = 28
# The smallest detectable leak is the size that would be flagged on this share of start days.
DETECTED_SHARE = 0.8

_VOLUMES = ("L", "kL", "ML", "m³", "hm³", "gal", "imp gal", "kgal", "Mgal", "ft³", "CCF")
_WATER = r"water|wasser|agua|água|acqua|(?<![a-z])(eau|dma|inflow)(?![a-z])"
# A building's hot and chilled water are meters of heat.
_HEAT = r"(?<![a-z])(hot|warm|chilled|heating|cooling)[ _-]?wa(t|ss)er"
_DISTRICT_COLUMNS = ["series", "mean_flow", "smallest_leak", "smallest_share", "unit"]


class _Leak(NamedTuple):
    series: str
    start: pd.Timestamp
    flagged: pd.Timestamp
    end: pd.Timestamp
    status: str
    rise: float
    share: float
    amount: float
    amount_unit: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Leaks(Displayed):
    """`found` has a row for each possible leak, the latest first: its `series`, `start`, when it
    was `flagged`, the `rise` in the load's unit and as a `share` of the mean flow, and the `amount`
    lost up to its `end`. Its `status` is "ongoing", "ended", or "lasting" if it ran for four weeks.

    `districts` has each one's `smallest_leak`, `night_flows` its mean flow from 00:00 to 06:00 by
    date, and `skipped` says why a series was not watched.
    """

    found: pd.DataFrame
    districts: pd.DataFrame
    night_flows: dict[str, pd.Series]
    skipped: dict[str, str]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return (
            f"{len(self.found):,} found in {counted(len(self.districts), 'district')}",
            self.found,
        )


def is_water(series: LoadSeries) -> bool:
    """Whether a series is a flow of water, by its unit if it has one and else by its name.

    Args:
        series: One of those that `foreload.read` gives.

    Returns:
        False for gas and heat, though they are measured in volumes too.

    Examples:
        >>> [is_water(series) for series in foreload.read(readings, unit="MW")]
        [False]
    """
    name = series.name.casefold()
    with suppress(InputError):
        volume = parse_unit(series.unit or "").amount_name in _VOLUMES
        return volume and not re.search(r"ga[sz](?![a-z])", name)
    return series.unit is None and bool(re.search(_WATER, name)) and not re.search(_HEAT, name)


@one_thread()
def find_leaks(
    models: Iterable[SeriesModel] | SeriesModel, *, days: int = MOST_DAYS, now: Time = None
) -> Leaks:
    """Find possible leaks, taking every series for a water district.

    Args:
        models: A whole forecaster, so that what its districts share is not taken for a leak. The
            models need not be fitted, and are held one at a time.
        days: How far back leaks are listed.
        now: No later reading is used. Default: the latest issue time.

    Returns:
        The leaks `found`, the smallest that each district would show, and the series `skipped`.

    Examples:
        >>> find_leaks(model, days=90).found
    """
    watched, skipped = [], dict[str, str]()
    for model in [models] if isinstance(models, SeriesModel) else models:
        try:
            history = History(model, days + YEAR_DAYS + SHARED_DAYS, now, with_steps=True)
            history.require_days(LEAST_DAYS)
            bare = LoadSeries(model.name, history.grid, np.empty(0), unit=model.series.unit)
            watched.append((bare, rises_of(history)))
        except UnsuitableError as error:
            skipped[model.name] = error.note
    found, districts, night_flows = [], [], {}
    for (series, _), rises in zip(watched, less_shared([own for _, own in watched]), strict=True):
        flagged = alarms(rises)
        found += [_leak(series, rises, day) for day in flagged[flagged >= len(rises.dates) - days]]
        size, mean = smallest_leak(rises), float(rises.mean_flow[-1])
        districts.append((series.name, mean, size, size / mean if mean else np.nan, series.unit))
        dates = pd.DatetimeIndex(rises.dates.astype("datetime64[D]"))
        night_flows[series.name] = pd.Series(rises.night_flow, dates).tail(days)
    found.sort(key=lambda leak: leak.flagged.value, reverse=True)
    return Leaks(
        pd.DataFrame(found, columns=list(_Leak._fields)),
        pd.DataFrame(districts, columns=_DISTRICT_COLUMNS),
        night_flows,
        skipped,
    )


def alarms(rises: Rises) -> Ints:
    """The index of each day at whose end a new leak is flagged."""
    high = np.flatnonzero(rises.headroom < 0)
    return high[np.diff(high, prepend=-QUIET_DAYS - 1) > QUIET_DAYS]


def smallest_leak(rises: Rises, day: int | None = None) -> float:
    """The size that would have been flagged on four in five recent start days; NaN if unknown."""
    recent = pd.Series(rises.headroom[:day]).dropna().tail(NOISE_DAYS)
    return float(recent.quantile(DETECTED_SHARE))


def _leak(series: LoadSeries, rises: Rises, day: int) -> _Leak:
    size, first = float(rises.rises[:, day].mean()), int(rises.dates[day]) - CONFIRMING_DAYS + 1
    course = rises.since(day, FOLLOWED_DAYS)
    # It has ended once two days in a row show less than half of it.
    low = course < size / 2
    over = np.flatnonzero((low[:-1] & low[1:])[CONFIRMING_DAYS:]) + CONFIRMING_DAYS
    length = int(over[0]) if len(over) else len(course)
    status = "ended" if len(over) else "lasting" if length == FOLLOWED_DAYS else "ongoing"
    start, flagged, end = _midnights(series.grid, first + np.array([0, CONFIRMING_DAYS, length]))
    step = series.grid.step
    lost, unit = amounts_of(series, np.array([size]), np.array([step.minutes / 60]))
    amount = float(lost[0]) * step.per_day * length
    share = size / rises.mean_flow[day] if rises.mean_flow[day] else np.nan
    return _Leak(series.name, start, flagged, end, status, size, share, amount, unit)


def _midnights(grid: Grid, dates: Ints) -> pd.DatetimeIndex:
    return grid.shown(from_wall(pd.DatetimeIndex(dates.astype("datetime64[D]")), grid.zone))
