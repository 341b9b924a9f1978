"""A fleet at a glance: a row for each series, and which of them need attention."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.cleaning import standing
from foreload.data.cleaning.transfers import Step, find_transfers, steps_of
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.repairs import STEPS
from foreload.data.series import LoadSeries
from foreload.forecasting.evaluation.incidents import FLAT, SUSPECT, UNDER_WAY, Incident
from foreload.forecasting.evaluation.scores import COMPARED
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.doubts import doubts
from foreload.notes import Note
from foreload.report import findings
from foreload.report.brief import Brief
from foreload.report.digest import RANGE, REFERENCES, Accuracy, Digest, recent_past
from foreload.report.peaks import Peak
from foreload.wording import by_series, counted, joined, number, percent

# Signs of trouble, set so that a healthy meter rarely shows one by chance.
WORSE_THAN_NAIVE, LEAST_COVERAGE, LARGE_ERROR, MISSING_SHARE = 1.05, 0.65, 0.3, 0.2
STEP_DAYS = 28  # For which a step needs attention.
FORMATS = {"Error": ".1%", "In 80% range": ".0%", "Credibility": ".2f"}
FORMATS |= dict.fromkeys(["Against yours", "Against naive"], "+.0%")
_CHANGES = [f"against_{model}" for model in REFERENCES]
SCORES = ("forecasts", "mae", "error", *_CHANGES, "coverage80", "share_scored")


@dataclass(frozen=True)
class SeriesStatus:
    """How one series is doing. Figures that are not known are NaN."""

    series: str
    unit: str | None
    grid: Grid
    concerns: tuple[str, ...]
    severity: float  # The weight of those concerns.
    scores: dict[str, float]  # By the names in `SCORES`; empty if no forecast could be checked.
    by_range: bool  # Whether `error` is a share of the range.
    credibility: float
    peak: Peak | None
    peak_time: str
    doubts: tuple[str, ...]
    steps: tuple[Step, ...]  # The recent ones, in which transfers are sought.
    brief: Brief | None

    @classmethod
    def of(cls, model: SeriesModel, digest: Digest, with_brief: bool = True) -> Self:
        concerns, accuracy, peak = dict(_concerns(model, digest)), digest.accuracy, digest.peak
        return cls(
            digest.name,
            digest.unit,
            digest.grid,
            tuple(concerns),
            sum(concerns.values()),
            _scores(accuracy) if accuracy else {},
            bool(accuracy and accuracy.size_name == RANGE),
            float(digest.rows["credibility"].mean()) if peak else math.nan,
            peak,
            findings.when(digest.grid, digest.peak_time) if peak else "",
            digest.doubts,
            _steps(model, digest),
            Brief.of(digest) if with_brief else None,
        )

    @classmethod
    def of_latest(cls, model: SeriesModel, peak: Peak) -> Self:
        """As `of` with no past errors and no steps, which needs no digest."""
        latest, grid = model.latest, model.series.grid
        assert latest is not None
        (happened, _, readings), doubted = recent_past(model), doubts(latest)
        concerns = dict(_of_latest(model, readings, happened, doubted))
        return cls(
            model.name,
            latest.unit,
            grid,
            tuple(concerns),
            sum(concerns.values()),
            scores={},
            by_range=False,
            credibility=float(latest.credibility.mean()),
            peak=peak,
            peak_time=findings.when(grid, latest.times[int(latest.mean.argmax())]),
            doubts=doubted,
            steps=(),
            brief=None,
        )

    @property
    def error(self) -> float:
        """Mean absolute error as a share of the mean load, or of a net load's range."""
        return self.scores.get("error", math.nan)


@dataclass(frozen=True, eq=False)
class Run:
    """What the report of a forecast or a backtest shows."""

    statuses: list[SeriesStatus]  # Of every series; those that most need attention come first.
    digests: list[Digest]  # Of the first few of them.
    assumptions: Sequence[str]  # The lines that hold for every series.
    notes: Sequence[str]  # On how the data was read.
    failures: Mapping[str, str]  # Why each other series is missing.

    @property
    def doubts(self) -> list[str]:
        """Why some series' forecasts cannot be relied on."""
        return by_series({status.series: status.doubts for status in self.statuses})

    @property
    def transfers(self) -> list[str]:
        """Load that moved from one series to another, unannounced."""
        steps = (  # A time comes back from the work folder in UTC.
            replace(step, time=status.grid.shown(pd.to_datetime([step.time], utc=True))[0])
            for status in self.statuses
            for step in status.steps
        )
        return list(find_transfers(steps))


