"""Why this forecast: parts in the load's own unit that add up to it."""

import numpy as np
import pandas as pd

from foreload.errors import UnsuitableError
from foreload.explain.history import Subject, history_of
from foreload.forecasting.experts.narx_fleet.fitted import NAME as NARX_FLEET
from foreload.threads import one_thread

# Whole weeks, so that the usual level favours no weekday.
USUAL_DAYS = 28


@one_thread()
def forecast_parts(model: Subject) -> pd.DataFrame:
    """The latest forecast as parts that add up to it.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        `time`; `usual`, the load at that time of day over the last four weeks; what `calendar`,
        `weather`, the `recent` readings and `events` add to it; and their sum, `mean`. Events are
        the user's own, adjustments by hand and, by their chance, one under way, a shut site or
        a habit.

    Examples:
        >>> forecast_parts(model)[["time", "weather", "mean"]]
    """
    history = history_of(model, USUAL_DAYS)
    forecast, clock = history.model.latest, history.clock
    if forecast is None:
        raise UnsuitableError("no forecast has been issued", code="no-forecast")
    if history.own_baseline is None or not history.model.learned().experts:
        reason = "chooses among the load's few levels"
        if history.model.method_name == NARX_FLEET:
            reason = "comes whole from the fleet's network"
        elif history.model.schedule.is_long:
            reason = "is drawn from the weather of many years"
        raise UnsuitableError(f"this forecast {reason}, so it has no parts", code="no-baseline")
    baseline, batch, targets = history.baseline, history.batch, forecast.positions
    scale, slot = baseline.model.scale, clock.slot(targets)
    # Days back × slots. Of a history under four weeks: its whole weeks, or else all of it.
    seen = max((history.end - history.start) // clock.slots, 1)
    count = min(USUAL_DAYS, seen // 7 * 7 or seen)
    past = clock.latest_days(np.array([history.end]), count)[1][0]
    modelled = baseline.calendar_effect(past) + baseline.weather[past]
    learned = history.model.judged.at_level_of(history.cutoff).learnable(history.cutoff)
    load = np.where(np.isnan(learned.take(past, mode="clip")), np.nan, history.load(past))
    residuals = pd.DataFrame(scale.forward(load) - modelled).mean().fillna(0)
    level = (modelled.mean(axis=0) + residuals.to_numpy())[slot]

    # The targets' own days under the weather of each past day: weather and calendar interact.
    same_days = np.broadcast_to(targets, (count, len(targets)))
    smoothed = [own[:, past[:, slot]] for own in baseline.smoothed]
    usual_weather = baseline.weather_effect(smoothed, same_days).mean(axis=0, dtype=float)
    weather = (batch.weather[0, : len(targets)] - usual_weather) * bool(smoothed)
    calendar = batch.expected[0, : len(targets)] - weather - modelled.mean(axis=0)[slot]

    # On a logarithmic scale the two multiply, and each takes half of what they make together.
    usual, with_calendar, with_weather, both = (
        scale.inverse(level + added) for added in (0, calendar, weather, calendar + weather)
    )
    by_weather = (with_weather - usual + both - with_calendar) / 2
    factor, added, _ = history.model.adjustments.at(targets)
    own = forecast.without_adjustments().mean
    without_events = np.divide(own - added, factor, out=both.copy(), where=factor != 0)
    without_events -= (factor != 0) * sum(case.added for case in forecast.other_cases)
    if (counts := history.model.adjustments.counts) is not None:
        usual, by_weather, both, without_events = counts.take(targets, mode="clip") * np.array(
            [usual, by_weather, both, without_events]
        )
    return pd.DataFrame(
        {
            "time": forecast.times,
            "usual": usual,
            "calendar": both - usual - by_weather,
            "weather": by_weather,
            "recent": without_events - both,
            "events": forecast.mean - without_events,
            "mean": forecast.mean,
        }
    )
