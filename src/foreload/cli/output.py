"""Results go to standard output; notes and progress go to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import typer

from foreload.notes import as_flags
from foreload.progress import listening

if TYPE_CHECKING:
    import pandas as pd

MOST_LINES = 30  # About single series, or rows of a table; the files have them all.

# A name from a file must not be able to move the cursor or retitle the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


# The options that the running command calls otherwise than Python does.
RENAMED: ContextVar[Mapping[str, str] | None] = ContextVar("renamed", default=None)


def result(*lines: str) -> None:
    for line in lines:
        typer.echo(_worded(line))


def note(*lines: str) -> None:
    for line in lines:
        typer.echo(_worded(line), err=True)


def _worded(line: str) -> str:
    return _CONTROL.sub("?", as_flags(line, RENAMED.get()))


def result_json(document: Any) -> None:
    typer.echo(json.dumps(document, indent=2))


def result_table(
    frame: "pd.DataFrame", formats: Mapping[str, str] | None = None, most: int | None = None
) -> None:
    """The columns of `frame`, with format specs by column; numbers align to the right."""
    from foreload.wording import cells

    columns = []
    for name, column in frame.iloc[:most].items():
        texts = [str(name), *cells(column, (formats or {}).get(name))]
        width = max(map(len, texts))
        align = str.rjust if column.dtype.kind in "iuf" else str.ljust
        columns.append([align(text, width) for text in texts])
    result(*("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
    if most is not None and len(frame) > most:
        result(f"... and {len(frame) - most:,} more.")


def abridged(lines: list[str], most: int = MOST_LINES) -> list[str]:
    """The first lines, and how many were left out."""
    return lines[:most] + [f"... and {len(lines) - most:,} more."] * (len(lines) > most)


def written(paths: Iterable[object]) -> None:
    """Say where the files are."""
    result(*(f"Wrote {path}" for path in paths))


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the progress of the enclosed work, if a person is watching. Print nothing inside."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks = {}

    def show(task: str, share_done: float) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(_CONTROL.sub("?", task), total=1)
        bars.update(tasks[task], completed=share_done)
        if share_done >= 1:
            bars.remove_task(tasks.pop(task))

    with bars, listening(show):
        yield
