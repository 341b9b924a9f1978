"""The second half of a run: the same job on each series, where one that fails stops no other.

Python, the command line and the server all come here, for one series or many. They differ in the
storage that they give, and in what they keep of each series.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, Protocol, Self, TypeVar

import pandas as pd

from foreload.data import received
from foreload.data.fleets import Errors, is_stream
from foreload.data.options import ReadOptions
from foreload.data.received import ReceivedRows
from foreload.data.series import Dataset
from foreload.errors import ForeloadError, InputError, WriteError
from foreload.forecasting.config.hierarchy import Totals, families, members, totals_of
from foreload.forecasting.evaluation.as_received import replay_as_received
from foreload.forecasting.evaluation.backtest import (
    Day,
    SeriesBacktest,
    backtest_series,
    replayed_span,
)
from foreload.forecasting.experts.narx_fleet.fitted import FleetNetwork
from foreload.forecasting.fleet.intake import BATCH, Intake
from foreload.forecasting.fleet.networks import Networks
from foreload.forecasting.fleet.reconciliation import (
    ErrorHistory,
    latest_errors,
    reconcile,
    replayed_errors,
)
from foreload.forecasting.fleet.renewal import keep_begun, without_learning
from foreload.forecasting.fleet.transfers import Givers
from foreload.forecasting.methods.registry import is_network_alone
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.manual_adjustments import ManualAdjustment, leading
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.base import Batch, SeriesInfo, Storage, retrying
from foreload.notes import Note
from foreload.workers import UnexpectedError, Workers, attempt

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Draft:
    """A series' forecasts before they are reconciled, and the positions that a backtest covers."""

    forecasts: list[SeriesForecast]
    span: tuple[int, ...] = ()
    errors: ErrorHistory | None = None  # Of a series in a hierarchy.
    # Its adjustments by hand; once reconciled, those that lead in its family.
    adjustments: tuple[ManualAdjustment, ...] = ()


@dataclass(frozen=True)
class Issue:
    """The next forecast, after a fit if it is the first. `present` makes the result of a model."""

    now: Time = None
    start: Time = None
    present: Callable[[SeriesModel], Any] = attrgetter("latest")
    once: bool = False  # A series that has its routine forecast for `now` keeps that one.
    renewed_at: Time = None  # The clock's time, if the forecast for an earlier `now` is made again.

    def of(self, _: Sequence[str]) -> Self:
        return self

    def networks(self, fleets: Networks) -> list[FleetNetwork]:
        return fleets.live(self.now, self.start)

    def work(
        self, givers: Givers, name: str, networks: Sequence[FleetNetwork], related: bool
    ) -> Any:
        """The series' result, or its `Draft` if it is `related` to others by the hierarchy."""
        model, storage = givers.read(name), givers.storage
        before = model.latest
        issue = model.fit if before is None else model.issue
        if not self._is_done(model):
            with nullcontext() if self.renewed_at is None else without_learning(model):
                issue(self.now, self.start, record=False, networks=networks)
        elif not related:
            return self.present(model)
        assert model.latest is not None
        if not related:
            return self._recorded(storage, model, Draft([model.latest]))
        # What was learned is kept, but no reader may see a forecast before it is reconciled.
        errors = latest_errors(model)
        draft = Draft([model.latest], errors=errors, adjustments=model.manual_adjustments)
        model.latest = before
        storage.write(model)
        return draft

    def finish(self, storage: Storage, model: SeriesModel, draft: Draft) -> Any:
        return (
            self.present(model) if self._is_done(model) else self._recorded(storage, model, draft)
        )

    def _is_done(self, model: SeriesModel) -> bool:
        if not self.once or self.now is None or model.latest is None:
            return False
        later = model.latest.issued - model.series.grid.instant(self.now)
        return 0 <= later.total_seconds() < 60 * model.schedule.every.minutes

    def _recorded(self, storage: Storage, model: SeriesModel, draft: Draft) -> Any:
        record, adjustments = model.issued, model.manual_adjustments
        model.record(draft.forecasts[0], {one.number: one for one in draft.adjustments})
        if self.renewed_at is not None:
            keep_begun(model, record, adjustments, self.renewed_at)
        result = self.present(model)
        storage.write(model)
        return result


@dataclass(frozen=True)
class Replay:
    """A backtest of the local days `first` to `last`. It changes no model."""

    first: Day = None
    last: Day = None
    present: Callable[[SeriesBacktest], Any] | None = None
    received: ReceivedRows | None = None  # If the source says when each row arrived.

    def of(self, names: Sequence[str]) -> Self:
        """The job with only what one series needs."""
        [name] = names
        return replace(self, received=self.received and self.received.of_series(name))

    def networks(self, fleets: Networks) -> list[FleetNetwork]:
        def times_of(model: SeriesModel) -> pd.DatetimeIndex:
            return model.schedule.covering(*replayed_span(model, self.first, self.last)).time

        return fleets.replayed(times_of)

    def work(
        self, givers: Givers, name: str, networks: Sequence[FleetNetwork], related: bool
    ) -> Any:
        model, storage = givers.read(name), givers.storage
        replay = partial(replay_as_received, self.received) if self.received else SeriesModel.replay
        made = backtest_series(model, self.first, self.last, networks=networks, replay=replay)
        errors = replayed_errors(model, made.forecasts, networks) if related else None
        draft = Draft(made.forecasts, (made.first, made.stop), errors)
        return draft if related else self.finish(storage, model, draft)

    def finish(self, _: Storage, model: SeriesModel, draft: Draft) -> Any:
        replayed = SeriesBacktest(model, draft.forecasts, *draft.span)
        return self.present(replayed) if self.present else replayed


