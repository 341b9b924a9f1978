"""Events on a series' grid: taken out of the readings before learning, and put into forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.cleaning.memory import MEMORY_DAYS
from foreload.data.grid import Grid
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.data.vocabulary import find_column
from foreload.errors import InputError
from foreload.forecasting.config.events import NO_STEP, Event, is_bare_date
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.series_forecast import SeriesForecast

# A reading scaled below this says too little of the usual load to be learned from.
LEAST_FACTOR = 0.2
PROFILE_WEEKS = 4  # A giver's coming load is the median of so many of its latest weeks.
MARGIN_HOURS = 6  # By which the user may have mistaken the time of an event.


@dataclass(frozen=True, eq=False)
class Adjustments:
    """The load is the usual load times the count of customers and every factor, plus every
    addition. With a count, the usual load is that of one customer."""

    events: tuple[Event, ...]
    spans: list[tuple[float, float]]  # Of each event, in positions with their fractions.
    settings: Settings
    series: LoadSeries
    giver_loads: Mapping[str, LoadSeries]  # The usual load of each series that gives it a share.
    counts: Floats | None = None  # At each position: the latest value of the column `per`.

    @classmethod
    def of(
        cls, settings: Settings, series: LoadSeries, giver_loads: Mapping[str, LoadSeries]
    ) -> "Adjustments":
        own = tuple(event for event in settings.events if concerns(event, series.name))
        spans = [span_of(event.start, event.end, series.grid) for event in own]
        counts = _counts(series, settings.per) if settings.per else None
        return cls(own, spans, settings, series, giver_loads, counts)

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
        if self.counts is not None:
            factor = factor * self.counts.take(positions, mode="clip")
        return factor, addition, ignored

    def _of_events(
        self, positions: Ints, cutoff: int | None = None
    ) -> tuple[Floats, Floats, Bools]:
        factor, addition = np.ones(len(positions)), np.zeros(len(positions))
        ignored = np.zeros(len(positions), bool)
        for event, (start, end) in zip(self.events, self.spans, strict=True):
            if event.action == NO_STEP:
                continue
            inside = np.flatnonzero((positions > start - 1) & (positions < end))
            share = np.minimum(positions[inside] + 1, end) - np.maximum(positions[inside], start)
            if event.action == "ignore" or event.value is None:
                ignored[inside] = True
            elif event.action == "add":
                addition[inside] += event.value * share
            elif event.action == "scale":
                factor[inside] *= 1 + (event.value - 1) * share
            elif event.action == "transfer":
                addition[inside] += event.value * share * (-1 if self._gives(event) else 1)
            elif self._gives(event):
                factor[inside] *= 1 - event.value * share
            else:
                addition[inside] += (
                    event.value * share * self._given(event, positions[inside], cutoff)
                )
        return factor, addition, ignored

    def _gives(self, event: Event) -> bool:
        return same_name(event.series or "", self.series.name)

    def _given(self, event: Event, positions: Ints, cutoff: int | None) -> Floats:
        """The giver's usual load; where that is not known, that of its last weeks."""
        giver = next(
            (s for n, s in self.giver_loads.items() if same_name(event.series or "", n)), None
        )
        if giver is None or not len(positions):
            return np.zeros(len(positions))
        first = int(self.series.grid.locate(giver.grid.times([0]))[0])
        known = giver.readings[: None if cutoff is None else max(cutoff - first, 0)]
        week, at = 7 * giver.grid.step.per_day, (positions - first).clip(0)
        weeks = np.full((max(at.max(), len(known)) // week + 1, week), np.nan)
        weeks.flat[: len(known)] = known
        table = pd.DataFrame(weeks)
        profile = table.rolling(PROFILE_WEEKS, min_periods=1).median().where(table.notna()).ffill()
        return table.fillna(profile).fillna(0).to_numpy().ravel()[at]

    def removed(self, series: LoadSeries) -> LoadSeries:
        """The series as it would have been without the events."""
        if not self.events and self.counts is None:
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
        if not self.events and self.counts is None:
            return forecast
        if self.counts is not None:  # The user's bounds are for all customers together.
            low, high = self.settings.min, self.settings.max
            forecast = replace(forecast, floor=forecast.floor if low is None else low, ceiling=high)
        factor, addition, _ = self.at(forecast.positions, forecast.cutoff)
        return forecast.rescaled(factor, addition)

    def untouched(self, record: IssuedForecasts) -> IssuedForecasts:
        """Without the forecasts in which an event changes the load of any interval."""
        own = zip(self.events, self.spans, strict=True)
        spans = [span for event, span in own if event.action not in ("ignore", NO_STEP)]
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


def same_name(typed: str, name: str) -> bool:
    """Case and leading zeros do not count, as a spreadsheet drops those of a meter's number."""
    return typed.casefold().lstrip("0") == name.casefold().lstrip("0")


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
