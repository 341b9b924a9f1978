"""`forecast`, `backtest` and `update`: from a source to the files in a folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from foreload import store
from foreload.atomic import locked
from foreload.data.arrivals import NewRows
from foreload.data.options import ReadOptions
from foreload.data.sources.loading import is_on_disk
from foreload.errors import InputError
from foreload.forecasting.config.settings import read_settings
from foreload.forecasting.evaluation.backtest import Day
from foreload.forecasting.fleet.intake import Intake, read_source, take_in
from foreload.forecasting.fleet.runner import Issue, Replay, Results, default_time, run
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.storage.base import MemoryStorage, Storage
from foreload.forecasting.storage.files import FolderStorage, ModelFile, write_file
from foreload.jobs import results
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.jobs.results import BACKTEST, FORECAST, LEVELS, REPAIRS, SCORES
from foreload.jobs.work_folder import STAGED, key_of, results_in, work_folder
from foreload.notes import Note
from foreload.report.fleet import Run, ranked, status_table
from foreload.workers import Workers

MODEL, REPORT, STATUS = "model.foreload", "report.html", "series.csv"
MOST_DIGESTS = 30
# An update that is run again this soon after an interrupted one keeps its issue time, and resumes.
RESUME_WITHIN = timedelta(hours=1)


@dataclass(frozen=True, eq=False)
class Outcome(Run):
    """What a job did."""

    written: list[Path]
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
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Write the forecast, the repairs, the report and the model. `forecaster` gives the options.

    The series are shared among up to `jobs` processes, or the workers of a Dask `scheduler`.
    """
    _check(out, [FORECAST, REPAIRS, LEVELS, STATUS, REPORT, MODEL], source, weather)
    if not overwrite:
        _protect(out / MODEL)
    workers = Workers(jobs, scheduler, quick=forecaster.settings.effort == "fast")
    with _job(out, "forecast", workers, report, source) as job:
        storage_for = partial(job.storage, forecaster.header, forecaster.regressors)
        intake, reading = read_source(source, weather, forecaster.reading, storage_for, workers)
        now = now or default_time(intake.infos.values())
        issue = Issue(now, start, partial(results.of_forecast, report=report))
        files = job.files(intake, *run(issue, intake, workers, job.earlier(intake, now, start)))
        files[out / MODEL] = _model_file(intake, reading=reading, updates=0)
        with locked(out / MODEL):
            if not overwrite:  # An update may have come while this run was fitting.
                _protect(out / MODEL)
            return job.write(files)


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
    _check(out, [BACKTEST, SCORES, STATUS, REPORT], source, weather)
    with _job(out, "backtest", Workers(jobs, scheduler), report, source) as job:
        storage_for = partial(job.storage, forecaster.header, forecaster.regressors)
        intake, _ = read_source(source, weather, forecaster.reading, storage_for, job.workers)
        replay = Replay(first, last, partial(results.of_backtest, report=report))
        done = run(replay, intake, job.workers, job.earlier(intake, first, last))
        return job.write(job.files(intake, *done))


