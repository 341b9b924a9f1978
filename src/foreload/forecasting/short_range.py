"""The method for horizons of up to about two weeks: experts, an online blend, calibration."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Floats
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting import documents
from foreload.forecasting.combiner import Combined, Combiner
from foreload.forecasting.cues import Doubts, doubts
from foreload.forecasting.distribution import mean_of, within_reach
from foreload.forecasting.experts import race
from foreload.forecasting.issued import IssuedForecasts
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.panel import Panel
from foreload.forecasting.refits import REFIT_DAYS, Fitter, RefitSchedule
from foreload.forecasting.schedule import Issues, Routine
from foreload.forecasting.series_forecast import SeriesForecast
from foreload.forecasting.structure import Baseline, Structure
from foreload.forecasting.training_views import history_steps, usable_positions, view_with_lesson
from foreload.forecasting.versions import Fit, Versions
from foreload.forecasting.view import View

LEAST_DAYS, LEAST_READINGS = 3, 14
# Days replayed before the first forecast, to earn the errors that blend and intervals need.
WARM_UP_DAYS = {"fast": 56, "standard": 91, "thorough": 182}
# Running means of the drivers have forgotten their start after this long.
RUN_IN_DAYS = 150
# The readings of so many days widen the range that a fit has seen, to below zero too.
RECENT_DAYS = 92
# Issues × leads forecast at once, which bounds memory.
BATCH_ROWS = 60_000


class ShortRange:
    """Issues forecasts in time order. A batch gives the same as its issues one by one."""

    def __init__(
        self, name: str, routine: Routine, known: tuple[str, ...], regressors: Mapping[str, Any]
    ) -> None:
        self.routine, self.known = routine, known
        self._new_panel = partial(Panel, name, routine.settings, regressors)
        self.panel = self._new_panel()
        self.combiner = Combiner()
        self.structure: Structure | None = None
        self.fitted_at = 0  # The issue time of the last fit, in microseconds.
        self.schedule = RefitSchedule()
        self.versions = Versions()
        self.taught = 0  # Outcomes before this position have been passed to the experts.
        self.weights: dict[str, float] = {}  # Of the latest blend.
        self.record = IssuedForecasts()  # Of an earlier life, if this one is learned again.

    def issue(self, series: LoadSeries, issues: Issues) -> list[SeriesForecast]:
        knowledge = self._knowledge(series, issues)
        fitter = Fitter(self.routine, knowledge)
        if self.structure is None:
            self._run(fitter, self._warm_up(knowledge, issues), warming_up=True)
            race.decide(self.panel, self.combiner.ledger, knowledge, int(issues.cut[0]))
            ledger, now = self.combiner.ledger, int(issues.micros[0])
            if ledger is not None and self.record.put_into(ledger, series.grid, now):
                self.combiner.calibration = None
            goes_on = self.routine.settings.effort == "fast"  # With the warm-up's fit, until due.
            fitted_cut = int(fitter.issue_at(self.fitted_at).cut[0])
            self.schedule.refit_cut = fitter.due(fitted_cut) if goes_on else 0
        return self._run(fitter, issues)

    def bring_back(self, number: int, cut: int) -> None:
        """Let a kept version serve from `cut` on, for at least as long as a failed refit waits."""
        self._serve(self.versions.bring_back(number, self._serving()))
        self.schedule.hold(cut, self.routine.grid.step.per_day)

    def view(self, series: LoadSeries, issues: Issues, origin: int = 0) -> View:
        """What the fitted structure makes of `issues`, knowing the positions from `origin` on."""
        assert self.structure is not None
        stop = self._stop(issues)
        knowledge = Knowledge(series, self.routine.settings, self.known, origin, stop)
        return View(Baseline(self.structure, knowledge), self.routine, issues, issues.targets())

    def evidence(self) -> pd.DataFrame:
        """Past out-of-sample forecasts: issue time, position, quantiles and each expert's value."""
        ledger = self.combiner.ledger
        assert ledger is not None
        issue, lead = np.nonzero(~np.isnan(ledger.blended))
        low, median, high = np.clip(ledger.issued[issue, lead], *self._bounds()).T
        experts = zip(self.panel.names, ledger.experts[issue, lead].T, strict=True)
        return pd.DataFrame(
            {"issued": ledger.micros[issue], "position": ledger.first[issue] + lead}
            | {"mean": median, "q0.1": low, "q0.5": median, "q0.9": high}
            | {name: values for name, values in experts if not np.isnan(values).all()}
        )

    def state(self) -> dict[str, Any]:
        return {
            "panel": self.panel.state(),
            "combiner": documents.dump(self.combiner),
            "structure": documents.dump(self.structure),
            "marks": [self.fitted_at, self.schedule.refit_cut, self.taught],
            "weights": self.weights,
            "versions": self.versions.state() | {"trial_cut": self.schedule.trial_cut},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.panel.restore(state["panel"])
        self.combiner = documents.build(Combiner, state["combiner"])
        self.structure = documents.build(Structure, state["structure"])
        self.fitted_at, self.schedule.refit_cut, self.taught = state["marks"]
        self.weights = state["weights"]
        if versions := state.get("versions"):
            self.versions = Versions.from_state(versions, self._new_panel)
            self.schedule.trial_cut = versions["trial_cut"]

    def _knowledge(self, series: LoadSeries, issues: Issues) -> Knowledge:
        """Only a fit needs the whole history, so the daily run does not grow with it."""
        per_day, cut = series.grid.step.per_day, int(issues.cut[0])
        present = np.flatnonzero(~np.isnan(series.measured[: max(cut, 0)]))
        origin = int(present[-1]) if len(present) else 0
        changes = issues.cut[-1] >= self.schedule.next_change(self.versions)
        if changes or self.panel.unfitted or self.structure is None:
            effort = self.routine.settings.effort
            origin -= history_steps(per_day) + (WARM_UP_DAYS[effort] + REFIT_DAYS[effort]) * per_day
        if self.combiner.ledger is not None:
            origin = min(origin, int(self.combiner.ledger.first[0]), self.taught)
        origin -= (RUN_IN_DAYS + self.routine.reach_days) * per_day
        return Knowledge(series, self.routine.settings, self.known, origin, self._stop(issues))

    def _stop(self, issues: Issues) -> int:
        return int(issues.stop.max()) + 2 * self.routine.grid.step.per_day + self.routine.steps

    def _warm_up(self, knowledge: Knowledge, issues: Issues) -> Issues:
        usable, per_day = usable_positions(knowledge, int(issues.cut[0])), knowledge.per_day
        needed = max(LEAST_DAYS * per_day, LEAST_READINGS)
        if len(usable) < needed:
            raise ShortHistoryError(
                f"{knowledge.series.name} has {len(usable)} usable readings before the issue time, "
                f"{self.routine.grid.shown(issues.time)[0]}. A forecast needs {needed} "
                f"({needed // per_day} days), and a good one several weeks."
            )
        days = WARM_UP_DAYS[self.routine.settings.effort] + self.routine.reach_days
        begin = max(len(usable) - days * per_day, int(0.4 * len(usable)), needed // 2)
        before = min(issues.time[0], self.routine.arrival(int(usable[-1]) + 1))
        return self.routine.rehearsals(int(usable[begin]), before)

    def _run(
        self, fitter: Fitter, issues: Issues, warming_up: bool = False
    ) -> list[SeriesForecast]:
        forecasts: list[SeriesForecast] = []
        task = "Warming up" if warming_up else "Forecasting"
        while len(forecasts) < len(issues):
            progress.report(task, len(forecasts) / len(issues))
            left = issues[len(forecasts) :]
            self._renew(fitter, left[:1], warming_up)
            baseline = fitter.ready(self._serving())
            count = int(np.searchsorted(left.cut, self.schedule.next_change(self.versions)))
            count = min(count, BATCH_ROWS // self.routine.steps)
            forecasts += self._forecast(baseline, left[: max(1, int(count))])
        progress.report(task, 1)
        return forecasts

    def _renew(self, fitter: Fitter, issue: Issues, warming_up: bool) -> None:
        schedule, versions, cut = self.schedule, self.versions, int(issue.cut[0])
        # Fits of the warm-up were never in service, and are no rivals.
        if not versions.lines and (self.structure is None or cut >= schedule.refit_cut):
            self._serve(fitter.fit(self.panel, issue))
            schedule.refit_cut = fitter.due(cut, warming_up)
        if not warming_up:
            if not versions.lines:
                versions.begin(self._serving())
            self._serve(schedule.renew(fitter, versions, self._serving(), self.weights, issue))

    def _serving(self) -> Fit:
        assert self.structure is not None
        return Fit(self.structure, self.panel, self.fitted_at, self.taught)

    def _serve(self, fit: Fit) -> None:
        self.structure, self.panel = fit.structure, fit.panel
        self.fitted_at, self.taught = fit.fitted_at, fit.taught

    def _forecast(self, baseline: Baseline, issues: Issues) -> list[SeriesForecast]:
        view = view_with_lesson(baseline, self.routine, issues, self.taught)
        experts, doubted = self.panel.predict(view), doubts(view)
        results = self.combiner.combine(view, experts, self.panel.voting, doubted)
        self.taught = max(self.taught, int(view.edges.max()))
        weights = zip(self.panel.names, results[-1].weights.tolist(), strict=True)
        self.weights = {name: weight for name, weight in weights if name in self.panel.members}
        return [
            self._result(view, issue, experts[issue], result, doubted)
            for issue, result in enumerate(results)
        ]

    def _bounds(self) -> tuple[float, float]:
        assert self.structure is not None
        return self.routine.settings.bounds(self.structure.never_negative)

    def _result(
        self, view: View, issue: int, experts: Floats, result: Combined, doubted: Doubts
    ) -> SeriesForecast:
        series, cut = view.knowledge.series, int(view.issues.cut[issue])
        assert self.structure is not None
        since = np.arange(cut - RECENT_DAYS * view.knowledge.per_day, cut)
        recent = view.knowledge.load(since, cut)
        if self.structure.never_negative and (recent < 0).any():
            self.structure = replace(self.structure, never_negative=False)
        learned = self.structure.scale.inverse(np.array([self.structure.low, self.structure.high]))
        floor, ceiling = self._bounds()
        knots = np.clip(within_reach(result.knots, np.r_[learned, recent]), floor, ceiling)
        columns = zip(self.panel.names, experts[: len(knots)].T, strict=True)
        return SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            view.issues.time[issue],
            cut,
            int(view.issues.first[issue]),
            mean_of(knots),
            knots,
            result.credibility,
            floor if np.isfinite(floor) else None,
            ceiling if np.isfinite(ceiling) else None,
            {name: np.clip(v, floor, ceiling) for name, v in columns if name in self.panel.experts},
            result.error_paths,
            result.calibration.supported_level,
            (*self.panel.notes, *doubted.notes(view, issue)),
        )
