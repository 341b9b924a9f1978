"""Each past day as a few plain conditions, for the rules and the Bayesian network."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.calendars import weekdays
from foreload.explain.history import History
from foreload.forecasting.asof.rest_days import is_usual_rest_day
from foreload.forecasting.baseline.calendar_terms import WEEKDAY_NAMES

PEAK_SHARE = 0.1
MOST_DRIVERS, MOST_LABELS = 6, 6
# A day counts if this share of its intervals has a value.
COMPLETE = 0.8
# The quantiles between the levels of the main driver, and of the others.
MAIN_LEVELS = (0.1, 0.3, 0.7, 0.9), ("very low", "low", "middle", "high", "very high")
OTHER_LEVELS = (0.2, 0.8), ("low", "middle", "high")
SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")
AFTER_PEAK = "peak the day before"


@dataclass(frozen=True, eq=False)
class Conditions:
    """`states` has a row for each date and a categorical column for each condition.

    A driver's levels are those of its daily mean, and `edges` are the values between them: each
    level reaches up to and includes its edge. `means` has the daily means themselves, and `peaks`
    each day's highest load, NaN if unknown.
    """

    states: pd.DataFrame
    edges: dict[str, Floats]
    drivers: list[str]
    peaks: pd.Series
    means: pd.DataFrame


def day_conditions(history: History) -> Conditions:
    """Weekday, kind of day, season, and the drivers with those in use first."""
    dates = pd.DatetimeIndex(history.dates.astype("datetime64[D]"), name="date")
    baseline, asof, days = history.baseline, history.asof, history.days
    holiday = (baseline.day_columns["holiday"][days] > 0.5) | asof.special_days[days]
    weekday = weekdays(history.dates)
    kinds = np.select([holiday, is_usual_rest_day(weekday)], [2, 1], 0)
    states = {
        "season": pd.Categorical.from_codes(dates.month % 12 // 3, SEASONS),
        "day": pd.Categorical.from_codes(kinds, ("weekday", "weekend", "holiday")),
        "weekday": pd.Categorical.from_codes(weekday, [name.title() for name in WEEKDAY_NAMES]),
    }
    edges: dict[str, Floats] = {}
    drivers, means = [], pd.DataFrame(index=dates)
    for weights in _drivers(history):
        name = max(weights, key=weights.__getitem__)
        values = history.weighted(weights, history.positions)
        shown = name + " (driver)" * (name.casefold() in (*states, "peak", AFTER_PEAK))
        if np.isnan(values).mean() > 0.5:
            continue
        if name in history.series.categories:
            states[shown] = _labels(values, history.series.categories[name])
        else:
            means[shown] = _daily(values, "mean")
            states[shown], edges[shown] = _levels(means[shown].to_numpy(), main=not edges)
        drivers.append(shown)
    frame = pd.DataFrame(states, dates).apply(lambda column: column.cat.remove_unused_categories())
    varied = [name for name, column in frame.items() if column.nunique() > 1]
    peaks = pd.Series(_daily(history.load(history.positions), "max"), dates)
    drivers = [name for name in drivers if name in varied]
    return Conditions(frame[varied], edges, drivers, peaks, means)


def top_share(values: pd.Series) -> tuple[pd.Series, float]:
    """1 for the days in the highest tenth, 0 for the others, NaN if unknown; and the limit."""
    limit = float(values.quantile(1 - PEAK_SHARE))
    return (values > limit).astype(float).where(values.notna()), limit


def _drivers(history: History) -> list[dict[str, float]]:
    kept = [item.weights for item in history.baseline.model.inputs]
    taken = {name for weights in kept for name in weights}
    # Another meter rises with the load but is not known ahead, so only known drivers are added.
    others = [{name: 1.0} for name in history.model.known if name not in taken]
    return list({tuple(weights): weights for weights in (*kept, *others)}.values())[:MOST_DRIVERS]


def _daily(values: Floats, statistic: str) -> Floats:
    table = pd.DataFrame(values)
    return table.agg(statistic, axis=1).where(table.notna().mean(axis=1) >= COMPLETE).to_numpy()


def _levels(means: Floats, main: bool) -> tuple[pd.Categorical, Floats]:
    names: tuple[str, ...]
    quantiles, names = MAIN_LEVELS if main else OTHER_LEVELS
    present = means[~np.isnan(means)]
    if not len(present) or not np.ptp(present):
        return pd.Categorical.from_codes(np.full(len(means), -1), names), np.empty(0)
    # Round edges read better, and a rule holds for exactly the value that it shows.
    edges = np.round(np.quantile(present, quantiles), int(1.5 - np.log10(present.std())))
    edges = np.unique(edges[(edges >= present.min()) & (edges < present.max())])
    days_below = np.searchsorted(np.sort(present), edges, "right")
    edges = edges[np.unique(days_below, return_index=True)[1]]
    if not len(edges):  # Nearly every day has the same value, as with a rare event's flag.
        edges = np.unique(present)[[0 if np.median(present) < present.max() else -2]]
    if len(edges) + 1 < len(names):
        names = {1: ("low", "high"), 2: ("low", "middle", "high")}.get(len(edges), names[1:])
    codes = np.where(np.isnan(means), -1, np.searchsorted(edges, means))
    return pd.Categorical.from_codes(codes, names, ordered=True), edges


def _labels(values: Floats, labels: tuple[str, ...]) -> pd.Categorical:
    """A day takes its rarest label: one match in the evening makes a match day."""
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(labels))
    order = np.argsort(-counts, kind="stable")
    ranks = np.where(np.isnan(values), -1, np.argsort(order)[np.nan_to_num(values).astype(int)])
    names = [labels[index] for index in order[:MOST_LABELS]]
    return pd.Categorical.from_codes(np.where(ranks < len(names), ranks, -1).max(axis=1), names)
