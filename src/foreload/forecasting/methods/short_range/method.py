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
from foreload.data.series import LoadSeries
from foreload.errors import ShortHistoryError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.ensemble import selection
from foreload.forecasting.ensemble.combiner import Combined, Combiner
from foreload.forecasting.ensemble.error_predictors import UncertaintyInputs, uncertainty_inputs
from foreload.forecasting.ensemble.expert_set import ExpertSet
from foreload.forecasting.experts.registry import BLENDS
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import (
    batch_with_outcomes,
    history_steps,
    usable_positions,
)
from foreload.forecasting.methods.base import Method
from foreload.forecasting.methods.short_range.refits import REFIT_DAYS, Fitter, RefitSchedule
from foreload.forecasting.methods.versions import Fit, Versions
from foreload.forecasting.results.distribution import mean_of, within_reach
from foreload.forecasting.results.series_forecast import SeriesForecast

LEAST_DAYS, LEAST_READINGS = 3, 14
# Days replayed before the first forecast, to earn the errors that blend and intervals need.
WARM_UP_DAYS = {"fast": 56, "standard": 91, "thorough": 182}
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
    def needs_scipy(self) -> bool:
        return self.expert_set.members != BLENDS["fast"]

    @property
    def training_seconds(self) -> Mapping[str, float]:
        return self.expert_set.seconds

    def is_stale(self, series: LoadSeries, now: pd.Timestamp) -> bool:
        cutoff = max(int(series.grid.locate(pd.DatetimeIndex([now]))[0]), 0)
        missed = int(np.count_nonzero(~np.isnan(series.readings[self.trained_until : cutoff])))
        spacing = self.schedule.every.minutes + self.schedule.latency.minutes
        return missed * series.grid.step.minutes > STALE_DAYS * MINUTES_PER_DAY + spacing

    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        asof = self._asof(series, issues)
        fitter = Fitter(self.schedule, asof)
        if self.baseline_model is None:
            self._run(fitter, self._warm_up(asof, issues), warming_up=True)
            selection.decide(
                self.expert_set, self.combiner.past_forecasts, asof, int(issues.cutoff[0])
            )
            past_forecasts, now = self.combiner.past_forecasts, int(issues.micros[0])
            if past_forecasts is not None and past_forecasts.take_issued(
                self.record, series.grid, now
            ):
                self.combiner.calibration = None
            goes_on = self.schedule.settings.effort == "fast"  # With the warm-up's fit, until due.
            fitted_cutoff = int(fitter.issue_at(self.fitted_at).cutoff[0])
            self.refit_schedule.refit_cutoff = fitter.due(fitted_cutoff) if goes_on else 0
        return self._run(fitter, issues)

    def restore_version(self, number: int, cutoff: int) -> None:
        self._serve(self.versions.bring_back(number, self._serving()))
        self.refit_schedule.hold(cutoff, self.schedule.grid.step.per_day)

    def batch(self, series: LoadSeries, issues: IssueTimes, origin: int = 0) -> ForecastBatch:
        """What the fitted structure makes of `issues`, knowing the positions from `origin` on."""
        assert self.baseline_model is not None
        stop = self._stop(issues)
        asof = AsOfData(series, self.schedule.settings, self.known, origin, stop)
        return ForecastBatch(
            BaselineComponents(self.baseline_model, asof), self.schedule, issues, issues.targets()
        )

    def out_of_sample(self) -> pd.DataFrame:
        """Past out-of-sample forecasts: issue time, position, quantiles and each expert's value."""
        past_forecasts = self.combiner.past_forecasts
        assert past_forecasts is not None
        issue, lead = np.nonzero(~np.isnan(past_forecasts.blended))
        low, median, high = np.clip(past_forecasts.issued[issue, lead], *self._bounds()).T
        experts = zip(self.expert_set.names, past_forecasts.experts[issue, lead].T, strict=True)
        return pd.DataFrame(
            {"issued": past_forecasts.micros[issue], "position": past_forecasts.first[issue] + lead}
            | {"mean": median, "q0.1": low, "q0.5": median, "q0.9": high}
            | {name: values for name, values in experts if not np.isnan(values).all()}
        )

    def state(self) -> dict[str, Any]:
        return {
            "panel": self.expert_set.state(),
            "combiner": serialization.dump(self.combiner),
            "structure": serialization.dump(self.baseline_model),
            "marks": [self.fitted_at, self.refit_schedule.refit_cutoff, self.trained_until],
            "weights": self.weights,
            "versions": self.versions.state() | {"trial_cut": self.refit_schedule.trial_cutoff},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.expert_set.restore(state["panel"])
        self.combiner = serialization.build(Combiner, state["combiner"])
        self.baseline_model = serialization.build(BaselineModel, state["structure"])
        self.fitted_at, self.refit_schedule.refit_cutoff, self.trained_until = state["marks"]
        self.weights = state["weights"]
        if versions := state.get("versions"):
            self.versions = Versions.from_state(versions, self._new_expert_set)
            self.refit_schedule.trial_cutoff = versions["trial_cut"]

    def _asof(self, series: LoadSeries, issues: IssueTimes) -> AsOfData:
        """Only a fit needs the whole history, so the daily run does not grow with it."""
        per_day, cutoff = series.grid.step.per_day, int(issues.cutoff[0])
        present = np.flatnonzero(~np.isnan(series.measured[: max(cutoff, 0)]))
        origin = int(present[-1]) if len(present) else 0
        changes = issues.cutoff[-1] >= self.refit_schedule.next_change(self.versions)
        if changes or self.expert_set.unfitted or self.baseline_model is None:
            effort = self.schedule.settings.effort
            origin -= history_steps(per_day) + (WARM_UP_DAYS[effort] + REFIT_DAYS[effort]) * per_day
        if self.combiner.past_forecasts is not None:
            origin = min(origin, int(self.combiner.past_forecasts.first[0]), self.trained_until)
        origin -= (RUN_IN_DAYS + self.schedule.reach_days) * per_day
        return AsOfData(series, self.schedule.settings, self.known, origin, self._stop(issues))

    def _stop(self, issues: IssueTimes) -> int:
        return int(issues.stop.max()) + 2 * self.schedule.grid.step.per_day + self.schedule.steps

    def _warm_up(self, asof: AsOfData, issues: IssueTimes) -> IssueTimes:
        usable, per_day = usable_positions(asof, int(issues.cutoff[0])), asof.per_day
        needed = max(LEAST_DAYS * per_day, LEAST_READINGS)
        if len(usable) < needed:
            raise ShortHistoryError(
                f"{asof.series.name} has {len(usable)} usable readings before the issue time, "
                f"{self.schedule.grid.shown(issues.time)[0]}. A forecast needs {needed} "
                f"({needed // per_day} days), and a good one several weeks."
            )
        days = WARM_UP_DAYS[self.schedule.settings.effort] + self.schedule.reach_days
        begin = max(len(usable) - days * per_day, int(0.4 * len(usable)), needed // 2)
        before = min(issues.time[0], self.schedule.arrival(int(usable[-1]) + 1))
        return self.schedule.training_issues(int(usable[begin]), before)

    def _run(
        self, fitter: Fitter, issues: IssueTimes, warming_up: bool = False
    ) -> list[SeriesForecast]:
        forecasts: list[SeriesForecast] = []
        task = "Warming up" if warming_up else "Forecasting"
        while len(forecasts) < len(issues):
            progress.report(task, len(forecasts) / len(issues))
            left = issues[len(forecasts) :]
            self._renew(fitter, left[:1], warming_up)
            baseline = fitter.ready(self._serving())
            count = int(
                np.searchsorted(left.cutoff, self.refit_schedule.next_change(self.versions))
            )
            count = min(count, BATCH_ROWS // self.schedule.steps)
            forecasts += self._forecast(baseline, left[: max(1, int(count))])
        progress.report(task, 1)
        return forecasts

    def _renew(self, fitter: Fitter, issue: IssueTimes, warming_up: bool) -> None:
        refit_schedule, versions, cutoff = self.refit_schedule, self.versions, int(issue.cutoff[0])
        # Fits of the warm-up were never in service, and are no rivals.
        if not versions.history and (
            self.baseline_model is None or cutoff >= refit_schedule.refit_cutoff
        ):
            self._serve(fitter.fit(self.expert_set, issue))
            refit_schedule.refit_cutoff = fitter.due(cutoff, warming_up)
        if not warming_up:
            if not versions.history:
                versions.begin(self._serving())
            self._serve(
                refit_schedule.renew(fitter, versions, self._serving(), self.weights, issue)
            )

    def _serving(self) -> Fit:
        assert self.baseline_model is not None
        return Fit(self.baseline_model, self.expert_set, self.fitted_at, self.trained_until)

    def _serve(self, fit: Fit) -> None:
        self.baseline_model, self.expert_set = fit.baseline_model, fit.expert_set
        self.fitted_at, self.trained_until = fit.fitted_at, fit.trained_until

    def _forecast(self, baseline: BaselineComponents, issues: IssueTimes) -> list[SeriesForecast]:
        batch = batch_with_outcomes(baseline, self.schedule, issues, self.trained_until)
        experts, uncertainty = self.expert_set.predict(batch), uncertainty_inputs(batch)
        results = self.combiner.combine(batch, experts, self.expert_set.voting, uncertainty)
        self.trained_until = max(self.trained_until, int(batch.last_observed.max()))
        weights = zip(self.expert_set.names, results[-1].weights.tolist(), strict=True)
        self.weights = {name: weight for name, weight in weights if name in self.expert_set.members}
        return [
            self._result(batch, issue, experts[issue], result, uncertainty)
            for issue, result in enumerate(results)
        ]

    def _bounds(self) -> tuple[float, float]:
        assert self.baseline_model is not None
        return self.schedule.settings.bounds(self.baseline_model.never_negative)

    def _result(
        self,
        batch: ForecastBatch,
        issue: int,
        experts: Floats,
        result: Combined,
        uncertainty: UncertaintyInputs,
    ) -> SeriesForecast:
        series, cutoff = batch.asof.series, int(batch.issues.cutoff[issue])
        assert self.baseline_model is not None
        since = np.arange(cutoff - RECENT_DAYS * batch.asof.per_day, cutoff)
        recent = batch.asof.load(since, cutoff)
        if self.baseline_model.never_negative and (recent < 0).any():
            self.baseline_model = replace(self.baseline_model, never_negative=False)
        learned = self.baseline_model.scale.inverse(
            np.array([self.baseline_model.low, self.baseline_model.high])
        )
        floor, ceiling = self._bounds()
        quantile_grid = np.clip(
            within_reach(result.quantile_grid, np.r_[learned, recent]), floor, ceiling
        )
        columns = zip(self.expert_set.names, experts[: len(quantile_grid)].T, strict=True)
        return SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            batch.issues.time[issue],
            cutoff,
            int(batch.issues.first[issue]),
            mean_of(quantile_grid),
            quantile_grid,
            result.credibility,
            floor if np.isfinite(floor) else None,
            ceiling if np.isfinite(ceiling) else None,
            {
                name: np.clip(v, floor, ceiling)
                for name, v in columns
                if name in self.expert_set.experts
            },
            result.error_paths,
            result.calibration.supported_level,
            (*self.expert_set.notes, *uncertainty.notes(batch, issue)),
        )
