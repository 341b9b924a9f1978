"""`explain`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import SOME_SERIES_FAILED
from foreload.cli.options import ModelFile
from foreload.errors import InputError

MAX_LISTED = 40  # Lines about single series; the files have them all.


def explain(
    model: ModelFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Folder for the results. Default: the model's."),
    ] = None,
    series: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this series; may be repeated.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Only these topics: parts, responses, inputs, network, equation, day_types, "
            "similar_days, unusual, peak_rules, error_rules, peaks, leaks.",
        ),
    ] = None,
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Only say how likely a peak is on such a day; may be repeated. Takes season, day, "
            "peak_the_day_before, and a driver's daily mean or level.",
        ),
    ] = None,
    leaks: Annotated[
        bool | None,
        typer.Option(
            "--leaks/--no-leaks",
            help="Whether to look for leaks. Default: where the unit or the name means water.",
            show_default=False,
        ),
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no page.")] = False,
) -> None:
    """Say why the latest forecast is as it is, and what the history shows.

    \b
    foreload explain out/model.foreload
    foreload explain out/model.foreload --given temperature=-5 --given day=weekday
    """
    from foreload.jobs.explanations import peak_chances, run_explanation
    from foreload.report.explanation import finding_lines, missing_lines

    if given and (out or only or leaks):
        raise InputError("--given only prints a chance. Run it without --out, --only and --leaks.")
    if given:
        answers, failures = peak_chances(model, _conditions(given), series or ())
        output.result(*_by_series({name: [text] for name, text in answers.items()}, len(answers)))
    else:
        with output.progress_bars():
            done = run_explanation(
                model,
                out,
                series=series or (),
                topics=only or (),
                leaks=leaks,
                report=not no_report,
            )
        failures, ones = done.failures, done.explanations
        output.note(*_by_series({one.name: missing_lines(one, done.leaks) for one in ones}))
        # Of many series only the first findings fit.
        found = {
            one.name: finding_lines(one, done.leaks)[: 2 if ones[1:] else None] for one in ones
        }
        output.result(*_by_series(found))
        output.written(done.written)
    if failures:
        output.note(
            *output.abridged([f"{n} failed: {why}" for n, why in failures.items()], MAX_LISTED)
        )
        raise typer.Exit(SOME_SERIES_FAILED)


def _by_series(lines: dict[str, list[str]], most: int = MAX_LISTED) -> list[str]:
    several = len(lines) > 1
    named = [f"{name}: " * several + line for name, own in lines.items() for line in own]
    return output.abridged(named, most)


def _conditions(entries: list[str]) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for entry in entries:
        # A comma separates two conditions only if each side has its own "=".
        for pair in re.split(r",(?=[^,=]*=)", entry) if entry.count("=") > 1 else [entry]:
            name, _, value = pair.rpartition("=")
            if not name.strip() or not value.strip():
                raise InputError(f"--given takes NAME=VALUE, such as day=weekday, not {pair!r}.")
            if conditions.setdefault(name.strip(), value.strip()) != value.strip():
                raise InputError(f"--given has two values for {name.strip()}. Keep one.")
    return conditions
