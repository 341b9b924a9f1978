"""Events on a series' grid: taken out of the readings before learning, and put into forecasts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.grid import Grid
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.data.vocabulary import find_column
from foreload.errors import InputError
from foreload.forecasting.asof.relatives import Relatives
from foreload.forecasting.asof.timeline import Span, Terms, Timeline, span_of
from foreload.forecasting.config.events import (
    NO_STEP,
    WITHOUT_VALUE,
    Event,
    changes_by_series,
    concerns,
    spelling,
)
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.series_forecast import SeriesForecast

# A reading scaled below this says too little of the usual load to be learned from.
LEAST_FACTOR = 0.2
PROFILE_WEEKS = 4  # A giver's coming load is the median of so many of its latest weeks.
MARGIN_HOURS = 6  # By which the user may have mistaken the time of an event.

_PROFILES: WeakKeyDictionary[LoadSeries, Floats] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Adjustments:
    """The load is the usual load times the count of customers and every factor, plus every
    addition. With a count, the usual load is that of one customer."""

    events: tuple[Event, ...]  # Those that name the series, or none.
    spans: list[Span]
    timeline: Timeline  # With its share of its totals' events too.
    parts: list[tuple[Timeline, Timeline]]  # Each one's events, and those that all parts have.
    settings: Settings
    series: LoadSeries
    giver_loads: Mapping[str, LoadSeries]  # The usual load of each series that it has a share of.
    counts: Floats | None  # At each position: the latest value of the column `per`.

    @classmethod
    def of(
        cls,
        settings: Settings,
        series: LoadSeries,
        giver_loads: Mapping[str, LoadSeries],
        relatives: Relatives,
    ) -> "Adjustments":
        name, span = series.name, cache(partial(span_of, grid=series.grid))
        own = tuple(event for event in settings.events if concerns(event, name))
        unnamed = [event for event in own if event.series is None]
        changes = changes_by_series(settings.events) if relatives.lineages else {}
        scales: dict[str, Timeline] = {}

        def timeline(of: str, events: Iterable[Event]) -> Timeline:
            return Timeline(of, [(event, span(event.start, event.end)) for event in events], scales)

        def all_of(other: str) -> list[Event]:
            named = changes.get(spelling(other), ())
            return [*unnamed, *named, *relatives.inherited(other, changes)]

        for giver in giver_loads:
            factors = (event for event in all_of(giver) if event.action == "scale")
            scales[spelling(giver)] = replace(timeline(giver, factors), scales={})
        covering = {name, *relatives.lineages.get(name, ())}
        parts = [
            (
                timeline(part, all_of(part)),
                timeline(part, [*unnamed, *relatives.inherited(part, changes, covering)]),
            )
            for part in relatives.parts
        ]
        whole = [*relatives.of_total(unnamed), *(event for event in own if event.series)]
        whole += relatives.inherited(name, changes)
        spans = [span(event.start, event.end) for event in own]
        counts = _counts(series, settings.per) if settings.per else None
        return cls(own, spans, timeline(name, whole), parts, settings, series, giver_loads, counts)

    @property
    def is_idle(self) -> bool:
        return not (self.timeline.events or self.parts) and self.counts is None

    def lasting_at(self, cutoff: int) -> "Adjustments":
        """With the effect of the events that began before `cutoff` and go on, for all time."""
        parts = [(own.lasting_at(cutoff), common.lasting_at(cutoff)) for own, common in self.parts]
        return replace(self, timeline=self.timeline.lasting_at(cutoff), parts=parts)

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
        """Of the events alone, without the count. Shares are by the names in `giver_loads`."""
        factor, addition, ignored, shares = self.timeline.terms(positions)
        for part, common in self.parts:
            for sign, theirs in ((1, part.terms(positions)), (-1, common.terms(positions))):
                addition += sign * theirs.addition
                for name, share in [(spelling(part.name), theirs.factor), *theirs.shares.items()]:
                    shares[name] = shares.get(name, 0) + sign * share
        known = ((name, shares.get(spelling(name))) for name in self.giver_loads)
        shares = {name: share for name, share in known if share is not None and share.any()}
        return Terms(factor, addition, ignored, shares)

    def _of_events(
        self, positions: Ints, cutoff: int | None = None
    ) -> tuple[Floats, Floats, Bools]:
        factor, addition, ignored, shares = self.terms(positions)
        for name, share in shares.items():
            addition += share * self.usual_load(name, positions, cutoff)
        return factor, addition, ignored

    def usual_load(self, name: str, positions: Ints, cutoff: int | None) -> Floats:
        """That of one of the `giver_loads`; where it is not known, that of its last weeks."""
        giver = self.giver_loads[name]
        first = int(self.series.grid.locate(giver.grid.times([0]))[0])
        week, at = 7 * giver.grid.step.per_day, positions - first
        stop = len(giver.readings) if cutoff is None else min(len(giver.readings), cutoff - first)
        latest = at - week * np.maximum((at - stop) // week + 1, 0)
        if not (latest >= 0).any():
            return np.zeros(len(positions))
        read = giver.readings.take(at, mode="clip")
        usual = _weekly_profile(giver).take(latest, mode="clip")
        return np.where((at < stop) & ~np.isnan(read), read, usual) * (latest >= 0)

    def removed(self, series: LoadSeries) -> LoadSeries:
        """The series as it would have been without the events."""
        if self.is_idle:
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
        # A part's share of its total's event is a guess, and may be more than its load.
        if np.nanmin(series.readings, initial=0) >= 0 and len(self.timeline.events) == len(
            self.events
        ):
            usual = np.maximum(usual, 0)
        # Marked as estimated, they are not learned from, yet still say how far the feed has come.
        unusable = (ignored | (factor < LEAST_FACTOR)) & ~np.isnan(usual)
        estimated = unusable if series.estimated is None else unusable | series.estimated
        return replace(series, readings=usual, drivers=drivers, estimated=estimated)

    def applied(self, forecast: SeriesForecast) -> SeriesForecast:
        """A forecast of the usual load, with the events put in."""
        if self.is_idle:
            return forecast
        if self.counts is not None:  # The user's bounds are for all customers together.
            low, high = self.settings.min, self.settings.max
            forecast = replace(forecast, floor=forecast.floor if low is None else low, ceiling=high)
        factor, addition, _ = self.at(forecast.positions, forecast.cutoff)
        if self.parts and addition.any():  # The parts that are left may export.
            forecast = replace(forecast, floor=self.settings.min)
        return forecast.rescaled(factor, addition)

    def untouched(self, record: IssuedForecasts) -> IssuedForecasts:
        """Without the forecasts in which an event changes the load of any interval."""
        spans = [span for event, span in self.timeline.events if event.action not in WITHOUT_VALUE]
        if not spans:
            return record
        positions, touched = self.series.grid.locate(as_index(record.time)), []
        for start, end in spans:
            touched.append(record.issued[(positions > start - 1) & (positions < end)])
        return record.rows(~np.isin(record.issued, np.concatenate(touched)))


def _weekly_profile(load: LoadSeries) -> Floats:
    """At each position, the median at that time of the week as of its latest reading, or 0."""
    if load not in _PROFILES:
        week = 7 * load.grid.step.per_day
        weeks = np.append(load.readings, np.full(-len(load.readings) % week, np.nan))
        table = pd.DataFrame(weeks.reshape(-1, week))
        profile = table.rolling(PROFILE_WEEKS, min_periods=1).median().where(table.notna())
        _PROFILES[load] = profile.ffill().fillna(0).to_numpy().ravel()
    return _PROFILES[load]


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
