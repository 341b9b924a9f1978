"""The method for horizons past about two weeks, and for weekly or monthly data."""

from dataclasses import replace
from typing import Any

import numpy as np

from foreload import progress, serialization
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, YEAR_DAYS
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.methods.base import Method, RefitPolicy, late_readings
from foreload.forecasting.methods.long_range.coarse import CoarseModel
from foreload.forecasting.methods.long_range.daily import daily_ensemble
from foreload.forecasting.methods.long_range.recent_step import RecentStep
from foreload.forecasting.methods.long_range.weather import (
    LoadPaths,
    require_temperature,
    weather_scenarios,
)
from foreload.forecasting.numerics.sampling import series_seed
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, HIGH, LOW, mean_of
from foreload.forecasting.results.doubts import cause_notes
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

# The least history: two weeks show a weekly pattern.
LEAST_DAYS, LEAST_READINGS = 14, 6
# Years of load to learn from (coarse data needs more), and of weather to draw scenarios from.
LOAD_YEARS, COARSE_YEARS, WEATHER_YEARS = 5, 12, 15
REFITS = RefitPolicy(growth=0.1, most_days=56)  # More often costs time, and changes little.
# Weather scenarios; fewer where scenarios × intervals would pass the second figure.
MEMBERS = {"fast": 100, "standard": 210, "thorough": 420}
MOST_CELLS, LEAST_MEMBERS = 2_000_000, 40
# Draws of the other uncertainties for each of them.
DRAWS = 3
# Paths kept with the forecast to carry its dependence through time.
KEPT_PATHS = 120
# The paths show quantiles out to this level, or to the second before every season has been seen.
SUPPORTED_LEVEL, SHORT_SUPPORTED_LEVEL = 0.99, 0.9
# Past the first, quantiles go on linearly in the normal score, but so much steeper.
TAIL_STEEPNESS = 1.3
# Sample paths stay within this level, about as far as the kept ones reach. Among thousands of
# intervals, nearly every path would otherwise take its peak from the extrapolated tail.
PATH_LEVEL = 0.993
# A history shorter than so many years loses credibility, as its share of them to this power.
CREDIBLE_YEARS, HISTORY_POWER = 2, 0.25


