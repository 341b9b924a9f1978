"""`run`."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreload.cli import failures, output
from foreload.errors import InputError

if TYPE_CHECKING:
    from foreload.running.config import Config


def run(
    file: Annotated[Path, typer.Argument(metavar="CONFIG", help="A file such as foreload.toml.")],
    once: Annotated[bool, typer.Option("--once", help="Do what is due, and end.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Try every connection, and send a test alert.")
    ] = False,
    status: Annotated[
        bool, typer.Option("--status", help="List the latest runs and the open alarms.")
    ] = False,
) -> None:
    """Fetch, update, decide, check and alert, on each model's routine.

    A model that does not exist yet is fitted on its feed. With --once, the status is 4 if a model
    or a series failed.
    """
    from foreload.running.config import read_config
    from foreload.running.loop import run_once, running

    if once + check + status > 1:
        raise InputError("Give only one of `once`, `check` and `status`.")
    config = read_config(file)
    if check or status:
        return (_check if check else _status)(config)
    with logged():
        if not once:
            output.result(f"Running {file} (Ctrl-C stops)")
            with running(config), suppress(KeyboardInterrupt):
                threading.Event().wait()
            return None
        statuses = run_once(config)
    output.result(*(f"{name}: {outcome}" for name, outcome in statuses.items()))
    if {"failed", "partial"} & set(statuses.values()):
        raise typer.Exit(failures.SOME_SERIES_FAILED)
    return None


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        time, text = datetime.fromtimestamp(record.created, UTC), record.getMessage()
        output.note(f"{time:%Y-%m-%dT%H:%M:%SZ} {record.levelname} {' '.join(text.split())}")


@contextmanager
def logged() -> Iterator[None]:
    """Write the service's log to standard error, a line for each entry."""
    logger, handler = logging.getLogger("foreload.running"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _check(config: "Config") -> None:
    from foreload.running.connections import try_connections

    all_work = True
    for key, works, text in try_connections(config):
        output.result(f"{'ok    ' if works else 'FAILED'} {key}" + f": {text}" * bool(text))
        all_work &= works
    if not all_work:
        raise typer.Exit(failures.BAD_INPUT)


def _status(config: "Config") -> None:
    from foreload.running.journal import Journal, open_journal, utc

    open_journal(config.journal)
    for model in config.models:
        journal = Journal(config.journal, model.name)
        for row in journal.history(output.MOST_LINES):
            errors = [
                n["message"] for n in json.loads(row.notes or "[]") if n["severity"] == "error"
            ]
            line = f"{model.name}: {utc(row.due):%Y-%m-%d %H:%M} UTC {row.state}"
            output.result(" ".join([line, *errors]))
        output.result(*(f"ALARM {model.name}: {alarm['message']}" for alarm in journal.alarms()))
        if unsent := journal.unsent():
            output.result(f"{model.name}: alerts not yet sent: {len(unsent)}")
