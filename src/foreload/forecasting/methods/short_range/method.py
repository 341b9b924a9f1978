"""The method for horizons of up to about two weeks: experts, an online blend, calibration."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress, serialization
from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import Change
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.ensemble import selection
from foreload.forecasting.ensemble.combiner import Combined, Combiner
from foreload.forecasting.ensemble.error_predictors import UncertaintyInputs, uncertainty_inputs
from foreload.forecasting.ensemble.expert_set import ExpertSet
from foreload.forecasting.ensemble.past_forecasts import PastForecasts
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import (
    batch_with_outcomes,
    history_steps,
    usable_positions,
)
from foreload.forecasting.methods.base import Method
from foreload.forecasting.methods.short_range.refits import REFIT_DAYS, Fitter, RefitSchedule
from foreload.forecasting.methods.versions import Fit, Versions
from foreload.forecasting.results.distribution import within_reach
from foreload.forecasting.results.series_forecast import SeriesForecast

# The least history: below it not even a daily shape can be told.
LEAST_DAYS, LEAST_READINGS = 3, 14
# Days replayed before the first forecast, to collect errors for the blend and the intervals.
WARM_UP_DAYS = {"fast": 56, "standard": 91, "thorough": 182}
# The warm-up leaves at least this share of a short history for its first fit.
FIRST_FIT_SHARE = 0.4
# Running means of the drivers have forgotten their start after this long.
RUN_IN_DAYS = 150
# The readings of so many days widen the range that a fit has seen, to below zero too.
RECENT_DAYS = 92
# After missing more days of readings than this it warms up again, as its errors are out of date.
STALE_DAYS = 60
# Issues × leads forecast at once, which bounds memory.
BATCH_ROWS = 60_000


class ShortRange(Method):
    """Issues forecasts in time order. A batch gives the same as its issues one by one."""

    least_history = LEAST_DAYS, LEAST_READINGS, "several weeks"

    def __init__(
        self,
        name: str,
        schedule: IssueSchedule,
        known: tuple[str, ...],
        regressors: Mapping[str, Any],
    ) -> None:
        super().__init__(name, schedule, known, regressors)
        self._new_expert_set = partial(ExpertSet, name, schedule.settings, regressors)
        self.expert_set = self._new_expert_set()
        self.combiner = Combiner()
        self.fitted_at = 0  # The issue time of the last fit, in microseconds.
        self.refit_schedule = RefitSchedule()
        self.trained_until = 0  # Outcomes before this position have been passed to the experts.

    @property
    def experts(self) -> Mapping[str, Expert]:
        return self.expert_set.experts

    @property
    def training_seconds(self) -> Mapping[str, float]:
        return self.expert_set.seconds

    def follow(self, step: Change) -> bool:
        versions, combiner = self.versions, self.combiner
        self._serve(self._serving().after(step))
        versions.kept = {number: fit.after(step) for number, fit in versions.kept.items()}
        versions.on_trial = versions.on_trial and versions.on_trial.after(step)
        self.combiner = Combiner(combiner.past.after(step))
        return True

    def is_stale(self, series: JudgedSeries, cutoff: int) -> bool:
        missed = int(np.count_nonzero(~np.isnan(series.learnable(cutoff)[self.trained_until :])))
        spacing = self.schedule.every.minutes + self.schedule.latency.minutes
        return missed * series.grid.step.minutes > STALE_DAYS * MINUTES_PER_DAY + spacing

    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        with Fitter(self.schedule, self._asof(series, issues)) as fitter:
            if self.baseline_model is None:
                self._warm_up(fitter, issues)
            return self._run(fitter, issues)

    def restore_version(self, number: int, cutoff: int) -> None:
        self._serve(self.versions.bring_back(number, self._serving()))
        self.refit_schedule.hold(cutoff, self.schedule.grid.step.per_day)

    def out_of_sample(self) -> pd.DataFrame:
        past = self.combiner.past
        issue, lead = np.nonzero(~np.isnan(past.blended))
        bounds = self.schedule.settings.bounds(self._serving().baseline_model.never_negative)
        low, median, high = np.clip(past.issued[issue, lead], *bounds).T
        experts = zip(self.expert_set.names, past.experts[issue, lead].T, strict=True)
        return pd.DataFrame(
            {"issued": past.micros[issue], "position": past.first[issue] + lead}
            | {"mean": median, "q0.1": low, "q0.5": median, "q0.9": high}
            | {name: values for name, values in experts if not np.isnan(values).all()}
        )

    def state(self) -> dict[str, Any]:
        return {
            "fit": self._serving().state(),
            "combiner": serialization.dump(self.combiner) | {"past": self.combiner.past.state()},
            "refit_schedule": serialization.dump(self.refit_schedule),
            "weights": self.weights,
            "versions": self.versions.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._serve(Fit.from_state(state["fit"], self.expert_set))
        combiner = dict(state["combiner"])
        past = PastForecasts.from_state(combiner.pop("past"))
        self.combiner = replace(serialization.build(Combiner, combiner), past=past)
        self.refit_schedule = serialization.build(RefitSchedule, state["refit_schedule"])
        self.weights = state["weights"]
        self.versions = Versions.from_state(state["versions"], self._new_expert_set)

    def _asof(self, series: LoadSeries, issues: IssueTimes) -> AsOfData:
        """Only a fit needs the whole history, so the daily run does not grow with it."""
        per_day, cutoff = series.grid.step.per_day, int(issues.cutoff[0])
        present = np.flatnonzero(~np.isnan(series.measured[: max(cutoff, 0)]))
        origin = int(present[-1]) if len(present) else 0
        changes = issues.cutoff[-1] >= self.refit_schedule.next_change(self.versions)
        if changes or self.expert_set.unfitted or self.baseline_model is None:
            effort = self.schedule.settings.effort
            origin -= history_steps(per_day) + (WARM_UP_DAYS[effort] + REFIT_DAYS[effort]) * per_day
        if len(self.combiner.past):
            origin = min(origin, int(self.combiner.past.first[0]), self.trained_until)
        origin -= (RUN_IN_DAYS + self.schedule.reach_days) * per_day
        stop = int(issues.stop.max()) + 2 * per_day + self.schedule.steps
        return AsOfData(series, self.schedule.settings, self.known, origin, stop)

    def _warm_up(self, fitter: Fitter, issues: IssueTimes) -> None:
        """Replay the last weeks, so that the first real forecast has errors to learn from."""
        asof, cutoff, effort = fitter.asof, int(issues.cutoff[0]), self.schedule.settings.effort
        usable = usable_positions(asof, cutoff)
        count = len(usable)
        needed = self.require_history(issues, count)
        days = WARM_UP_DAYS[effort] + self.schedule.reach_days
        begin = max(count - days * asof.per_day, int(FIRST_FIT_SHARE * count), needed // 2)
        before = min(issues.time[0], self.schedule.arrival(int(usable[-1]) + 1))
        replayed = self.schedule.training_issues(int(usable[begin]), before)
        if len(replayed) and effort != "fast":
            progress.report("Warming up", 0)
            self._renew(fitter, replayed[:1], warming_up=True)
            fitter.prepare(self.expert_set, issues, 0)
        self._run(fitter, replayed, warming_up=True)
        selection.decide(self.expert_set, self.combiner.past, asof, cutoff)
        self.combiner.distribution_blend = None
        if self.combiner.past.take_issued(self.record, asof.series.grid, int(issues.micros[0])):
            self.combiner.calibration = None
        # Fast effort goes on with the warm-up's last fit until it is due; the others refit now.
        fitted_cutoff = int(fitter.issue_at(self.fitted_at).cutoff[0])
        self.refit_schedule.refit_cutoff = fitter.due(fitted_cutoff) if effort == "fast" else 0

    def _run(
        self, fitter: Fitter, issues: IssueTimes, warming_up: bool = False
    ) -> list[SeriesForecast]:
        forecasts: list[SeriesForecast] = []
        task = "Warming up" if warming_up else "Forecasting"
        while len(forecasts) < len(issues):
            progress.report(task, len(forecasts) / len(issues))
            left = issues[len(forecasts) :]
            self._renew(fitter, left[:1], warming_up)
            if not warming_up:
                fitter.prepare(self.expert_set, left[1:], self.refit_schedule.refit_cutoff)
            baseline = fitter.ready(self._serving())
            change = self.refit_schedule.next_change(self.versions)
            count = int(np.searchsorted(left.cutoff, change))
            count = min(count, BATCH_ROWS // self.schedule.steps)
            forecasts += self._forecast(baseline, left[: max(1, count)])
        progress.report(task, 1)
        return forecasts

    def _renew(self, fitter: Fitter, issue: IssueTimes, warming_up: bool) -> None:
        """Refit, or end a trial, if that is due at `issue`."""
        refits, versions, cutoff = self.refit_schedule, self.versions, int(issue.cutoff[0])
        # Until a first version serves, a new fit has nothing to be compared with.
        if not versions.history and (self.baseline_model is None or cutoff >= refits.refit_cutoff):
            self._serve(fitter.fit(self.expert_set, issue))
            refits.refit_cutoff = fitter.due(cutoff, warming_up)
        if not warming_up:
            if not versions.history:
                versions.begin(self._serving())
            self._serve(refits.renew(fitter, versions, self._serving(), self.weights, issue))

    def _serving(self) -> Fit:
        assert self.baseline_model is not None
        return Fit(self.baseline_model, self.expert_set, self.fitted_at, self.trained_until)

    def _serve(self, fit: Fit) -> None:
        self.baseline_model, self.expert_set = fit.baseline_model, fit.expert_set
        self.fitted_at, self.trained_until = fit.fitted_at, fit.trained_until

    def _forecast(self, baseline: BaselineComponents, issues: IssueTimes) -> list[SeriesForecast]:
        batch = batch_with_outcomes(baseline, self.schedule, issues, self.trained_until)
        experts, uncertainty = self.expert_set.predict(batch), uncertainty_inputs(batch)
        results = self.combiner.combine(batch, experts, uncertainty)
        self.trained_until = max(self.trained_until, int(batch.last_observed.max()))
        self.weights = self.expert_set.shares(results[-1].weights, results[-1].shares)
        return [
            self._result(batch, issue, experts.points[issue], result, uncertainty)
            for issue, result in enumerate(results)
        ]

    def _result(
        self,
        batch: ForecastBatch,
        issue: int,
        experts: Floats,
        result: Combined,
        uncertainty: UncertaintyInputs,
    ) -> SeriesForecast:
        asof, cutoff = batch.asof, int(batch.issues.cutoff[issue])
        recent = asof.load(np.arange(cutoff - RECENT_DAYS * asof.per_day, cutoff), cutoff)
        model = self._serving().baseline_model
        if model.never_negative and (recent < 0).any():
            self.baseline_model = model = replace(model, never_negative=False)
        seen = np.r_[model.scale.inverse(np.array([model.low, model.high])), recent]
        values = experts[: len(result.quantile_grid)].T
        values = np.clip(values, *self.schedule.settings.bounds(model.never_negative))
        columns = zip(self.expert_set.names, values, strict=True)
        return self._assemble(
            asof.series,
            batch.issues,
            issue,
            within_reach(result.quantile_grid, seen),
            model.never_negative,
            credibility=result.credibility,
            experts={name: column for name, column in columns if name in self.experts},
            error_paths=result.error_paths,
            error_keys=result.error_keys,
            supported_level=result.calibration.supported_level,
            notes=(*self.expert_set.notes, *uncertainty.notes(batch, issue)),
        )
