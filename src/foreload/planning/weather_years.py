"""One year of load in the weather of every year on record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import month_days
from foreload.data.grid import MINUTES_PER_DAY, Grid, from_wall
from foreload.data.repairs import FAULTS, STEPS, Repair
from foreload.data.units import driver_kind
from foreload.errors import InputError, ShortHistoryError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, YEAR_DAYS
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.generation.panels import middles
from foreload.forecasting.methods.long_range.analogues import analogues
from foreload.forecasting.methods.long_range.method import LOAD_YEARS
from foreload.forecasting.methods.long_range.outlier_days import OutlierDays
from foreload.forecasting.methods.long_range.trend import whole_load
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.generation import Plant, changed_plants
from foreload.planning.hindsight import lasting_steps, passing_events
from foreload.planning.residuals import Residuals
from foreload.planning.settings import MOST_WEATHER_YEARS
from foreload.planning.transfers import outside, transfers
from foreload.planning.trend import PeakTrend, heights_in_day

# Years of load to take the trend and the residuals from.
TREND_YEARS = 10
# Each year's weather comes up to so many days early and late, so that it meets every weekday;
# fewer where paths × intervals would pass the second figure.
SHIFT_DAYS, MOST_CELLS = 3, 15_000_000
# The oldest year of weather may lack so many days, for which those of other years stand in.
SPARE_DAYS = 240
# Each month of the year must have had readings on so many days.
LEAST_MONTH_DAYS = 10
# A weather column must cover this share of the readings. Of those of one kind, only the ones with
# the second share of the longest record are used: a younger station would shorten it.
LEAST_COVERAGE, LONG_RECORD = 0.5, 0.9


@dataclass(frozen=True, eq=False)
class WeatherYears:
    """Equally likely paths of the usual load through the first planned year, `window`.

    `source` has the past position that each value's weather comes from. `scaled` is on the
    baseline's scale, and without the `trend`.
    """

    baseline: BaselineComponents
    trend: PeakTrend
    residuals: Residuals
    usable: Ints  # The positions of the readings that it rests on.
    window: Ints
    source: Ints
    scaled: Floats
    heights: Floats  # Of each interval in its day.
    years: float  # How many years of different weather the paths hold.
    plants: Mapping[Plant, Floats]  # What a share of 1 of each takes off the scaled paths.

    @classmethod
    def of(cls, model: SeriesModel, cutoff: int, window: Ints) -> "WeatherYears":
        baseline, usable = _baseline(model, cutoff, window)
        usable, trend, plants, residuals = _split(baseline, usable)
        asof = baseline.asof

        covered = _covered(baseline, usable, cutoff)
        years = analogues(asof, covered, window[:1], 1, 0, SPARE_DAYS)[1]
        reach = int(np.clip((MOST_CELLS // (years * len(window)) - 1) // 2, 0, SHIFT_DAYS))
        source = analogues(asof, covered, window, years * (2 * reach + 1), reach, SPARE_DAYS)[0]
        smoothed = _smoothed(baseline, cutoff)

        def weather_effect(of: BaselineComponents) -> Floats:
            rows = ([own[:, row] for own in smoothed] for row in source)
            return np.array([of.weather_effect(row, window) for row in rows])

        scaled = weather_effect(baseline)
        outputs = [weather_effect(plant.without) - scaled for plant in plants]
        scaled += baseline.calendar_effect(window)
        heights = heights_in_day(scaled.mean(axis=0), asof.clock.day(window))
        left = residuals.of_paths(scaled, source, window)
        scaled += left
        clouded = {p: p.clouded(own, left) for p, own in zip(plants, outputs, strict=True)}
        count = min(covered.sum() / round(YEAR_DAYS * asof.per_day), years)
        return cls(
            baseline, trend, residuals, usable, window, source, scaled, heights, count, clouded
        )

    @property
    def grid(self) -> Grid:
        return self.baseline.asof.series.grid

    @property
    def drivers(self) -> list[str]:
        """The weather columns that the load follows."""
        inputs = self.baseline.model.inputs
        return list(dict.fromkeys(name for term in inputs for name in term.weights))

    @property
    def steps(self) -> list[Repair]:
        """The lasting steps, before which the readings were moved to the present level."""
        return [repair for repair in self.baseline.asof.repairs if repair.kind in STEPS]

    @property
    def transfers(self) -> list[Repair]:
        """The transfers that were found in hindsight, and are left out."""
        return [repair for repair in self.baseline.asof.repairs if repair.kind == "event"]

    @property
    def plant_growth(self) -> float:
        """How much a year adds to the highest output of solar and wind, in the load's unit."""
        rises = (p.growth * np.median(output.max(axis=1)) for p, output in self.plants.items())
        return float(sum(rises)) * self.baseline.model.scale.spread

    def columns(self, positions: Ints) -> Ints:
        """For positions in any year, the index of the same time of year in `window`."""
        years, index = np.unique(self.grid.wall(positions).year, return_inverse=True)
        return np.minimum(positions - year_starts(self.grid, years)[index], len(self.window) - 1)

    def days(self, positions: Ints) -> Ints:
        """Counted from the last reading."""
        return (positions - self.usable[-1]) // self.grid.step.per_day

    def load(self, positions: Ints, held: bool = False, departure: float = 0.0) -> Floats:
        """Paths × `positions` of the usual load at the level of that time, plus a scaled
        `departure`. If `held`, the trend stops at the last reading."""
        model, columns = self.baseline.model, self.columns(positions)
        scaled = self.scaled[:, columns] + departure
        scaled += self.trend.effect(self.days(positions), self.heights[columns], scaled, held)
        for plant, output in self.plants.items():
            scaled -= output[:, columns] * (plant.share(middles(self.grid, positions), held) - 1)
        load = model.scale.inverse(scaled)
        return np.maximum(load, 0) if model.never_negative else load

    def weather(self, name: str) -> Floats:
        """Paths × `window` of a weather column."""
        asof = self.baseline.asof
        values, real = asof.observed(name)
        return _filled(values, real, asof.per_day)[self.source]


