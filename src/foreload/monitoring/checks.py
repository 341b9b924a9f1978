"""Every check on every series of a forecaster."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from foreload.data.cleaning import standing
from foreload.data.cleaning.transfers import Step, find_transfers, steps_of
from foreload.errors import InputError
from foreload.explain.leaks import find_leaks, is_water
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.monitoring.accuracy import Accuracy, accuracy_findings
from foreload.monitoring.drift import drift_findings
from foreload.monitoring.feed import feed_findings, hours_late
from foreload.monitoring.health import Finding, Health
from foreload.monitoring.incidents import incident_findings, unusual_findings
from foreload.monitoring.shifts import shift_findings
from foreload.monitoring.versions import refit_findings
from foreload.monitoring.window import NEWS_DAYS, REFERENCE_DAYS, WINDOW_DAYS, MonitoringWindow
from foreload.notes import Note
from foreload.threads import one_thread
from foreload.wording import number

TRANSFER_DAYS = 35  # For so long the flow that a district took over could pass for a leak.
_COLUMNS = [
    *("name", "unit", "now", "last_issued", "hours_late"),
    *(column.name for column in fields(Accuracy)),
]


@one_thread()
def check(
    models: Iterable[SeriesModel] | SeriesModel, *, now: Time = None, days: int = WINDOW_DAYS
) -> Health:
    """Check a forecaster's issued forecasts, its feed and its drivers. Changes nothing.

    Args:
        models: A forecaster or some of its series. They are held one at a time.
        now: Default: the latest issue, or the arrival of the last reading if that is later.
        days: The window before `now` that is scored.

    Returns:
        A row of scores for each series, and the alarms and notes.

    Examples:
        >>> [alarm.code for alarm in check(model, now="2024-12-31").alarms]
    """
    if not 1 <= days <= REFERENCE_DAYS:
        raise InputError(f"`days` takes a number from 1 to {REFERENCE_DAYS}, not {days}.")
    rows: list[dict[str, Any]] = []
    findings: list[Finding] = []
    steps: list[Step] = []

    def water_districts() -> Iterator[SeriesModel]:
        for model in [models] if isinstance(models, SeriesModel) else models:
            row, found = _series(model, now, days, steps)
            rows.append(row)
            findings.extend(found)
            if is_water(model.series) and model.series.end:
                yield model

    # The search for leaks needs all districts, so it drives the only pass over the models.
    leaks = find_leaks(water_districts(), now=now).found
    by_name = {row["name"]: row for row in rows}
    transfers = list(find_transfers(steps))
    for leak in leaks.to_dict("records"):
        if any(_is_received(leak, transfer) for transfer in transfers):
            continue
        row = by_name[leak["series"]]
        ago = pd.Timestamp(row["now"]).date() - leak["end"].date() if row.get("now") else None
        # A leak is seen to have ended only two days after it has.
        if leak["status"] == "ongoing" or (ago is not None and ago.days <= NEWS_DAYS + 2):
            findings.append(_leak_finding(leak, row["unit"]))
    for note in transfers:
        names = note.fields["giver"], note.fields["receiver"]
        if (pd.Timestamp(by_name[names[0]]["now"]) - pd.Timestamp(note.fields["time"])).days < days:
            findings += [Finding(name, note.code, note, False, **note.fields) for name in names]
    return Health.of("forecaster", pd.DataFrame(rows, columns=_COLUMNS), findings)


def _series(
    model: SeriesModel, now: Time, days: int, steps: list[Step]
) -> tuple[dict[str, Any], list[Finding]]:
    """Its row and its findings. Its recent steps are added to `steps`."""
    row: dict[str, Any] = {"name": model.name, "unit": model.series.unit, **asdict(Accuracy())}
    window = MonitoringWindow(model, now, days) if model.series.end else None
    if window is None or not window.end:
        return row, [Finding(model.name, "late", "There are no readings yet.")]
    since = min(window.start, window.end - window.steps_in(TRANSFER_DAYS))
    new = (r for r in standing(model.judged.repairs, window.end) if r.start >= since)
    steps += steps_of(model.judged, new)
    scores = Accuracy.of(window.recent, window.reference)
    for column, time in (("now", window.time), ("last_issued", window.last_issue)):
        row[column] = time and window.local(time).isoformat()
    return row | asdict(scores) | {"hours_late": hours_late(window)}, [
        *incident_findings(window),
        *feed_findings(window),
        *shift_findings(window),
        *accuracy_findings(window),
        *drift_findings(window),
        *unusual_findings(window),
        *refit_findings(window),
    ]


def _is_received(leak: dict[str, Any], transfer: Note) -> bool:
    """Whether the rise came on the day that another district fell by as much."""
    apart = pd.Timestamp(transfer.fields["time"]).date() - leak["start"].date()
    return bool(transfer.fields["receiver"] == leak["series"] and abs(apart.days) <= 1)


def _leak_finding(leak: dict[str, Any], unit: str | None) -> Finding:
    ongoing, start = leak["status"] == "ongoing", leak["start"]
    outcome = {"ongoing": "", "ended": " It has ended.", "lasting": " It has run for four weeks."}
    message = (
        f"Possible leak from {start:%Y-%m-%d}: the flow rose by {number(leak['rise'], unit, 3)}, "
        f"which is {leak['share']:.0%} of its mean.{outcome[leak['status']]}"
    )
    facts = {"start": start.isoformat(), "status": leak["status"], "rise": leak["rise"]}
    return Finding(leak["series"], "leak", message, ongoing, **facts, unit=unit)
