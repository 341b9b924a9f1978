"""`forecast`, `backtest` and `update`: from a source to the files in a folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from foreload.atomic import locked
from foreload.data.arrivals import NewRows
from foreload.data.grid import Grid
from foreload.data.options import ReadOptions
from foreload.data.series import LoadSeries
from foreload.data.sources.loading import is_on_disk
from foreload.errors import HeldError
from foreload.forecasting.evaluation.backtest import Day
from foreload.forecasting.fleet.intake import Intake, read_source, sum_totals
from foreload.forecasting.fleet.runner import (
    Issue,
    Replay,
    Results,
    default_time,
    received_rows,
    run,
)
from foreload.forecasting.fleet.updating import Changes, source_name, take_in
from foreload.forecasting.fleet.weather import add_weather
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.methods.registry import is_network_alone
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.storage import places
from foreload.forecasting.storage.address import MODEL, Location, StoreAddress
from foreload.forecasting.storage.base import MemoryStorage, Storage
from foreload.forecasting.storage.files import FolderStorage, write_file
from foreload.jobs import results
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.jobs.results import (
    BACKTEST,
    BACKTEST_ACCURACY,
    FORECAST,
    FORECAST_ACCURACY,
    LEVELS,
    REPAIRS,
    SCORES,
)
from foreload.jobs.work_folder import STAGED, SpooledOutputs, key_of, results_in, work_folder
from foreload.notes import Note
from foreload.report.fleet import Run, accuracy_table, ranked, status_table
from foreload.weather.registry import server_url
from foreload.workers import Workers

REPORT, STATUS = "report.html", "series.csv"
# What a backtest calls them in a folder that also holds a forecast.
OF_BACKTEST = {REPORT: "backtest.html", STATUS: "backtest_series.csv"}
FORECAST_FILES = [
    FORECAST,
    results.PEAKS,
    FORECAST_ACCURACY,
    REPAIRS,
    LEVELS,
    STATUS,
    REPORT,
]
MOST_DIGESTS = 30
# An update that is run again this soon after an interrupted one keeps its issue time, and resumes.
RESUME_WITHIN = timedelta(hours=1)


@dataclass(frozen=True, eq=False)
class Outcome(Run):
    """What a job did."""

    written: list[Location]
    resumed: int = 0  # Series that an interrupted run had done.


def run_forecast(
    source: Any,
    out: Path,
    forecaster: Forecaster,
    *,
    weather: Any = None,
    now: Time = None,
    start: Time = None,
    report: bool = True,
    overwrite: bool = False,
    store: Location | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Write the forecast, the repairs, the report and the model. `forecaster` gives the options.

    The series are shared among up to `jobs` processes, or the workers of a Dask `scheduler`. With
    a `store`, the model goes there and not into `out`.
    """
    _check(out, [*FORECAST_FILES, MODEL], source, weather)
    place = store or out / MODEL
    check = None if overwrite else partial(places.protect, place)
    if check:
        check()
    workers = Workers(jobs, scheduler, quick=forecaster.settings.effort == "fast")
    direct = store if isinstance(store, StoreAddress) else None
    # A work folder lets an interrupted run keep its fits. With the network alone there are none.
    is_alone = is_network_alone(forecaster.settings)
    if direct and not (not direct.is_sqlite if scheduler else is_alone):
        direct = None
    with _job(out, "forecast", workers, report, source, direct) as job:
        storage_for = partial(job.storage, forecaster.header, forecaster.regressors)
        intake, reading = read_source(source, weather, forecaster.reading, storage_for, workers)
        now = now or default_time(intake.infos.values())
        add_weather(intake, forecaster.weather_url, now, start)
        files = job.forecast_files(intake, now, start)
        if (out / BACKTEST).exists() and not (out / FORECAST).exists():
            for own, other in OF_BACKTEST.items():
                if (out / own).is_file():
                    files[out / other] = iter([(out / own).read_bytes()])
        header = replace(intake.storage.header, reading=reading, updates=0)
        # One that failed keeps its readings, for the next update.
        series = ((name, intake.storage.document(name)) for name in intake.infos)
        if store:
            places.replace_model(store, header, intake.storage if direct else series, check)
            return job.write(files, store)
        with locked(out / MODEL):
            if check:  # An update may have come while this run was fitting.
                check()
            return job.write(
                files | {out / MODEL: partial(write_file, header=header, series=series)}
            )