def run_update(
    model_file: Path,
    source: Any,
    out: Path,
    *,
    layout: ReadOptions | None = None,
    events: Any = None,
    weather: Any = None,
    now: Time = None,
    start: Time = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Take in new rows, write the next forecast and rewrite the model. `now` defaults to the clock.

    The options that are set in `layout` replace the saved ones for this source only.
    """
    _check(out, [FORECAST, REPAIRS, LEVELS, STATUS, REPORT], source, weather)
    store.kind_of(model_file)  # A mistyped path should not be given a lock file.
    given = {name: value for name, value in vars(layout or ReadOptions()).items() if value}
    workers = Workers(jobs, scheduler, quick=True)
    with locked(model_file), _job(out, "update", workers, report, model_file) as job:
        with ModelFile(model_file) as saved:
            header = replace(saved.header, updates=saved.header.updates + 1)
            if events is not None:
                header = replace(header, settings=read_settings(header.settings, events=events))
            rows = NewRows(source, header.reading.updated(**given), saved.names, weather)
            intake = take_in(rows, saved, saved.names, job.storage(header, {}, len(saved.names)))
        now = now or _resumed_time(intake, job.folder)
        issue = Issue(now, start, partial(results.of_forecast, report=report))
        earlier = job.earlier(intake, now, start, model_file.stat().st_mtime_ns)
        files = job.files(intake, *run(issue, intake, workers, earlier))
        return job.write(files | {model_file: _model_file(intake)})


def store_rows(
    model_file: Path, source: Any, weather: Any, layout: Mapping[str, Any]
) -> tuple[Intake, dict[str, int]]:
    """Only take in new rows. Also returns how many readings each series got."""
    with locked(model_file):
        with ModelFile(model_file) as saved:
            # The count of updates is what keeps `foreload forecast` from replacing these readings.
            header = replace(saved.header, updates=saved.header.updates + 1)
            rows = NewRows(source, header.reading.updated(**layout), saved.names, weather)
            intake = take_in(rows, saved, saved.names, MemoryStorage(header))
        _model_file(intake)(model_file)
    return intake, {name: n for name, n in rows.counts.items() if name not in intake.errors}


def clock_time(models: Iterable[SeriesModel]) -> datetime:
    """This minute. Stamps without a zone are taken to be on this computer's clock."""
    return _minute(any(model.series.grid.zone for model in models))


@dataclass(eq=False)
class _Job:
    """One command's way through the runner, to its files."""

    out: Path
    folder: Path
    workers: Workers
    report: bool
    origin: str
    resumed: int = 0

    def storage(self, header: Header, regressors: Mapping[str, Any], count: int) -> Storage:
        """An empty one for so many series. A single series has no need of the disk."""
        if count == 1 and not self.workers.scheduler:
            return MemoryStorage(header, regressors)
        return FolderStorage(self.folder / STAGED, header, regressors)

    def earlier(self, intake: Intake, *inputs: object) -> Results:
        """An interrupted run's results on the same `inputs`. Models are now written there too."""
        staged, found = intake.storage, Results()
        if isinstance(staged, FolderStorage):
            key = key_of(inputs, self.report, staged.header, staged.regressors, intake.infos)
            found = results_in(self.folder / key)
            intake.storage = replace(staged, folder=self.folder / key, below=staged)
        self.resumed = sum(name in found.finished or name in found.drafts for name in intake.infos)
        return found

    def files(
        self, intake: Intake, outputs: Mapping[str, results.SeriesOutput], failures: dict[str, Note]
    ) -> dict[Path, Content]:
        """The large ones are put together only as they are written."""
        statuses, shared = [], None
        holders: dict[str, list[results.SeriesOutput]] = {}
        for output in outputs.values():
            summary = output.summary
            statuses.append(summary.status)
            shared = [n for n in summary.assumptions if shared is None or n in shared]
            for table in summary.tables:
                holders.setdefault(table, []).append(output)
        statuses = ranked(statuses)
        digests = [outputs[status.series].digest for status in statuses[:MOST_DIGESTS]]
        self._told = Run(statuses, digests, shared or [], intake.notes, failures)
        files: dict[Path, Content] = {
            self.out / table: results.joined(parts, table) for table, parts in holders.items()
        }
        if len(statuses) + len(failures) > 1:
            files[self.out / STATUS] = status_table(statuses, failures)
        if self.report:
            from foreload.report.forecast import forecast_page

            files[self.out / REPORT] = forecast_page(self._told, intake.storage.read, self.origin)
        return files

    def write(self, files: Mapping[Path, Content]) -> Outcome:
        return Outcome(**vars(self._told), written=write_together(files), resumed=self.resumed)


@contextmanager
def _job(out: Path, name: str, workers: Workers, report: bool, source: Any) -> Iterator[_Job]:
    origin = Path(source).name if is_on_disk(source) else ""  # A URL may hold a secret.
    with work_folder(out, name, private=not workers.scheduler) as folder, workers:
        workers.check_access([folder])
        yield _Job(out, folder, workers, report, origin)


def _model_file(intake: Intake, **changes: Any) -> Callable[[Path], None]:
    """Writes every series. One that failed keeps its readings, for the next update."""
    documents = ((name, intake.storage.document(name)) for name in intake.infos)
    return partial(write_file, header=replace(intake.storage.header, **changes), series=documents)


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


def _protect(path: Path) -> None:
    """Refuse to replace a model whose readings and issued forecasts may exist nowhere else."""
    if not path.exists():
        return
    try:
        with ModelFile(path) as saved:
            updates = saved.header.updates
    except InputError as error:
        message = f"{error} It is left as it is; `overwrite` replaces it."
        raise InputError(message, {"overwrite": True}, code="model-exists") from None
    if updates:
        raise InputError(
            f"{path} has been updated since it was fitted, and holds readings and issued forecasts "
            "that would be lost. Go on with `foreload update`, choose another `out`, or replace it "
            "with `overwrite`.",
            {"overwrite": True},
            code="model-exists",
        )
