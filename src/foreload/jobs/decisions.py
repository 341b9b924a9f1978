"""Decide from a model file, and write the tables and the page."""

from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path

from foreload.decisions import DecisionSettings, decide, replay
from foreload.decisions.outcome import Decision
from foreload.forecasting.evaluation.backtest import Day
from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import open_model
from foreload.jobs.outputs import Content, check_writable, write_together


def decide_from(
    model: Location, settings: DecisionSettings, days: tuple[Day, Day] | None = None
) -> Decision:
    """The decision now (by default, the clock's now), or its replay over the first and last day."""
    with open_model(model) as saved:
        models = saved.models(settings.series)
        if days is not None:
            together = saved.header.settings.hierarchy
            decision = replay(load(model) if together else models, settings, *days)
        else:
            now = settings.now or datetime.now().astimezone()
            decision = decide(models, replace(settings, now=now))
    return replace(decision, unassessed={**decision.unassessed, **saved.damaged})


def run_decision(
    model: Location,
    settings: DecisionSettings,
    out: Path | None = None,
    *,
    days: tuple[Day, Day] | None = None,
    report: bool = True,
) -> tuple[Decision, list[Path]]:
    """Write files named after the decision into `out`, by default the model's folder."""
    out, stem = out or model.parent, settings.kind + "_replay" * (days is not None)
    inputs = [str(getattr(settings, option.name)).partition("#")[0] for option in fields(settings)]
    check_writable([out / f"{stem}.csv"], inputs)
    decision = decide_from(model, settings, days)
    tables = {"": decision.to_frame(), "_summary": decision.summary(with_unassessed=True)}
    tables |= {f"_{name}": table for name, table in decision.details().items()}
    files: dict[Path, Content] = {out / f"{stem}{end}.csv": table for end, table in tables.items()}
    if report:
        from foreload.report.decisions import decision_page

        files[out / f"{stem}.html"] = decision_page(decision, [path.name for path in files])
    check_writable(files, inputs)
    return decision, write_together(files)
