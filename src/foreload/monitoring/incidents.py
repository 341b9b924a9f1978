"""Events, steps and flat meters: an alarm while they are open or new, and a note when they end."""

from contextlib import suppress

from foreload.data.repairs import STEPS
from foreload.errors import UnsuitableError
from foreload.explain.unusual import LEVEL_DAYS, unusual_periods
from foreload.forecasting.evaluation.incidents import FLAT, UNDER_WAY
from foreload.monitoring.health import Finding
from foreload.monitoring.window import MINUTE, MonitoringWindow

# For each kind that is an alarm: the name of its check, and what to do.
_ALARMS = {
    UNDER_WAY: ("event", "Look for a burst, an outage or a switching."),
    FLAT: ("faulty", "Check the meter."),
    "step": ("step", "The forecast follows the new level; `events` overrule this."),
}
# A departure that built too slowly to be an event is an alarm from this score. A storm or a
# holiday that the model does not know stays below it.
ALARM_SCORE = 20.0


def incident_findings(window: MonitoringWindow) -> list[Finding]:
    findings = []
    for incident in window.incidents:
        if incident.is_open or incident.known_at > window.news_start:
            check, remedy = _ALARMS.get(incident.kind, (incident.kind, ""))
            message = f"{incident.note} {remedy}".rstrip()
            findings.append(window.finding(check, message, bool(remedy), **incident.note.fields))
    return findings


def unusual_findings(window: MonitoringWindow) -> list[Finding]:
    """A large departure in the last day that no incident accounts for."""
    findings, grid = [], window.grid
    if window.end <= window.start:
        return []
    settling = window.steps_in(LEVEL_DAYS)  # For so long the expected load lags behind a step.
    spans = [
        grid.stamps([one.start, one.stop + settling * (one.kind in STEPS)])
        for one in window.incidents
    ]
    with suppress(UnsuitableError):
        periods = unusual_periods(window.model, days=1, now=window.time)
        for period in periods[periods["score"] >= ALARM_SCORE].to_dict("records"):
            start, end = period["start"], period["end"]
            if not any(first < end and start < last for first, last in spans):
                message = (
                    f"From {start:{MINUTE}} to {end:{MINUTE}} the load averaged "
                    f"{window.amount(period['actual'])}, where {window.amount(period['expected'])} "
                    "was expected."
                )
                facts = {"start": start.isoformat(), "end": end.isoformat()}
                findings.append(window.finding("unusual", message, **facts, score=period["score"]))
    return findings
