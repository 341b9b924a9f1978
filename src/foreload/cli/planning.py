"""`plan`: the peaks of the coming years."""

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.forecasting import WeatherUrl
from foreload.cli.options import ModelFile, NoReport, OutFolder
from foreload.planning.settings import PlanSettings


def plan(
    model: ModelFile,
    out: OutFolder,
    settings: PlanSettings,
    weather_url: WeatherUrl = None,
    no_report: NoReport = False,
) -> None:
    """The peak that is passed one year in 2, 10 and 20, for each coming year.

    With --rating, also when it is passed. Writes plan.csv, further tables and plan.html. The model
    needs a year of readings, may have any horizon, and is not changed. One that fetches its
    weather gets older years from the same service.
    """
    from foreload.jobs.planning import run_plan
    from foreload.report.plan import by_urgency, by_year, sentence

    with output.progress_bars():
        made, written = run_plan(
            model, settings, out, report=not no_report, weather_url=weather_url
        )
    output.note(*output.abridged(made.notes if len(made.series) == 1 else made.doubts))
    output.result(*output.abridged([sentence(one, settings.risk) for one in by_urgency(made)]))
    if len(made.series) == 1:
        output.result_table(*by_year(made[None]))
    output.written(written)
    exit_if_failed(made.failures)
