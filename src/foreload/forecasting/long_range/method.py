"""The method for horizons past about two weeks, and for weekly or monthly data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foreload import progress
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting import documents
from foreload.forecasting.calendar_terms import DAYS_FOR_SEASONS, YEAR_DAYS
from foreload.forecasting.cases import Case
from foreload.forecasting.distribution import HIGH, KNOT_LEVELS, KNOT_SCORES, LOW, mean_of
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.long_range.coarse import CoarseModel
from foreload.forecasting.long_range.daily import daily_ensemble
from foreload.forecasting.long_range.ensemble import Ensemble
from foreload.forecasting.long_range.weather import weather_scenarios
from foreload.forecasting.schedule import Issues, Routine
from foreload.forecasting.seeds import series_seed
from foreload.forecasting.series_forecast import SeriesForecast
from foreload.forecasting.structure import Baseline, Structure
from foreload.forecasting.structure_fit import fit_structure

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


class LongRange:
    """Each issue depends only on what it knows and on the latest structure."""

    def __init__(
        self, name: str, routine: Routine, known: tuple[str, ...], regressors: Mapping[str, Any]
    ) -> None:
        self.routine, self.known = routine, known
        self.structure: Structure | None = None
        self.refit_cut = 0
        self._seed = series_seed(routine.settings.seed, name)
        self._has_experts = bool(routine.settings.models or regressors)

    def issue(
        self, series: LoadSeries, issues: Issues, climate: Case | None = None
    ) -> list[SeriesForecast]:
        step, forecasts = series.grid.step, []
        origin = int(issues.cut[0]) - self._steps(WEATHER_YEARS)
        stop = int(issues.stop.max()) + 2 * step.per_day
        knowledge = Knowledge(series, self.routine.settings, self.known, origin, stop)
        baseline = None
        for index in range(len(issues)):
            progress.report("Forecasting", index / len(issues))
            issue = issues[index : index + 1]
            cut, usable = int(issue.cut[0]), self._usable(knowledge, issue)
            window = np.arange(cut, int(issue.stop[0]))
            members = MEMBERS[self.routine.settings.effort]
            members = max(min(members, MOST_CELLS // len(window)), LEAST_MEMBERS)
            rng = np.random.default_rng(self._seed)
            if step.minutes > MINUTES_PER_DAY:
                model = CoarseModel.of(knowledge, usable)
                weather = weather_scenarios(model.inputs, knowledge, issue, members, climate)
                ensemble = model.ensemble(window, weather, DRAWS * members, rng)
            else:
                structure = self._structure(knowledge, usable, cut)
                if baseline is None or baseline.structure is not structure:
                    baseline = Baseline(structure, knowledge)
                weather = weather_scenarios(structure.inputs, knowledge, issue, members, climate)
                ensemble = daily_ensemble(baseline, usable, window, weather, DRAWS * members, rng)
            forecasts.append(self._result(knowledge, issue, usable, ensemble))
        progress.report("Forecasting", 1)
        return forecasts

    def evidence(self) -> None:
        """It keeps no record: past forecasts are replayed when they are wanted."""

    def state(self) -> dict[str, Any]:
        return {"structure": documents.dump(self.structure), "refit_cut": self.refit_cut}

    def restore(self, state: dict[str, Any]) -> None:
        self.structure = documents.build(Structure, state["structure"])
        self.refit_cut = state["refit_cut"]

    def _steps(self, years: float) -> int:
        return int(years * YEAR_DAYS * MINUTES_PER_DAY / self.routine.grid.step.minutes)

    def _usable(self, knowledge: Knowledge, issue: Issues) -> Ints:
        """Positions of the readings to learn from."""
        step, cut = self.routine.grid.step, int(issue.cut[0])
        span = np.arange(knowledge.origin, cut)
        usable = span[~np.isnan(knowledge.load(span, cut))]
        needed = max(LEAST_DAYS * MINUTES_PER_DAY // step.minutes, LEAST_READINGS)
        if len(usable) < needed:
            raise ShortHistoryError(
                f"{knowledge.series.name} has {len(usable)} usable readings before the issue time, "
                f"{self.routine.grid.shown(issue.time)[0]}. A forecast for {self.routine.horizon} "
                f"needs {needed}, and a good one two years of them."
            )
        years = COARSE_YEARS if step.minutes > MINUTES_PER_DAY else LOAD_YEARS
        return usable[usable > usable[-1] - self._steps(years)]

    def _structure(self, knowledge: Knowledge, usable: Ints, cut: int) -> Structure:
        if self.structure is None or cut >= self.refit_cut:
            self.structure = fit_structure(knowledge, int(usable[0]), cut)
            wait = min(int(REFIT_GROWTH * len(usable)), REFIT_DAYS * knowledge.per_day)
            self.refit_cut = cut + wait
        return self.structure

    def _result(
        self, knowledge: Knowledge, issue: Issues, usable: Ints, ensemble: Ensemble
    ) -> SeriesForecast:
        series, cut, first = knowledge.series, int(issue.cut[0]), int(issue.first[0])
        paths, load = ensemble.paths[:, first - cut :], knowledge.readings[usable]
        never_negative = load.min() >= 0 and (not self.structure or self.structure.never_negative)
        floor, ceiling = self.routine.settings.bounds(bool(never_negative))
        knots = _knots(paths)
        spread = np.maximum(knots[:, HIGH] - knots[:, LOW], 1e-30)
        kept = paths[np.linspace(0, len(paths) - 1, KEPT_PATHS).astype(int)]
        errors = np.clip((kept - mean_of(knots)) / spread, -100, 100).astype(np.float16)
        knots = np.clip(knots, floor, ceiling)
        positions = first + np.arange(len(knots))
        days = (usable[-1] - usable[0] + 1) / self._steps(1) * YEAR_DAYS
        return SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            issue.time[0],
            cut,
            first,
            mean_of(knots),
            knots,
            _credibility(ensemble.weather.familiarity[first - cut :], positions, usable, days),
            floor if np.isfinite(floor) else None,
            ceiling if np.isfinite(ceiling) else None,
            {"naive": _year_before(knowledge, usable, positions)},
            errors,
            SUPPORTED_LEVEL if days >= DAYS_FOR_SEASONS else 0.9,
            tuple(self._notes(ensemble, days, cut - int(usable[-1]) - 1)),
        )

    def _notes(self, ensemble: Ensemble, days: float, late: int) -> list[str]:
        trend = f"a trend of {ensemble.growth:+z.1%} a year"
        notes = [
            f"Long range: calendar, season and {trend}; the intervals allow for another trend, and "
            "the latest departure from the usual load fades. Naive is the load a year before.",
            *ensemble.weather.notes,
        ]
        if late:
            notes.append(f"The last {late} reading(s) are missing or unusable.")
        if days < DAYS_FOR_SEASONS:
            notes.append(
                f"Only {days:.0f} days of history: the intervals allow for an ordinary seasonal "
                "swing in the seasons not yet seen, and a strong one would pass them."
            )
        if self._has_experts:
            notes.append("Did without the experts named: they forecast up to about two weeks.")
        return notes


def _knots(paths: Floats) -> Floats:
    """Intervals × `KNOT_LEVELS` from members × intervals."""
    ordered = np.sort(paths.T, axis=1)
    rank = np.clip(KNOT_LEVELS * (len(paths) + 1) - 1, 0, len(paths) - 1.001)
    below = rank.astype(int)
    knots = ordered[:, below] + (rank - below) * (ordered[:, below + 1] - ordered[:, below])
    top = int(np.searchsorted(KNOT_LEVELS, SUPPORTED_LEVEL))
    for inner, outer, tail in (
        (HIGH, top, slice(top + 1, None)),
        (LOW, -top - 1, slice(None, -top - 1)),
    ):
        slope = (knots[:, outer] - knots[:, inner]) / (KNOT_SCORES[outer] - KNOT_SCORES[inner])
        farther = KNOT_SCORES[tail] - KNOT_SCORES[outer]
        knots[:, tail] = knots[:, [outer]] + TAIL_STEEPNESS * slope[:, None] * farther
    return np.maximum.accumulate(knots, axis=1)


def _credibility(familiarity: Floats, positions: Ints, usable: Ints, days: float) -> Floats:
    """Lower for unfamiliar weather, under two years of history, and a lead that rivals it."""
    lead = (positions - usable[-1]) / len(usable)
    return np.round(familiarity * min(1, days / (2 * YEAR_DAYS)) ** 0.25 / (1 + lead**2), 3)


def _year_before(knowledge: Knowledge, usable: Ints, positions: Ints) -> Floats:
    """The reading a whole number of years (of 52 weeks) before each position; NaN if none."""
    step, edge = knowledge.series.grid.step, int(usable[-1]) + 1
    year = round(
        (12 / step.count) if step.unit == "month" else 364 * MINUTES_PER_DAY / step.minutes
    )
    return knowledge.load(positions - max(year, 1) * ((positions - edge) // max(year, 1) + 1), edge)
