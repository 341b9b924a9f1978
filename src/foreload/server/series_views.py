"""One series of a saved model, as the console draws it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isfinite

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.cleaning import standing
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.repairs import FAULTS, STEPS
from foreload.data.timing.instants import as_index
from foreload.data.units import parse_unit
from foreload.decisions.limits import Limits
from foreload.decisions.settings import PeakSettings
from foreload.errors import InputError
from foreload.explain.parts import forecast_parts
from foreload.forecasting.evaluation.out_of_sample import sound_series
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.archive import RECORDED_LEVELS
from foreload.forecasting.results.distribution import quantile_column
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import open_model
from foreload.monitoring.track_record import track_record
from foreload.server import series_answers as answers
from foreload.server.answers import Message

MOST_INTERVALS, LEAST_INTERVALS = 200_000, 120
MOST_DRIVERS, MOST_ISSUES, MOST_PERIODS = 6, 100, 1000
LEVELS = (0.01, 0.1, 0.9, 0.99)

_KINDS: dict[answers.Group, tuple[str, ...]] = {
    "fault": FAULTS,
    "step": STEPS,
    "event": ("event", "under way"),
}
_GROUPS = {kind: group for group, kinds in _KINDS.items() for kind in kinds}


def chart(
    location: Location, series: str | None, days: int, peak: PeakSettings | None
) -> answers.Chart:
    """The `days` up to the last reading, and all that comes after it."""
    model = _read(location, series)
    own, grid, latest = model.series, model.series.grid, model.latest
    wanted = days * MINUTES_PER_DAY // grid.step.minutes
    first = max(own.end - min(max(wanted, LEAST_INTERVALS), MOST_INTERVALS), 0)
    stop = min(max(own.end, int(latest.positions[-1]) + 1 if latest else 0), len(own.readings))
    readings = {"load": own.readings, "sound": sound_series(model).measured}
    readings |= {} if own.compare is None else {"own": own.compare}
    numeric = [name for name in own.drivers if name not in own.categories]
    drivers = {name: own.drivers[name] for name in numeric[:MOST_DRIVERS]}
    shown = np.arange(first, stop)
    limit_unit, factor = _limit_unit(model)
    limits: dict[str, float] = {}
    with suppress(InputError):  # A run raises the alarm that this series has none.
        limits = Limits(peak).of(own.name, limit_unit) if peak else {}
    return answers.Chart(
        series=own.name,
        unit=own.unit,
        timezone=grid.zone,
        step_minutes=grid.step.minutes,
        has_earlier=first > 0 and wanted < MOST_INTERVALS,
        readings=_curve(_times(grid, shown), {n: v[shown] for n, v in readings.items()}),
        drivers=_curve(_times(grid, shown), {n: v[shown] for n, v in drivers.items()}),
        forecast=_latest(model),
        earlier=_earlier(model, first),
        issues=(np.unique(model.issued.issued)[::-1][:MOST_ISSUES] // 1000).tolist(),
        periods=[*list(_judged(model, first))[-MOST_PERIODS:], *_entered(model, first)],
        limits={side: limit * factor for side, limit in limits.items()},
        limit_unit=limit_unit,
        per_limit_unit=factor,
        notes=[Message(**note.to_dict()) for note in latest.notes] if latest else [],
    )


def issued_forecast(location: Location, series: str | None, issued: int) -> answers.Issue:
    with open_model(location, None) as saved:
        record = saved.part(series or saved.names[0], "issued")
    rows = _last_of_each(record.time, record.issued // 1000 == issued)
    if not len(rows):
        raise InputError("No forecast on record was issued at that time.", code="no-forecast")
    columns = {quantile_column(q): record.quantiles[rows, RECORDED_LEVELS.index(q)] for q in LEVELS}
    curve = _curve(record.time[rows] // 1000, {"mean": record.mean[rows]} | columns)
    return answers.Issue(issued=issued, **dict(curve))


def accuracy(location: Location, series: str | None) -> answers.Accuracy:
    model = _read(location, series)
    record, grid = track_record(model), model.series.grid
    errors = {name: record.days[name].to_numpy() for name in ("foreload", "naive", "own")}
    replayed = record.replayed
    return answers.Accuracy(
        days=_curve(pd.DatetimeIndex(record.days["time"]).as_unit("ms").asi8, errors),
        overall={name: v if isfinite(v) else None for name, v in record.overall.items()},
        compared=record.compared,
        replayed=_on_grid(grid, replayed["position"].to_numpy(), replayed["mean"].to_numpy()),
    )


def peak_reasons(location: Location, series: str | None) -> answers.PeakReasons:
    model = _read(location, series)
    parts = forecast_parts(model)
    assert model.latest is not None
    top = int(parts["mean"].argmax())
    figures = parts.drop(columns="time").iloc[top].to_dict()
    time = int(_times(model.series.grid, model.latest.positions)[top])
    return answers.PeakReasons(time=time, mean=figures.pop("mean"), parts=figures)


def _read(location: Location, series: str | None) -> SeriesModel:
    with open_model(location, None) as saved:
        return saved.read(series or saved.names[0])


def _times(grid: Grid, positions: Ints) -> Ints:
    return grid.times(positions).asi8 // 1000


def _curve(times: Ints, columns: Mapping[str, Floats]) -> answers.Curve:
    """Values keep seven digits, which halves the answer."""
    plain = {
        name: [float(f"{value:.7g}") if isfinite(value) else None for value in values.tolist()]
        for name, values in columns.items()
    }
    return answers.Curve(times=times.tolist(), columns=plain)


def _on_grid(grid: Grid, positions: Ints, means: Floats) -> answers.Curve:
    """With a null after each run of positions, so that no line is drawn across a gap."""
    ends = np.flatnonzero(np.diff(positions) > 1) + 1
    times = _times(grid, np.insert(positions, ends, positions[ends - 1] + 1))
    return _curve(times, {"mean": np.insert(means.astype(float), ends, np.nan)})


def _latest(model: SeriesModel) -> answers.Issue | None:
    if (latest := model.latest) is None:
        return None
    columns = dict(zip(map(quantile_column, LEVELS), latest.quantiles(LEVELS).T, strict=True))
    if latest.unadjusted:
        columns["unadjusted"] = latest.unadjusted.mean
    curve = _curve(_times(latest.grid, latest.positions), {"mean": latest.mean} | columns)
    return answers.Issue(issued=latest.issued.value // 10**6, **dict(curve))


def _earlier(model: SeriesModel, first: int) -> answers.Curve:
    record, grid = model.issued, model.series.grid
    stop = model.latest.first if model.latest else model.series.end
    since, until = grid.times([first, stop]).asi8
    rows = _last_of_each(record.time, (record.time >= since) & (record.time < until))
    return _on_grid(grid, grid.locate(as_index(record.time[rows])), record.mean[rows])


def _last_of_each(times: Ints, among: np.ndarray) -> Ints:
    """The last of the rows `among` for each time, in order of time."""
    rows = np.flatnonzero(among)[::-1]
    return rows[np.unique(times[rows], return_index=True)[1]]


def _judged(model: SeriesModel, first: int) -> Iterator[answers.Period]:
    verdicts = sorted(standing(model.judged.repairs), key=lambda verdict: verdict.start)
    for verdict in verdicts:
        group = _GROUPS.get(verdict.kind)
        stop = verdict.start + 1 if group == "step" else min(verdict.stop, model.series.end)
        if group and stop > first:
            start, end = _times(model.series.grid, np.array([verdict.start, stop])).tolist()
            text = verdict.change.worded(model.series.unit) if verdict.change else verdict.detail
            yield answers.Period(group=group, kind=verdict.kind, start=start, end=end, text=text)


def _entered(model: SeriesModel, first: int) -> Iterator[answers.Period]:
    grid, adjustments = model.series.grid, model.adjustments
    for event, (start, stop) in zip(adjustments.events, adjustments.spans, strict=True):
        if stop > first:
            edges = [np.floor(start), *[np.ceil(stop)] * isfinite(stop)]
            start, *end = _times(grid, np.array(edges, np.int64)).tolist()
            until, kind = end[0] if end else None, event.action
            yield answers.Period(
                group="entered", kind=kind, start=start, end=until, text=str(event)
            )


def _limit_unit(model: SeriesModel) -> tuple[str | None, float]:
    """Limits on amounts in intervals shorter than a day are rates."""
    name, minutes = model.series.unit, model.series.grid.step.minutes
    with suppress(InputError):
        if name and minutes < MINUTES_PER_DAY:
            unit = parse_unit(name)
            return unit.rate_name, 1 / float(unit.to_rate(np.ones(1), np.array([minutes / 60]))[0])
    return name, 1.0
