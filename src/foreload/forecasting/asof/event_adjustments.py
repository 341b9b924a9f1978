"""Events on a series' grid: taken out of the readings before learning, and put into forecasts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.grid import Grid
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.data.vocabulary import find_column
from foreload.errors import InputError
from foreload.forecasting.config.events import NO_STEP, WITHOUT_VALUE, Event, is_bare_date
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.series_forecast import SeriesForecast

# A reading scaled below this says too little of the usual load to be learned from.
LEAST_FACTOR = 0.2
PROFILE_WEEKS = 4  # A giver's coming load is the median of so many of its latest weeks.
MARGIN_HOURS = 6  # By which the user may have mistaken the time of an event.


@dataclass(frozen=True)
class Relatives:
    """Of the series that events name, those `below` and `above` one in a hierarchy."""

    below: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    size: int = 1  # The series at the bottom that it sums. An event for all is one for each.


class Terms(NamedTuple):
    """The load is `factor` times the usual, plus `addition`, plus the `shares` of other series'."""

    factor: Floats
    addition: Floats
    ignored: Bools
    shares: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Adjustments:
    """The load is the usual load times the count of customers and every factor, plus every
    addition. With a count, the usual load is that of one customer."""

    name: str
    events: tuple[Event, ...]
    spans: list[tuple[float, float]]  # Of each event, in positions with their fractions.
    settings: Settings
    series: LoadSeries
    giver_loads: Mapping[str, LoadSeries]  # The usual load of each series that it has a share of.
    counts: Floats | None = None  # At each position: the latest value of the column `per`.
    parts: tuple["Adjustments", ...] = ()  # Of a total: the events of single series within it.
    size: int = 1

    @classmethod
    def of(
        cls,
        settings: Settings,
        series: LoadSeries,
        giver_loads: Mapping[str, LoadSeries],
        relatives: Relatives,
    ) -> "Adjustments":
        """An outage of a total is one of all its parts. Its other events may be any part's."""

        def of_events(name: str, events: Iterable[Event]) -> "Adjustments":
            own = tuple(events)
            spans = [span_of(event.start, event.end, series.grid) for event in own]
            return cls(name, own, spans, settings, series, giver_loads)

        def is_own(event: Event) -> bool:
            above = relatives.above if event.is_outage else ()
            return any(concerns(event, name) for name in (series.name, *above))

        changes = changes_by_series(settings.events) if relatives.below else {}
        return replace(
            of_events(series.name, filter(is_own, settings.events)),
            counts=_counts(series, settings.per) if settings.per else None,
            parts=tuple(of_events(n, changes.get(spelling(n), ())) for n in relatives.below),
            size=relatives.size,
        )

    @property
    def all_events(self) -> tuple[Event, ...]:
        """With those of its parts."""
        return tuple(dict.fromkeys(e for one in (self, *self.parts) for e in one.events))

    def lasting_at(self, cutoff: int) -> "Adjustments":
        """With only the events that began before `cutoff` and go on, as if they always had."""
        pairs = zip(self.events, self.spans, strict=True)
        lasting = tuple(event for event, (start, end) in pairs if start < cutoff and end == np.inf)
        parts = tuple(part.lasting_at(cutoff) for part in self.parts)
        return replace(self, events=lasting, spans=[(-np.inf, np.inf)] * len(lasting), parts=parts)

    def explained(self, grid: Grid) -> tuple[tuple[int, int], ...]:
        """The spans of positions in which the user's events overrule any judged event or step.

        A long event becomes the usual load, so it accounts only for its own start and end.
        """
        spans = []
        for event, (start, end) in zip(self.events, self.spans, strict=True):
            if event.action == NO_STEP:
                continue
            brief = end - start <= MEMORY_DAYS * grid.step.per_day
            spans += [(start, end)] if brief else [(at, at) for at in (start, end) if at < np.inf]
        return _widened(spans, grid)

    def overruled(self, grid: Grid) -> tuple[tuple[int, int], ...]:
        """The spans of positions in which the user says that no step began."""
        own = zip(self.events, self.spans, strict=True)
        spans = [(a, b if event.end else a) for event, (a, b) in own if event.action == NO_STEP]
        return _widened(spans, grid)

    def at(self, positions: Ints, cutoff: int | None = None) -> tuple[Floats, Floats, Bools]:
        """Factor, addition and whether to ignore. Part of an interval has part of the effect.

        Another series' readings are used up to `cutoff`.
        """
        factor, addition, ignored = self._of_events(positions, cutoff)
        return factor * self.counts_at(positions), addition, ignored

    def counts_at(self, positions: Ints) -> Floats | float:
        return 1.0 if self.counts is None else self.counts.take(positions, mode="clip")

    def terms(self, positions: Ints) -> Terms:
        """Of the events alone, without the count."""
        factor, addition = np.ones(len(positions)), np.zeros(len(positions))
        ignored = np.zeros(len(positions), bool)
        shares: dict[str, Floats] = defaultdict(lambda: np.zeros(len(positions)))
        for event, (start, end) in zip(self.events, self.spans, strict=True):
            inside = np.flatnonzero((positions > start - 1) & (positions < end))
            if event.action == NO_STEP or not len(inside):
                continue
            share = np.minimum(positions[inside] + 1, end) - np.maximum(positions[inside], start)
            gives = same_name(event.series or "", self.name)
            if event.action == "ignore" or event.value is None:
                ignored[inside] = True
            elif event.action == "add":
                addition[inside] += event.value * share * (1 if event.series else self.size)
            elif event.action == "scale":
                factor[inside] *= 1 + (event.value - 1) * share
            elif event.action == "transfer":
                addition[inside] += event.value * share * (-1 if gives else 1)
            elif gives:
                factor[inside] *= 1 - event.value * share
            else:
                shares[self._giver(event.series or "")][inside] += event.value * share
        for part in self.parts:
            theirs = part.terms(positions)
            addition += theirs.addition
            for name, share in [(part.name, factor * (theirs.factor - 1)), *theirs.shares.items()]:
                if share.any():
                    shares[name] += share
        known = {name: share for name, share in shares.items() if name in self.giver_loads}
        return Terms(factor, addition, ignored, known)

    def named_in(self, positions: Ints) -> Bools:
        """Where an event that names this very series changes its load."""
        named = np.zeros(len(positions), bool)
        for event, (start, end) in zip(self.events, self.spans, strict=True):
            if event.series and event.action not in WITHOUT_VALUE:
                named |= (positions > start - 1) & (positions < end)
        return named

    def _of_events(
        self, positions: Ints, cutoff: int | None = None
    ) -> tuple[Floats, Floats, Bools]:
        factor, addition, ignored, shares = self.terms(positions)
        for name, share in shares.items():
            addition += share * self.usual_load(name, positions, cutoff)
        return factor, addition, ignored

    def _giver(self, typed: str) -> str:
        return next((name for name in self.giver_loads if same_name(typed, name)), typed)

    def usual_load(self, name: str, positions: Ints, cutoff: int | None) -> Floats:
        """That of one of the `giver_loads`; where it is not known, that of its last weeks."""
        giver = self.giver_loads[name]
        first = int(self.series.grid.locate(giver.grid.times([0]))[0])
        known = giver.readings[: None if cutoff is None else max(cutoff - first, 0)]
        week, at = 7 * giver.grid.step.per_day, (positions - first).clip(0)
        weeks = np.full((max(at.max(), len(known)) // week + 1, week), np.nan)
        weeks.flat[: len(known)] = known
        table = pd.DataFrame(weeks)
        profile = table.rolling(PROFILE_WEEKS, min_periods=1).median().where(table.notna()).ffill()
        return table.fillna(profile).fillna(0).to_numpy().ravel()[at] * (positions >= first)

    def removed(self, series: LoadSeries) -> LoadSeries:
        """The series as it would have been without the events."""
        if not (self.events or self.parts) and self.counts is None:
            return series
        factor, addition, ignored = self._of_events(np.arange(len(series.readings)))
        usual = (series.readings - addition) / np.maximum(factor, LEAST_FACTOR)
        drivers = series.drivers
        if self.counts is not None:
            usual, ignored = (
                usual / np.where(self.counts, self.counts, 1),
                ignored | (self.counts == 0),
            )
            column = find_column(self.settings.per or "", drivers)
            drivers = {name: values for name, values in drivers.items() if name != column}
        if np.nanmin(series.readings, initial=0) >= 0:
            usual = np.maximum(usual, 0)
        # Marked as estimated, they are not learned from, yet still say how far the feed has come.
        unusable = (ignored | (factor < LEAST_FACTOR)) & ~np.isnan(usual)
        estimated = unusable if series.estimated is None else unusable | series.estimated
        return replace(series, readings=usual, drivers=drivers, estimated=estimated)

    def applied(self, forecast: SeriesForecast) -> SeriesForecast:
        """A forecast of the usual load, with the events put in."""
        if not (self.events or self.parts) and self.counts is None:
            return forecast
        if self.counts is not None:  # The user's bounds are for all customers together.
            low, high = self.settings.min, self.settings.max
            forecast = replace(forecast, floor=forecast.floor if low is None else low, ceiling=high)
        factor, addition, _ = self.at(forecast.positions, forecast.cutoff)
        return forecast.rescaled(factor, addition)

    def untouched(self, record: IssuedForecasts) -> IssuedForecasts:
        """Without the forecasts in which an event changes the load of any interval."""
        own = zip(self.events, self.spans, strict=True)
        spans = [span for event, span in own if event.action not in WITHOUT_VALUE]
        if not spans:
            return record
        positions, touched = self.series.grid.locate(as_index(record.time)), []
        for start, end in spans:
            touched.append(record.issued[(positions > start - 1) & (positions < end)])
        return record.rows(~np.isin(record.issued, np.concatenate(touched)))


def _widened(spans: list[tuple[float, float]], grid: Grid) -> tuple[tuple[int, int], ...]:
    margin = grid.step.per_day * MARGIN_HOURS // 24
    return tuple((int(start) - margin, int(end) + 1 + margin) for start, end in spans)


def _counts(series: LoadSeries, per: str) -> Floats:
    """A count holds until the next one, and the first also for the time before it."""
    column = find_column(per, series.drivers, "per")
    counts = pd.Series(series.drivers[column]).ffill().bfill().to_numpy()
    if column in series.categories or not (counts >= 0).all():
        raise InputError(
            f"`per` takes a column of counts from 0, and {column!r} of {series.name} is none.",
            code="bad-count",
        )
    return counts


def concerns(event: Event, name: str) -> bool:
    return event.series is None or any(
        same_name(n, name) for n in (event.series, event.receiver) if n
    )


def changes_by_series(events: Iterable[Event]) -> dict[str, list[Event]]:
    """The events that change the load of a named series, by the `spelling` of its name."""
    found: dict[str, list[Event]] = {}
    for event in (event for event in events if event.action not in WITHOUT_VALUE):
        for name in filter(None, (event.series, event.receiver)):
            found.setdefault(spelling(name), []).append(event)
    return found


def spelling(name: str) -> str:
    """Case and leading zeros do not count, as a spreadsheet drops those of a meter's number."""
    return name.casefold().lstrip("0")


def same_name(typed: str, name: str) -> bool:
    return spelling(typed) == spelling(name)


def span_of(
    start: str | datetime | None, end: str | datetime | None, grid: Grid
) -> tuple[float, float]:
    """A period in positions, with fractions. An `end` that is a bare date takes in its day."""
    if isinstance(end, str) and is_bare_date(end):
        grid.instant(end)  # Refuses what is no date.
        end = (min(date.fromisoformat(end), date(9998, 1, 1)) + timedelta(days=1)).isoformat()
    first = -np.inf if start is None else _position(grid, start)
    return first, np.inf if end is None else _position(grid, end)


def _position(grid: Grid, time: str | datetime) -> float:
    instant = pd.DatetimeIndex([grid.instant(time)])
    whole = grid.locate(instant)
    into = (instant - grid.times(whole)).total_seconds().to_numpy() / 3600
    return float((whole + into / grid.hours(whole))[0])
