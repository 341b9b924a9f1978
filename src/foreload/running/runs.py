"""One model's runs: wait for the feed, issue, decide, publish, check and alert."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

from foreload.decisions import DecisionSettings
from foreload.errors import ForeloadError
from foreload.forecasting.config.durations import Duration
from foreload.forecasting.fleet.updating import Changes
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.storage import places
from foreload.jobs.decisions import run_decision
from foreload.jobs.forecasting import Outcome, run_forecast, run_update
from foreload.notes import Note
from foreload.running import alarms, alerts, routine
from foreload.running.config import DECISIONS, Config, ModelConfig, worded
from foreload.running.feeds import FeedFile, ModelFeed, Taken
from foreload.running.forecast_table import write_forecasts
from foreload.running.journal import DONE, RUN_CHECK, Alarm, Journal, Period, new_alert
from foreload.weather import clock
from foreload.wording import listed
from foreload.workers import attempt

T = TypeVar("T")
Ending: TypeAlias = Literal["failed", "partial", "issued"]
# `idle`: nothing was due. `elsewhere`: another process is running this model.
Status: TypeAlias = Literal["idle", "waiting", "elsewhere"] | Ending

POLL = timedelta(seconds=30)  # Between looks at a feed that is late, or a model that is locked.
LONGEST_IDLE = timedelta(hours=1)  # So that a model that was replaced gets its new routine.
# A run that is killed so often may be the cause, and counts as failed.
MOST_KILLS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """What a step did, and when there is next something to do."""

    status: Status
    wake: datetime


@dataclass(eq=False)
class _Run:
    """What a run has found so far. `found` has the alarms of each check that it has made."""

    due: datetime
    noticed: datetime  # When this process began it, or is to begin it again.
    notes: list[Note] = field(default_factory=list)
    found: dict[str, list[Alarm]] = field(default_factory=dict)
    assessed: dict[str, dict[str, Period]] = field(default_factory=dict)  # By decision and series.
    errors: list[Note] = field(default_factory=list)

    def tried(self, work: Callable[[], T]) -> T | None:
        """The result of a part of the run. If it fails, so does the run, but the rest goes on."""
        if isinstance(result := attempt(work), ForeloadError):
            self.errors.append(result.note)
            return None
        return result


class ModelRunner:
    """Does what is due for one model, a `step` at a time. It may be killed at any moment."""

    def __init__(self, config: Config, model: ModelConfig) -> None:
        self.model, self._channels = model, alerts.channels(model.alerts)
        self._said = lambda text: worded(config.environment.masked(text))
        self.journal = Journal(config.journal, model.name, config.environment.masked)
        self.feed = ModelFeed(model, self.journal)
        self._run: _Run | None = None
        self._failures = 0  # In a row.
        self._told_of_outage: dict[str, dict[str, Any]] = {}

    def step(self) -> Step:
        """Never raises, and never waits for the feed."""
        result = attempt(self._locked_step)
        self._tell_of_store(result if isinstance(result, ForeloadError) else None)
        return result if isinstance(result, Step) else Step("failed", now() + alerts.FIRST_PAUSE)

    def _locked_step(self) -> Step:
        with self.journal.turn() as own:
            if not own:
                return Step("elsewhere", now() + POLL)
            step = self._step(now())
            retry = alerts.send_unsent(self.journal, self.model.alerts, now())
        return Step(step.status, min(step.wake, retry or step.wake, now() + LONGEST_IDLE))

    def _step(self, time: datetime) -> Step:
        times = attempt(partial(self._issue_times, time))
        # Without a routine, as before the first fit, the run is for this minute.
        due, following = times if isinstance(times, tuple) else (None, time + LONGEST_IDLE)
        attempts = self.journal.attempts(due or time - LONGEST_IDLE)
        if due and any(row.state in DONE for row in attempts):
            return Step("idle", self._between_runs(time, following))
        if self._run is None or (due and self._run.due != due):
            self._run = _Run(due or time, time)
        elif time < self._run.noticed:  # It has failed, and its pause is not over.
            wake = min(self._run.noticed, following)
            return Step("failed", self._between_runs(time, wake) if due else wake)
        run, issue = self._run, None
        run.due = due or time.replace(second=0, microsecond=0)
        if isinstance(times, ForeloadError):
            run.errors.append(times.note)
        elif [row.ended for row in attempts[-MOST_KILLS:]] == [None] * MOST_KILLS:
            text = f"It was stopped {MOST_KILLS} times in a row, perhaps for want of memory."
            run.errors.append(Note("killed", text, "error"))
        elif due and not self._is_waiting(run, time, following):
            issue = partial(self._update, run)
        elif not due and (files := run.tried(partial(self._first_files, run, time))) is not None:
            issue = partial(self._fit, run, files)
        if not (issue or run.errors):
            return Step("waiting", time + POLL)
        self._run, number = None, self.journal.begin(run.due, time)
        if issue:
            self._work(run, issue)
        if (state := self._record(run, number)) != "failed":
            self._failures = 0
            return Step(state, following if due else time)
        self._failures += 1
        self._run = _Run(run.due, now() + alerts.pause_after(self._failures))
        return Step(state, min(self._run.noticed, following))

    def _between_runs(self, time: datetime, wake: datetime) -> datetime:
        """Take in files as they come, since one may be overwritten before the next run.

        Returns when to look again. What goes wrong here becomes an alarm in that run.
        """
        if not (self.model.feed.files or self.model.weather.files):
            return wake
        if isinstance(taken := attempt(partial(self._take_files, time)), ForeloadError):
            log.warning("%s: %s", self.model.name, self._said(str(taken)))
            return wake
        for note in taken.notes:
            log.info("%s: %s", self.model.name, self._said(note))
        return min(wake, time + POLL) if taken.unfinished else wake

    def _issue_times(self, time: datetime) -> tuple[datetime, datetime] | None:
        """The latest routine issue time and the next. None if there is no model yet."""
        if places.existing(self.model.location) is None:
            return None
        return routine.routine_of(self.model.location).around(time, self.journal.first_due())

    def _is_waiting(self, run: _Run, time: datetime, following: datetime) -> bool:
        """Take in what is new, and say whether to wait for more."""
        problems, refused, unfinished = [], [], []
        for take in (self._take_files, self._take_rows):
            if isinstance(part := attempt(partial(take, time)), ForeloadError):
                problems.append(alarms.failure("feed-failed", "feed", part.note))
            else:
                run.notes += part.notes
                refused += part.refused
                unfinished += part.unfinished
        run.found |= {"feed": problems} | ({} if problems else {"rows": refused})
        # Waiting for longer than this would leave no time before the next issue.
        last_moment = run.due + (following - run.due) / 2
        wait = timedelta(minutes=Duration.parse(self.model.feed.wait, "wait").minutes)
        deadline = min(run.due + wait, last_moment)
        rested = min(run.noticed + self.feed.longest_rest + POLL, following - 2 * POLL)
        if unfinished and time < max(deadline, rested):
            return True
        for file in unfinished:
            text = f"{file.name} is still being written, and was not taken in."
            run.notes.append(Note("file-unfinished", text, file=file.name))
        if time >= deadline:
            return False
        reached = attempt(partial(routine.progress, self.model.location))
        return isinstance(reached, routine.Progress) and reached.next_due <= run.due

    def _take_files(self, time: datetime) -> Taken:
        return self.feed.take_files(time, self._header().deliveries)

    def _take_rows(self, _: datetime) -> Taken:
        return Taken() if self.model.feed.query is None else self.feed.take_rows()

    def _first_files(self, run: _Run, time: datetime) -> list[FeedFile] | None:
        """The files to fit on. None while some are still being written."""
        files = self.feed.files()
        unfinished = self.feed.unfinished(files, time)
        if unfinished and time < run.noticed + self.feed.longest_rest + POLL:
            if time == run.noticed:
                names = listed([file.name for file in unfinished], 3)
                log.info("%s: The first fit waits for %s to stop changing.", self.model.name, names)
            return None
        return [file for file in files if file not in unfinished]

    def _fit(self, run: _Run, files: list[FeedFile]) -> Outcome:
        model = self.model
        model.check_can_be_fitted()
        with self.feed.history(files) as (source, weather):
            forecaster, shared = model.forecaster(), self._job_options(run)
            return run_forecast(
                source, model.out, forecaster, weather=weather, store=model.location, **shared
            )

    def _update(self, run: _Run) -> Outcome:
        model, header = self.model, self._header()
        wanted, saved = vars(model.forecaster().settings), vars(header.settings)
        names = [name for name in alarms.CHANGEABLE if name in model.options]
        run.found["options"] = alarms.of_options(model, header)
        return run_update(
            model.location,
            None,
            model.out,
            changes=Changes(**{n: wanted[n] for n in names if wanted[n] != saved[n]}),
            weather_url=model.weather.url,
            once=True,
            **self._job_options(run),
        )

    def _job_options(self, run: _Run) -> dict[str, Any]:
        workers = {"jobs": self.model.jobs, "scheduler": self.model.scheduler}
        return {"now": run.due, "report": self.model.outputs.report, **workers}

    def _work(self, run: _Run, issue: Callable[[], Outcome]) -> None:
        model = self.model
        if (outcome := run.tried(issue)) is None:
            return
        run.notes += map(alarms.as_note, (*outcome.notes, *outcome.doubts, *outcome.transfers))
        run.found["series"] = alarms.of_series(outcome.failures)
        run.found["weather"] = alarms.of_weather(run.notes)
        if model.outputs.table:
            run.tried(partial(write_forecasts, model))
        checks: dict[str, Callable[[], list[Alarm]]] = {
            settings.kind: partial(self._decide, run, settings) for settings in model.decisions
        }
        run.found |= {kind: [] for kind in DECISIONS if kind not in checks}
        checks["deliveries"] = partial(alarms.of_deliveries, model.location)
        checks[RUN_CHECK] = partial(alarms.of_monitoring, model.location, now())
        for name, check in checks.items():
            if (found := run.tried(check)) is not None:
                run.found[name] = found

    def _decide(self, run: _Run, settings: DecisionSettings) -> list[Alarm]:
        model, settings = self.model, replace(settings, now=now())
        decision, _ = run_decision(model.location, settings, model.out, report=model.outputs.report)
        run.assessed[settings.kind] = alarms.periods_of(decision)
        return alarms.of_decision(decision, model.location)

    def _record(self, run: _Run, number: int) -> Ending:
        state: Ending = "failed" if run.errors else "partial" if run.found["series"] else "issued"
        run.found["run"] = [alarms.failure("run-failed", "run", e) for e in run.errors[:1]]
        notes = list(dict.fromkeys([*run.errors, *run.notes]))
        alert = self.journal.end(
            number, state, now(), notes, run.found, self._channels, run.assessed
        )
        said: list[tuple[int, str]] = [
            (logging.ERROR if n in run.errors else logging.INFO, n) for n in notes
        ]
        said += [(logging.WARNING, line) for line in alerts.lines(alert)]
        for level, text in [*said, (logging.INFO, f"{state}, for {run.due:%Y-%m-%d %H:%M} UTC.")]:
            log.log(level, "%s: %s", self.model.name, self._said(text))
        return state

    def _header(self) -> Header:
        with places.open_model(self.model.location, None) as saved:
            return saved.header

    def _tell_of_store(self, error: ForeloadError | None) -> None:
        """Without the journal, only this process remembers whom it has told."""
        told, time = self._told_of_outage, now()
        if error:
            log.error("%s: %s", self.model.name, text := self._said(str(error)))
            alarm = alarms.failure("store-failed", "store", Note(error.code, text)).to_dict()
        for name, send in self._channels.items():
            with suppress(alerts.AlertError):
                if error and name not in told:
                    began = alarm | {"since": time.isoformat()}
                    send(new_alert(self.model.name, time, [began], []))
                    told[name] = began
                elif not error and name in told:
                    send(new_alert(self.model.name, time, [], [told[name]]))
                    del told[name]


def now() -> datetime:
    time: datetime = clock.now().to_pydatetime()
    return time
