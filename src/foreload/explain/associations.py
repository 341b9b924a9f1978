"""Under which conditions peaks and large forecast errors come."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.data.grid import Step
from foreload.data.regular.resampling import can_resample, grid_from, resample
from foreload.data.series import LoadSeries
from foreload.errors import InputError, UnsuitableError
from foreload.explain.conditions import Conditions, day_conditions, top_share
from foreload.explain.history import History, Subject, history_of
from foreload.explain.rules import Item, items_of, mine_rules
from foreload.forecasting.model.series_model import SeriesModel
from foreload.threads import one_thread

LEAST_DAYS = 120
# The model's own record of errors serves once it is this long. Until then forecasts are replayed,
# over at most so many days, and after so many to learn from.
RECORD_DAYS, REPLAYED_DAYS, LEARNING_DAYS = 300, 730, 56
# The replay starts with at most so many days to learn from: more would only slow its refits.
MOST_LEARNING_DAYS = 370
HOUR = Step(60)


@one_thread()
def peak_rules(model: Subject) -> pd.DataFrame:
    """Conditions that bring the tenth of days with the highest peaks.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        A row for each rule, the most certain first: its `conditions`, and on the later half of
        the days its `days`, `support`, `confidence`, `lift` and `p_value`.

    Examples:
        >>> peak_rules(model).head()
    """
    history = history_of(model)
    history.require_days(LEAST_DAYS)
    conditions = day_conditions(history)
    return _rules(conditions, conditions.peaks, "the day before was a peak day")


@one_thread()
def error_rules(model: Subject) -> pd.DataFrame:
    """As `peak_rules`, for the tenth of days with the largest out-of-sample errors.

    Those are the model's own if it has 300 days of them, else day-ahead ones at fast effort.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        A row for each rule, with the columns of `peak_rules`.

    Examples:
        >>> error_rules(model).head()
    """
    history = history_of(model)
    history.require_days(LEAST_DAYS + LEARNING_DAYS)
    conditions = day_conditions(history)
    errors = _daily_errors(history).reindex(conditions.states.index)
    return _rules(conditions, errors, "the day before had a large error")


def _rules(conditions: Conditions, values: pd.Series, repeated: str) -> pd.DataFrame:
    if values.count() < LEAST_DAYS:
        message = f"it needs {LEAST_DAYS} complete days, and there are {values.count()}"
        raise UnsuitableError(message, code="short-history", needed=LEAST_DAYS)
    later = (values.notna().cumsum() > values.count() / 2).to_numpy()
    # Each half has its own limit, so that a growing load has peaks in both.
    outcome = pd.concat([top_share(values[half])[0] for half in (~later, later)])
    items = items_of(conditions)
    items.append(Item(repeated, repeated, (outcome.shift() == 1).to_numpy()))
    if "day" in conditions.states:
        after = (conditions.states["day"].shift() == "holiday").to_numpy()
        items.append(Item("after a holiday", "the day before was a holiday", after))
    return mine_rules(items, outcome.to_numpy(), later)


def _daily_errors(history: History) -> pd.Series:
    errors = _recorded_errors(history)
    errors = _replayed_errors(history) if errors is None else errors
    return errors.abs().groupby(errors.index.normalize()).mean()


def _recorded_errors(history: History) -> pd.Series | None:
    rows = history.model.learned().out_of_sample()
    if rows is None or rows["position"].nunique() < RECORD_DAYS * history.clock.slots:
        return None
    positions = rows["position"].to_numpy()
    errors = rows["mean"].to_numpy() - history.load(positions)
    return pd.Series(errors, history.grid.wall(positions))


def _replayed_errors(history: History) -> pd.Series:
    """By local time. Only each day's mean error counts, so hours are fine enough."""
    per_day = history.clock.slots
    first = max(history.start + LEARNING_DAYS * per_day, history.end - REPLAYED_DAYS * per_day)
    series = _in_use(history, first - MOST_LEARNING_DAYS * per_day)
    if series.vintages is None and per_day > 24 and can_resample(series.grid.step, HOUR):
        hours = grid_from(series.grid.start, HOUR, series.grid.zone)
        series = resample(series, hours, summed=False)
    settings = replace(
        history.model.settings,
        horizon="1d",
        every="1d",
        effort="fast",
        models=("adaptive",),
        known=tuple(name for name in history.model.known if name in series.drivers),
        events=(),
        per=None,
    )
    first, stop = series.grid.locate(history.grid.times([first, history.end])).tolist()
    try:
        forecasts = SeriesModel(series, settings).replay(first, stop)
    except InputError as error:
        message = f"past forecasts could not be replayed ({error})"
        raise UnsuitableError(message, code=error.code) from error
    positions = np.concatenate([forecast.positions for forecast in forecasts])
    means = np.concatenate([forecast.mean for forecast in forecasts])
    actual = np.append(series.readings, np.nan).take(positions, mode="clip")
    return pd.Series(means - actual, series.grid.wall(positions))


def _in_use(history: History, since: int) -> LoadSeries:
    """The valid readings from position `since` on, with only the drivers that the model uses."""
    series, used = history.series, history.drivers_used
    positions = np.arange(len(series.readings))
    readings = np.where(positions >= since, history.load(positions), np.nan)
    blank = np.full(len(readings), np.nan)  # For a driver that has only vintages.
    drivers = {n: series.drivers.get(n, blank) for n in history.asof.driver_names if n in used}
    return replace(series, readings=readings, drivers=drivers)
