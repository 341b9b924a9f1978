"""Whether readings arrive within their latency, are sound, and are followed by forecasts."""

import numpy as np
import pandas as pd

from foreload.monitoring.health import Finding
from foreload.monitoring.standing import Standing

# Feeds and scheduled jobs run this late without anything being wrong.
GRACE = pd.Timedelta(hours=1)
# An update has been missed after this many times the routine's spacing.
MISSED = 1.5
FAULTY_DAYS = 1

_HOUR = pd.Timedelta(hours=1)


def hours_late(standing: Standing) -> float:
    """For how long the first reading that is missing has been due."""
    return max(0.0, (standing.time - standing.model.routine.arrival(standing.end + 1)) / _HOUR)


def feed_findings(standing: Standing) -> list[Finding]:
    model, issued = standing.model, standing.last_issue
    every = pd.Timedelta(minutes=max(model.routine.every.minutes, standing.grid.step.minutes))
    due = model.routine.arrival(standing.end + 1)
    # Readings reach a model only with an update, so between two updates they are not yet late.
    expected_by = max(standing.time - every, issued) if issued else standing.time - every
    findings = _faulty(standing)
    if expected_by - due > GRACE:
        message = (
            f"The readings end at {standing.shown(standing.grid.times([standing.end])[0])}. With "
            f"a latency of {model.settings.latency}, the next was due {hours_late(standing):,.0f} "
            "hours ago. Check the feed, and that `foreload update` runs."
        )
        findings.append(standing.finding("late", message))
    elif model.latest is None:
        message = "It has no forecast yet. `foreload update` tries again, and says why it fails."
        findings.append(standing.finding("stale", message))
    elif issued and standing.time - issued > MISSED * every + GRACE:
        message = f"No forecast has been issued since {standing.shown(issued)}."
        findings.append(standing.finding("stale", message))
    return findings


def _faulty(standing: Standing) -> list[Finding]:
    """A dead or stuck meter delivers on time, and cleaning keeps it out of the scores."""
    span = np.arange(max(standing.end - max(standing.steps_in(FAULTY_DAYS), 2), 0), standing.end)
    if (~np.isnan(standing.readings(span))).any() or standing.model.adjustments.at(span)[2].any():
        return []
    kinds = [
        repair.kind
        for repair in standing.knowledge.repairs
        if repair.masks and repair.start < standing.end <= repair.stop
    ]
    cause = ", ".join(dict.fromkeys(kinds)) or "estimated"
    message = f"None of the latest readings can be used ({cause}). Check the meter."
    return [standing.finding("faulty", message)]
