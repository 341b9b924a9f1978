"""`inspect` and `example`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import command_with
from foreload.cli.options import AsJson, Sources, Weather, source_of
from foreload.data.options import ReadOptions
from foreload.forecasting.config.settings import Settings

if TYPE_CHECKING:
    from foreload.jobs.inspection import Inspection


def inspect(
    sources: Sources,
    reading: ReadOptions,
    settings: Annotated[Settings, "clean"],
    weather: Weather = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the tidy table as CSV or Parquet.")
    ] = None,
) -> None:
    """Say how a file is read, what it covers and what is wrong with it."""
    from foreload.jobs import inspection
    from foreload.jobs.outputs import check_writable, write_table

    check_writable([out] if out else [], [*sources, weather])
    with output.progress_bars():
        found = inspection.inspect(source_of(sources), reading, weather, settings.clean)
    if out:
        write_table(found.to_frame(), out)
        output.note(f"Wrote {out}")
    if as_json:
        output.result_json(found.to_json())
    else:
        _describe(found, settings.clean)


def example(
    name: Annotated[str, typer.Argument(metavar="NAME", help="water or power.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or Parquet file to write.")],
) -> None:
    """Write a bundled example: a real water district, or a simulated power feeder."""
    from foreload.data import examples
    from foreload.jobs.outputs import write_table

    write_table(examples.example(name), out)
    chosen = examples.EXAMPLES[name]
    command = command_with(["forecast", str(out)], {**chosen.options, "out": "out"})
    output.note(chosen.description, chosen.credit, f"Next: {command}")
    output.written([out])


def _describe(found: "Inspection", cleaned: bool) -> None:
    import pandas as pd

    from foreload.data.inspection import summary
    from foreload.wording import counted

    coverage = pd.DataFrame(summary(found.data)["series"]).rename(
        columns={"name": "series", "first_start": "first", "last_start": "last"}
    )
    coverage["step"] = [str(series.grid.step) for series in found.data]
    shown = ["series", "unit", "step", "first", "last", "intervals", "missing", "sum"]
    first = found.data.series[0]
    output.result(*found.data.notes)
    output.result(f"Clock: {first.grid.zone or 'no zone, so no clock changes'}")
    output.result(f"Drivers: {', '.join(first.drivers) or 'none'}", "")
    output.result_table(coverage[shown].rename(columns=str.capitalize), most=output.MOST_LINES)
    if not cleaned:
        return
    repairs = found.repairs.drop(columns=["end"] + ["series"] * (len(found.data) == 1))
    output.result("", f"{counted(len(repairs), 'problem')} found.")
    if len(repairs):
        # Faults and gaps are often many, and must not crowd out what happened to the load.
        ranks = {"under way": -2, "step": -1, "return": -1, "gap": 1}
        order = repairs["kind"].map(ranks).fillna(0).sort_values(kind="stable").index
        repairs = repairs.loc[order]
        formats = {"Start": "%Y-%m-%d %H:%M"}
        output.result_table(repairs.rename(columns=str.capitalize), formats, output.MOST_LINES)
    if max(len(repairs), len(coverage)) > output.MOST_LINES:
        output.note("--json lists everything.")