class LongRange(Method):
    """Each issue depends only on what it knows and on the latest baseline model."""

    least_history = LEAST_DAYS, LEAST_READINGS, "two years"

    refit_cutoff = 0  # The cutoff from which the baseline model is due to be fitted again.

    def issue(
        self,
        series: LoadSeries,
        issues: IssueTimes,
        climate: Case | None = None,
        scatter: bool = True,
    ) -> list[SeriesForecast]:
        """Without `scatter`, the forecasts are of the load that weather and level account for."""
        step, forecasts = series.grid.step, []
        origin = int(issues.cutoff[0]) - self._steps(WEATHER_YEARS)
        stop = int(issues.stop.max()) + 2 * step.per_day
        asof = AsOfData(series, self.schedule.settings, self.known, origin, stop)
        baseline = None
        for index in range(len(issues)):
            progress.report("Forecasting", index / len(issues))
            issue = issues[index : index + 1]
            cutoff, usable = int(issue.cutoff[0]), self._usable(asof, issue)
            if step.minutes <= MINUTES_PER_DAY:
                if self.baseline_model is None or cutoff >= self.refit_cutoff:
                    self.baseline_model = fit_baseline(asof, int(usable[0]), cutoff)
                    self.refit_cutoff = REFITS.due(cutoff, len(usable), asof.per_day)
                if baseline is None or baseline.model is not self.baseline_model:
                    baseline = BaselineComponents(self.baseline_model, asof)
            model = baseline or CoarseModel.of(asof, usable)
            if climate is not None:
                require_temperature(_inputs(model), self.name)
            ensemble, notes = self._ensemble(model, usable, issue, climate, scatter), []
            if recent := RecentStep.of(asof.judged, cutoff):
                unmoved = AsOfData(recent.unmoved(), asof.settings, self.known, origin, stop)
                model = (
                    BaselineComponents(fit_baseline(unmoved, int(usable[0]), cutoff), unmoved)
                    if baseline
                    else CoarseModel.of(unmoved, usable)
                )
                ended = self._ensemble(model, usable, issue, climate, scatter)
                paths = recent.mixed(ensemble.paths, ended.paths, self._rng())
                ensemble = replace(ensemble, paths=paths)
                notes.append(recent.note(int(issue.stop[0]) - 1))
            forecasts.append(self._result(asof, issue, usable, ensemble, notes))
        progress.report("Forecasting", 1)
        return forecasts

    def in_climate(
        self, series: LoadSeries, issue: IssueTimes, climate: Case
    ) -> list[SeriesForecast]:
        """Both are without scatter. On a logarithmic scale, the weather's effect would multiply
        bursts that have nothing to do with it, such as a car's charging."""
        return [self.issue(series, issue, case, scatter=False)[0] for case in (None, climate)]

    def state(self) -> dict[str, Any]:
        model = serialization.dump(self.baseline_model)
        return {"baseline_model": model, "refit_cutoff": self.refit_cutoff}

    def restore(self, state: dict[str, Any]) -> None:
        self.baseline_model = serialization.build(BaselineModel, state["baseline_model"])
        self.refit_cutoff = state["refit_cutoff"]

    def _steps(self, years: float) -> int:
        return int(years * YEAR_DAYS * MINUTES_PER_DAY / self.schedule.grid.step.minutes)

    def _usable(self, asof: AsOfData, issue: IssueTimes) -> Ints:
        """Positions of the readings to learn from."""
        step, cutoff = self.schedule.grid.step, int(issue.cutoff[0])
        span = np.arange(asof.origin, cutoff)
        usable = span[~np.isnan(asof.load(span, cutoff))]
        self.require_history(issue, len(usable))
        years = COARSE_YEARS if step.minutes > MINUTES_PER_DAY else LOAD_YEARS
        return usable[usable > usable[-1] - self._steps(years)]

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(series_seed(self.schedule.settings.seed, self.name))

    def _ensemble(
        self,
        model: BaselineComponents | CoarseModel,
        usable: Ints,
        issue: IssueTimes,
        climate: Case | None,
        scatter: bool,
    ) -> LoadPaths:
        window = np.arange(int(issue.cutoff[0]), int(issue.stop[0]))
        members = MEMBERS[self.schedule.settings.effort]
        members = max(min(members, MOST_CELLS // len(window)), LEAST_MEMBERS)
        weather = weather_scenarios(_inputs(model), model.asof, issue, members, climate)
        if isinstance(model, CoarseModel):
            return model.ensemble(window, weather, DRAWS * members, self._rng(), scatter)
        return daily_ensemble(model, usable, window, weather, DRAWS * members, self._rng(), scatter)

    def _result(
        self,
        asof: AsOfData,
        issue: IssueTimes,
        usable: Ints,
        ensemble: LoadPaths,
        notes: list[Note],
    ) -> SeriesForecast:
        cutoff, first, model = int(issue.cutoff[0]), int(issue.first[0]), self.baseline_model
        paths = ensemble.paths[:, first - cutoff :]
        quantile_grid = _quantile_grid(paths)
        spread = np.maximum(quantile_grid[:, HIGH] - quantile_grid[:, LOW], 1e-30)
        kept = paths[np.linspace(0, len(paths) - 1, KEPT_PATHS).astype(int)]
        errors = np.clip((kept - mean_of(quantile_grid)) / spread, -100, 100).astype(np.float16)
        positions = first + np.arange(len(quantile_grid))
        days = (usable[-1] - usable[0] + 1) / self._steps(1) * YEAR_DAYS
        familiarity = ensemble.weather.familiarity[first - cutoff :]
        credibility = _credibility(familiarity, positions, usable, days)
        odd = "Some of the weather ahead is unlike any in the history."
        far = f"A history of {days:,.0f} days is short for a forecast that reaches so far."
        return self._assemble(
            asof.series,
            issue,
            0,
            quantile_grid,
            bool(asof.readings[usable].min() >= 0) and (not model or model.never_negative),
            credibility=credibility,
            experts={"naive": _year_before(asof, usable, positions)},
            error_paths=errors,
            error_keys=np.arange(KEPT_PATHS),
            path_level=PATH_LEVEL,
            supported_level=SUPPORTED_LEVEL if days >= DAYS_FOR_SEASONS else SHORT_SUPPORTED_LEVEL,
            notes=(
                *notes,
                *self._notes(ensemble, days, cutoff - int(usable[-1]) - 1),
                *cause_notes(familiarity, credibility, "unfamiliar-weather", odd),
                *cause_notes(credibility / familiarity, credibility, "far-ahead", far),
            ),
        )

    def _notes(self, ensemble: LoadPaths, days: float, late: int) -> list[Note]:
        text = (
            f"Long range: calendar, season and a trend of {ensemble.growth:+z.1%} a year; the "
            "intervals allow for another trend, and the latest departure from the usual load "
            "fades. Naive is the load a year before."
        )
        notes = [Note("long-range", text, growth=float(ensemble.growth)), *ensemble.weather.notes]
        if late:
            notes.append(late_readings(late))
        if days < DAYS_FOR_SEASONS:
            text = (
                f"Only {days:.0f} days of history: the intervals allow for an ordinary seasonal "
                "swing in the seasons not yet seen, and a strong one would pass them."
            )
            notes.append(Note("short-history", text, "warning", days=round(days)))
        if self.schedule.settings.models or self.regressors:
            text = "Did without the experts named: they forecast up to about two weeks."
            notes.append(Note("experts-dropped", text))
        return notes


def _inputs(model: BaselineComponents | CoarseModel) -> tuple[DriverTerm, ...]:
    return model.inputs if isinstance(model, CoarseModel) else model.model.inputs


def _quantile_grid(paths: Floats) -> Floats:
    """Intervals × `GRID_LEVELS` from paths × intervals."""
    ordered = np.sort(paths.T, axis=1)
    rank = np.clip(GRID_LEVELS * (len(paths) + 1) - 1, 0, len(paths) - 1.001)
    below = rank.astype(int)
    grid = ordered[:, below] + (rank - below) * (ordered[:, below + 1] - ordered[:, below])
    top = int(np.searchsorted(GRID_LEVELS, SUPPORTED_LEVEL))
    for inner, outer, tail in ((HIGH, top, slice(top + 1, None)), (LOW, -top - 1, slice(-top - 1))):
        slope = (grid[:, outer] - grid[:, inner]) / (GRID_SCORES[outer] - GRID_SCORES[inner])
        farther = GRID_SCORES[tail] - GRID_SCORES[outer]
        grid[:, tail] = grid[:, [outer]] + TAIL_STEEPNESS * slope[:, None] * farther
    return np.maximum.accumulate(grid, axis=1)


def _credibility(familiarity: Floats, positions: Ints, usable: Ints, days: float) -> Floats:
    """Lower for unfamiliar weather, for a short history, and for a lead as long as the history."""
    lead = (positions - usable[-1]) / len(usable)
    history = min(1, days / (CREDIBLE_YEARS * YEAR_DAYS)) ** HISTORY_POWER
    return np.round(familiarity * history / (1 + lead**2), 3)


def _year_before(asof: AsOfData, usable: Ints, positions: Ints) -> Floats:
    """The reading a whole number of years (of 52 weeks) before each position; NaN if none."""
    step, end = asof.series.grid.step, int(usable[-1]) + 1
    steps = 12 / step.count if step.unit == "month" else 364 * MINUTES_PER_DAY / step.minutes
    year = max(round(steps), 1)
    return asof.load(positions - year * ((positions - end) // year + 1), end)
