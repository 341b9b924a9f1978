"""`components`."""

from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.options import ModelFile


def components(
    model: ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or Parquet file to write.")],
    series: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this series; may be repeated.")
    ] = None,
) -> None:
    """Write net and gross load, solar and wind, for the history and the latest forecast.

    net = gross - solar - wind. A source that the readings do not show is zero.
    """
    from foreload.jobs.components import run_components
    from foreload.jobs.outputs import check_writable, write_table

    check_writable([out], [model])
    with output.progress_bars():
        done = run_components(model, series or ())
    write_table(done.rows, out)
    output.result(*output.abridged([*done.findings]))
    output.written([out])
    exit_if_failed(done.failures)
