"""Periods in which the load departed from what weather, calendar and recent weeks predict."""

from contextlib import suppress

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.repairs import Change
from foreload.data.series import LoadSeries
from foreload.data.units import parse_unit
from foreload.errors import InputError
from foreload.explain.history import MOST_DAYS, History, Subject, history_of, trailing
from foreload.forecasting.model.series_model import Time
from foreload.metrics import MAE_TO_SIGMA
from foreload.threads import one_thread

# The level is a median of so many days, so a lasting change stops being unusual after half of them.
LEVEL_DAYS = 15
SPREAD_DAYS, LEAST_DAYS = 56, 21
RUN_IN_DAYS = LEVEL_DAYS + 2 * SPREAD_DAYS
# A period lasts while the departure, smoothed over a few hours, exceeds this many usual ones.
EDGE, SMOOTHING_HOURS = 1.5, 3
# Departures are correlated for about this long, so only a longer period adds evidence.
COHERENT_HOURS = 6
# Lower scores would list a few periods a year in a load that has only noise.
LEAST_SCORE = 5.0
# With normal noise, one day in five strays about this many standard deviations at some time.
USUAL_WORST = 3.5
# At most this share of a spread is the time of day's own; the rest is that of the whole day.
OWN_SPREAD = 0.7
# A load without noise still needs to move by this share of its size.
LEAST_SPREAD = 0.002


@one_thread()
def unusual_periods(model: Subject, *, days: int = MOST_DAYS, now: Time = None) -> pd.DataFrame:
    """The periods in which the load departed from the expected one, the most unusual first.

    Args:
        model: A `Forecaster` of one series, or one series of it.
        days: Periods that reach into so many last days are listed.
        now: No later reading is used. Default: the latest issue time.

    Returns:
        `start`, `end`, the mean `actual` and `expected` load, the `excess`, its sum as an `amount`
        in `amount_unit`, the `score` in standard deviations, and whether it is `ongoing`.

    Examples:
        >>> unusual_periods(model, days=30)
    """
    history = history_of(model, days + RUN_IN_DAYS, now)
    history.require_days(LEAST_DAYS)
    grid, reach = history.grid, (days + RUN_IN_DAYS) * history.clock.slots
    span = np.arange(max(history.start, history.end - reach), history.end)
    expected, departures = _expectation(history, span)
    factor, addition, _ = history.model.adjustments.at(span)
    actual, expected = history.as_metered(history.load(span), span), expected * factor + addition
    amounts, unit = amounts_of(history.series, actual - expected, grid.hours(span))
    columns = {"position": span, "actual": actual, "expected": expected, "departure": departures}
    rows = pd.DataFrame(columns | {"amount": amounts}).dropna(subset="departure")
    step_hours = grid.step.minutes / 60
    rows["run"] = _runs(rows["position"].to_numpy(), rows["departure"].to_numpy(), step_hours)
    runs = rows[rows["run"] > 0].groupby("run")
    means, first, stop = runs.mean(), runs["position"].min(), runs["position"].max() + 1
    evidence = np.maximum(runs.size() * step_hours / max(COHERENT_HOURS, step_hours), 1)
    # A short, sharp event must not be diluted by the mild departures around it.
    sharpest = rows["departure"].abs().groupby(rows["run"]).max().reindex(means.index)
    periods = pd.DataFrame(
        {
            "start": grid.stamps(first),
            "end": grid.stamps(stop),
            "actual": means["actual"],
            "expected": means["expected"],
            "excess": means["actual"] - means["expected"],
            "amount": runs["amount"].sum(min_count=1),
            "amount_unit": unit,
            "score": np.maximum(means["departure"].abs() * np.sqrt(evidence), sharpest - 1),
            "ongoing": stop >= history.end,
        }
    )
    recent = stop > history.end - days * grid.step.per_day
    periods = periods[recent & (periods["score"] >= LEAST_SCORE)]
    return periods.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def amounts_of(series: LoadSeries, values: Floats, hours: Floats) -> tuple[Floats, str | None]:
    """Each interval's amount and its unit: MWh from MW. NaN and None if the unit gives none."""
    with suppress(InputError):
        unit = parse_unit(series.unit or "")
        return unit.to_amount(values, hours), unit.amount_name
    return np.full(len(values), np.nan), None