def year_starts(grid: Grid, years: Ints) -> Ints:
    """The first position of each local calendar year."""
    days = pd.DatetimeIndex((np.asarray(years) - 1970).astype("datetime64[Y]").astype("M8[us]"))
    return grid.locate_next(from_wall(days, grid.zone))


def _baseline(model: SeriesModel, cutoff: int, window: Ints) -> tuple[BaselineComponents, Ints]:
    """Fitted to the load at its present level, and the positions of readings outside events."""
    judged = _with_long_weather(model.judged, cutoff)
    repairs = [repair for repair in judged.repairs if repair.holds_at(cutoff)]
    faults = [repair for repair in repairs if repair.kind in FAULTS]
    per_day = judged.grid.step.per_day
    year = round(YEAR_DAYS * per_day)

    def fitted(steps: list[Repair]) -> tuple[BaselineComponents, Ints]:
        series = replace(judged, repairs=(*faults, *steps)).at_level_of(cutoff)
        origin, stop = cutoff - MOST_WEATHER_YEARS * year, int(window[-1]) + year // 100
        asof = AsOfData(series, model.settings, (), origin, stop)
        read = np.flatnonzero(~np.isnan(asof.load(np.arange(cutoff), cutoff)))
        read = read[read > read.max(initial=0) - TREND_YEARS * year]
        _require_seasons(asof, read)
        start = max(int(read[0]), int(read[-1]) - LOAD_YEARS * year)
        return BaselineComponents(fit_baseline(asof, start, cutoff), asof), read

    steps = [replace(repair, masks=False) for repair in repairs if repair.kind in STEPS]
    baseline, read = fitted(steps)
    readings = replace(judged, repairs=tuple(faults)).learnable(cutoff)
    residuals = baseline.model.scale.forward(readings) - _expected(baseline, np.arange(cutoff))
    residuals[: read[0]] = np.nan
    if spans := transfers(residuals, per_day) if model.settings.clean else []:
        faults += [Repair("event", span.start, span.stop, 0) for span in spans]
        steps = outside(steps, spans, per_day)
        baseline, read = fitted(steps)
        readings = replace(judged, repairs=tuple(faults)).learnable(cutoff)
    if steps:
        baseline, read = fitted(list(lasting_steps(baseline, readings, steps)))
    return baseline, read[~passing_events(baseline.residuals, repairs, per_day)[read]]


def _expected(baseline: BaselineComponents, positions: Ints) -> Floats:
    return baseline.calendar_effect(positions) + baseline.weather[positions]


def _with_long_weather(series: JudgedSeries, cutoff: int) -> JudgedSeries:
    """With only the drivers that are weather: no other comes back in another year."""
    if series.grid.step.minutes > MINUTES_PER_DAY:
        raise InputError(
            f"{series.name} has a reading for every {series.grid.step}, which hides its peaks. "
            "A plan needs daily or finer readings.",
            code="too-coarse",
        )
    read = ~np.isnan(series.readings[:cutoff])
    records: dict[str, int] = {}
    for name, values in series.drivers.items():
        real = ~np.isnan(values[:cutoff])
        is_weather = driver_kind(name) and name not in (*series.categories, *series.siblings)
        if is_weather and (real & read).sum() > LEAST_COVERAGE * read.sum():
            records[name] = int(real.sum())

    def longest(name: str) -> int:
        return max(n for other, n in records.items() if driver_kind(other) == driver_kind(name))

    kept = [name for name, length in records.items() if length >= LONG_RECORD * longest(name)]
    drivers = {name: series.drivers[name] for name in kept}
    return replace(series, drivers=drivers, categories={}, vintages=None)


