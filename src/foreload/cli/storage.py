"""`deliveries` and `copy`."""

import json
from typing import Annotated, Any

import typer

from foreload.cli import output
from foreload.cli.options import AsJson, Model, ModelFile, Series, model_argument
from foreload.errors import InputError


def _number(text: str) -> Any:
    return typer.Option(metavar="N", help=text)


def deliveries(
    model: ModelFile,
    series: Series = None,
    show: Annotated[int | None, _number("List each value that this delivery changed.")] = None,
    undo: Annotated[int | None, _number("Take this delivery back.")] = None,
    confirm: Annotated[int | None, _number("Take in one that is held or was undone.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what arrived when and what it changed, or take a delivery back. Times are UTC."""
    from foreload.jobs.deliveries import list_deliveries, settle_delivery

    if undo is not None and confirm is not None:
        raise InputError("Give either `undo` or `confirm`.")
    if (number := confirm if undo is None else undo) is not None:
        output.note(*settle_delivery(model, number, undo is not None, series or ()))
    table = list_deliveries(model, series or (), show)
    if as_json:
        rows = table.to_json(orient="records", date_format="iso", double_precision=15)
        output.result_json(json.loads(rows))
    else:
        formats = dict.fromkeys(table.select_dtypes("datetimetz"), "%Y-%m-%d %H:%M")
        shown = table.dropna(axis=1, how="all")
        output.result_table(shown if number is None else shown.tail(output.MOST_LINES), formats)


def copy(
    source: Annotated[Model, model_argument("FROM")],
    target: Annotated[Model, model_argument("TO")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Put just this series into TO; may be repeated."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model that holds what FROM lacks.")
    ] = False,
) -> None:
    """Copy a model whole, between files and stores. Others may go on writing to it meanwhile."""
    from foreload.forecasting.storage.copying import copy_model

    copy_model(source, target, only=only or (), overwrite=overwrite)
    output.written([target])
