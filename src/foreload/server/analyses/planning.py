"""A plan as an analysis."""

from pathlib import Path

from foreload.forecasting.storage.address import Location
from foreload.jobs.planning import run_plan
from foreload.planning.results import SeriesPlan
from foreload.planning.settings import PlanSettings
from foreload.report.plan import by_urgency, by_year, past, sentence
from foreload.server.analyses.results import Findings, SeriesResult, shown
from foreload.server.answers import records


def plan(model: Location, settings: PlanSettings, out: Path, weather_url: str | None) -> Findings:
    made, _ = run_plan(model, settings, out, weather_url=weather_url)
    return Findings((_result(one, settings.risk) for one in by_urgency(made)), made.failures)


def _result(one: SeriesPlan, risk: float) -> SeriesResult:
    return SeriesResult(
        series=one.name,
        answer=sentence(one, risk),
        doubts=[note for note in one.notes if note.severity != "note"],
        notes=[note for note in one.notes if note.severity == "note"],
        unit=one.unit,
        rows=records(one.peaks),
        tables=[shown("Year by year", *by_year(one)), shown("Past years", *past(one))],
    )
