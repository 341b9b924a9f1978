"""`forecast`, `backtest`, `update` and `models`."""

from typing import TYPE_CHECKING, Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.options import ModelFile, NoReport, OutFolder, Sources, Weather, source_of
from foreload.data.options import ReadOptions
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.storage.address import store_address

if TYPE_CHECKING:
    from foreload.jobs.forecasting import Outcome


Start = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="First interval of the horizon. Default: the issue time."),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Series to work on at once. Default: up to the cores."),
]
WeatherUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="A self-hosted weather server. It is not saved. Default: $FORELOAD_WEATHER_URL.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, which must see the files."),
]


def forecast(
    sources: Sources,
    out: OutFolder,
    reading: ReadOptions,
    settings: Settings,
    weather: Weather = None,
    weather_url: WeatherUrl = None,
    now: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Issue time. Default: end of the last reading plus the latency."
        ),
    ] = None,
    start: Start = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model that has been updated.")
    ] = False,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="STORE#NAME", help="Keep the model in this SQLite file or postgresql:// URL."
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
) -> None:
    """Learn from a file of readings, and forecast what comes next.

    Writes forecast.csv, forecast_peaks.csv, report.html, repairs.csv and model.foreload.
    """
    from foreload.forecasting.forecaster import Forecaster
    from foreload.jobs.forecasting import run_forecast

    with output.progress_bars():
        outcome = run_forecast(
            source_of(sources),
            out,
            Forecaster(settings, reading, weather_url=weather_url),
            weather=weather,
            now=now,
            start=start,
            report=not no_report,
            overwrite=overwrite,
            store=None if store is None else store_address(store),
            jobs=jobs,
            scheduler=scheduler,
        )
    _present(outcome)


def backtest(
    sources: Sources,
    out: OutFolder,
    reading: ReadOptions,
    settings: Settings,
    from_: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="DAY",
            help="First local day to forecast. Default: the last 30% of the history, up to a year.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="DAY", help="Last local day to forecast. Default: the last reading's."
        ),
    ] = None,
    weather: Weather = None,
    weather_url: WeatherUrl = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
) -> None:
    """Replay a period as if live, and score the forecasts.

    Writes backtest.csv, scores.csv and report.html.
    """
    from foreload.forecasting.forecaster import Forecaster
    from foreload.jobs.forecasting import run_backtest

    with output.progress_bars():
        outcome = run_backtest(
            source_of(sources),
            out,
            Forecaster(settings, reading, weather_url=weather_url),
            weather=weather,
            first=from_,
            last=to,
            report=not no_report,
            jobs=jobs,
            scheduler=scheduler,
        )
    _present(outcome)


def update(
    model: ModelFile,
    out: OutFolder,
    layout: Annotated[
        ReadOptions,
        "time",
        "date_order",
        "decimal",
        "sheet",
        "query",
        "encoding",
        "weather_query",
        "weather_options",
    ],
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="New or revised readings and drivers."),
    ] = None,
    weather: Weather = None,
    weather_url: WeatherUrl = None,
    weather_from: Annotated[
        str | None,
        typer.Option(metavar="SERVICE", help="From now on, fetch weather from it; none stops."),
    ] = None,
    location: Annotated[
        list[str] | None, typer.Option(metavar="LAT,LON", help="In place of the saved location.")
    ] = None,
    locations: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Locations of new or moved series.")
    ] = None,
    events: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Events that replace the saved ones.")
    ] = None,
    add_events: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Events to keep beside the saved ones.")
    ] = None,
    keep_issued: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="From now on, keep issued forecasts this long."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Take in only this series, and forecast it and any that are reconciled with it; "
            "may be repeated.",
        ),
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="Issue time. Default: the clock.")
    ] = None,
    start: Start = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
) -> None:
    """The daily run: take in new rows under the saved options, and issue the next forecast.

    Writes forecast.csv, forecast_peaks.csv, report.html and repairs.csv, and rewrites MODEL.
    """
    from foreload.forecasting.fleet.updating import Changes
    from foreload.jobs.forecasting import run_update

    with output.progress_bars():
        outcome = run_update(
            model,
            source_of(sources),
            out,
            layout=layout,
            changes=Changes(
                events or None,
                add_events or None,
                keep_issued,
                location or None,
                locations or None,
                weather_from,
            ),
            only=only or (),
            weather_url=weather_url,
            weather=weather,
            now=now,
            start=start,
            report=not no_report,
            jobs=jobs,
            scheduler=scheduler,
        )
    _present(outcome)


def models() -> None:
    """List the experts that --models takes, and the efforts that blend each."""
    import pandas as pd

    from foreload.forecasting.experts.registry import BLENDS, CHALLENGERS, EXPERTS

    rows = []
    for name, expert in EXPERTS.items():
        blended, raced = (
            ", ".join(effort for effort in names if name in names[effort])
            for names in (BLENDS, CHALLENGERS)
        )
        rows.append(
            (name, f"{raced}, if it helps" if raced else blended or None, expert.description)
        )
    output.result_table(pd.DataFrame(rows, columns=["Expert", "Blended at", "Description"]))


def _present(outcome: "Outcome") -> None:
    from foreload.report import findings, fleet

    digests, shared = outcome.digests, outcome.assumptions
    if outcome.resumed:
        output.note(f"Resumed an interrupted run, which had done {outcome.resumed:,} series.")
    own = [f"{d.name}: {line}" for d in digests for line in d.assumptions if line not in shared]
    output.note(*dict.fromkeys([*outcome.notes, *shared]), *output.abridged(own), "")
    if len(digests) == 1 and not outcome.failures:
        output.result(*findings.sentences(digests[0]))
        if (board := digests[0].leaderboard) is not None and len(board):
            output.result_table(board, findings.LEADERBOARD_FORMATS)
    else:
        output.result(fleet.fleet_sentence(outcome.statuses, len(outcome.failures)))
        output.result(*output.abridged(outcome.transfers))
        output.result_table(fleet.overview(outcome.statuses), fleet.FORMATS, output.MOST_LINES)
    output.written(outcome.written)
    exit_if_failed(outcome.failures)