class BySeries(Protocol):
    """The part of a dict that results need, so that they can wait on disk."""

    def __contains__(self, name: str, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Any: ...
    def __setitem__(self, name: str, value: Any, /) -> None: ...


@dataclass(frozen=True, eq=False)
class Results:
    """What has been done, by series. A run skips the work that it finds here."""

    finished: BySeries = field(default_factory=dict[str, Any])
    drafts: BySeries = field(default_factory=dict[str, Any])


def run(
    job: Issue | Replay,
    intake: Intake,
    workers: Workers | None = None,
    results: Results | None = None,
) -> tuple[dict[str, Any], dict[str, Note]]:
    """Each series' result in the fleet's order, and why any other has none.

    If every series fails, that is an error.
    """
    storage, errors, results = intake.storage, dict(intake.errors), results or Results()
    workers = workers if workers and storage.is_shared else Workers()
    totals = totals_of(storage.header.settings.hierarchy)
    related = set(members(totals))
    givers = Givers.of(storage, [*intake.infos, *intake.others])
    finished, drafts = results.finished, results.drafts

    def keep(name: str, outcome: Any, place: BySeries) -> None:
        if isinstance(outcome, WriteError):  # A full disk is no fault of a series.
            raise outcome
        (errors if isinstance(outcome, ForeloadError) else place)[name] = outcome

    def series_task(names: tuple[str, ...]) -> Callable[[], dict[str, Any]]:
        return partial(_work, job.of(names), givers, names, networks, related.intersection(names))

    def family_task(number: int) -> Callable[[], dict[str, Any]]:
        family, names = groups[number]
        return partial(_finish_family, job, storage, family, {n: drafts[n] for n in names})

    left = [n for n in intake.infos if not any(n in done for done in (errors, finished, drafts))]
    fleets = Networks(givers, list((intake.others | intake.infos).values()))
    networks = job.networks(fleets) if left else []
    # Where nothing is fitted, a task and a transaction for each series would take most of the time.
    size = BATCH if isinstance(job, Issue) and is_network_alone(storage.header.settings) else 1
    batches = [tuple(left[at : at + size]) for at in range(0, len(left), size)]
    for names, made in workers.run("Series", batches, series_task):
        for name in names:
            outcome = made if isinstance(made, ForeloadError) else made[name]
            keep(name, outcome, drafts if name in related else finished)
    groups = [(f, [n for n in members(f) if n in drafts]) for f in families(totals)]
    waiting = [at for at, (_, names) in enumerate(groups) if not all(n in finished for n in names)]
    for number, made in workers.run("Reconciling", waiting, family_task):
        for name in groups[number][1]:
            keep(name, made if isinstance(made, ForeloadError) else made[name], finished)
    return _outcome({name: finished[name] for name in intake.infos if name in finished}, errors)


def each(
    models: Iterable[SeriesModel], work: Callable[[SeriesModel], T]
) -> tuple[dict[str, T], dict[str, Note]]:
    """The same for a question to each of some models, which changes none of them."""
    outcomes = {model.name: attempt(partial(work, model)) for model in models}
    errors = {n: error for n, error in outcomes.items() if isinstance(error, ForeloadError)}
    return _outcome({n: made for n, made in outcomes.items() if n not in errors}, errors)


def received_rows(source: Any, reading: ReadOptions, intake: Intake) -> ReceivedRows | None:
    """The rows of a source in which the reader has found the times of arrival."""
    if all(note.code != received.NOTE for note in intake.notes):
        return None
    if is_stream(source) or isinstance(source, Dataset):
        raise InputError(f"To replay by {received.COLUMN}, give the file's path or a frame.")
    return ReceivedRows.of(source, reading)


def default_time(infos: Iterable[SeriesInfo]) -> pd.Timestamp | None:
    """One issue time for all series, so that a meter whose feed is late gets the same period."""
    return max((info.due for info in infos if info.due is not None), default=None)


def _work(
    job: Issue | Replay,
    givers: Givers,
    names: Sequence[str],
    networks: Sequence[FleetNetwork],
    related: set[str],
) -> dict[str, Any]:
    """Each series' result or error. Several are read and written together."""

    def work(source: Givers, name: str) -> Any:
        return job.work(source, name, networks, name in related)

    made, left = {}, names
    if len(names) > 1:
        batch = Batch(givers.storage, names)
        made = {
            name: attempt(partial(work, replace(givers, storage=batch), name)) for name in names
        }
        left = batch.commit()
    return made | {name: attempt(partial(retrying, partial(work, givers, name))) for name in left}


def _finish_family(
    job: Issue | Replay, storage: Storage, family: Totals, drafts: dict[str, Draft]
) -> dict[str, Any]:
    def finish(name: str) -> Any:
        draft = replace(drafts[name], forecasts=made[name], adjustments=tuple(leaders.values()))
        return job.finish(storage, storage.read(name), draft)

    made = reconcile(family, {name: draft.errors for name, draft in drafts.items() if draft.errors})
    leaders = leading(
        (draft.adjustments, made[name][0]) for name, draft in drafts.items() if draft.adjustments
    )
    return {name: attempt(partial(retrying, partial(finish, name))) for name in drafts}


def _outcome(results: dict[str, Any], errors: Errors) -> tuple[dict[str, Any], dict[str, Note]]:
    if results:
        return results, {name: error.note for name, error in errors.items()}
    name, first = next(iter(errors.items()))
    if len(errors) == 1:
        raise (isinstance(first, UnexpectedError) and first.__cause__) or first
    message = f"All {len(errors):,} series failed. The first is {name}: {first}"
    raise (type(first) if isinstance(first, InputError) else InputError)(
        message, first.suggested, code=first.code, **first.fields
    )
