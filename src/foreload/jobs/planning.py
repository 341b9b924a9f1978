"""`plan`: from a saved model to the files in a folder."""

from pathlib import Path

from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.address import Location
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.planning.fleet import plan
from foreload.planning.results import Plan
from foreload.planning.settings import PlanSettings

REPORT = "plan.html"
TABLES = {
    "plan.csv": Plan.to_frame,
    "plan_years.csv": Plan.years,
    "plan_history.csv": Plan.history,
    "plan_duration.csv": Plan.duration,
    "plan_ranking.csv": Plan.ranking,
    "plan_coincidence.csv": Plan.coincidence,
}


def run_plan(
    model: Location,
    settings: PlanSettings,
    out: Path,
    *,
    report: bool = True,
    weather_url: str | None = None,
) -> tuple[Plan, list[Path]]:
    """Write the plan's tables and its page. One without rows is written only over an older one,
    which would otherwise pass for part of this plan."""
    inputs = [model, settings.rating, settings.growth, settings.additions, settings.shapes]
    check_writable([out / name for name in (*TABLES, REPORT)], inputs)
    made = plan(load(model, weather_url=weather_url), settings)
    tables = {out / name: table(made) for name, table in TABLES.items()}
    files: dict[Path, Content] = {p: t for p, t in tables.items() if len(t) or p.exists()}
    if report:
        from foreload.report.plan import plan_page

        files[out / REPORT] = plan_page(made, [path.name for path in files])
    return made, write_together(files)
