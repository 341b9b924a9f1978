"""`monitor` and `versions`."""

import json
from typing import Annotated

import typer

from foreload.cli import failures, output
from foreload.cli.options import AsJson, ModelFile, Series
from foreload.data.options import ReadOptions
from foreload.errors import InputError

_FORMATS = {"coverage80": ".0%", "hours_late": ",.0f", "importance": ".0%", "outside": ".0%"}


def monitor(
    model: ModelFile,
    reading: Annotated[ReadOptions, "sheet", "decimal", "date_order", "query", "encoding"],
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="New rows, for a model from learn.")
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="Check as of this time. Default: the clock.")
    ] = None,
    days: Annotated[int, typer.Option(metavar="NUMBER", help="How many days to score.")] = 14,
    as_json: AsJson = False,
) -> None:
    """Score the forecasts that were issued, and check the feed and the inputs.

    Ends with status 3 if there is an alarm. The model is not changed.
    """
    from foreload.jobs.monitoring import run_monitor

    with output.progress_bars():
        health = run_monitor(model, table, reading=reading, now=now, days=days)
    if health.kind == "table" and table is None:
        raise InputError(f"{model} is a table model. Give a file of new rows after it.")
    if as_json:
        output.result_json(health.to_dict())
    else:
        shown = health.table.drop(columns=["now", "last_issued"], errors="ignore")
        output.result_table(shown.dropna(axis=1, how="all"), _FORMATS, output.MOST_LINES)
        for title, findings in (("ALARM", health.alarms), ("Note", health.notes)):
            output.result(*output.abridged([f"{title} {f}" for f in findings]))
    if health.alarms:
        raise typer.Exit(failures.ALARM)


def versions(
    model: ModelFile,
    series: Series = None,
    restore: Annotated[
        int | None,
        typer.Option(metavar="VERSION", help="Let this version make the next forecasts."),
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--all", help="Restore it in every series that has kept it.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List a model's fits, or go back to an earlier one. Readings and issued forecasts stay."""
    from foreload.jobs.monitoring import run_restore, run_versions
    from foreload.wording import listed

    with output.progress_bars():
        if restore is not None:
            series = run_restore(model, restore, series or (), everywhere)
        table = run_versions(model, series or ())
    if restore is not None:
        output.note(f"From the next update, version {restore} forecasts {listed(series or ())}.")
    if as_json:
        table["fitted"] = [time.isoformat() for time in table["fitted"]]
        output.result_json(json.loads(table.to_json(orient="records", double_precision=15)))
    elif table.empty:
        output.note("This model has no versions: they are kept for horizons of up to 16 days.")
    else:
        output.result_table(table)
