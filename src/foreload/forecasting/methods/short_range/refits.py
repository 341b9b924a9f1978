"""When the short-range method is fitted again, and whether the new fit may serve."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from foreload.data.timing.instants import as_index
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.config.schedule import ROWS_PER_DAY, IssueSchedule, IssueTimes
from foreload.forecasting.ensemble.expert_set import ExpertSet
from foreload.forecasting.features.training_sets import (
    batch_with_outcomes,
    training_batch,
    usable_positions,
)
from foreload.forecasting.methods.versions import (
    CHECK_DAYS,
    TRIAL_DAYS,
    Fit,
    RefitComparison,
    Versions,
)

# A refit is due when the history has grown by this share (a larger one while warming up)...
REFIT_GROWTH, WARM_UP_GROWTH = 0.12, 0.35
# ...and at least once in so many days. Twice as long costs fast effort about 0.2% more loss.
REFIT_DAYS = {"fast": 183, "standard": 92, "thorough": 92}
# One that was worse is tried again after at most so many.
RETRY_DAYS = 28


class Fitter:
    """Makes and compares fits on what is known of one series."""

    def __init__(self, schedule: IssueSchedule, asof: AsOfData) -> None:
        self.schedule, self.asof = schedule, asof
        self._baseline = lru_cache(maxsize=2)(partial(BaselineComponents, asof=asof))

    def fit(self, like: ExpertSet, issue: IssueTimes) -> Fit:
        cutoff = int(issue.cutoff[0])
        usable = usable_positions(self.asof, cutoff)
        baseline_model, expert_set = (
            fit_baseline(self.asof, int(usable[0]), cutoff),
            like.successor(),
        )
        expert_set.fit(training_batch(self._baseline(baseline_model), self.schedule, issue))
        return Fit(baseline_model, expert_set, int(issue.micros[0]), int(usable[-1]) + 1)

    def ready(self, fit: Fit) -> BaselineComponents:
        """The fit's baseline, once the experts that a model file cannot hold are fitted again."""
        baseline = self._baseline(fit.baseline_model)
        if fit.expert_set.unfitted:
            past = training_batch(baseline, self.schedule, self.issue_at(fit.fitted_at))
            fit.expert_set.fit(past, fit.expert_set.unfitted)
        return baseline

    def compare(
        self, new: Fit, old: Fit, weights: Mapping[str, float], issues: IssueTimes, cutoff: int
    ) -> RefitComparison:
        """Replay both. What was really issued would not do: its weather has since been revised."""
        if not len(issues):
            return RefitComparison()
        blends = []
        for fit in (new.copy(), old.copy()):
            batch = batch_with_outcomes(
                self.ready(fit), self.schedule, issues, fit.trained_until, ROWS_PER_DAY
            )
            blends.append(fit.expert_set.blend(fit.expert_set.predict(batch), weights).ravel())
        targets = batch.targets.ravel()
        actual, days = self.asof.load(targets, cutoff), self.asof.clock.day(targets)
        return RefitComparison.of(actual, blends[0], blends[1], days)

    def due(self, cutoff: int, warming_up: bool = False) -> int:
        """The cut from which a fit made at `cutoff` is to be renewed."""
        growth, per_day = WARM_UP_GROWTH if warming_up else REFIT_GROWTH, self.asof.per_day
        wait = max(int(growth * len(usable_positions(self.asof, cutoff))), 2 * per_day)
        longest = REFIT_DAYS[self.schedule.settings.effort] * per_day
        return cutoff + (wait if warming_up else min(wait, longest))

    def issue_at(self, micros: int) -> IssueTimes:
        return self.schedule.issues(as_index(np.array([micros])))


@dataclass
class RefitSchedule:
    refit_cutoff: int = 0  # The cut from which the next refit is due.
    trial_cutoff: int = 0  # The cut at which the trial of the last one ends.

    def next_change(self, versions: Versions) -> int:
        return self.trial_cutoff if versions.on_trial else self.refit_cutoff

    def renew(
        self,
        fitter: Fitter,
        versions: Versions,
        serving: Fit,
        weights: Mapping[str, float],
        issue: IssueTimes,
    ) -> Fit:
        """End the trial and refit, where these are due. Returns the fit that serves from now on.

        A refit learns from every reading, as holding the latest ones back would cost accuracy. So
        the days before it, which it has seen, can only show that it is broken. The fair comparison
        is its trial, on days that came after both fits.
        """
        schedule, cutoff, per_day = fitter.schedule, int(issue.cutoff[0]), fitter.asof.per_day
        if (on_trial := versions.on_trial) and cutoff >= self.trial_cutoff:
            since = int(fitter.issue_at(serving.fitted_at).cutoff[0])
            past = schedule.training_issues(since, issue.time[0])
            past, predecessor = (
                past[past.cutoff < self.trial_cutoff],
                versions.kept[versions.predecessor],
            )
            comparison = fitter.compare(on_trial, predecessor, weights, past, cutoff)
            serving = versions.end_trial(serving, comparison)
            if comparison.worse:
                self.refit_cutoff = min(self.refit_cutoff, cutoff + RETRY_DAYS * per_day)
        if cutoff >= self.refit_cutoff:
            candidate = fitter.fit(serving.expert_set, issue)
            since = candidate.trained_until - (CHECK_DAYS + 1) * per_day
            past = schedule.training_issues(since, schedule.arrival(candidate.trained_until))
            comparison = fitter.compare(candidate, serving, weights, past, cutoff)
            serving = versions.propose(candidate, serving, comparison)
            self.refit_cutoff = fitter.due(cutoff)
            self.trial_cutoff = min(self.refit_cutoff, cutoff + TRIAL_DAYS * per_day)
            if comparison.worse:
                self.refit_cutoff = min(self.refit_cutoff, cutoff + RETRY_DAYS * per_day)
        return serving

    def hold(self, cutoff: int, per_day: int) -> None:
        """No refit after `cutoff` for as long as one that was worse waits."""
        self.refit_cutoff = max(self.refit_cutoff, cutoff + RETRY_DAYS * per_day)
