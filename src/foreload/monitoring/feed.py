"""Whether readings arrive within their latency, are valid, and are followed by forecasts."""

import numpy as np
import pandas as pd

from foreload.forecasting.model.series_model import SeriesModel
from foreload.monitoring.health import Finding
from foreload.monitoring.window import MINUTE, MonitoringWindow
from foreload.wording import counted

# Feeds and scheduled jobs run this late without anything being wrong.
GRACE = pd.Timedelta(hours=1)
# An update has been missed after this many times `every`.
MISSED = 1.5
FAULTY_DAYS = 1

_HOUR = pd.Timedelta(hours=1)


def hours_late(window: MonitoringWindow) -> float:
    """For how long the first reading that is missing has been due."""
    return max(0.0, (window.time - window.model.schedule.arrival(window.end + 1)) / _HOUR)


def feed_findings(window: MonitoringWindow) -> list[Finding]:
    model, issued = window.model, window.last_issue
    every = _between_updates(model)
    due = model.schedule.arrival(window.end + 1)
    # Readings reach a model only with an update, so between two updates they are not yet late.
    expected_by = max(window.time - every, issued) if issued else window.time - every
    findings = _faulty(window)
    if expected_by - due > GRACE:
        end, late = window.grid.stamps([window.end])[0], hours_late(window)
        ago = counted(round(late), "hour") if late < 72 else counted(round(late / 24), "day")
        message = (
            f"The readings end at {end:{MINUTE}}. With a latency of {model.settings.latency}, the "
            f"next was due {ago} ago. Check the feed, and that the model is updated."
        )
        findings.append(window.finding("late", message, end=end.isoformat(), hours_late=late))
    elif model.latest is None:
        message = "It has no forecast yet. The next update tries again, and says why it fails."
        findings.append(window.finding("stale", message, last_issued=None))
    elif issued and window.time - issued > MISSED * every + GRACE:
        message = f"No forecast has been issued since {window.local(issued):{MINUTE}}."
        findings.append(window.finding("stale", message, last_issued=issued.isoformat()))
    return findings


def overdue_times(model: SeriesModel) -> list[pd.Timestamp]:
    """After when its readings would be late and its forecast stale, if nothing came meanwhile."""
    every = _between_updates(model)
    times = [model.schedule.arrival(model.series.end + 1) + every + GRACE]
    return times + ([model.latest.issued + MISSED * every + GRACE] if model.latest else [])


def _between_updates(model: SeriesModel) -> pd.Timedelta:
    return pd.Timedelta(minutes=max(model.schedule.every.minutes, model.series.grid.step.minutes))


def _faulty(window: MonitoringWindow) -> list[Finding]:
    """Codes and estimates arrive on time, and are kept out of the scores."""
    if any(incident.is_open for incident in window.incidents):
        return []
    span = np.arange(max(window.end - max(window.steps_in(FAULTY_DAYS), 2), 0), window.end)
    if (~np.isnan(window.readings(span))).any() or window.model.adjustments.at(span)[2].any():
        return []
    repairs = (r for r in window.asof.repairs if r.masks and r.start < window.end <= r.stop)
    causes = list(dict.fromkeys(repair.kind for repair in repairs)) or ["estimated"]
    message = f"None of the latest readings can be used ({', '.join(causes)}). Check the meter."
    return [window.finding("faulty", message, causes=causes)]
