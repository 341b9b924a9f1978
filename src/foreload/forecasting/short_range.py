"""The method for horizons of up to about two weeks: experts, an online blend, calibration."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Floats, Ints
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting import documents
from foreload.forecasting.combiner import Combined, Combiner
from foreload.forecasting.cues import Doubts, doubts
from foreload.forecasting.distribution import mean_of
from foreload.forecasting.experts import race
from foreload.forecasting.forecast import SeriesForecast
from foreload.forecasting.issued import instants
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.panel import Panel
from foreload.forecasting.schedule import ROWS_PER_DAY, Issues, Routine
from foreload.forecasting.structure import Baseline, Structure
from foreload.forecasting.versions import CHECK_DAYS, TRIAL_DAYS, Fit, Verdict, Versions
from foreload.forecasting.view import View

LEAST_DAYS, LEAST_READINGS = 3, 14
# The history learned from: so many days, fewer on a fine grid, yet enough to see each season twice.
HISTORY_DAYS, HISTORY_READINGS, LEAST_HISTORY_DAYS = 1830, 110_000, 750
# Fast effort teaches its expert only so many days, and goes on with the warm-up's fit until due.
FAST_DAYS = 370
# Days replayed before the first forecast, to earn the errors that blend and intervals need.
WARM_UP_DAYS = {"fast": 56, "standard": 91, "thorough": 182}
# A refit is due when the history has grown by this share (a larger one while warming up)...
REFIT_GROWTH, WARM_UP_GROWTH = 0.12, 0.35
# ...and at least once in so many days.
REFIT_DAYS = 92
# One that was worse is tried again after at most so many.
RETRY_DAYS = 28
# Running means of the drivers have forgotten their start after this long.
RUN_IN_DAYS = 150
# Issues × leads forecast at once, which bounds memory.
BATCH_ROWS = 60_000

Baselines = Callable[[Structure], Baseline]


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
        self.refit_cut = 0  # The cut from which the next one is due.
        self.trial_cut = 0  # The cut at which the trial of the last one ends.
        self.versions = Versions()
        self.taught = 0  # Outcomes before this position have been passed to the experts.
        self.weights: dict[str, float] = {}  # Of the latest blend.

    def issue(self, series: LoadSeries, issues: Issues) -> list[SeriesForecast]:
        if issues.cut[0] <= 0:
            raise ShortHistoryError(
                f"{series.name} has no readings before the issue time. Give a later --now."
            )
        knowledge = self._knowledge(series, issues)
        if self.structure is None:
            self._run(knowledge, self._warm_up(knowledge, issues), WARM_UP_GROWTH)
            race.decide(self.panel, self.combiner.ledger, knowledge, int(issues.cut[0]))
            goes_on = self.routine.settings.effort == "fast"
            self.refit_cut = self._due(knowledge, self._fitted_cut()) if goes_on else 0
        return self._run(knowledge, issues, REFIT_GROWTH)

    def bring_back(self, number: int, cut: int) -> None:
        """Let a kept version serve from `cut` on, for at least as long as a failed refit waits."""
        self._serve(self.versions.bring_back(number, self._serving()))
        self.refit_cut = max(self.refit_cut, cut + RETRY_DAYS * self.routine.grid.step.per_day)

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
            "marks": [self.fitted_at, self.refit_cut, self.taught],
            "weights": self.weights,
            "versions": self.versions.state() | {"trial_cut": self.trial_cut},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.panel.restore(state["panel"])
        self.combiner = documents.build(Combiner, state["combiner"])
        self.structure = documents.build(Structure, state["structure"])
        self.fitted_at, self.refit_cut, self.taught = state["marks"]
        self.weights = state["weights"]
        if versions := state.get("versions"):
            self.versions = Versions.from_state(versions, self._new_panel)
            self.trial_cut = versions["trial_cut"]

    def _knowledge(self, series: LoadSeries, issues: Issues) -> Knowledge:
        """Only a fit needs the whole history, so the daily run does not grow with it."""
        per_day, cut = series.grid.step.per_day, int(issues.cut[0])
        present = np.flatnonzero(~np.isnan(series.measured[: max(cut, 0)]))
        origin = int(present[-1]) if len(present) else 0
        if issues.cut[-1] >= self._next_change() or self.panel.unfitted or self.structure is None:
            origin -= self._history() + (WARM_UP_DAYS["thorough"] + REFIT_DAYS) * per_day
        if self.combiner.ledger is not None:
            origin = min(origin, int(self.combiner.ledger.first[0]), self.taught)
        origin -= (RUN_IN_DAYS + self.routine.reach_days) * per_day
        return Knowledge(series, self.routine.settings, self.known, origin, self._stop(issues))

    def _stop(self, issues: Issues) -> int:
        return int(issues.stop.max()) + 2 * self.routine.grid.step.per_day + self.routine.steps

    def _history(self) -> int:
        per_day = self.routine.grid.step.per_day
        return per_day * int(np.clip(HISTORY_READINGS // per_day, LEAST_HISTORY_DAYS, HISTORY_DAYS))

    def _usable(self, knowledge: Knowledge, cut: int) -> Ints:
        """Positions of the readings to learn from at `cut`."""
        span = np.arange(knowledge.origin, cut)
        usable = span[~np.isnan(knowledge.load(span, cut))]
        return usable[usable > usable.max(initial=0) - self._history()]

    def _warm_up(self, knowledge: Knowledge, issues: Issues) -> Issues:
        usable, per_day = self._usable(knowledge, int(issues.cut[0])), knowledge.per_day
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

    def _run(self, knowledge: Knowledge, issues: Issues, growth: float) -> list[SeriesForecast]:
        forecasts: list[SeriesForecast] = []
        warming_up = growth == WARM_UP_GROWTH
        task = "Warming up" if warming_up else "Forecasting"
        baselines = lru_cache(maxsize=2)(partial(Baseline, knowledge=knowledge))
        while len(forecasts) < len(issues):
            progress.report(task, len(forecasts) / len(issues))
            left = issues[len(forecasts) :]
            if warming_up and (self.structure is None or left.cut[0] >= self.refit_cut):
                self._serve(self._fit(knowledge, baselines, left[:1]))
                self.refit_cut = self._due(knowledge, int(left.cut[0]), growth)
            elif not warming_up:
                self._renew(knowledge, baselines, left[:1])
            baseline = self._ready(self._serving(), baselines)
            count = np.searchsorted(left.cut, self._next_change())
            count = min(count, BATCH_ROWS // self.routine.steps)
            forecasts += self._forecast(baseline, left[: max(1, int(count))])
        progress.report(task, 1)
        return forecasts

    def _next_change(self) -> int:
        return self.trial_cut if self.versions.entrant else self.refit_cut

    def _renew(self, knowledge: Knowledge, baselines: Baselines, issue: Issues) -> None:
        """End the trial and refit, where these are due.

        A refit learns from every reading, as holding the latest ones back would cost accuracy. So
        the days before it, which it has seen, can only show that it is broken. The fair comparison
        is its trial, on days that came after both fits.
        """
        versions, cut, per_day = self.versions, int(issue.cut[0]), knowledge.per_day
        if not versions.lines:  # Fits of the warm-up were never in service, and are no rivals.
            if cut >= self.refit_cut:
                self._serve(self._fit(knowledge, baselines, issue))
                self.refit_cut = self._due(knowledge, cut)
            versions.begin(self._serving())
        if (entrant := versions.entrant) and cut >= self.trial_cut:
            past = self.routine.rehearsals(self._fitted_cut(), issue.time[0])
            past = past[past.cut < self.trial_cut]
            verdict = self._compare(
                entrant, versions.kept[versions.predecessor], baselines, past, cut
            )
            self._serve(versions.end_trial(self._serving(), verdict))
            if verdict.worse:
                self.refit_cut = min(self.refit_cut, cut + RETRY_DAYS * per_day)
        if cut >= self.refit_cut:
            candidate, current = self._fit(knowledge, baselines, issue), self._serving()
            since = candidate.taught - (CHECK_DAYS + 1) * per_day
            past = self.routine.rehearsals(since, self.routine.arrival(candidate.taught))
            verdict = self._compare(candidate, current, baselines, past, cut)
            self._serve(versions.propose(candidate, current, verdict))
            self.refit_cut = self._due(knowledge, cut)
            self.trial_cut = min(self.refit_cut, cut + TRIAL_DAYS * per_day)
            if verdict.worse:
                self.refit_cut = min(self.refit_cut, cut + RETRY_DAYS * per_day)

    def _compare(
        self, new: Fit, old: Fit, baselines: Baselines, issues: Issues, cut: int
    ) -> Verdict:
        """Replay both. What was really issued would not do: its weather has since been revised."""
        if not len(issues):
            return Verdict()
        blends = []
        for fit in (new.copy(), old.copy()):
            view = self._with_lesson(self._ready(fit, baselines), issues, fit.taught, ROWS_PER_DAY)
            blends.append(fit.panel.blend(fit.panel.predict(view), self.weights).ravel())
        targets = view.targets.ravel()
        actual, days = view.knowledge.load(targets, cut), view.knowledge.clock.day(targets)
        return Verdict.of(actual, blends[0], blends[1], days)

    def _fit(self, knowledge: Knowledge, baselines: Baselines, issue: Issues) -> Fit:
        cut = int(issue.cut[0])
        usable = self._usable(knowledge, cut)
        structure, panel = Structure.fit(knowledge, int(usable[0]), cut), self.panel.successor()
        panel.fit(self._past(baselines(structure), issue))
        return Fit(structure, panel, int(issue.micros[0]), int(usable[-1]) + 1)

    def _ready(self, fit: Fit, baselines: Baselines) -> Baseline:
        """The fit's baseline, once the experts that a model file cannot hold are fitted again."""
        baseline = baselines(fit.structure)
        if fit.panel.unfitted:
            fit.panel.fit(self._past(baseline, self._issue_at(fit.fitted_at)), fit.panel.unfitted)
        return baseline

    def _serving(self) -> Fit:
        assert self.structure is not None
        return Fit(self.structure, self.panel, self.fitted_at, self.taught)

    def _serve(self, fit: Fit) -> None:
        self.structure, self.panel = fit.structure, fit.panel
        self.fitted_at, self.taught = fit.fitted_at, fit.taught

    def _issue_at(self, micros: int) -> Issues:
        return self.routine.issues(instants(np.array([micros])))

    def _fitted_cut(self) -> int:
        return int(self._issue_at(self.fitted_at).cut[0])

    def _due(self, knowledge: Knowledge, cut: int, growth: float = REFIT_GROWTH) -> int:
        """The cut from which a fit made at `cut` is to be renewed."""
        wait = max(int(growth * len(self._usable(knowledge, cut))), 2 * knowledge.per_day)
        return cut + (min(wait, REFIT_DAYS * knowledge.per_day) if growth == REFIT_GROWTH else wait)

    def _past(self, baseline: Baseline, issue: Issues) -> View:
        """The view to learn from at one issue."""
        cut = int(issue.cut[0])
        usable = self._usable(baseline.knowledge, cut)
        start = usable[min(7 * baseline.knowledge.per_day, len(usable) // 8)] + 1
        if self.routine.settings.effort == "fast":
            start = max(start, usable[-FAST_DAYS * baseline.knowledge.per_day :][0])
        past = self.routine.rehearsals(int(start), issue.time[0])
        past = past[past.first <= usable[-1]]
        past = past if len(past) else issue
        return View(baseline, self.routine, past, past.targets(ROWS_PER_DAY), judged_at=cut)

    def _with_lesson(
        self, baseline: Baseline, issues: Issues, taught: int, most: int | None = None
    ) -> View:
        """The view to forecast, with its lesson: routine forecasts of the readings from position
        `taught` on that arrive by `issues`, each judged on arrival."""
        view = View(baseline, self.routine, issues, issues.targets(most))
        reach = (self.routine.reach_days + 1) * baseline.knowledge.per_day
        past = self.routine.rehearsals(taught - reach, issues.time[-1])
        past = past[(past.stop > taught) & (past.first < view.edges.max())]
        past = past if len(past) else issues[-1:]
        targets = past.targets(ROWS_PER_DAY)
        arrival = np.searchsorted(np.maximum.accumulate(view.edges), targets, "right")
        judged_at = np.where(targets >= taught, np.r_[issues.cut, 0][arrival], 0)
        return replace(view, lesson=View(baseline, self.routine, past, targets, judged_at))

    def _forecast(self, baseline: Baseline, issues: Issues) -> list[SeriesForecast]:
        view = self._with_lesson(baseline, issues, self.taught)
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
        if self.structure.never_negative:
            since = np.arange(cut - REFIT_DAYS * view.knowledge.per_day, cut)
            if (view.knowledge.load(since, cut) < 0).any():
                self.structure = replace(self.structure, never_negative=False)
        floor, ceiling = self._bounds()
        knots = np.clip(result.knots, floor, ceiling)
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
