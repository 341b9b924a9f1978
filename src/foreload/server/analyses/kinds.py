"""Each analysis: its options, and the work that a worker process does for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.decisions import (
    BidSettings,
    DecisionSettings,
    PeakSettings,
    ReserveSettings,
    StorageSettings,
)
from foreload.decisions.outcome import SeriesDecision
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.evaluation.scores import BLEND, COMPARED
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.period_totals import PERIODS
from foreload.forecasting.results.series_forecast import forecast_frame
from foreload.forecasting.storage.address import Location
from foreload.jobs.decisions import run_decision
from foreload.jobs.scenarios import run_saved_backtest, run_what_if
from foreload.options import option
from foreload.planning.settings import PlanSettings
from foreload.report.decision_tables import presented
from foreload.report.findings import accuracy_sentence
from foreload.report.what_if import sentences, side_by_side
from foreload.server.analyses.planning import plan
from foreload.server.analyses.results import Findings, SeriesResult, ShownTable, shown
from foreload.server.answers import records

_SCORES = {
    "model": "Model",
    "lead": "Hours ahead",
    "rows": "Intervals",
    "mae": "Mean error",
    "rmse": "RMSE",
    "bias": "Bias",
    "pinball": "Pinball loss",
    "coverage80": "In 80% range",
}
_MODELS = {BLEND: "Foreload", COMPARED: "Your forecast", "naive": "Seasonal naive"}


@dataclass(frozen=True)
class Analysis:
    """`run` takes the model, an instance of each of `settings`, and the folder for its files.
    `is_long` takes those instances. One that `fetches` weather also takes `weather_url`."""

    name: str
    description: str
    settings: tuple[type, ...]
    run: Callable[..., Findings]
    is_long: Callable[..., bool] = lambda *_: True
    fetches: bool = False


@dataclass(frozen=True)
class Replaying:
    replay: bool = option(
        "Decide on what was known on the past days from `start` to `end`, and settle on what "
        "happened.",
        False,
    )


@dataclass(frozen=True)
class Chosen:
    series: tuple[str, ...] = option("Only this series.", (), metavar="NAME")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.series,) if isinstance(self.series, str) else tuple(self.series)


@dataclass(frozen=True)
class Comparing(Chosen):
    weather: Path | None = option(
        "Other values of the drivers over the horizon.", metavar="FILE", label="Other weather"
    )
    by: str | None = option(
        "The period of totals and peaks. Default: one that suits the horizon.",
        choices=tuple(PERIODS),
        label="Totals by",
    )
    unit: str | None = option("Unit of the load, if the model has none.")


@dataclass(frozen=True)
class Days(Chosen):
    start: str | None = option(
        "Default: the last 30% of the history, up to a year.",
        metavar="TIME",
        label="First day",
        main=True,
    )
    end: str | None = option(
        "Default: that of the last reading.", metavar="TIME", label="Last day", main=True
    )


def decide(model: Location, settings: DecisionSettings, mode: Replaying, out: Path) -> Findings:
    days = (settings.start, settings.end) if mode.replay else None
    settings = replace(settings, start=None, end=None) if mode.replay else settings
    decision, _ = run_decision(model, settings, out, days=days)
    return Findings((_decided(one, settings) for one in decision), decision.unassessed)


def _decided(one: SeriesDecision, settings: DecisionSettings) -> SeriesResult:
    tables = {"in_all": one.summary, **one.details, "every_period": one.rows}
    levels = {}
    if isinstance(settings, StorageSettings):
        levels = {"Full": settings.capacity or 0, "Minimum": settings.min_level}
    zone = getattr(one.rows["time"].dtype, "tz", None)
    return SeriesResult(
        series=one.name,
        answer=one.advice,
        doubts=list(one.doubts),
        expired=one.expired,
        warnings=[warning for warning in one.warnings if warning not in one.doubts],
        notes=list(one.notes),
        timezone=zone and str(zone),
        rows=records(one.rows),
        levels=levels,
        tables=[
            shown(name.replace("_", " ").capitalize(), *presented(rows), folded=name != "runs")
            for name, rows in tables.items()
        ],
    )


def compare(model: Location, case: Case, how: Comparing, out: Path) -> Findings:
    options: dict[str, Any] = {"weather": how.weather, "by": how.by, "unit": how.unit}
    made = run_what_if(model, case, out, series=how.names, **options)
    result, periods = made.result, side_by_side(made.periods).groupby("Series", sort=False)

    def each() -> Iterator[SeriesResult]:
        lines = sentences(result, made.overall)
        for base, other, answer in zip(result.base, result.case, lines, strict=True):
            before, after = (forecast_frame([one], (0.1, 0.9)) for one in (base, other))
            table = periods.get_group(base.name).drop(columns="Series")
            doubted = list(dict.fromkeys([*doubts(base), *doubts(other)]))
            others = [note for note in other.notes if note not in doubted]
            yield SeriesResult(
                series=base.name,
                answer=answer,
                doubts=[*doubted],
                warnings=[note for note in others if note.severity != "note"],
                notes=[note for note in others if note.severity == "note"],
                timezone=base.grid.zone,
                unit=base.unit or how.unit,
                rows=records(after[["time", "mean", "q0.1", "q0.9"]].assign(base=before["mean"])),
                tables=[shown("Totals and peaks", table, {"Change": "+z.1%"})],
            )

    return Findings(each(), result.failures, case.notes)


def backtest(model: Location, days: Days, out: Path) -> Findings:
    made = run_saved_backtest(model, out, days.start, days.end, days.names)
    each = (
        SeriesResult(
            series=digest.name,
            answer=accuracy_sentence(digest),
            warnings=[note for note in digest.assumptions if note.severity != "note"],
            notes=[note for note in digest.assumptions if note.severity == "note"],
            timezone=digest.grid.zone,
            unit=digest.unit,
            rows=records(digest.rows),
            tables=_score_tables(scores),
        )
        for digest, scores in made.series
    )
    return Findings(each, made.failures)


def _score_tables(scores: pd.DataFrame) -> list[ShownTable]:
    overall, own = scores["lead"] == "all", scores["model"] == BLEND
    named = scores.replace({"model": _MODELS})
    tables = {
        "Errors": named[overall & scores["model"].isin(_MODELS)].drop(columns="lead"),
        "Foreload by lead": named[own & ~overall].drop(columns="model"),
        "Every expert": named[overall].drop(columns=["lead", "pinball", "coverage80"]),
    }
    return [
        shown(title, rows.filter(_SCORES).rename(columns=_SCORES), {"In 80% range": ".0%"})
        for title, rows in tables.items()
    ]


def _decision(kind: type[DecisionSettings]) -> Analysis:
    settings = kind, Replaying
    return Analysis(kind.kind, kind.__doc__ or "", settings, decide, lambda _, mode: mode.replay)


ANALYSES = (
    *map(_decision, (ReserveSettings, BidSettings, PeakSettings, StorageSettings)),
    Analysis(
        "whatif",
        "The latest forecast under other conditions, beside the base case.",
        (Case, Comparing),
        compare,
        is_long=lambda *_: False,
    ),
    Analysis(
        "plan",
        "The peak that is passed one year in 2, 10 and 20, and when it passes a rating.",
        (PlanSettings,),
        plan,
        fetches=True,
    ),
    Analysis(
        "backtest",
        "Forecast past days as if live, from the readings that the model holds.",
        (Days,),
        backtest,
    ),
)
