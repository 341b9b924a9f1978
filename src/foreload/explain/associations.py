"""Under which conditions peaks and large forecast errors come."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.errors import InputError, UnsuitableError
from foreload.explain.conditions import Conditions, day_conditions, top_share
from foreload.explain.history import History, Subject, history_of
from foreload.explain.rules import Item, items_of, mine_rules
from foreload.forecasting.model import SeriesModel

LEAST_DAYS = 120
# The model's own record of errors serves once it is this long. Until then forecasts are replayed,
# over at most so many days, and after so many to learn from.
RECORD_DAYS, REPLAYED_DAYS, LEARNING_DAYS = 300, 730, 56


def peak_rules(model: Subject) -> pd.DataFrame:
    """Rules for the tenth of days with the highest peaks, as `rules.mine_rules` gives them."""
    history = history_of(model)
    history.require_days(LEAST_DAYS)
    conditions = day_conditions(history)
    return _rules(conditions, conditions.peaks, "the day before was a peak day")


def error_rules(model: Subject) -> pd.DataFrame:
    """Rules for the tenth of days with the largest mean error of out-of-sample forecasts.

    Those are the model's own if it has 300 days of them, else day-ahead ones at fast effort.
    """
    history = history_of(model)
    history.require_days(LEAST_DAYS + LEARNING_DAYS)
    conditions = day_conditions(history)
    errors = _daily_errors(history).reindex(conditions.states.index)
    return _rules(conditions, errors, "the day before had a large error")


def _rules(conditions: Conditions, values: pd.Series, repeated: str) -> pd.DataFrame:
    if values.count() < LEAST_DAYS:
        raise UnsuitableError(
            f"it needs {LEAST_DAYS} complete days, and there are {values.count()}"
        )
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
    positions, forecasts = _recorded(history) or _replayed(history)
    errors = pd.Series(np.abs(forecasts - history.load(positions)))
    return errors.groupby(history.grid.wall(positions).normalize()).mean()


def _recorded(history: History) -> tuple[Ints, Floats] | None:
    rows = history.model.learned().evidence()
    if rows is None or rows["position"].nunique() < RECORD_DAYS * history.clock.slots:
        return None
    return rows["position"].to_numpy(), rows["mean"].to_numpy()


def _replayed(history: History) -> tuple[Ints, Floats]:
    settings = replace(history.model.settings, known=history.model.known, events=())
    settings = replace(settings, horizon="1d", every="1d", effort="fast", models=("adaptive",))
    per_day = history.clock.slots
    first = max(history.start + LEARNING_DAYS * per_day, history.end - REPLAYED_DAYS * per_day)
    try:
        forecasts = SeriesModel(history.series, settings).replay(first, history.end)
    except InputError as error:
        raise UnsuitableError(f"past forecasts could not be replayed ({error})") from error
    positions = np.concatenate([forecast.positions for forecast in forecasts])
    return positions, np.concatenate([forecast.mean for forecast in forecasts])
