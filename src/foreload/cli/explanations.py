"""`explain`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.options import BesideModel, ModelFile, NoReport
from foreload.errors import InputError
from foreload.wording import by_series, counted, joined

if TYPE_CHECKING:
    from foreload.explain.leaks import Leaks


def explain(
    model: ModelFile,
    out: BesideModel = None,
    series: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this series; may be repeated.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Only these topics: parts, generation, responses, inputs, network, equation, "
            "day_types, similar_days, unusual, peak_rules, error_rules, peaks, leaks.",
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
    no_report: NoReport = False,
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
        output.result(*(f"{name}: " * (len(answers) > 1) + text for name, text in answers.items()))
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
        output.note(
            *output.abridged(by_series({one.name: missing_lines(one, done.leaks) for one in ones}))
        )
        # Of many series only the first findings fit.
        found = {
            one.name: finding_lines(one, done.leaks)[: 2 if ones[1:] else None] for one in ones
        }
        output.result(*output.abridged(by_series(found)))
        if len(ones) > 1 and len(done.leaks.districts):
            output.result("", _leak_verdict(done.leaks))
        output.written(done.written)
    exit_if_failed(failures)


def _leak_verdict(leaks: "Leaks") -> str:
    """Among many districts' lines, the one that calls for action must not be missed."""
    running = leaks.found.loc[leaks.found["status"] == "ongoing", "series"].unique()
    if not len(running):
        return f"No leak is flagged now in {counted(len(leaks.districts), 'district')}."
    return f"Possible leak now in {joined(running, output.MOST_LINES)}."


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
