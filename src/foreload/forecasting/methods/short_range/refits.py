"""When the short-range method is fitted again, and whether the new fit may serve."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Self

import numpy as np

from foreload.data.timing.instants import as_index
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, NEW_SEASON_DAYS
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.config.schedule import ROWS_PER_DAY, IssueSchedule, IssueTimes
from foreload.forecasting.ensemble.expert_set import ExpertSet
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import (
    batch_with_outcomes,
    training_batch,
    usable_positions,
)
from foreload.forecasting.methods.base import RefitPolicy
from foreload.forecasting.methods.versions import (
    CHECK_DAYS,
    TRIAL_DAYS,
    Fit,
    RefitComparison,
    Versions,
)
from foreload.threads import has_spare_core

# When a refit is due. Waiting twice as long costs fast effort about 0.2% more loss.
REFIT_DAYS = {"fast": 183, "standard": 92, "thorough": 92}
REFITS = {effort: RefitPolicy(0.12, days, least_days=2) for effort, days in REFIT_DAYS.items()}
# The warm-up refits less often: its forecasts only supply errors.
WARM_UP_REFITS = RefitPolicy(0.35, least_days=2)
# A refit that was worse is tried again after at most so many days.
RETRY_DAYS = 28
# So many coming refits are made in threads, on a history of at most so many steps. More of either
# takes more memory at once.
FITS_AHEAD, MOST_STEPS_AHEAD = 2, 100_000


class Fitter:
    """Makes and compares fits on what is known of one series. Use it in a `with` block."""

    def __init__(self, schedule: IssueSchedule, asof: AsOfData) -> None:
        self.schedule, self.asof = schedule, asof
        self._baseline = lru_cache(maxsize=2)(partial(BaselineComponents, asof=asof))
        self._threads = ThreadPoolExecutor(FITS_AHEAD)
        self._prepared: dict[int, Future[Fit]] = {}  # By issue time.
        self._has_fitted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def fit(self, like: ExpertSet, issue: IssueTimes) -> Fit:
        expert_set, self._has_fitted = like.successor(), True
        if not (prepared := self._prepared.pop(int(issue.micros[0]), None)):
            return self._fit(expert_set, issue, self._baseline)
        fit = prepared.result()
        expert_set.complete(fit.expert_set, cache(partial(self._training_batch, fit)))
        return replace(fit, expert_set=expert_set)

    def prepare(self, like: ExpertSet, issues: IssueTimes, refit_cutoff: int) -> None:
        """Start the next refits among `issues` in threads. A fit depends only on what its issue
        knows, so it is the same whenever it is made."""
        # The first fit imports the libraries, which two threads cannot safely do at once.
        suits = self._has_fitted and self.asof.stop - self.asof.origin <= MOST_STEPS_AHEAD
        if not (suits and len(issues) and issues.cutoff[-1] >= refit_cutoff and has_spare_core()):
            return
        earlier, self._prepared = self._prepared, {}
        baseline, names = partial(BaselineComponents, asof=self.asof), like.fit_in_threads
        while len(self._prepared) < FITS_AHEAD and issues.cutoff[-1] >= refit_cutoff:
            issue = issues[issues.cutoff >= refit_cutoff][:1]
            time, refit_cutoff = int(issue.micros[0]), self.due(int(issue.cutoff[0]))
            self._prepared[time] = earlier.get(time) or self._threads.submit(
                self._fit, like.successor(), issue, baseline, names
            )

    def _fit(
        self,
        expert_set: ExpertSet,
        issue: IssueTimes,
        baseline: Callable[[BaselineModel], BaselineComponents],
        names: list[str] | None = None,
    ) -> Fit:
        cutoff = int(issue.cutoff[0])
        usable = usable_positions(self.asof, cutoff)
        baseline_model = fit_baseline(self.asof, int(usable[0]), cutoff)
        expert_set.fit(training_batch(baseline(baseline_model), self.schedule, issue), names)
        return Fit(baseline_model, expert_set, int(issue.micros[0]), int(usable[-1]) + 1)

    def _training_batch(self, fit: Fit) -> ForecastBatch:
        baseline = self._baseline(fit.baseline_model)
        return training_batch(baseline, self.schedule, self.issue_at(fit.fitted_at))

    def ready(self, fit: Fit) -> BaselineComponents:
        """The fit's baseline, once the experts that a model file cannot hold are fitted again."""
        if fit.expert_set.unfitted:
            fit.expert_set.fit(self._training_batch(fit), fit.expert_set.unfitted)
        return self._baseline(fit.baseline_model)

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
            blends.append(fit.expert_set.blend(batch, weights).ravel())
        targets = batch.targets.ravel()
        actual, days = self.asof.load(targets, cutoff), self.asof.clock.day(targets)
        return RefitComparison.of(actual, blends[0], blends[1], days)

    def due(self, cutoff: int, warming_up: bool = False) -> int:
        """The cutoff from which a fit made at `cutoff` is to be renewed."""
        policy = WARM_UP_REFITS if warming_up else REFITS[self.schedule.settings.effort]
        usable, per_day = usable_positions(self.asof, cutoff), self.asof.per_day
        if len(usable) < DAYS_FOR_SEASONS * per_day:
            # After a long gap the season is a new one, to be learned as quickly as a new series.
            gaps = np.flatnonzero(np.diff(usable) > NEW_SEASON_DAYS * per_day)
            usable = usable[gaps[-1] + 1 :] if len(gaps) else usable
        return policy.due(cutoff, len(usable), per_day)

    def issue_at(self, micros: int) -> IssueTimes:
        return self.schedule.issues(as_index(np.array([micros])))


@dataclass
class RefitSchedule:
    refit_cutoff: int = 0  # The cutoff from which the next refit is due.
    trial_cutoff: int = 0  # The cutoff at which the trial of the last one ends.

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
            past = past[past.cutoff < self.trial_cutoff]
            predecessor = versions.kept[versions.predecessor]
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
        """Put off the next refit until `RETRY_DAYS` after `cutoff`."""
        self.refit_cutoff = max(self.refit_cutoff, cutoff + RETRY_DAYS * per_day)
