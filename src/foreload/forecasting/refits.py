"""When the short-range method is fitted again, and whether the new fit may serve."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from foreload.forecasting.issued import instants
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.panel import Panel
from foreload.forecasting.schedule import ROWS_PER_DAY, Issues, Routine
from foreload.forecasting.structure import Baseline
from foreload.forecasting.structure_fit import fit_structure
from foreload.forecasting.training_views import training_view, usable_positions, view_with_lesson
from foreload.forecasting.versions import CHECK_DAYS, TRIAL_DAYS, Fit, Verdict, Versions

# A refit is due when the history has grown by this share (a larger one while warming up)...
REFIT_GROWTH, WARM_UP_GROWTH = 0.12, 0.35
# ...and at least once in so many days. Twice as long costs fast effort about 0.2% more loss.
REFIT_DAYS = {"fast": 183, "standard": 92, "thorough": 92}
# One that was worse is tried again after at most so many.
RETRY_DAYS = 28


class Fitter:
    """Makes and compares fits on what is known of one series."""

    def __init__(self, routine: Routine, knowledge: Knowledge) -> None:
        self.routine, self.knowledge = routine, knowledge
        self._baseline = lru_cache(maxsize=2)(partial(Baseline, knowledge=knowledge))

    def fit(self, like: Panel, issue: Issues) -> Fit:
        cut = int(issue.cut[0])
        usable = usable_positions(self.knowledge, cut)
        structure, panel = fit_structure(self.knowledge, int(usable[0]), cut), like.successor()
        panel.fit(training_view(self._baseline(structure), self.routine, issue))
        return Fit(structure, panel, int(issue.micros[0]), int(usable[-1]) + 1)

    def ready(self, fit: Fit) -> Baseline:
        """The fit's baseline, once the experts that a model file cannot hold are fitted again."""
        baseline = self._baseline(fit.structure)
        if fit.panel.unfitted:
            past = training_view(baseline, self.routine, self.issue_at(fit.fitted_at))
            fit.panel.fit(past, fit.panel.unfitted)
        return baseline

    def compare(
        self, new: Fit, old: Fit, weights: Mapping[str, float], issues: Issues, cut: int
    ) -> Verdict:
        """Replay both. What was really issued would not do: its weather has since been revised."""
        if not len(issues):
            return Verdict()
        blends = []
        for fit in (new.copy(), old.copy()):
            view = view_with_lesson(self.ready(fit), self.routine, issues, fit.taught, ROWS_PER_DAY)
            blends.append(fit.panel.blend(fit.panel.predict(view), weights).ravel())
        targets = view.targets.ravel()
        actual, days = self.knowledge.load(targets, cut), self.knowledge.clock.day(targets)
        return Verdict.of(actual, blends[0], blends[1], days)

    def due(self, cut: int, warming_up: bool = False) -> int:
        """The cut from which a fit made at `cut` is to be renewed."""
        growth, per_day = WARM_UP_GROWTH if warming_up else REFIT_GROWTH, self.knowledge.per_day
        wait = max(int(growth * len(usable_positions(self.knowledge, cut))), 2 * per_day)
        longest = REFIT_DAYS[self.routine.settings.effort] * per_day
        return cut + (wait if warming_up else min(wait, longest))

    def issue_at(self, micros: int) -> Issues:
        return self.routine.issues(instants(np.array([micros])))


@dataclass
class RefitSchedule:
    refit_cut: int = 0  # The cut from which the next refit is due.
    trial_cut: int = 0  # The cut at which the trial of the last one ends.

    def next_change(self, versions: Versions) -> int:
        return self.trial_cut if versions.entrant else self.refit_cut

    def renew(
        self,
        fitter: Fitter,
        versions: Versions,
        serving: Fit,
        weights: Mapping[str, float],
        issue: Issues,
    ) -> Fit:
        """End the trial and refit, where these are due. Returns the fit that serves from now on.

        A refit learns from every reading, as holding the latest ones back would cost accuracy. So
        the days before it, which it has seen, can only show that it is broken. The fair comparison
        is its trial, on days that came after both fits.
        """
        routine, cut, per_day = fitter.routine, int(issue.cut[0]), fitter.knowledge.per_day
        if (entrant := versions.entrant) and cut >= self.trial_cut:
            since = int(fitter.issue_at(serving.fitted_at).cut[0])
            past = routine.rehearsals(since, issue.time[0])
            past, predecessor = past[past.cut < self.trial_cut], versions.kept[versions.predecessor]
            verdict = fitter.compare(entrant, predecessor, weights, past, cut)
            serving = versions.end_trial(serving, verdict)
            if verdict.worse:
                self.refit_cut = min(self.refit_cut, cut + RETRY_DAYS * per_day)
        if cut >= self.refit_cut:
            candidate = fitter.fit(serving.panel, issue)
            since = candidate.taught - (CHECK_DAYS + 1) * per_day
            past = routine.rehearsals(since, routine.arrival(candidate.taught))
            verdict = fitter.compare(candidate, serving, weights, past, cut)
            serving = versions.propose(candidate, serving, verdict)
            self.refit_cut = fitter.due(cut)
            self.trial_cut = min(self.refit_cut, cut + TRIAL_DAYS * per_day)
            if verdict.worse:
                self.refit_cut = min(self.refit_cut, cut + RETRY_DAYS * per_day)
        return serving

    def hold(self, cut: int, per_day: int) -> None:
        """No refit after `cut` for as long as one that was worse waits."""
        self.refit_cut = max(self.refit_cut, cut + RETRY_DAYS * per_day)
