"""`inspect` and `example`."""

from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import command_with


def example(
    name: Annotated[str, typer.Argument(metavar="NAME", help="water or power.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or Parquet file to write.")],
) -> None:
    """Write a bundled example: a real water district, or a simulated power feeder."""
    from foreload.data import examples
    from foreload.data.writing import write_csv

    write_csv(examples.example(name), out)
    chosen = examples.EXAMPLES[name]
    command = command_with(["forecast", str(out)], {**chosen.options, "out": "out"})
    output.note(chosen.description, chosen.credit, f"Next: {command}")
    output.written([out])
