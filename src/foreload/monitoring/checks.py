"""Every check on every series of a forecaster."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from foreload.errors import InputError, UnsuitableError
from foreload.explain.leaks import find_leaks, is_water
from foreload.explain.unusual import unusual_periods
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.monitoring.accuracy import Accuracy, accuracy_findings
from foreload.monitoring.drift import drift_findings
from foreload.monitoring.feed import feed_findings, hours_late
from foreload.monitoring.health import Finding, Health
from foreload.monitoring.shifts import shift_findings
from foreload.monitoring.versions import refit_findings
from foreload.monitoring.window import MINUTE, REFERENCE_DAYS, WINDOW_DAYS, MonitoringWindow
from foreload.threads import one_thread

# An unusual period is a note, unless it has this score and reaches into the last day. A storm or
# a holiday that the model does not know stays below it; an outage does not.
ALARM_SCORE = 20.0
MOST_PERIODS = 3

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

    Example:
        >>> [alarm.code for alarm in check(model, now="2024-12-31").alarms]
    """
    if not 1 <= days <= REFERENCE_DAYS:
        raise InputError(f"`days` takes a number from 1 to {REFERENCE_DAYS}, not {days}.")
    rows: list[dict[str, Any]] = []
    findings: list[Finding] = []

    def water_districts() -> Iterator[SeriesModel]:
        for model in [models] if isinstance(models, SeriesModel) else models:
            row, found = _series(model, now, days)
            rows.append(row)
            findings.extend(found)
            if is_water(model.series) and model.series.end:
                yield model

    # The search for leaks needs all districts, so it drives the only pass over the models.
    leaks = find_leaks(water_districts(), now=now).found
    for leak in leaks.to_dict("records"):
        message = (
            f"Possible leak from {leak['start']:%Y-%m-%d} ({leak['status']}): the flow rose by "
            f"{leak['rise']:.3g}, which is {leak['share']:.0%} of its mean."
        )
        facts = {"start": leak["start"].isoformat(), "status": leak["status"], "rise": leak["rise"]}
        findings += [Finding(leak["series"], "leak", message, leak["status"] == "ongoing", **facts)]
    return Health.of("forecaster", pd.DataFrame(rows, columns=_COLUMNS), findings)


def _series(model: SeriesModel, now: Time, days: int) -> tuple[dict[str, Any], list[Finding]]:
    row: dict[str, Any] = {"name": model.name, "unit": model.series.unit, **asdict(Accuracy())}
    window = MonitoringWindow(model, now, days) if model.series.end else None
    if window is None or not window.end:
        return row, [Finding(model.name, "late", "There are no readings yet.")]
    scores = Accuracy.of(window)
    for column, time in (("now", window.time), ("last_issued", window.last_issue)):
        row[column] = time and window.local(time).isoformat()
    return row | asdict(scores) | {"hours_late": hours_late(window)}, [
        *feed_findings(window),
        *shift_findings(window),
        *accuracy_findings(window, scores),
        *drift_findings(window),
        *_unusual(window),
        *refit_findings(window),
    ]


def _unusual(window: MonitoringWindow) -> list[Finding]:
    findings, grid = [], window.grid
    if window.end <= window.start:
        return []
    with suppress(UnsuitableError):
        periods = unusual_periods(window.model, days=window.days, now=window.time)
        yesterday = grid.stamps([window.end - grid.step.per_day])[0]
        for rank, period in enumerate(periods.to_dict("records")):
            alarm = period["score"] >= ALARM_SCORE and period["end"] > yesterday
            start, end = period["start"], period["end"]
            actual, expected = window.amount(period["actual"]), window.amount(period["expected"])
            message = (
                f"From {start:{MINUTE}} to {end:{MINUTE}} the load averaged {actual}, where "
                f"{expected} was expected."
            )
            facts = {"start": start.isoformat(), "end": end.isoformat(), "score": period["score"]}
            if alarm or rank < MOST_PERIODS:
                findings.append(window.finding("unusual", message, alarm, **facts))
    return findings
