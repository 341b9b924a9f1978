"""`decide reserve`, `bid`, `peak` and `storage`."""

from inspect import cleandoc
from typing import Annotated, Any

import typer

from foreload.cli import output
from foreload.cli.failures import exit_if_failed
from foreload.cli.options import BesideModel, ModelFile, NoReport, expanded
from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings

Replay = Annotated[
    tuple[str, str] | None,
    typer.Option(
        metavar="FROM TO",
        help="Show how the decision would have done on these past days, against the usual rule "
        "and perfect foresight.",
    ),
]

_HELP = {
    ReserveSettings: """How much upward and downward reserve to hold.

        \b
        foreload decide reserve MODEL --reliability 0.99 --period 4h
        foreload decide reserve MODEL --holding-cost 10 --shortfall-cost 400""",
    BidSettings: """How much energy to buy for each market period.

        \b
        foreload decide bid MODEL --ratio 3 --period 1h --bought 20
        foreload decide bid MODEL --spot-prices spot.csv --imbalance-prices imbalance.csv""",
    PeakSettings: """The chance of passing a limit, and of the month's peak.

        \b
        foreload decide peak MODEL --upper 40 --lower -12
        foreload decide peak MODEL --limits limits.csv""",
    StorageSettings: """When to charge a battery, or to run the pumps that fill a tank.

        \b
        foreload decide storage MODEL --capacity 8 --level 4 --power 2 --prices prices.csv
        foreload decide storage MODEL --capacity 4000 --level 2500 --min-level 1000 \\
          --pumps 'North: flow=90, power=130' --pumps 'South: flow=60, power=90' \\
          --min-run 2h --max-starts 3 --prices '0.12,07:00-23:00=0.30'""",
}

decide = typer.Typer(help="Turn a model's latest forecast into a decision.", rich_markup_mode=None)


def _register(kind: Any, text: str) -> None:
    def command(
        model: ModelFile,
        settings: kind,
        out: BesideModel = None,
        replay: Replay = None,
        no_report: NoReport = False,
    ) -> None:
        from foreload.jobs.decisions import run_decision

        if replay:
            output.RENAMED.set({"start": "replay from", "end": "replay to"})
        with output.progress_bars():
            decision, paths = run_decision(model, settings, out, days=replay, report=not no_report)
        output.note(*output.abridged(decision.notes))
        warnings = [f"Warning: {line}" for line in decision.warnings]
        output.note(*output.abridged(warnings), "")
        output.result(*output.abridged(decision.advice.splitlines()))
        if decision.is_replay and len(decision.series) == 1:
            from foreload.report.decision_tables import presented

            output.result_table(*presented(decision.series[0].summary))
        output.written(paths)
        exit_if_failed(decision.unassessed, "Not assessed")

    decide.command(kind.kind, help=cleandoc(text))(expanded(command))


for _kind, _text in _HELP.items():
    _register(_kind, _text)
