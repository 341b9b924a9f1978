"""The method for horizons past about two weeks, and for weekly or monthly data."""

from typing import Any

import numpy as np

from foreload import progress, serialization
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, YEAR_DAYS
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.methods.base import Method, late_readings
from foreload.forecasting.methods.long_range.coarse import CoarseModel
from foreload.forecasting.methods.long_range.daily import daily_ensemble
from foreload.forecasting.methods.long_range.paths import Ensemble
from foreload.forecasting.methods.long_range.weather import weather_scenarios
from foreload.forecasting.numerics.seeds import series_seed
from foreload.forecasting.results.distribution import GRID_LEVELS, GRID_SCORES, HIGH, LOW, mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

LEAST_DAYS, LEAST_READINGS = 14, 6
# Years of load to learn from (coarse data needs more), and of weather to draw scenarios from.
LOAD_YEARS, COARSE_YEARS, WEATHER_YEARS = 5, 12, 15
# A refit is due when the history has grown by this share, and at least once in so many days.
REFIT_GROWTH, REFIT_DAYS = 0.1, 56
# Weather scenarios; fewer where scenarios × intervals would pass the second figure.
MEMBERS = {"fast": 100, "standard": 210, "thorough": 420}
MOST_CELLS, LEAST_MEMBERS = 2_000_000, 40
# Draws of the other uncertainties for each of them.
DRAWS = 3
# Paths kept with the forecast to carry its dependence through time.
KEPT_PATHS = 120
# The ensemble shows its quantiles out to this level; past it they go on in the normal score,
# steeper by the second figure.
SUPPORTED_LEVEL, TAIL_STEEPNESS = 0.99, 1.3


