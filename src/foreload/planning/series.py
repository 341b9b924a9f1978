"""The plan of one series: each coming year in all the weather years, held against its rating."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.fleet.older_weather import OlderWeather
from foreload.forecasting.methods.long_range.trend import TREND_DOUBT, Level
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.additions import Shapes
from foreload.planning.assumptions import Assumptions
from foreload.planning.extremes import AnnualPeak
from foreload.planning.growth import Growth
from foreload.planning.history import history
from foreload.planning.notes import plan_notes, table_notes
from foreload.planning.orientation import TURNED, counts_export, turned
from foreload.planning.rates import Rates
from foreload.planning.results import SeriesPlan
from foreload.planning.settings import PlanSettings
from foreload.planning.tables import Rating, in_force
from foreload.planning.weather_years import WeatherYears, year_starts

# The shares of a year at which the load duration curve is given, closest at both ends.
DURATION_SHARES = (1 - np.cos(np.linspace(0, np.pi, 61))) / 2


@dataclass(frozen=True, eq=False)
class PlannedYear:
    """`paths` are rates, paths × intervals. Of the pairs, the first is for import and the second
    for export, which counts as positive. `growth_errors` are in the paths' unit."""

    year: int
    growth: float  # The share that the planner's growth adds in it.
    paths: Floats
    hours: Floats
    peaks: tuple[AnnualPeak, ...]
    growth_errors: tuple[float, ...]


def plan_series(
    model: SeriesModel, given: Assumptions, settings: PlanSettings, older: OlderWeather
) -> SeriesPlan:
    model, of_provider = older.added_to(model)
    cutoff, rates = cutoff_of(model), Rates.of(model, settings.unit)
    follows_trend = settings.on_trend or not (given.growth or given.members)
    weather = WeatherYears.of(model, cutoff, _positions(model, given.years[0]))
    if is_turned := counts_export(weather):
        model, given = turned(model, given)
        weather = WeatherYears.of(model, cutoff, weather.window)
    shapes = Shapes(weather, given.shapes, given.place)
    peaks, years, duration = [], [], []
    for planned in _planned_years(model, shapes, given, rates, held=not follows_trend):
        year = planned.year
        growth = planned.growth + follows_trend * weather.trend.high.growth
        energy = rates.energy(float((planned.paths @ planned.hours).mean()))
        rating = in_force(given.ratings, year) if given.ratings else None
        peaks += [{"year": year, **row} for row in _peaks(planned, settings.one_in)]
        years.append(
            {"year": year, "growth": 100 * growth, "energy": energy}
            | _overload(planned, rating, rates)
        )
        duration.append(_duration(planned))

    def labelled(table: pd.DataFrame, energy: bool = False) -> pd.DataFrame:
        table.insert(0, "series", model.name)
        return table.assign(unit=rates.name, **{"energy_unit": rates.energy_name} if energy else {})

    past = history(model, weather, rates, cutoff)
    peak_table = labelled(pd.DataFrame(peaks))
    notes = (
        *[TURNED] * is_turned,
        *plan_notes(model, weather, peak_table, past, follows_trend),
        *table_notes(given, past, rates.name, settings.rating is not None),
        *shapes.notes,
        *of_provider,
    )
    return SeriesPlan(
        model.name,
        rates.name,
        rates.energy_name,
        weather.years,
        weather.trend.high.growth,
        peak_table,
        labelled(pd.DataFrame(years), energy=True),
        labelled(past, energy=True),
        labelled(pd.concat(duration, ignore_index=True)),
        next((int(row["year"]) for row in years if row["chance"] > settings.risk), None),
        given.parts,
        notes,
    )


def cutoff_of(model: SeriesModel) -> int:
    """A plan knows the readings that the latest forecast knew, whose grid may have begun later."""
    series, latest = model.series, model.latest
    if latest is None:
        return series.end
    return min(int(series.grid.locate(latest.grid.times([latest.cutoff]))[0]), series.end)


def _positions(model: SeriesModel, year: int) -> Ints:
    return np.arange(*year_starts(model.series.grid, year + np.arange(2)))


