"""Events on a series' grid: taken out of the readings before learning, and put into forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.data.series import LoadSeries
from foreload.forecasting.config.events import Event
from foreload.forecasting.results.series_forecast import SeriesForecast

# A reading scaled below this says too little of the usual load to be learned from.
LEAST_FACTOR = 0.2


@dataclass(frozen=True, eq=False)
class Adjustments:
    """The load is the usual load times every factor, plus every addition."""

    events: tuple[Event, ...]
    spans: list[tuple[float, float]]  # Of each event, in positions with their fractions.

    @classmethod
    def of(cls, events: Sequence[Event], series: LoadSeries) -> "Adjustments":
        own = tuple(event for event in events if concerns(event, series.name))
        return cls(own, [_span(event, series.grid) for event in own])

    def at(self, positions: Ints) -> tuple[Floats, Floats, Bools]:
        """Factor, addition and whether to ignore. Part of an interval has part of the effect."""
        factor, addition = np.ones(len(positions)), np.zeros(len(positions))
        ignored = np.zeros(len(positions), bool)
        for event, (start, end) in zip(self.events, self.spans, strict=True):
            inside = np.flatnonzero((positions > start - 1) & (positions < end))
            share = np.minimum(positions[inside] + 1, end) - np.maximum(positions[inside], start)
            if event.action == "ignore" or event.value is None:
                ignored[inside] = True
            elif event.action == "add":
                addition[inside] += event.value * share
            else:
                factor[inside] *= 1 + (event.value - 1) * share
        return factor, addition, ignored

    def removed(self, series: LoadSeries) -> LoadSeries:
        """The series as it would have been without the events."""
        if not self.events:
            return series
        factor, addition, ignored = self.at(np.arange(len(series.readings)))
        usual = (series.readings - addition) / np.maximum(factor, LEAST_FACTOR)
        if np.nanmin(series.readings, initial=0) >= 0:
            usual = np.maximum(usual, 0)
        # Marked as estimated, they are not learned from, yet still say how far the feed has come.
        unusable = (ignored | (factor < LEAST_FACTOR)) & ~np.isnan(usual)
        estimated = unusable if series.estimated is None else unusable | series.estimated
        return replace(series, readings=usual, estimated=estimated)

    def applied(self, forecast: SeriesForecast) -> SeriesForecast:
        """A forecast of the usual load, with the events put in."""
        if not self.events:
            return forecast
        factor, addition, _ = self.at(forecast.positions)
        return forecast.rescaled(factor, addition)


def concerns(event: Event, name: str) -> bool:
    """Case and leading zeros do not count, as a spreadsheet drops those of a meter's number."""
    wanted = event.series
    return wanted is None or wanted.casefold().lstrip("0") == name.casefold().lstrip("0")


def _span(event: Event, grid: Grid) -> tuple[float, float]:
    end = event.end
    if end is not None and event.ends_with_day:
        end = (min(date.fromisoformat(end), date(9998, 1, 1)) + timedelta(days=1)).isoformat()
    return _position(grid, event.start), np.inf if end is None else _position(grid, end)


def _position(grid: Grid, time: str) -> float:
    instant = pd.DatetimeIndex([grid.instant(time)])
    whole = grid.locate(instant)
    into = (instant - grid.times(whole)).total_seconds().to_numpy() / 3600
    return float((whole + into / grid.hours(whole))[0])
