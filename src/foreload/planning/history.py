"""Past peaks and energy by year and season: as measured, adjusted, and in normal weather."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.repairs import FAULTS
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.rates import Rates
from foreload.planning.weather_years import WeatherYears, year_starts

WHOLE_YEAR = "year"
SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")  # December counts toward the next year's.
# A period with a smaller share of its readings is listed only if it has the second share.
COMPLETE, LISTED = 0.9, 0.25


def history(model: SeriesModel, weather: WeatherYears, rates: Rates, cutoff: int) -> pd.DataFrame:
    """A row for each year and season. The adjusted and normal figures are for the network as it
    is at `cutoff`: lasting steps and events are put into the time before them."""
    measured, usual = _measured(model, cutoff), np.full(cutoff, np.nan)
    usual[weather.usable] = weather.baseline.asof.readings[weather.usable]
    today = model.adjustments.lasting_at(cutoff)
    rows, first = [], np.isfinite(measured).argmax()
    for year, season, positions in _periods(weather, measured):
        inside = (positions >= first) & (positions < cutoff)
        values, adjusted = (
            np.where(inside, own.take(positions, mode="clip"), np.nan) for own in (measured, usual)
        )
        if (coverage := np.isfinite(values).mean()) < LISTED:
            continue
        values, hours = rates.of_values(values, positions), weather.grid.hours(positions)
        row: dict[str, Any] = {
            "year": year,
            "season": season,
            "complete": bool(coverage >= COMPLETE),
            "peak_time": weather.grid.stamps([positions[np.nanargmax(values)]])[0],
            **_figures("measured", values[None], hours, rates),
        }
        if np.isfinite(adjusted).any():
            factor, addition, _ = today.at(positions, cutoff)
            # Without weather, a period's own departure cannot be told from its weather.
            departure = weather.residuals.departure(positions[inside]) if weather.drivers else 0.0
            normal = weather.load(positions, departure=departure)
            whole = np.where(np.isnan(adjusted), normal.mean(axis=0), adjusted)
            for name, paths in (("adjusted", whole[None]), ("normal", normal)):
                paths = rates.of_values(paths * factor + addition, positions)
                row |= _figures(name, np.where(inside, paths, np.nan), hours, rates)
        rows.append(row)
    return pd.DataFrame(rows)


def _measured(model: SeriesModel, cutoff: int) -> Floats:
    """The readings as they came, less those that are faults of the meter."""
    readings = np.full(cutoff, np.nan)
    readings[: len(model.series.readings)] = model.series.readings[:cutoff]
    for repair in model.judged.repairs:
        if repair.kind in FAULTS and repair.holds_at(cutoff):
            readings[repair.start : repair.stop] = np.nan
    return readings


def _periods(weather: WeatherYears, measured: Floats) -> Iterator[tuple[int, str, Ints]]:
    grid = weather.grid
    first, last = grid.wall(np.flatnonzero(np.isfinite(measured))[[0, -1]]).year
    for year in range(first, last + 2):
        before, start, stop = year_starts(grid, year + np.arange(-1, 2))
        yield year, WHOLE_YEAR, np.arange(start, stop)
        positions = np.arange(before, stop)
        wall = grid.wall(positions)
        quarter = (12 * (wall.year - year) + wall.month) // 3
        for index, season in enumerate(SEASONS):
            yield year, season, positions[quarter == index]


def _figures(name: str, paths: Floats, hours: Floats, rates: Rates) -> dict[str, float]:
    """The middle one of the paths' peaks, and their mean energy."""
    return {
        f"{name}_peak": float(np.median(np.nanmax(paths, axis=1))),
        f"{name}_export_peak": max(float(np.median(-np.nanmin(paths, axis=1))), 0.0) + 0.0,
        f"{name}_energy": rates.energy(float(np.nansum(paths * hours, axis=1).mean())),
    }