def ranked(statuses: Sequence[SeriesStatus]) -> list[SeriesStatus]:
    """The gravest concerns first, then the largest errors."""
    return sorted(statuses, key=lambda s: (-s.severity, -np.nan_to_num(s.error)))


def overview(statuses: Sequence[SeriesStatus]) -> pd.DataFrame:
    """The table to show, without the columns that are empty."""
    table = pd.DataFrame(
        {
            "Series": s.series,
            "Needs attention": "; ".join(s.concerns) or None,
            "Expected peak": s.peak and number(s.peak.mean, s.unit),
            "At": s.peak_time or None,
            "Error": s.error,
            "Against yours": s.scores.get(f"against_{COMPARED}", math.nan),
            "Against naive": s.scores.get("against_naive", math.nan),
            "In 80% range": s.scores.get("coverage80", math.nan),
            "Credibility": s.credibility,
        }
        for s in statuses
    )
    return table.dropna(axis=1, how="all").fillna({"Needs attention": ""})


def status_table(statuses: Sequence[SeriesStatus], failures: Mapping[str, str]) -> pd.DataFrame:
    """The rows of `series.csv`."""
    rows: list[dict[str, object]]
    rows = [{"series": n, "status": "failed", "cause": cause} for n, cause in failures.items()]
    rows += [
        {"series": s.series, "status": "attention" if s.concerns else "ok"}
        | {"cause": "; ".join(s.concerns), "credibility": s.credibility}
        | s.scores
        for s in statuses
    ]
    figures = ["error", "against_naive", "coverage80", "credibility"]
    return pd.DataFrame(rows, columns=["series", "status", "cause", *figures])


def accuracy_rows(statuses: Sequence[SeriesStatus]) -> pd.DataFrame:
    """A row of `SCORES` for each series whose forecasts could be checked."""
    rows = [{"series": s.series, "unit": s.unit} | s.scores for s in statuses if s.scores]
    return pd.DataFrame(rows, columns=["series", "unit", *SCORES])


def medians(scores: pd.DataFrame) -> dict[str, float]:
    """Over `accuracy_rows`, of the scores that have no unit."""
    known = {name: scores[name].dropna() for name in SCORES if name != "mae"}
    return {name: values.median() if len(values) else math.nan for name, values in known.items()}


def accuracy_table(statuses: Sequence[SeriesStatus]) -> pd.DataFrame:
    """The accuracy that a report states: each series', and last the median of several."""
    scores = accuracy_rows(statuses)
    rows = [{"of": "series"} | row for row in scores.to_dict("records")]
    rows += [{"of": "median"} | medians(scores)] * (len(rows) > 1)
    return pd.DataFrame(rows, columns=["of", *scores])


def rivals(scores: pd.DataFrame) -> list[str]:
    """The references that `accuracy_rows` compares with, the user's own forecast first."""
    return [model for model in REFERENCES if scores[f"against_{model}"].notna().any()]


def fleet_sentence(statuses: Sequence[SeriesStatus], failed: int) -> str:
    """After any doubt, a comparison with the user's own forecast leads."""
    doubted = [status.series for status in statuses if status.doubts]
    text = f"Credibility is low for {joined(doubted, 3)}. " if doubted else ""
    scores = accuracy_rows(statuses)
    if len(changes := scores[f"against_{COMPARED}"].dropna()):
        won, lost = (changes < 0).sum(), (changes > 0).sum()
        verdict = f"Foreload did better than your forecast for {won:,}"
        if lost > won:
            verdict = f"Your forecast did better than Foreload for {lost:,}"
        text += (
            f"{verdict} of {len(changes):,} series: in the median, Foreload’s error was "
            f"{findings.margin(1 + changes.median())}. "
        )
    text += f"{counted(len(statuses), 'series was', 'series were')} "
    text += "forecast" if any(status.peak for status in statuses) else "replayed"
    text += f", and {failed:,} failed." if failed else "."
    text += _highest_peak(statuses)
    if troubled := sum(bool(status.concerns) for status in statuses):
        text += f" {troubled:,} need{'s' * (troubled == 1)} attention."
    if len(errors := scores["error"].dropna()):
        better = (scores["against_naive"] < 0).sum()
        basis = "mean load" + ", or of a net load’s range" * any(s.by_range for s in statuses)
        text += (
            f" The median error was {percent(errors.median(), 1)} of the {basis}, and "
            f"{better:,} of {len(errors):,} did better than seasonal naive."
        )
    return text


