"""Drivers that have stopped, have gone wrong, or have left what is usual for the season."""

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.cleaning import driver_repairs, repaired
from foreload.forecasting.asof.feed_notes import feed_notes
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.monitoring.health import Finding
from foreload.monitoring.window import MonitoringWindow

# The last so many days are compared with the weeks before the window, and with the days within
# `SEASON_DAYS` of the same date in earlier years.
JUDGED_DAYS, EARLIER_DAYS, SEASON_DAYS, LEAST_DAYS = 3, 56, 30, 28
# All must lie outside the range of those by this share of its width. Record weather stays below
# that, and a change of unit or of sensor does not.
MARGIN = 0.5
# A driver with so few values is a flag or a code, which has no season.
FEW_VALUES = 12


def drift_findings(window: MonitoringWindow) -> list[Finding]:
    """On the drivers that the forecast uses."""
    model = window.model
    baseline = model.learned().baseline_model if model.latest else None
    if baseline is None:
        return []
    used = list(dict.fromkeys(name for item in baseline.inputs for name in item.weights))
    findings = _wrong_feeds(window, used)
    settled = {finding.fields["driver"] for finding in findings}
    for name in (name for name in used if name not in settled):
        values = window.driver(name, np.arange(window.end))
        recent = pd.Series(values).tail(window.steps_in(JUDGED_DAYS)).dropna().to_numpy()
        if not len(recent):
            cause, message = "missing", f"{name} has had no usable value for {JUDGED_DAYS} days."
        elif name in model.series.categories:
            unseen = np.unique(recent[recent >= baseline.labels_seen.get(name, np.inf)])
            labels = ", ".join(repr(model.series.categories[name][int(at)]) for at in unseen[:5])
            cause, message = "new-labels", labels and f"{name} has new values: {labels}."
        else:
            cause, message = "out-of-range", _moved(window, name, values)
        findings += [window.finding("drift", message, driver=name, cause=cause)] if message else []
    return findings + _unforecast(window, [item.name for item in baseline.inputs])


def _wrong_feeds(window: MonitoringWindow, used: list[str]) -> list[Finding]:
    """Cleaning converts these or leaves them out, but someone should mend the feed."""
    issue = window.model.latest_issue()
    if issue.time[0] > window.time or issue.cutoff[0] < window.end:
        issue = window.model.schedule.issues(pd.DatetimeIndex([window.time]))
    return [
        window.finding("drift", note, note.severity == "warning", cause=note.code, **note.fields)
        for note in feed_notes(window.asof, issue, used)
    ]


def _moved(window: MonitoringWindow, name: str, values: Floats) -> str:
    origin = window.asof.origin
    if name in window.model.series.drivers:
        series = window.model.series
        repairs = driver_repairs(series, name) if window.model.settings.clean else []
        values[:origin] = repaired(series.drivers[name], repairs)[:origin]
    age = np.arange(len(values))[::-1] // window.grid.step.per_day
    daily = pd.Series(values).groupby(age).mean()
    judged, earlier = daily[daily.index < JUDGED_DAYS], daily[daily.index >= window.days].dropna()
    if len(np.unique(values[age >= window.days])) > FEW_VALUES:
        days = earlier.index.to_numpy()
        in_season = (days + SEASON_DAYS) % YEAR_DAYS <= 2 * SEASON_DAYS
        earlier = earlier[in_season | (days < window.days + EARLIER_DAYS)]
    if len(earlier) < LEAST_DAYS:
        return ""
    low, high = earlier.quantile([0.01, 0.99])
    margin = MARGIN * (high - low) + 1e-9 * abs(high)
    if not (judged.min() > high + margin or judged.max() < low - margin):
        return ""
    return (
        f"{name} has averaged {judged.mean():.4g} for {JUDGED_DAYS} days, where {low:.4g} to "
        f"{high:.4g} is usual. Check its unit and its source."
    )


def _unforecast(window: MonitoringWindow, used: list[str]) -> list[Finding]:
    """Known drivers that have no value at all over the latest forecast."""
    model, asof = window.model, window.asof
    issue = model.latest_issue()
    if issue.time[0] != window.last_issue or issue.stop[0] > asof.stop:
        return []
    return [
        window.finding("weather", f"{name} is missing for the whole forecast.", driver=name)
        for name in used
        if name in model.known
        and not model.schedule.is_long
        and not asof.driver(name, issue.targets(), issue)[1].any()
    ]