def _expectation(history: History, span: Ints) -> tuple[Floats, Floats]:
    """The expected load, and the reading's departure from it in usual departures."""
    baseline, clock = history.baseline, history.clock
    scale, day = baseline.model.scale, clock.day(span)
    cells, cell = history.positions[history.days >= day[0]], (day - day[0], clock.slot(span))

    def modelled(positions: Ints) -> Floats:
        return baseline.calendar_effect(positions) + baseline.weather.take(positions, mode="clip")

    table, actual = (history.series.as_it_was(history.load(at), at) for at in (cells, span))
    residuals = scale.forward(table) - modelled(cells)
    level = trailing(residuals, LEVEL_DAYS, 5)
    misses = np.abs(table - scale.inverse(modelled(cells) + level))
    growth = np.ones(cells.shape)  # Misses grow with the load, so they are compared at one level.
    for step in history.series.steps:
        growth[cells < step.start] *= (step.change or Change()).factor
    spread = _spread(misses * growth) / growth
    expected = scale.inverse(modelled(span) + level[cell])
    if baseline.model.never_negative:
        expected = np.maximum(expected, 0)
    least = LEAST_SPREAD * np.maximum(np.abs(expected), np.abs(actual)) + 1e-9
    departures = (actual - expected) / np.maximum(spread[cell], least)
    # Bursts are normal for a load if one day in five has one. The spread of such a load varies,
    # so earlier bursts are scaled by each day's own spread.
    size = pd.DataFrame(spread).mean(axis=1) + 1e-9
    worst = pd.Series(np.abs(departures)).groupby(cell[0]).max().reindex(size.index) * size
    habit = worst.rolling(SPREAD_DAYS, min_periods=7).quantile(0.8).shift() / size / USUAL_WORST
    known = np.where(habit.isna(), np.nan, np.maximum(habit, 1))
    return expected, departures / known[cell[0]]


def _spread(misses: Floats) -> Floats:
    """Days × slots: the standard deviation that the days before lead one to expect."""
    # A mean suits a load that is mostly idle; the clip keeps events from hiding the next ones.
    ceiling = 3 * trailing(pd.DataFrame(misses).mean(axis=1).to_numpy(), SPREAD_DAYS, 1, "mean")
    clipped = np.minimum(misses, np.fmax(ceiling[:, None], 5 * trailing(misses, SPREAD_DAYS, 7)))
    by_slot, chance = (
        pd.DataFrame(trailing(clipped, SPREAD_DAYS, 7, statistic)) for statistic in ("mean", "sem")
    )
    # Times of day keep their own spread only as far as they differ by more than chance. Otherwise
    # an hour that happened to miss the last bursts would make the next one unusual.
    real = (1 - (chance**2).mean(axis=1) / by_slot.var(axis=1)).clip(lower=0).fillna(0)
    own = OWN_SPREAD * real
    pooled = by_slot.mul(own, axis=0).add((1 - own) * by_slot.mean(axis=1), axis=0)
    return MAE_TO_SIGMA * pooled.to_numpy()


def _runs(span: Ints, departures: Floats, step_hours: float) -> Ints:
    """Number the stretches that depart to one side; 0 is the rest. A day's gap ends a stretch."""
    width = int(SMOOTHING_HOURS / step_hours) | 1
    clipped = pd.Series(np.clip(departures, -3 * EDGE, 3 * EDGE))
    smooth = clipped.rolling(width, center=True, min_periods=1).mean().to_numpy()
    marked = np.abs(departures) > LEAST_SCORE
    side = np.where(marked, np.sign(departures), np.sign(smooth) * (np.abs(smooth) > EDGE))
    begins = (np.diff(side, prepend=0) != 0) | (np.diff(span, prepend=span[:1]) * step_hours > 24)
    # Smoothing spreads an event to its neighbours, which are no part of it.
    run, core = np.cumsum(begins), side * departures > EDGE
    bounds = pd.Series(np.where(core, span, np.nan)).groupby(run)
    return np.where((span >= bounds.transform("min")) & (span <= bounds.transform("max")), run, 0)
