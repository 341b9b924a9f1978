"""`forecast`, `backtest` and `update`: from a source to the files in a folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foreload import store
from foreload.data.options import ReadOptions
from foreload.data.reading import read
from foreload.data.series import LoadSeries
from foreload.errors import InputError
from foreload.forecasting.backtest import Day, backtest_series
from foreload.forecasting.forecast import forecast_frame, level_frame
from foreload.forecasting.forecaster import Forecaster, each, load
from foreload.forecasting.model import SeriesModel, Time
from foreload.forecasting.model_file import KIND, Header, read_header, write_models
from foreload.forecasting.settings import Settings
from foreload.jobs.fleet import for_each
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.report.digest import Digest, backtest_digest, forecast_digest

MODEL, REPORT = "model.foreload", "report.html"
FORECAST, REPAIRS, LEVELS = "forecast.csv", "repairs.csv", "levels.csv"
BACKTEST, SCORES = "backtest.csv", "scores.csv"


@dataclass(frozen=True, eq=False)
class SeriesOutput:
    """One series' share of each CSV file, what to tell about it, and its model if that is kept."""

    tables: dict[str, pd.DataFrame]
    digest: Digest
    model: SeriesModel | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a job did. `notes` are on the data, and `failures` give the cause by series."""

    digests: list[Digest]
    notes: Sequence[str]
    failures: dict[str, str]
    written: list[Path]


def forecast_one(
    series: LoadSeries, settings: Settings, now: Time, start: Time, report: bool
) -> SeriesOutput:
    """Fit one series and issue its first forecast."""
    return _issued(SeriesModel(series, settings).fit(now, start), report)


def backtest_one(
    series: LoadSeries, settings: Settings, first: Day, last: Day, report: bool
) -> SeriesOutput:
    """Replay one series."""
    replayed = backtest_series(SeriesModel(series, settings), first, last)
    tables = {BACKTEST: replayed.to_frame(), SCORES: replayed.scores()}
    return SeriesOutput(tables, backtest_digest(replayed, tables[SCORES], with_repairs=report))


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
) -> Outcome:
    """Write the forecast, the repairs, the report and the model. `forecaster` gives the options."""
    _check(out, [FORECAST, REPAIRS, LEVELS, REPORT, MODEL], source, weather)
    if not overwrite:
        _protect(out / MODEL)
    data, settings = read(source, forecaster.reading, weather=weather), forecaster.settings
    if now is None:  # One time for all, so that a meter whose feed is late gets the same period.
        unfitted = [SeriesModel(series, settings) for series in data]
        now = max(each(unfitted, SeriesModel.default_time)[0].values())
    work = partial(forecast_one, settings=settings, now=now, start=start, report=report)
    outputs, failures = for_each(work, data.series, jobs)
    files = _files(source, out, outputs, data.notes, failures, report)
    models = [output.model for output in outputs if output.model]
    files[out / MODEL] = partial(write_models, header=Header(settings, data.options), models=models)
    out.mkdir(parents=True, exist_ok=True)
    with store.locked(out / MODEL):
        if not overwrite:  # An update may have come while this run was fitting.
            _protect(out / MODEL)
        written = write_together(files)
    return Outcome([output.digest for output in outputs], data.notes, failures, written)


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
) -> Outcome:
    """Write the replayed forecasts of the local days `first` to `last`, their scores and report."""
    _check(out, [BACKTEST, SCORES, REPORT], source, weather)
    data = read(source, forecaster.reading, weather=weather)
    work = partial(
        backtest_one, settings=forecaster.settings, first=first, last=last, report=report
    )
    outputs, failures = for_each(work, data.series, jobs)
    written = write_together(_files(source, out, outputs, data.notes, failures, report))
    return Outcome([output.digest for output in outputs], data.notes, failures, written)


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
) -> Outcome:
    """Take in new rows, write the next forecast and rewrite the model. `now` defaults to the clock.

    The options that are set in `layout` replace the saved ones for this source only.
    """
    _check(out, [FORECAST, REPAIRS, LEVELS, REPORT], source, weather)
    store.kind_of(model_file)  # A mistyped path should not be given a lock file.
    with store.locked(model_file):
        forecaster = load(model_file)
        saved = forecaster.reading
        given = {name: value for name, value in vars(layout or ReadOptions()).items() if value}
        forecaster.reading = saved.updated(**given)
        now = now or clock_time(forecaster)
        issued = forecaster.update(source, weather=weather, now=now, start=start, events=events)
        forecaster.reading = saved
        outputs = [_issued(forecaster[forecast.name], report) for forecast in issued]
        notes, failures = forecaster.notes, forecaster.failures
        files = _files(model_file, out, outputs, notes, failures, report)
        written = write_together(files | {model_file: forecaster.save})
    return Outcome([output.digest for output in outputs], notes, failures, written)


def clock_time(forecaster: Forecaster) -> datetime:
    """This minute. Stamps without a zone are taken to be on this computer's clock."""
    zoned = any(model.series.grid.zone for model in forecaster)
    return datetime.now(UTC if zoned else None).replace(second=0, microsecond=0)


def _issued(model: SeriesModel, report: bool) -> SeriesOutput:
    assert model.latest is not None
    digest = forecast_digest(model, with_accuracy=report)
    rows = forecast_frame([model.latest], model.settings.quantiles)
    tables = {FORECAST: rows, REPAIRS: digest.repairs}
    if model.latest.support is not None:
        tables[LEVELS] = level_frame(model.latest)
    return SeriesOutput(tables, digest, model)


def _files(
    source: Any,
    out: Path,
    outputs: list[SeriesOutput],
    notes: Sequence[str],
    failures: dict[str, str],
    report: bool,
) -> dict[Path, Content]:
    files: dict[Path, Content] = {}
    for name in dict.fromkeys(name for output in outputs for name in output.tables):
        parts = [output.tables[name] for output in outputs if name in output.tables]
        files[out / name] = pd.concat(parts, ignore_index=True)
    if report:
        from foreload.report.forecast import forecast_page

        digests = [output.digest for output in outputs]
        files[out / REPORT] = forecast_page(digests, notes, failures, _file_name(source))
    return files


def _file_name(source: Any) -> str:
    """The name of a source that is one file or folder. A URL may hold a secret, and has none."""
    on_disk = isinstance(source, str | Path) and os.path.exists(source)  # noqa: PTH110
    return Path(source).name if on_disk else ""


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
        message = f"{error} It is left as it is; --overwrite replaces it."
        raise InputError(message, {"overwrite": True}) from None
    if updates:
        raise InputError(
            f"{path} has been updated since it was fitted, and holds readings and issued forecasts "
            "that would be lost. Go on with `foreload update`, choose another --out, or replace it "
            "with --overwrite.",
            {"overwrite": True},
        )
