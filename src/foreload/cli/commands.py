"""The list of commands. Only the one that is run is imported, which keeps `--help` instant."""

from importlib import import_module
from typing import Annotated

import typer

from foreload import __version__
from foreload.cli.options import expanded

# Name: the module of this package that has a function (or a `typer.Typer` group) of that name,
# and the command's line in `--help`.
COMMANDS = {
    "forecast": ("forecasting", "Learn from a file of readings, and forecast what comes next."),
    "backtest": ("forecasting", "Replay a period as if live, and score the forecasts."),
    "update": ("forecasting", "Take in new readings, and issue a saved model's next forecast."),
    "monitor": ("monitoring", "Score the forecasts that were issued, and raise alarms."),
    "versions": ("monitoring", "List a model's fits, or go back to an earlier one."),
    "adjust": ("adjustments", "Move the latest forecast by hand, with a reason."),
    "adjustments": ("adjustments", "List adjustments by hand and their worth, or withdraw one."),
    "deliveries": ("storage", "List what arrived in a model, or take a delivery back."),
    "copy": ("storage", "Copy a model between files and stores; also the backup."),
    "explain": ("explanations", "Say why a forecast is as it is, and what the history shows."),
    "components": ("components", "Split a net load into gross load, solar and wind."),
    "decide": ("decisions", "Turn a forecast into reserve, a bid, a warning or a storage plan."),
    "totals": ("scenarios", "Give a forecast's totals and peaks by day, week, month or year."),
    "scenarios": ("scenarios", "Write sample paths of a forecast."),
    "whatif": ("scenarios", "Compare a forecast with one under other weather or growth."),
    "plan": ("planning", "Give the peaks of the coming years, and when they pass a rating."),
    "inspect": ("data", "Say how a file is read and what is wrong with it."),
    "models": ("forecasting", "List the forecasting experts."),
    "learn": ("tables", "Find the best model for a table with no time axis."),
    "predict": ("tables", "Apply a model from learn to new rows."),
    "run": ("running", "Keep models running from one file: feeds, decisions and alerts."),
    "serve": ("serving", "Run an HTTP API and the console over a folder or a store."),
    "tokens": ("serving", "Add, list and revoke the server's named tokens."),
    "example": ("data", "Write a bundled example to a file."),
}


def application(chosen: str) -> typer.Typer:
    """The Typer application, in which all commands but `chosen` are only listed."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,  # Rich takes longer to draw the help than Python takes to start.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, (module, summary) in COMMANDS.items():
        if name != chosen:
            app.command(name, short_help=summary)(lambda: None)
            continue
        command = getattr(import_module(f"foreload.cli.{module}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(expanded(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"foreload {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Load forecasting and decision support for electricity and water.

    \b
    To try it:
      foreload example water --out water.csv
      foreload forecast water.csv --country IT --unit L/s --out out
    """
