"""What a worker does with one series, or with the series of one hierarchy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from foreload import serialization, store
from foreload.data.fleets import Errors
from foreload.data.series import LoadSeries
from foreload.errors import ForeloadError
from foreload.forecasting.config.hierarchy import Totals
from foreload.forecasting.evaluation.backtest import Day, SeriesBacktest, backtest_series
from foreload.forecasting.fleet import runner as fleet
from foreload.forecasting.fleet.reconciliation import (
    ErrorHistory,
    latest_errors,
    reconcile,
    replayed_errors,
)
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.series_forecast import SeriesForecast, forecast_frame, level_frame
from foreload.jobs import results
from foreload.jobs.results import SeriesOutput
from foreload.jobs.staging import KIND, StagingStore, changes_of
from foreload.jobs.workers import attempt
from foreload.report.digest import backtest_digest, forecast_digest
from foreload.report.fleet import SeriesStatus

FORECAST, REPAIRS, LEVELS = "forecast.csv", "repairs.csv", "levels.csv"
BACKTEST, SCORES = "backtest.csv", "scores.csv"


@dataclass(frozen=True, eq=False)
class Draft:
    """A series' forecasts before they are reconciled, and the positions that a backtest covers."""

    forecasts: list[SeriesForecast]
    first: int = 0
    stop: int = 0


@dataclass(frozen=True)
class Issuing:
    """The next forecast, after a fit if it is the first."""

    now: Time
    start: Time
    report: bool

    def draft(self, model: SeriesModel, peers: Iterable[LoadSeries]) -> Draft:
        latest = fleet.issue(model, self.now, self.start, peers).latest
        assert latest is not None
        return Draft([latest])

    def track(self, model: SeriesModel, _: Draft) -> ErrorHistory:
        return latest_errors(model)

    def finish(self, model: SeriesModel, draft: Draft) -> SeriesOutput:
        [forecast] = draft.forecasts
        model.record(forecast)
        digest = forecast_digest(model, with_accuracy=self.report)
        rows = forecast_frame([forecast], model.settings.quantiles)
        tables = {FORECAST: rows, REPAIRS: digest.repairs}
        if forecast.support is not None:
            tables[LEVELS] = level_frame(forecast)
        return SeriesOutput(tables, digest, SeriesStatus.of(model, digest), model)


@dataclass(frozen=True)
class Replaying:
    """A backtest of the local days `first` to `last`."""

    first: Day
    last: Day
    report: bool

    def draft(self, model: SeriesModel, peers: Iterable[LoadSeries]) -> Draft:
        replayed = backtest_series(model, self.first, self.last, donors=peers)
        return Draft(replayed.forecasts, replayed.first, replayed.stop)

    def track(self, model: SeriesModel, draft: Draft) -> ErrorHistory:
        return replayed_errors(model, draft.forecasts)

    def finish(self, model: SeriesModel, draft: Draft) -> SeriesOutput:
        replayed = SeriesBacktest(model, draft.forecasts, draft.first, draft.stop)
        tables = {BACKTEST: replayed.to_frame(), SCORES: replayed.scores()}
        digest = backtest_digest(replayed, tables[SCORES], with_repairs=self.report)
        return SeriesOutput(tables, digest, SeriesStatus.of(model, digest))


Job: TypeAlias = Issuing | Replaying


def work_alone(job: Job, shelf: StagingStore, name: str, peers: StagingStore, path: Path) -> None:
    model = shelf[name]
    results.save(job.finish(model, job.draft(model, fleet.Peers(peers, list(peers)))), path)


def draft_member(job: Job, shelf: StagingStore, name: str, peers: StagingStore, path: Path) -> None:
    """The part of the work on a series of a hierarchy that needs no other series' forecast."""
    model = shelf[name]
    draft = job.draft(model, fleet.Peers(peers, list(peers)))
    parts = {
        "track": serialization.dump(job.track(model, draft)),
        "span": [draft.first, draft.stop],
    }
    store.write(path, KIND, (parts | {"changes": changes_of(model)}).items())


def finish_family(
    job: Job,
    shelf: StagingStore,
    family: Totals,
    drafts: Mapping[str, Path],
    paths: Mapping[str, Path],
) -> Errors:
    """Reconcile the drafts and finish each series. Returns the errors of those that failed."""

    def finish(name: str, forecasts: list[SeriesForecast]) -> None:
        model = shelf.model_from(shelf.document(name) | results.part(drafts[name], "changes"))
        draft = Draft(forecasts, *results.part(drafts[name], "span"))
        results.save(job.finish(model, draft), paths[name])

    tracks = {
        n: serialization.build(ErrorHistory, results.part(path, "track"))
        for n, path in drafts.items()
    }
    outcomes = {
        n: attempt(partial(finish, n, made)) for n, made in reconcile(family, tracks).items()
    }
    return {name: error for name, error in outcomes.items() if isinstance(error, ForeloadError)}
