"""`scenarios`, `totals` and `whatif`: questions to a saved model's latest forecast."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.options import ModelFile, NoReport, OutFolder, Weather
from foreload.forecasting.config.what_if_case import Case

if TYPE_CHECKING:
    from foreload.forecasting.forecaster import Forecaster

Paths = Annotated[int, typer.Option(min=1, metavar="N", help="Sample paths to draw.")]
Seed = Annotated[int, typer.Option(metavar="NUMBER", help="Seed of the draw.")]
By = Annotated[
    str | None,
    typer.Option(
        metavar="day|week|month|year|horizon",
        help="The period. Default: one that suits the horizon.",
    ),
]
LoadUnit = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The load's unit, if the model has none.")
]


def scenarios(
    model: ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or Parquet file to write.")],
    paths: Paths = 100,
    seed: Seed = 0,
) -> None:
    """Write equally likely paths of the latest forecast, one in each column."""
    from foreload.forecasting.forecaster import load
    from foreload.jobs.outputs import write_table

    forecaster = load(model)
    forecast = forecaster.predict()
    output.note(*output.abridged(forecast.doubts))
    write_table(forecast.scenarios(paths, seed), out)
    output.written([out])
    _exit_if_unissued(forecaster)


def totals(
    model: ModelFile,
    by: By = None,
    statistic: Annotated[
        list[str] | None,
        typer.Option(
            metavar="total|peak|low|average",
            help="May be repeated. Default: the peak, and the total (without a unit, the average).",
        ),
    ] = None,
    unit: LoadUnit = None,
    paths: Paths = 1000,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV or Parquet file to write.")
    ] = None,
) -> None:
    """Each period's total and peak, with quantiles, from sample paths of the latest forecast."""
    from foreload.forecasting.forecaster import load
    from foreload.jobs.outputs import write_table

    forecaster = load(model)
    forecast = forecaster.predict()
    output.note(*output.abridged(forecast.doubts))
    names = [name.strip() for given in statistic or () for name in given.split(",")]
    table = forecast.summary(by or forecast.usual_period, names, unit=unit, n=paths, seed=seed)
    if not names and (table["unit"].isna()).any():
        output.note("The load's unit is not known, so there is no total. Give --unit.")
    if out is not None:
        write_table(table, out)
    if out is None or len(table) <= output.MOST_LINES:
        for _, rows in table.groupby("statistic", sort=False):
            output.result_table(rows.drop(columns="end"))
    output.written([out] if out else [])
    _exit_if_unissued(forecaster)


def whatif(
    model: ModelFile,
    out: OutFolder,
    case: Case,
    weather: Weather = None,
    by: By = None,
    unit: LoadUnit = None,
    no_report: NoReport = False,
) -> None:
    """The latest forecast under other weather, growth or solar, beside the base case.

    Writes whatif.csv, whatif_totals.csv and whatif.html. The model is not changed.
    """
    from foreload.jobs.scenarios import run_what_if
    from foreload.report.what_if import sentences

    with output.progress_bars():
        done = run_what_if(
            model, case, out, weather=weather, by=by, unit=unit, report=not no_report
        )
    output.note(*output.abridged(done.result.base.doubts))
    output.result(*output.abridged(sentences(done.result, done.overall)))
    output.note(*dict.fromkeys(n for n in done.result.case.notes if n.code == "peak-unit"))
    output.written(done.written)
    exit_if_failed(done.result.failures)


def _exit_if_unissued(forecaster: "Forecaster") -> None:
    waiting = [one.name for one in forecaster if one.latest is None]
    causes = dict.fromkeys(waiting, "It has no forecast yet.")
    exit_if_failed({**causes, **forecaster.failures}, "Left out")