def _require_seasons(asof: AsOfData, usable: Ints) -> None:
    days = np.unique(asof.clock.days[asof.clock.day(usable)])
    by_month = np.bincount(month_days(days) // 100, minlength=13)[1:]
    if len(days) and np.ptp(days) >= DAYS_FOR_SEASONS and by_month.min() >= LEAST_MONTH_DAYS:
        return
    lacking = [
        f"{pd.Timestamp(2001, m + 1, 1):%B}" for m in range(12) if by_month[m] < LEAST_MONTH_DAYS
    ]
    raise ShortHistoryError(
        f"{asof.series.name} has usable readings on {len(days):,} days"
        + f", and too few in {', '.join(lacking)}" * bool(lacking)
        + ". A plan needs a whole year, since the peak may lie in a season that was not seen.",
        days=len(days),
    )


def _split(
    baseline: BaselineComponents, usable: Ints
) -> tuple[Ints, PeakTrend, list[Plant], Residuals]:
    """The readings outside outages, their trend, the plants that changed, and what is left."""
    asof, clock, model = baseline.asof, baseline.asof.clock, baseline.model
    day = clock.day(usable)
    past = (usable - usable[-1]) // asof.per_day
    own_trend = np.zeros(len(usable))  # The baseline's, which stops at its last day.
    if "trend" in baseline.day_columns:
        slopes = model.coefficients[:, list(baseline.day_columns).index("trend")]
        own_trend = baseline.day_columns["trend"][day] * slopes[clock.slot(usable)]
    residuals = baseline.residuals[usable].astype(float)
    load_size = whole_load(model.scale, asof.readings[usable[past > -YEAR_DAYS]])
    calm = OutlierDays.find(residuals, day, load_size).calm
    plants, unexplained = changed_plants(baseline, usable, residuals + own_trend)
    expected = model.scale.forward(asof.readings[usable]) - unexplained
    heights = heights_in_day(expected, day)
    trend = PeakTrend.fit(
        past[calm], unexplained[calm], expected[calm], heights[calm], model, load_size
    )
    # A day far above its neighbours may be the very peak. One far below may be an export peak.
    above = pd.Series(residuals - np.median(residuals)).groupby(day).transform("mean") > 0
    kept = calm | above.to_numpy() | (not model.never_negative)
    kept[-1] = True  # Days count from it.
    left = trend.removed(past, heights, expected + unexplained) - expected
    usable = usable[kept]
    return usable, trend, plants, Residuals.of(baseline, usable, left[kept], expected[kept], plants)


def _covered(baseline: BaselineComponents, usable: Ints, cutoff: int) -> Bools:
    """The positions that can be a path's source: those with the main weather, or else the load."""
    covered = np.zeros(baseline.asof.stop, bool)
    if baseline.model.inputs:
        covered[:cutoff] = baseline.model.inputs[0].observed(baseline.asof)[1][:cutoff]
    covered[usable] = True
    return covered


def _smoothed(baseline: BaselineComponents, cutoff: int) -> list[Floats]:
    """For each driver, moving averages × positions, with its gaps filled."""
    asof, smoothed = baseline.asof, []
    for term in baseline.model.inputs:
        values, real = term.observed(asof)
        path = _filled(values, real & (np.arange(asof.stop) < cutoff), asof.per_day)[None]
        before = np.repeat(path[None, :, 0], len(term.hours), axis=0)
        smoothed.append(term.smoothed(asof, path, before)[:, 0])
    return smoothed


def _filled(values: Floats, real: Bools, per_day: int) -> Floats:
    """Gaps of over a day take the values of the nearest later year, or else an earlier one."""
    since = np.arange(len(real)) - np.maximum.accumulate(
        np.where(real, np.arange(len(real)), -per_day - 1)
    )
    known, year = np.where(since <= per_day, values, np.nan), 365 * per_day
    years = pd.DataFrame(np.append(known, np.full(-len(known) % year, np.nan)).reshape(-1, year))
    filled = years.bfill().ffill().to_numpy().ravel()[: len(values)]
    return np.where(np.isnan(filled), np.nanmean(known), filled)
