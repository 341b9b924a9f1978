"""The types of the days seen, and the past days that the coming ones are most like."""

import numpy as np
import pandas as pd

from foreload.errors import UnsuitableError
from foreload.explain.history import Subject, history_of
from foreload.forecasting.features.day_types import DayTypes
from foreload.threads import one_thread

MOST_COMING_DAYS = 7
# A day is compared if the forecast covers this share of it.
LEAST_COVERED = 0.5


@one_thread()
def day_types(model: Subject) -> DayTypes:
    """The mined types, with their `calendar()`, their `shapes()` and `similar_days(day)`.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        The type of each complete day of the history.

    Examples:
        >>> day_types(model).calendar().tail()
    """
    return DayTypes.mine(history_of(model).batch)


@one_thread()
def similar_days(model: Subject, count: int = 3, types: DayTypes | None = None) -> pd.DataFrame:
    """The past days whose load was most like each day of the forecast's first week.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.
        count: Past days for each `forecast_day`.
        types: The result of `day_types`, to spare mining them again.

    Returns:
        Each past day's `date`, `type`, `mean` and `peak` hourly reading, and RMS `distance`.

    Examples:
        >>> similar_days(model, count=2)
    """
    history = history_of(model)
    forecast, types = history.model.latest, types or day_types(history)
    if forecast is None:
        raise UnsuitableError("no forecast has been issued", code="no-forecast")
    counts = history.model.adjustments.counts
    each = 1 if counts is None else counts.take(forecast.positions, mode="clip").clip(1e-9)
    load = pd.Series(forecast.mean / each, history.grid.wall(forecast.positions))
    coming = [
        (day, part)
        for day, part in load.groupby(load.index.normalize())
        if len(part) >= LEAST_COVERED * history.clock.slots
    ]
    if not coming:
        raise UnsuitableError("the forecast covers less than half of any day", code="no-whole-day")
    found = {day: types.similar_days(part, count) for day, part in coming[:MOST_COMING_DAYS]}
    frame = pd.concat(found, names=["forecast_day"]).reset_index("forecast_day")
    frame = frame.drop(columns="given").reset_index(drop=True)
    dates = pd.DatetimeIndex(frame["date"]).to_numpy().astype("M8[D]").astype(np.int64)
    noons = history.clock.whole_days(dates - history.clock.first_day)[:, history.clock.slots // 2]
    quoted = {name: history.as_metered(frame[name].to_numpy(), noons) for name in ("mean", "peak")}
    return frame.assign(**quoted, distance=frame["distance"] * history.customers)