def run_backtest(
    source: Any,
    out: Path,
    forecaster: Forecaster,
    *,
    weather: Any = None,
    first: Day = None,
    last: Day = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Write the replayed forecasts of the local days `first` to `last`, their scores and report."""
    _check(out, [BACKTEST, SCORES, BACKTEST_ACCURACY, STATUS, REPORT], source, weather)
    with _job(out, "backtest", Workers(jobs, scheduler), report, source) as job:
        storage_for = partial(job.storage, forecaster.header, forecaster.regressors)
        intake, reading = read_source(source, weather, forecaster.reading, storage_for, job.workers)
        add_weather(intake, forecaster.weather_url, default_time(intake.infos.values()))
        replay = Replay(
            first,
            last,
            partial(results.of_backtest, report=report),
            received_rows(source, reading, intake),
        )
        done = run(
            replay,
            intake,
            job.workers,
            job.earlier(intake, first, last, replay.received and replay.received.fingerprint),
        )
        files = job.files(intake, *done)
        if (out / FORECAST).exists() or (out / MODEL).exists():
            files = {
                out / OF_BACKTEST.get(path.name, path.name): file for path, file in files.items()
            }
        return job.write(files)


def run_update(
    model: Location,
    source: Any,
    out: Path,
    *,
    layout: ReadOptions | None = None,
    changes: Changes | None = None,
    only: Sequence[str] = (),
    weather: Any = None,
    weather_url: str | None = None,
    now: Time = None,
    once: bool = False,
    renewed_at: Time = None,
    start: Time = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Take in new rows, write the next forecast and rewrite the model. `now` defaults to the clock.

    The options that are set in `layout` replace the saved ones for this source only. With `once`,
    a series that already has its forecast for `now` is not issued again. `only` takes in the rows
    of some series, and issues those and all that are reconciled with them. With `renewed_at`, the
    intervals that had begun by that time keep the forecast that is on record.
    """
    _check(out, FORECAST_FILES, source, weather)
    given = {name: value for name, value in vars(layout or ReadOptions()).items() if value}
    workers, store = (
        Workers(jobs, scheduler, quick=True),
        None if isinstance(model, Path) else model,
    )
    weather_url = weather_url and server_url(weather_url)
    places.kind_of(model)  # A mistyped path should not be given a work folder.
    with (
        _job(out, "update", workers, report, model, store) as job,
        places.editing(model, lambda old: job.storage(old.header, {}, len(old.names))) as edit,
    ):
        saved, chosen = edit.saved, edit.saved.with_families(edit.saved.chosen(only))
        rows = NewRows(source, saved.header.reading.updated(**given), saved.names, weather, only)
        name = source_name(source, weather, otherwise="update")
        names, sharing = (chosen, workers) if store else (saved.names, None)
        intake = take_in(rows, names, edit.read, edit.storage, name, changes, sharing)
        if only:
            intake.narrow(chosen, edit.storage.infos() | intake.infos)
        sum_totals(intake)
        add_weather(intake, weather_url, now, start)
        now = now or _resumed_time(intake, job.folder)
        try:
            files = job.forecast_files(intake, now, start, edit.version, once, renewed_at)
        except HeldError:
            edit.commit()
            raise
        edit.storage = intake.storage
        return job.write(files | edit.pending(), store)


def rewrite_files(model: Path, report: bool) -> None:
    """Write the files of the latest forecast beside a model, without issuing another."""
    with (
        _job(model.parent, "update", Workers(1), report, model) as job,
        places.open_model(model) as saved,
    ):
        issued = (one for one in saved.models() if one.latest)
        outputs = {one.name: results.of_forecast(one, report) for one in issued}
        job.write(job.files_of(saved.read, (), outputs, saved.damaged))


class _ReplacedRows(NewRows):
    """New rows, of which those of some series give way to the ones in `instead`."""

    instead: Mapping[str, LoadSeries]

    def of(self, like: Sequence[LoadSeries]) -> list[LoadSeries]:
        return [self.instead.get(series.name, series) for series in super().of(like)]


def store_rows(
    model: Location,
    source: Any,
    weather: Any,
    layout: Mapping[str, Any],
    sender: str,
    instead: Mapping[str, LoadSeries] | None = None,
) -> Intake:
    """Only take in new rows, reading no series that they do not concern.

    A series that is named in `instead` gets those rows in place of its own in `source`.
    """
    with places.editing(model) as edit:
        saved, name = edit.saved, source_name(source, weather, otherwise=sender)
        rows = _ReplacedRows(source, saved.header.reading.updated(**layout), saved.names, weather)
        rows.instead = instead or {}
        intake = take_in(rows, rows.concerned(saved.names), edit.read, edit.storage, name)
        if intake.delivery:
            edit.commit()
    return intake


def clock_time(grids: Iterable[Grid]) -> datetime:
    """This minute. Stamps without a zone are taken to be on this computer's clock."""
    return _minute(any(grid.zone for grid in grids))


@dataclass(eq=False)
class _Job:
    """One command's way through the runner, to its files."""

    out: Path
    folder: Path
    workers: Workers
    report: bool
    origin: str
    store: StoreAddress | None  # If workers write there, and not to the work folder.
    resumed: int = 0

    def storage(self, header: Header, regressors: Mapping[str, Any], count: int) -> Storage:
        """An empty one for so many series. A single series has no need of the disk."""
        if self.store:
            return places.draft(self.store, header, regressors)
        if count == 1 and not self.workers.scheduler:
            return MemoryStorage(header, regressors)
        return FolderStorage(header, regressors, folder=self.folder / STAGED)

    def earlier(self, intake: Intake, *inputs: object, brief: bool = False) -> Results:
        """An interrupted run's results on the same `inputs`. Models are now written there too.

        `brief` results are made again more quickly than they could be kept.
        """
        staged, found = intake.storage, Results()
        if staged.is_shared and brief:
            found = Results(SpooledOutputs(self.folder / "spool"))
        elif staged.is_shared:
            options = staged.header.settings, staged.header.reading, staged.regressors, self.report
            key = key_of(inputs, options, intake.infos, getattr(staged, "id", None))
            found = results_in(self.folder / key)
        if isinstance(staged, FolderStorage) and not brief:
            intake.storage = replace(staged, folder=self.folder / key, below=staged)
        self.resumed = sum(name in found.finished or name in found.drafts for name in intake.infos)
        return found

    def forecast_files(
        self,
        intake: Intake,
        now: Time,
        start: Time,
        version: int = 0,
        once: bool = False,
        renewed_at: Time = None,
    ) -> dict[Path, Content]:
        """Issue the next forecasts. `version` is that of the model that they go on from."""
        settings = intake.storage.header.settings
        brief = is_network_alone(settings) and not self.report and len(intake.infos) > 1
        present = results.in_brief if brief else partial(results.of_forecast, report=self.report)
        earlier = self.earlier(intake, now, start, version, brief=brief)
        issue = Issue(now, start, present, once, renewed_at)
        return self.files(intake, *run(issue, intake, self.workers, earlier))

    def files(
        self, intake: Intake, outputs: Mapping[str, results.SeriesOutput], failures: dict[str, Note]
    ) -> dict[Path, Content]:
        return self.files_of(intake.storage.read, intake.notes, outputs, failures)

    def files_of(
        self,
        read: Callable[[str], SeriesModel],
        notes: Sequence[Note],
        outputs: Mapping[str, results.SeriesOutput],
        failures: dict[str, Note],
    ) -> dict[Path, Content]:
        """The large ones are put together only as they are written."""
        statuses, shared = [], None
        holders: dict[str, list[results.SeriesOutput]] = {}
        for output in outputs.values():
            summary = output.summary
            statuses.append(summary.status)
            if summary.assumptions:
                shared = [n for n in summary.assumptions if shared is None or n in shared]
            for table in summary.tables:
                holders.setdefault(table, []).append(output)
        statuses = ranked(statuses)
        first = [status.series for status in statuses[:MOST_DIGESTS]]
        digests = [outputs[name].digest or results.brief_digest(read(name)) for name in first]
        if shared is None and digests:
            shared = [n for n in digests[0].assumptions if all(n in d.assumptions for d in digests)]
        self._told = Run(statuses, digests, shared or [], notes, failures)
        files: dict[Path, Content] = {
            self.out / table: results.joined(parts, table) for table, parts in holders.items()
        }
        if len(statuses) + len(failures) > 1:
            files[self.out / STATUS] = status_table(statuses, failures)
        if self.report:
            from foreload.report.forecast import forecast_page

            name = FORECAST_ACCURACY if FORECAST in holders else BACKTEST_ACCURACY
            files[self.out / name] = accuracy_table(statuses)
            tables = [path.name for path in files if path.name != STATUS]
            page = forecast_page(self._told, read, self.origin, tables)
            files[self.out / REPORT] = page
        return files

    def write(self, files: Mapping[Path, Content], store: Location | None = None) -> Outcome:
        written: list[Location] = [*write_together(files), *filter(None, [store])]
        return Outcome(**vars(self._told), written=written, resumed=self.resumed)


@contextmanager
def _job(
    out: Path,
    name: str,
    workers: Workers,
    report: bool,
    source: Any,
    store: StoreAddress | None = None,
) -> Iterator[_Job]:
    origin = Path(source).name if is_on_disk(source) else ""  # A URL may hold a secret.
    with work_folder(out, name, private=bool(store) or not workers.scheduler) as folder, workers:
        workers.check_access([Path(store.store)] * store.is_sqlite if store else [folder])
        yield _Job(out, folder, workers, report, origin, store)


def _minute(zoned: bool) -> datetime:
    return datetime.now(UTC if zoned else None).replace(second=0, microsecond=0)


def _resumed_time(intake: Intake, folder: Path) -> datetime:
    """This minute, unless a run on a fleet with the very same readings was interrupted just now."""
    now = _minute(any(info.zoned for info in intake.infos.values()))
    if len(intake.infos) > 1:
        path, inputs = folder / "clock", key_of(intake.infos)
        with suppress(OSError, ValueError):
            time = datetime.fromisoformat(path.read_text().removeprefix(inputs))
            if timedelta(0) <= now - time <= RESUME_WITHIN:
                return time
        write_together({path: inputs + now.isoformat()})
    return now


def _check(out: Path, names: list[str], source: Any, weather: Any) -> None:
    sources = source if isinstance(source, list) else [source]
    check_writable([out / name for name in names], [*sources, weather])