def _planned_years(
    model: SeriesModel, shapes: Shapes, given: Assumptions, rates: Rates, held: bool
) -> Iterator[PlannedYear]:
    """If `held`, the fitted trend stops at the last reading."""
    weather, adjustments = shapes.weather, model.adjustments
    kinds = dict.fromkeys(one.kind for one in given.additions if one.year <= given.years[-1])
    unit_loads = {kind: shapes.of(kind) for kind in kinds}
    growth = Growth(model, given, weather, rates)
    for year in given.years:
        positions = _positions(model, year)
        ahead = float(weather.days(positions).mean()) / YEAR_DAYS
        usual, counts = weather.load(positions, held), adjustments.counts_at(positions)
        load, columns = rates.of_values(usual * counts, positions), weather.columns(positions)
        grown = growth.of(year, load, columns)
        factor, addition, _, shares = adjustments.terms(positions)
        paths = grown.paths * factor + rates.of_values(addition, positions)
        for name, share in shares.items():
            paths += share * growth.of_other(name, year, load, columns, grown.factor)
        for kind, unit_load in unit_loads.items():
            size = sum(one.size for one in given.additions if one.kind == kind and one.year <= year)
            paths += size * unit_load[..., columns]
        to_rate = float(rates.of_values(grown.factor * factor * counts, positions).mean())
        day_starts = np.flatnonzero(np.diff(weather.grid.wall(positions).day, prepend=0))
        peaks, growth_errors = [], []
        for sign, level in ((1, weather.trend.high), (-1, weather.trend.low)):
            size = to_rate * _size(weather, level, sign * float((sign * usual).max(axis=1).mean()))
            level_error = size * level.course_error(0 if held else ahead * YEAR_DAYS)
            daily = np.maximum.reduceat(sign * paths, day_starts, axis=1)
            peaks.append(AnnualPeak.fit(daily, weather.years, level_error))
            of_plants = TREND_DOUBT * to_rate * weather.plant_growth * (sign < 0)
            growth_errors.append(
                np.hypot(size * level.growth_error, of_plants) * ahead * (not held)
            )
        hours = weather.grid.hours(positions)
        yield PlannedYear(year, grown.rate, paths, hours, tuple(peaks), tuple(growth_errors))


def _size(weather: WeatherYears, level: Level, load: float) -> float:
    """How much the usual load moves near `load` for each unit of the baseline's scale."""
    scale, step = weather.baseline.model.scale, 0.01 * level.load_size
    return float(scale.inverse(scale.forward(np.array(load)) + step) - load) / step


def _peaks(planned: PlannedYear, one_in: Sequence[int]) -> Iterator[dict[str, float]]:
    for period in one_in:
        row: dict[str, float] = {"one_in": period}
        sides = zip(("", "export_"), (1, -1), planned.peaks, planned.growth_errors, strict=True)
        for side, sign, peak, growth_error in sides:
            value = float(peak.passed_with(np.array(1 / period)))
            low, high = peak.range_of(1 / period, growth_error)
            figures = np.array([value, min(low, value), max(high, value)]).round(9)
            if sign < 0:  # A load that no path takes below zero has nothing to export.
                figures = figures.clip(0) * (peak.members.max() > 0) + 0.0
            row |= dict(zip((f"{side}{n}" for n in ("peak", "low", "high")), figures, strict=True))
        yield row


def _overload(planned: PlannedYear, rating: Rating | None, rates: Rates) -> dict[str, float]:
    """Import and export peak in different weather, so their chances are taken as independent."""
    if rating is None:
        names = (
            "rating",
            "export_rating",
            "chance",
            "export_chance",
            "hours_above",
            "energy_above",
        )
        return dict.fromkeys(names, np.nan)
    chances, hours, energy = {1: 0.0, -1: 0.0}, 0.0, 0.0
    limits = rating.imports, rating.exports
    for sign, peak, limit in zip((1, -1), planned.peaks, limits, strict=True):
        if peak.members.max() > 0:
            chances[sign] = peak.chance_above(limit)
            excess = (sign * planned.paths + peak.shifts[:, None] - limit).clip(0)
            hours += float(((excess > 0) @ planned.hours).mean())
            energy += float((excess @ planned.hours).mean())
    return {
        "rating": rating.imports,
        "export_rating": rating.exports,
        "chance": 1 - (1 - chances[1]) * (1 - chances[-1]),
        "export_chance": chances[-1],
        "hours_above": hours,
        "energy_above": rates.energy(energy),
    }


def _duration(planned: PlannedYear) -> pd.DataFrame:
    ordered = np.sort(planned.paths, axis=1)[:, ::-1]
    ranks = np.unique(np.round(DURATION_SHARES * (ordered.shape[1] - 1)).astype(int))
    low, load, high = np.quantile(ordered[:, ranks], (0.1, 0.5, 0.9), axis=0)
    hours = (ranks + 1) * planned.hours.mean()
    return pd.DataFrame(
        {"year": planned.year, "hours": hours, "load": load, "low": low, "high": high}
    )
