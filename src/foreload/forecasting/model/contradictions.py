"""The user's bounds and events overrule the readings. A forecast says where they disagree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foreload.arrays import Ints
from foreload.data.cleaning import standing
from foreload.data.cleaning.onsets import HOLD_HOURS, LEAST_SHARE
from foreload.data.repairs import FAULTS
from foreload.forecasting.asof.event_adjustments import PROFILE_WEEKS, Adjustments
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.events import WITHOUT_VALUE
from foreload.forecasting.model.other_cases import OPEN_CREDIBILITY
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.wording import number

# A bound is contradicted if this share of the last day's readings pass it by this share of them.
OUTSIDE_SHARE, OUTSIDE_BY = 0.25, 0.05
# An event is, if the last day lies so many times as far from it as any of the weeks before lay from
# their median.
WEEKLY_SPREADS = 2.0


def with_contradictions(
    forecast: SeriesForecast, series: JudgedSeries, adjustments: Adjustments
) -> SeriesForecast:
    """The forecast, doubtful if the last day's readings contradict a bound or a recent event."""
    settings, per_day = adjustments.settings, series.grid.step.per_day
    if settings.min is None and settings.max is None and not adjustments.events:
        return forecast
    read = np.flatnonzero(~np.isnan(adjustments.series.measured[: forecast.cutoff]))
    last = read[read > read.max(initial=0) - per_day]
    for fault in standing(series.repairs, forecast.cutoff):
        if fault.kind in FAULTS:
            last = last[(last < fault.start) | (last >= fault.stop)]
    if not len(last):
        return forecast
    notes = (*_bounds(last, adjustments), *_events(last, forecast.cutoff, series, adjustments))
    if not notes:
        return forecast
    credibility = np.round(forecast.credibility * OPEN_CREDIBILITY, 3)
    return replace(forecast, notes=(*notes, *forecast.notes), credibility=credibility)


def _bounds(last: Ints, adjustments: Adjustments) -> Iterator[Note]:
    load, unit = adjustments.series.readings[last], adjustments.series.unit
    for name, sign, side in (("min", -1, "below"), ("max", 1, "above")):
        if (bound := getattr(adjustments.settings, name)) is None:
            continue
        beyond = sign * (load - bound)
        if (beyond > OUTSIDE_BY * np.abs(load).mean()).mean() >= OUTSIDE_SHARE:
            farthest = float(load[beyond.argmax()])
            text = (
                f"The last day's readings reach {number(farthest, unit)}, {side} `{name}`. The "
                f"forecast still stops at {number(bound, unit)}."
            )
            yield Note("bound-contradicted", text, "warning", option=name, reading=farthest)


def _events(
    last: Ints, cutoff: int, series: JudgedSeries, adjustments: Adjustments
) -> Iterator[Note]:
    """Only in an event's first week, while the weeks before show the load without it."""
    per_day, unit = series.grid.step.per_day, series.unit
    week = 7 * per_day
    for event, (start, end) in zip(adjustments.events, adjustments.spans, strict=True):
        if event.action in WITHOUT_VALUE or not start <= last[-1] < min(end - 1, start + week):
            continue
        rows = last[last >= start]
        if len(rows) < per_day * HOLD_HOURS / 24 or rows[0] < PROFILE_WEEKS * week:
            continue
        weeks = series.learnable(cutoff)[rows - week * np.arange(1, PROFILE_WEEKS + 1)[:, None]]
        factor, addition, _ = adjustments.at(rows, cutoff)
        means = (weeks * factor + addition).mean(axis=1)
        if len(means := means[~np.isnan(means)]) < 2:
            continue
        actual, expected = float(adjustments.series.readings[rows].mean()), float(np.median(means))
        least = LEAST_SHARE * max(abs(actual), abs(expected))
        if abs(actual - expected) > max(least, WEEKLY_SPREADS * np.abs(means - expected).max()):
            text = (
                f"The last readings average {number(actual, unit)}, where the event '{event}' "
                f"leads one to expect {number(expected, unit)}. The forecast still has the event "
                "in it: correct `events`."
            )
            yield Note("event-contradicted", text, "warning", actual=actual, expected=expected)
            return
