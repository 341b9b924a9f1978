"""Trying every connection that a file names, without changing a model."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from foreload.errors import ForeloadError, InputError
from foreload.forecasting.fleet.weather import checked_provider
from foreload.forecasting.storage import places
from foreload.jobs.outputs import check_writable
from foreload.jobs.results import FORECAST
from foreload.running import alarms, alerts, routine
from foreload.running.config import Config, ModelConfig, worded
from foreload.running.feeds import ModelFeed
from foreload.running.forecast_table import connected
from foreload.running.journal import Journal, new_alert, open_journal
from foreload.running.runs import now
from foreload.weather.locations import point_of
from foreload.wording import counted
from foreload.workers import Workers, attempt


def try_connections(config: Config) -> Iterator[tuple[str, bool, str]]:
    """For each key: whether it works, and what was found. Each alert address gets a test."""
    for key, trial in _trials(config):
        result = attempt(trial)
        text = worded(config.environment.masked(str(result or "")))
        yield key, not isinstance(result, ForeloadError), text


def _trials(config: Config) -> Iterator[tuple[str, Callable[[], str | None]]]:
    yield "store", partial(open_journal, config.journal)
    if config.metrics_file:
        yield "metrics_file", partial(check_writable, [config.metrics_file])
    tested = set()
    for model in config.models:
        key = f"models.{model.name}"
        yield key, partial(_model, model)
        yield f"{key}.feed", partial(_feed, ModelFeed(model, Journal(config.journal, model.name)))
        if model.weather.service:
            yield f"{key}.weather", partial(_weather, model)
        for settings in model.decisions:
            if files := [str(getattr(settings, name)) for name in settings.files]:
                yield f"{key}.decisions.{settings.kind}", partial(_files, files)
        yield f"{key}.outputs.folder", partial(check_writable, [model.out / FORECAST])
        if model.outputs.table:
            yield f"{key}.outputs.table", partial(_table, model)
        if model.scheduler:
            yield f"{key}.scheduler", partial(_cluster, model)
        if model.alerts not in tested:
            tested.add(model.alerts)
            for name, send in alerts.channels(model.alerts).items():
                yield f"{key}.alerts, {name}", partial(send, new_alert(model.name, now(), [], []))


def _model(model: ModelConfig) -> str:
    if (header := places.existing(model.location)) is None:
        model.check_can_be_fitted()
        return "The first run will fit it."
    schedule = routine.first_series(model.location).schedule
    for alarm in alarms.of_options(model, header):
        raise InputError(alarm.note)
    return f"It is issued from {schedule.issue_at}, {schedule.grid.zone}."


def _feed(feed: ModelFeed) -> str:
    files = counted(len(feed.files()), "file")
    if feed.model.feed.query is None:
        return f"It holds {files}."
    since = now().replace(tzinfo=None) - feed.overlap
    return f"It gives {counted(len(feed.rows(since).table), 'row')} since {since:%Y-%m-%d}."


def _weather(model: ModelConfig) -> None:
    settings = model.forecaster().settings
    if provider := checked_provider(settings, model.weather.url):
        place = (settings.location or settings.locations[0].places)[0]
        point = (
            point_of(place) or provider.find(place, settings.country and settings.country[:2])[0]
        )
        list(provider.forecast([point]))


def _files(names: list[str]) -> None:
    for name in names:
        if not (Path(name).exists() or Path(name.rpartition("#")[0] or name).exists()):
            raise InputError(f"There is no file {name}.")


def _table(model: ModelConfig) -> None:
    with connected(model) as (db, table):
        table.create(db, checkfirst=True)
        db.execute(table.select().limit(1))
        db.commit()


def _cluster(model: ModelConfig) -> None:
    with Workers(None, model.scheduler) as workers:
        workers.check_access([])
