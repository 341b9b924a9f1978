"""A fleet at a glance: a row for each series, and which of them need attention."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from foreload.data.grid import MINUTES_PER_DAY
from foreload.forecasting.evaluation.incidents import FLAT, SUSPECT, UNDER_WAY
from foreload.forecasting.model.series_model import SeriesModel
from foreload.report import findings
from foreload.report.digest import RANGE, Digest
from foreload.wording import by_series, counted, joined, number, percent

# Signs of trouble, set so that a healthy meter rarely shows one by chance.
WORSE_THAN_NAIVE, LEAST_COVERAGE, LARGE_ERROR, MISSING_SHARE = 1.05, 0.65, 0.3, 0.2
STEP_DAYS = 28  # For which a step needs attention.
FORMATS = {"Error": ".1%", "Against naive": "+.0%", "In 80% range": ".0%", "Credibility": ".2f"}


@dataclass(frozen=True)
class SeriesStatus:
    """How one series is doing. Figures that are not known are NaN."""

    series: str
    concerns: tuple[str, ...]
    severity: float  # The weight of those concerns.
    error: float  # Mean absolute error as a share of the mean load, or of a net load's range.
    against_naive: float  # As a change from seasonal naive's error.
    coverage80: float
    credibility: float
    peak: str = ""
    peak_time: str = ""
    doubts: tuple[str, ...] = ()
    by_range: bool = False  # Whether `error` is a share of the range.

    @classmethod
    def of(cls, model: SeriesModel, digest: Digest) -> Self:
        concerns, accuracy = dict(_concerns(model, digest)), digest.accuracy
        error = against_naive = coverage = credibility = math.nan
        peak = peak_time = ""
        if accuracy:
            error, coverage = accuracy.relative_error, accuracy.coverage
            against_naive = accuracy.ratios.get("naive", math.nan) - 1
        if digest.peak:
            credibility = digest.rows["credibility"].mean()
            peak = number(digest.peak.mean, digest.unit)
            peak_time = findings.when(digest.grid, digest.peak_time)
        figures = error, against_naive, coverage, credibility
        ranking = tuple(concerns), sum(concerns.values())
        by_range = bool(accuracy and accuracy.size_name == RANGE)
        return cls(digest.name, *ranking, *figures, peak, peak_time, digest.doubts, by_range)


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


def ranked(statuses: Sequence[SeriesStatus]) -> list[SeriesStatus]:
    """The gravest concerns first, then the largest errors."""
    return sorted(statuses, key=lambda s: (-s.severity, -np.nan_to_num(s.error)))


def overview(statuses: Sequence[SeriesStatus]) -> pd.DataFrame:
    """The table to show, without the columns that are empty."""
    table = pd.DataFrame(
        {
            "Series": s.series,
            "Needs attention": "; ".join(s.concerns) or None,
            "Peak": s.peak or None,
            "At": s.peak_time or None,
            "Error": s.error,
            "Against naive": s.against_naive,
            "In 80% range": s.coverage80,
            "Credibility": s.credibility,
        }
        for s in statuses
    )
    return table.dropna(axis=1, how="all").fillna({"Needs attention": ""})


def status_table(statuses: Sequence[SeriesStatus], failures: Mapping[str, str]) -> pd.DataFrame:
    """The rows of `series.csv`."""
    figures = ["error", "against_naive", "coverage80", "credibility"]
    rows = [{"series": n, "status": "failed", "cause": cause} for n, cause in failures.items()]
    rows += [
        {"series": s.series, "status": "attention" if s.concerns else "ok"}
        | {"cause": "; ".join(s.concerns)}
        | {name: getattr(s, name) for name in figures}
        for s in statuses
    ]
    return pd.DataFrame(rows, columns=["series", "status", "cause", *figures])


def fleet_sentence(statuses: Sequence[SeriesStatus], failed: int) -> str:
    doubted = [status.series for status in statuses if status.doubts]
    text = f"Credibility is low for {joined(doubted, 3)}. " if doubted else ""
    text += f"{len(statuses):,} series {'was' if len(statuses) == 1 else 'were'} forecast"
    text += f", and {failed:,} failed." if failed else "."
    if troubled := sum(bool(status.concerns) for status in statuses):
        text += f" {troubled:,} need{'s' * (troubled == 1)} attention."
    if scored := [status for status in statuses if math.isfinite(status.error)]:
        median = float(np.median([status.error for status in scored]))
        better = sum(status.against_naive < 0 for status in scored)
        basis = "mean load" + ", or of a net load’s range" * any(s.by_range for s in scored)
        text += (
            f" The median error was {percent(median, 1)} of the {basis}, and "
            f"{better:,} of {len(scored):,} did better than seasonal naive."
        )
    return text


def _concerns(model: SeriesModel, digest: Digest) -> Iterator[tuple[str, float]]:
    """Each concern with its weight: a fault of the feed outweighs a weak forecast."""
    if (latest := model.latest) is not None and digest.history is not None:
        late = (latest.cutoff - model.series.end) * digest.grid.step.minutes // MINUTES_PER_DAY
        if late > 0:
            yield f"no reading for {counted(late, 'day')}", 4
        if (missing := digest.history["actual"].isna().mean()) > MISSING_SHARE:
            yield f"{percent(missing)} of the latest readings missing or faulty", 3
        if any(note.code == "not-reconciled" for note in latest.notes):
            yield "not reconciled", 2
        yield from _incidents(digest, latest.cutoff)
        if any(line.code == "constant-load" for line in digest.assumptions):
            yield "every reading is the same", 4
        if digest.doubts:
            causes = ", ".join(dict.fromkeys(n.code.replace("-", " ") for n in digest.doubts[1:]))
            yield "low credibility" + f" ({causes})" * bool(causes), 2
        if model.donor_data is not None:
            yield "new meter", 0.5
    if (accuracy := digest.accuracy) and accuracy.issues >= findings.MIN_ISSUES_TO_JUDGE:
        if accuracy.ratios.get("naive", 0) > WORSE_THAN_NAIVE:
            yield "worse than naive", 2
        if accuracy.coverage < LEAST_COVERAGE:
            yield "ranges too narrow", 1
        if accuracy.relative_error > LARGE_ERROR:
            yield "large errors", 1


def _incidents(digest: Digest, cutoff: int) -> Iterator[tuple[str, float]]:
    recent = cutoff - STEP_DAYS * digest.grid.step.per_day
    # A step that the load has returned from needs no attention.
    back = max((one.start for one in digest.incidents if one.kind == "return"), default=recent)
    for incident in digest.incidents:
        facts, start = incident.note.fields, digest.grid.stamps([incident.start])[0]
        began = findings.when(digest.grid, start)
        if incident.kind == UNDER_WAY:
            yield f"event under way since {began}", 6
        elif incident.kind == FLAT:
            yield f"reads {number(facts['value'], digest.unit, 3)} since {began}", 5
        elif incident.kind == SUSPECT:
            yield "the latest reading is suspect", 1
        elif incident.kind == "step" and incident.start > max(recent, back):
            size = f"by {number(facts['offset'], digest.unit, 3)}"
            size = size if incident.factor == 1 else f"to {incident.factor:.2g} times the load"
            yield f"stepped {size} on {began}", 3
