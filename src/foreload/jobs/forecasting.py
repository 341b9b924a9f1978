"""`forecast`, `backtest` and `update`: from a source to the files in a folder."""

from collections.abc import Iterable, Iterator, Mapping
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
from foreload.forecasting.backtest import Day
from foreload.forecasting.fleet.runner import Ingestion, default_time
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.persistence import KIND, read_header, write_documents
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.jobs import results
from foreload.jobs.fleet import CLOCK, FleetResult, run_fleet
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.jobs.staging import StagingStore, key_of, stage_source, stage_update, work_folder
from foreload.jobs.tasks import BACKTEST, FORECAST, LEVELS, REPAIRS, SCORES, Issuing, Replaying
from foreload.jobs.workers import Workers
from foreload.report.fleet import Run, ranked, status_table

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
    with _workplace(out, "forecast", workers) as folder:
        shelf = StagingStore(folder, forecaster.settings, forecaster.regressors)
        staged = stage_source(source, weather, forecaster.reading, shelf, workers)
        job = Issuing(now or default_time(shelf.infos.values()), start, report)
        done = run_fleet(job, staged, workers)
        run, files = _gathered(done, source, out, report)
        header = replace(forecaster.header, reading=staged.reading, updates=0)
        files[out / MODEL] = partial(write_documents, header=header, models=done.models())
        with locked(out / MODEL):
            if not overwrite:  # An update may have come while this run was fitting.
                _protect(out / MODEL)
            return _written(run, files, done)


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
    workers = Workers(jobs, scheduler)
    with _workplace(out, "backtest", workers) as folder:
        shelf = StagingStore(folder, forecaster.settings, forecaster.regressors)
        staged = stage_source(source, weather, forecaster.reading, shelf, workers)
        done = run_fleet(Replaying(first, last, report), staged, workers)
        return _written(*_gathered(done, source, out, report), done)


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
    with locked(model_file), _workplace(out, "update", workers) as folder:
        with store.Archive(model_file, KIND) as archive:
            header, names = read_header(archive, {})
            rows = NewRows(source, header.reading.updated(**given), names, weather)
            ingestion = Ingestion(rows, header.settings, {}, events)
            staged = stage_update(archive, header, names, ingestion, folder)
        done = run_fleet(
            Issuing(now or _resumed_time(staged.shelf), start, report), staged, workers
        )
        run, files = _gathered(done, model_file, out, report)
        header = replace(header, settings=ingestion.settings, updates=header.updates + 1)
        files[model_file] = partial(write_documents, header=header, models=done.models())
        return _written(run, files, done)


def clock_time(models: Iterable[SeriesModel]) -> datetime:
    """This minute. Stamps without a zone are taken to be on this computer's clock."""
    return _minute(any(model.series.grid.zone for model in models))


def _minute(zoned: bool) -> datetime:
    return datetime.now(UTC if zoned else None).replace(second=0, microsecond=0)


def _resumed_time(shelf: StagingStore) -> datetime:
    """This minute, unless a run on a fleet with the very same readings was interrupted just now."""
    now = _minute(any(info.zoned for info in shelf.infos.values()))
    path, inputs = shelf.folder / CLOCK, key_of(shelf.files)
    with suppress(OSError, ValueError):
        time = datetime.fromisoformat(path.read_text().removeprefix(inputs))
        if len(shelf) > 1 and timedelta(0) <= now - time <= RESUME_WITHIN:
            return time
    write_together({path: inputs + now.isoformat()})
    return now


@contextmanager
def _workplace(out: Path, job: str, workers: Workers) -> Iterator[Path]:
    with work_folder(out, job, private=not workers.scheduler) as folder, workers:
        workers.check_access([folder])
        yield folder


def _gathered(
    done: FleetResult, source: Any, out: Path, report: bool
) -> tuple[Run, dict[Path, Content]]:
    """What to tell, and the files. The large ones are put together only as they are written."""
    standings, shared = [], None
    holders: dict[str, list[Path]] = {}
    for path in done.paths.values():
        standing, lines, tables = results.summary(path)
        standings.append(standing)
        shared = lines if shared is None else [line for line in shared if line in lines]
        for table in tables:
            holders.setdefault(table, []).append(path)
    standings = ranked(standings)
    digests = [results.digest(done.paths[s.series]) for s in standings[:MOST_DIGESTS]]
    run = Run(standings, digests, shared or [], done.staged.notes, done.failures)
    files: dict[Path, Content] = {
        out / table: results.table_chunks(paths, table) for table, paths in holders.items()
    }
    if len(standings) + len(done.failures) > 1:
        files[out / STATUS] = status_table(standings, done.failures)
    if report:
        from foreload.report.forecast import forecast_page

        files[out / REPORT] = forecast_page(run, done.model, _file_name(source))
    return run, files


def _written(run: Run, files: Mapping[Path, Content], done: FleetResult) -> Outcome:
    return Outcome(**vars(run), written=write_together(files), resumed=done.resumed)


def _file_name(source: Any) -> str:
    """The name of a source that is one file or folder. A URL may hold a secret, and has none."""
    return Path(source).name if is_on_disk(source) else ""


def _check(out: Path, names: list[str], source: Any, weather: Any) -> None:
    sources = source if isinstance(source, list) else [source]
    check_writable([out / name for name in names], [*sources, weather])


def _protect(path: Path) -> None:
    """Refuse to replace a model whose readings and issued forecasts may exist nowhere else."""
    if not path.exists():
        return
    try:
        with store.Archive(path, KIND) as archive:
            updates = read_header(archive, {})[0].updates
    except InputError as error:
        message = f"{error} It is left as it is; `overwrite` replaces it."
        raise InputError(message, {"overwrite": True}) from None
    if updates:
        raise InputError(
            f"{path} has been updated since it was fitted, and holds readings and issued forecasts "
            "that would be lost. Go on with `foreload update`, choose another `out`, or replace it "
            "with `overwrite`.",
            {"overwrite": True},
        )
