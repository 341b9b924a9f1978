"""`adjust`."""

import getpass
import json
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.options import AsJson, ModelFile
from foreload.forecasting.config.adjustment import Adjustment

By = Annotated[str | None, typer.Option(metavar="NAME", help="Who does it. Default: your login.")]
Now = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Only later intervals are scored. Default: the clock."),
]


def adjust(model: ModelFile, asked: Adjustment, by: By = None, now: Now = None) -> None:
    """Move the latest forecast by hand, with a reason. The model does not learn from it.

    Rewrites MODEL, and the forecast's files beside it.
    """
    from foreload.jobs import adjustments as job

    number = job.adjust(model, asked, by or getpass.getuser(), now)
    output.result(f"Adjustment {number} is in the forecast, and in decisions from now on.")


def adjustments(
    model: ModelFile,
    series: Annotated[str | None, typer.Option(metavar="NAME", help="Only this series.")] = None,
    withdraw: Annotated[
        int | None, typer.Option(metavar="N", help="Take this one out of the forecast.")
    ] = None,
    by: By = None,
    now: Now = None,
    as_json: AsJson = False,
) -> None:
    """List the adjustments by hand and whether they helped, or withdraw one."""
    from foreload.jobs import adjustments as job

    if withdraw is not None:
        job.withdraw(model, withdraw, by or getpass.getuser(), now)
    table = job.list_adjustments(model, series).listing
    if as_json:
        rows = table.to_json(orient="records", date_format="iso", double_precision=15)
        output.result_json(json.loads(rows))
    elif table.empty:
        output.result("No forecast has been adjusted.")
    else:
        formats = dict.fromkeys(("start", "end", "made", "withdrawn"), "%Y-%m-%d %H:%M")
        output.result_table(table.dropna(axis=1, how="all"), formats | {"gain": "+z.0%"})