def _highest_peak(statuses: Sequence[SeriesStatus]) -> str:
    """A sentence after a space, or nothing if the peaks have no unit in common."""
    peaks = [(status.peak, status) for status in statuses if status.peak]
    if len({status.unit for _, status in peaks}) != 1:
        return ""
    peak, status = max(peaks, key=lambda pair: pair[0].mean)
    size = f"{number(peak.mean, status.unit)} ({findings.likely(peak)})"
    return f" {status.series} has the highest expected peak, {size}."


def _scores(accuracy: Accuracy) -> dict[str, float]:
    changes = [accuracy.ratios.get(model, math.nan) - 1 for model in REFERENCES]
    values = accuracy.issues, accuracy.mae, accuracy.relative_error, *changes
    return dict(
        zip(SCORES, map(float, (*values, accuracy.coverage, accuracy.covered)), strict=True)
    )


def _steps(model: SeriesModel, digest: Digest) -> tuple[Step, ...]:
    """Those of a backtest's period, or of the days before a forecast."""
    starts = {one.start for one in digest.incidents if one.kind in STEPS}
    if digest.is_forecast and model.latest:
        since = model.latest.cutoff - STEP_DAYS * digest.grid.step.per_day
        starts = {start for start in starts if start > since}
    if not starts:
        return ()
    repairs = (repair for repair in standing(model.judged.repairs) if repair.start in starts)
    return tuple(steps_of(model.judged, repairs))


def _concerns(model: SeriesModel, digest: Digest) -> Iterator[tuple[str, float]]:
    """Each concern with its weight: a fault of the feed outweighs a weak forecast."""
    if digest.history is not None:
        yield from _of_latest(
            model, digest.history["actual"].to_numpy(), digest.incidents, digest.doubts
        )
    if (accuracy := digest.accuracy) and accuracy.issues >= findings.MIN_ISSUES_TO_JUDGE:
        if accuracy.ratios.get("naive", 0) > WORSE_THAN_NAIVE:
            yield "worse than naive", 2
        if accuracy.coverage < LEAST_COVERAGE:
            yield "ranges too narrow", 1
        if accuracy.relative_error > LARGE_ERROR:
            yield "large errors", 1


def _of_latest(
    model: SeriesModel, readings: Floats, happened: Sequence[Incident], doubted: Sequence[Note]
) -> Iterator[tuple[str, float]]:
    """Those of the latest forecast, and of the `readings` before it."""
    latest = model.latest
    assert latest is not None
    late = (latest.cutoff - model.series.end) * model.series.grid.step.minutes // MINUTES_PER_DAY
    if late > 0:
        yield f"no reading for {counted(late, 'day')}", 4
    if (missing := np.isnan(readings).mean()) > MISSING_SHARE:
        yield f"{percent(missing)} of the latest readings missing or faulty", 3
    if any(note.code == "not-reconciled" for note in latest.notes):
        yield "not reconciled", 2
    yield from _incidents(model.series, happened, latest.cutoff)
    if np.nanmin(load := model.series.measured[: latest.cutoff]) == np.nanmax(load):
        yield "every reading is the same", 4
    if doubted:
        causes = ", ".join(dict.fromkeys(n.code.replace("-", " ") for n in doubted[1:]))
        yield "low credibility" + f" ({causes})" * bool(causes), 2
    if any(note.code == "cold-start" for note in latest.notes):
        yield "new meter", 0.5


def _incidents(
    series: LoadSeries, happened: Sequence[Incident], cutoff: int
) -> Iterator[tuple[str, float]]:
    recent = cutoff - STEP_DAYS * series.grid.step.per_day
    # A step that the load has returned from needs no attention.
    back = max((one.start for one in happened if one.kind == "return"), default=recent)
    for incident in happened:
        facts, start = incident.note.fields, series.grid.stamps([incident.start])[0]
        began = findings.when(series.grid, start)
        if incident.kind == UNDER_WAY:
            yield f"event under way since {began}", 6
        elif incident.kind == FLAT:
            yield f"reads {number(facts['value'], series.unit, 3)} since {began}", 5
        elif incident.kind == SUSPECT:
            yield "the latest reading is suspect", 1
        elif incident.kind == "step" and incident.start > max(recent, back):
            size = f"by {number(facts['offset'], series.unit, 3)}"
            size = size if incident.factor == 1 else f"to {incident.factor:.2g} times the load"
            yield f"stepped {size} on {began}", 3
