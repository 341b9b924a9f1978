"""Checking some series of a saved model. This runs in a worker process."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from foreload.data.grid import Grid
from foreload.errors import DamagedSeriesError, ForeloadError
from foreload.explain.leaks import is_water
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage import connection, schema
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.files import KIND
from foreload.forecasting.storage.places import kind_of, open_model
from foreload.forecasting.storage.saved import SavedModel
from foreload.jobs.forecasting import clock_time
from foreload.monitoring import Finding, check
from foreload.monitoring.feed import overdue_times
from foreload.notes import Note
from foreload.running.journal import Alarm
from foreload.workers import attempt

# A series that has not changed is checked again after this, as alarms also end with time.
LONGEST_UNCHECKED = timedelta(hours=6)
RETRY_AFTER = timedelta(minutes=10)
_BEGINNINGS = ("since", "start", "end", "last_issued")  # The first that a finding has dates it.


@dataclass(frozen=True)
class Checked:
    """One series. `figures` are columns of `schema.status`; each alarm comes with its start."""

    name: str
    due: datetime
    figures: dict[str, Any] = field(default_factory=dict)
    alarms: list[tuple[Alarm, datetime | None]] = field(default_factory=list)


def revisions(location: Location, changed: datetime) -> dict[str, str]:
    """For each series, a text that changes when it does. In a file, all change together."""
    if kind_of(location) != KIND:
        return {}
    if isinstance(location, Path):
        with open_model(location, None) as saved:
            return dict.fromkeys(saved.names, changed.isoformat())
    models, series = schema.models, schema.series
    own = models.c.name == location.name
    with connection.transaction(location) as db:
        header = hashlib.sha256(str(db.scalar(sa.select(models.c.header).where(own))).encode())
        rows = db.execute(sa.select(series.c.name, series.c.parts).join(models).where(own))
        shared = header.hexdigest()[:16]
        return {name: shared + hashlib.sha256(p.encode()).hexdigest()[:16] for name, p in rows}


def check_series(location: Location, names: Sequence[str]) -> list[Checked]:
    """The named series; or all, if there is water among them, as leaks are sought across all."""
    with open_model(location, None) as saved:
        has_water = any(_is_water(saved, name) for name in names)
        groups = [saved.names] if has_water else [[name] for name in names]
        return [checked for group in groups for checked in _tried(saved, group)]


def failed(name: str, cause: Note) -> Checked:
    note = Note("check-failed", f"It could not be checked. {cause}", "alarm", cause=cause.code)
    return Checked(name, datetime.now(UTC) + RETRY_AFTER, alarms=[(Alarm(name, note), None)])


def _is_water(saved: SavedModel, name: str) -> bool:
    with suppress(DamagedSeriesError):
        return is_water(saved.part(name, "series"))
    return False


def _tried(saved: SavedModel, names: Sequence[str]) -> list[Checked]:
    found = attempt(lambda: _together(saved, names))
    return [failed(n, found.note) for n in names] if isinstance(found, ForeloadError) else found


def _together(saved: SavedModel, names: Sequence[str]) -> list[Checked]:
    later = datetime.now(UTC) + LONGEST_UNCHECKED
    found = {name: Checked(name, later) for name in names}
    grids: dict[str, Grid] = {}

    def in_service() -> Iterator[SeriesModel]:
        for name in names:
            try:
                model = saved.read(name)
            except DamagedSeriesError as error:
                found[name] = failed(name, error.note)
                continue
            if not model.is_withdrawn:
                found[name], grids[name] = _outline(model, later), model.series.grid
                yield model

    models = in_service()
    if (first := next(models, None)) is None:
        return list(found.values())
    health = check(chain([first], models), now=clock_time([first.series.grid]))
    alarms = defaultdict(list)
    for finding in health.alarms:
        alarms[finding.subject].append(_dated(finding, grids[finding.subject]))
    for name, mae, naive in health.table[["name", "mae", "naive_mae"]].itertuples(index=False):
        scores = {"mae": mae, "against_naive": mae / naive if naive > 0 else None}
        figures = found[name].figures | {k: float(v) for k, v in scores.items() if pd.notna(v)}
        found[name] = replace(found[name], figures=figures, alarms=alarms[name])
    return list(found.values())


def _outline(model: SeriesModel, later: datetime) -> Checked:
    """It is due again as soon as its readings or its forecast would be overdue."""
    grid, latest = model.series.grid, model.latest
    figures: dict[str, Any] = {"unit": model.series.unit}
    if end := model.series.end:
        figures["readings_end"] = real_time(grid.times([end])[0], grid)
    if latest:
        top = int(latest.mean.argmax())
        figures |= {"peak": float(latest.mean[top]), "peak_time": latest.times[top].isoformat()}
        figures["issued"] = real_time(latest.issued, grid)
    # A check takes the clock's whole minute.
    times = [real_time(time, grid) + timedelta(minutes=1) for time in overdue_times(model)]
    coming = [time for time in times if time > datetime.now(UTC)]
    return Checked(model.name, min([later, *coming]), figures)


def _dated(finding: Finding, grid: Grid) -> tuple[Alarm, datetime | None]:
    """An incident with another start is another alarm, which has not been acknowledged."""
    fields = finding.fields
    began = next(filter(None, map(fields.get, _BEGINNINGS)), None)
    since = began and real_time(grid.instant(began), grid)
    note = Note(finding.code, finding.message, "alarm", **fields)
    return Alarm(f"{finding.subject} {fields.get('since', '')}", note), since


def real_time(instant: pd.Timestamp, grid: Grid) -> datetime:
    """In UTC. The times of a grid without a zone are on this computer's clock."""
    time: datetime = (instant if grid.zone else instant.tz_localize(None)).to_pydatetime()
    return time.astimezone(UTC)