class LongRange(Method):
    """Each issue depends only on what it knows and on the latest structure."""

    refit_cutoff = 0  # The cutoff from which the baseline model is due to be fitted again.

    def issue(
        self, series: LoadSeries, issues: IssueTimes, climate: Case | None = None
    ) -> list[SeriesForecast]:
        step, forecasts = series.grid.step, []
        origin = int(issues.cutoff[0]) - self._steps(WEATHER_YEARS)
        stop = int(issues.stop.max()) + 2 * step.per_day
        asof = AsOfData(series, self.schedule.settings, self.known, origin, stop)
        baseline = None
        for index in range(len(issues)):
            progress.report("Forecasting", index / len(issues))
            issue = issues[index : index + 1]
            cutoff, usable = int(issue.cutoff[0]), self._usable(asof, issue)
            window = np.arange(cutoff, int(issue.stop[0]))
            members = MEMBERS[self.schedule.settings.effort]
            members = max(min(members, MOST_CELLS // len(window)), LEAST_MEMBERS)
            rng = np.random.default_rng(series_seed(self.schedule.settings.seed, self.name))
            if step.minutes > MINUTES_PER_DAY:
                model = CoarseModel.of(asof, usable)
                weather = weather_scenarios(model.inputs, asof, issue, members, climate)
                ensemble = model.ensemble(window, weather, DRAWS * members, rng)
            else:
                structure = self._structure(asof, usable, cutoff)
                if baseline is None or baseline.model is not structure:
                    baseline = BaselineComponents(structure, asof)
                weather = weather_scenarios(structure.inputs, asof, issue, members, climate)
                ensemble = daily_ensemble(baseline, usable, window, weather, DRAWS * members, rng)
            forecasts.append(self._result(asof, issue, usable, ensemble))
        progress.report("Forecasting", 1)
        return forecasts

    def in_climate(
        self, series: LoadSeries, issue: IssueTimes, climate: Case
    ) -> list[SeriesForecast]:
        return self.issue(series, issue) + self.issue(series, issue, climate)

    def state(self) -> dict[str, Any]:
        return {
            "structure": serialization.dump(self.baseline_model),
            "refit_cut": self.refit_cutoff,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.baseline_model = serialization.build(BaselineModel, state["structure"])
        self.refit_cutoff = state["refit_cut"]

    def _steps(self, years: float) -> int:
        return int(years * YEAR_DAYS * MINUTES_PER_DAY / self.schedule.grid.step.minutes)

    def _usable(self, asof: AsOfData, issue: IssueTimes) -> Ints:
        """Positions of the readings to learn from."""
        step, cutoff = self.schedule.grid.step, int(issue.cutoff[0])
        span = np.arange(asof.origin, cutoff)
        usable = span[~np.isnan(asof.load(span, cutoff))]
        needed = max(LEAST_DAYS * MINUTES_PER_DAY // step.minutes, LEAST_READINGS)
        if len(usable) < needed:
            raise ShortHistoryError(
                f"{asof.series.name} has {len(usable)} usable readings before the issue time, "
                f"{self.schedule.grid.shown(issue.time)[0]}. A forecast for "
                f"{self.schedule.horizon} "
                f"needs {needed}, and a good one two years of them."
            )
        years = COARSE_YEARS if step.minutes > MINUTES_PER_DAY else LOAD_YEARS
        return usable[usable > usable[-1] - self._steps(years)]

    def _structure(self, asof: AsOfData, usable: Ints, cutoff: int) -> BaselineModel:
        if self.baseline_model is None or cutoff >= self.refit_cutoff:
            self.baseline_model = fit_baseline(asof, int(usable[0]), cutoff)
            wait = min(int(REFIT_GROWTH * len(usable)), REFIT_DAYS * asof.per_day)
            self.refit_cutoff = cutoff + wait
        return self.baseline_model

    def _result(
        self, asof: AsOfData, issue: IssueTimes, usable: Ints, ensemble: Ensemble
    ) -> SeriesForecast:
        series, cutoff, first = asof.series, int(issue.cutoff[0]), int(issue.first[0])
        paths, load = ensemble.paths[:, first - cutoff :], asof.readings[usable]
        never_negative = load.min() >= 0 and (
            not self.baseline_model or self.baseline_model.never_negative
        )
        floor, ceiling = self.schedule.settings.bounds(bool(never_negative))
        quantile_grid = _knots(paths)
        spread = np.maximum(quantile_grid[:, HIGH] - quantile_grid[:, LOW], 1e-30)
        kept = paths[np.linspace(0, len(paths) - 1, KEPT_PATHS).astype(int)]
        errors = np.clip((kept - mean_of(quantile_grid)) / spread, -100, 100).astype(np.float16)
        quantile_grid = np.clip(quantile_grid, floor, ceiling)
        positions = first + np.arange(len(quantile_grid))
        days = (usable[-1] - usable[0] + 1) / self._steps(1) * YEAR_DAYS
        return SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            issue.time[0],
            cutoff,
            first,
            mean_of(quantile_grid),
            quantile_grid,
            _credibility(ensemble.weather.familiarity[first - cutoff :], positions, usable, days),
            floor if np.isfinite(floor) else None,
            ceiling if np.isfinite(ceiling) else None,
            {"naive": _year_before(asof, usable, positions)},
            errors,
            SUPPORTED_LEVEL if days >= DAYS_FOR_SEASONS else 0.9,
            tuple(self._notes(ensemble, days, cutoff - int(usable[-1]) - 1)),
        )

    def _notes(self, ensemble: Ensemble, days: float, late: int) -> list[Note]:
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


def _knots(paths: Floats) -> Floats:
    """Intervals × `GRID_LEVELS` from members × intervals."""
    ordered = np.sort(paths.T, axis=1)
    rank = np.clip(GRID_LEVELS * (len(paths) + 1) - 1, 0, len(paths) - 1.001)
    below = rank.astype(int)
    quantile_grid = ordered[:, below] + (rank - below) * (ordered[:, below + 1] - ordered[:, below])
    top = int(np.searchsorted(GRID_LEVELS, SUPPORTED_LEVEL))
    for inner, outer, tail in (
        (HIGH, top, slice(top + 1, None)),
        (LOW, -top - 1, slice(None, -top - 1)),
    ):
        slope = (quantile_grid[:, outer] - quantile_grid[:, inner]) / (
            GRID_SCORES[outer] - GRID_SCORES[inner]
        )
        farther = GRID_SCORES[tail] - GRID_SCORES[outer]
        quantile_grid[:, tail] = (
            quantile_grid[:, [outer]] + TAIL_STEEPNESS * slope[:, None] * farther
        )
    return np.maximum.accumulate(quantile_grid, axis=1)


def _credibility(familiarity: Floats, positions: Ints, usable: Ints, days: float) -> Floats:
    """Lower for unfamiliar weather, under two years of history, and a lead that rivals it."""
    lead = (positions - usable[-1]) / len(usable)
    return np.round(familiarity * min(1, days / (2 * YEAR_DAYS)) ** 0.25 / (1 + lead**2), 3)


def _year_before(asof: AsOfData, usable: Ints, positions: Ints) -> Floats:
    """The reading a whole number of years (of 52 weeks) before each position; NaN if none."""
    step, edge = asof.series.grid.step, int(usable[-1]) + 1
    year = round(
        (12 / step.count) if step.unit == "month" else 364 * MINUTES_PER_DAY / step.minutes
    )
    return asof.load(positions - max(year, 1) * ((positions - edge) // max(year, 1) + 1), edge)
