"""The method for a target with a few levels: a classifier on top of the votes of similar days."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload import progress, serialization
from foreload.arrays import Floats
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.driver_selection import select_inputs
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.methods.base import Method, RefitPolicy, late_readings
from foreload.forecasting.methods.discrete.similar_days import (
    VOTING_DAYS,
    Rows,
    level_of,
    level_rows,
)
from foreload.forecasting.results.discrete_levels import find_support, on_levels
from foreload.forecasting.results.distribution import GRID_SCORES, on_support
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.learners import boosting
from foreload.notes import Note

# The history learned from, and how fast it fades: shorter follows a change of rules sooner.
HISTORY_DAYS, HALF_LIFE_DAYS = 730, 240
REFITS = RefitPolicy(growth=0.12, most_days=42)  # More often costs time, and changes little.
MOST_INPUTS, ROWS_PER_ISSUE, MOST_ROWS, TREES = 3, 24, 20_000, 40  # These bound the time of a fit.
# With fewer rows than this the votes alone make the forecast.
LEAST_ROWS = 300
# Few, small and penalised trees, since the votes already carry most of the signal.
BOOSTING: dict[str, Any] = {
    "objective": "multiclass",
    "learning_rate": 6 / TREES,
    "num_leaves": 15,
    "min_data_in_leaf": 30,
    "lambda_l2": 5,
    "feature_fraction": 0.5,
    "max_bin": 63,
}
# The quantiles are taken as observed out to this level, or to the second from the votes alone.
SUPPORTED_LEVEL, VOTES_SUPPORTED_LEVEL = 0.99, 0.9
# The classifier learned from fresh readings; after so many days without, the votes count as much.
STALE_DAYS = 14
# The share of the probability left to the votes and to an even spread, against overconfidence.
VOTE_SHARE, EVEN_SHARE = 0.08, 0.002


@dataclass(frozen=True, eq=False)
class _Fitted:
    support: Floats
    inputs: tuple[DriverTerm, ...]
    trees: str | None
    refit_cutoff: int


class DiscreteLevels(Method):
    """Gives each level's probability. At every issue the target must have levels."""

    fitted: _Fitted | None = None

    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        per_day, forecasts = series.grid.step.per_day, []
        origin = min(int(issues.cutoff[0]), series.end) - (HISTORY_DAYS + 2 * VOTING_DAYS) * per_day
        stop = int(issues.stop.max()) + 2 * per_day + self.schedule.steps
        asof = AsOfData(series, self.schedule.settings, self.known, origin, stop)
        for index, cutoff in enumerate(issues.cutoff.tolist()):
            progress.report("Forecasting", index / len(issues))
            issue, fitted = issues[index : index + 1], self.fitted
            support = find_support(series, cutoff)
            assert support is not None
            same_levels = fitted and np.array_equal(support, fitted.support)
            if not fitted or not same_levels or cutoff >= fitted.refit_cutoff:
                self.fitted = fitted = self._fit(asof, issue, support)
            forecasts.append(self._forecast(asof, fitted, issue))
        progress.report("Forecasting", 1)
        return forecasts

    def state(self) -> dict[str, Any]:
        return {"fitted": serialization.dump(self.fitted)}

    def restore(self, state: dict[str, Any]) -> None:
        self.fitted = serialization.build(_Fitted, state["fitted"])

    def _fit(self, asof: AsOfData, issue: IssueTimes, support: Floats) -> _Fitted:
        cutoff, per_day = int(issue.cutoff[0]), asof.per_day
        span = np.arange(max(cutoff - HISTORY_DAYS * per_day, asof.origin), cutoff)
        levels = level_of(asof.load(span, cutoff), support)
        usable, levels = span[levels >= 0], levels[levels >= 0]
        refit_cutoff = REFITS.due(cutoff, len(usable), per_day)
        if len(usable) < LEAST_ROWS:
            return _Fitted(support, (), None, refit_cutoff)
        scaled = (levels - levels.mean()) / (levels.std() or 1)
        inputs = select_inputs(asof, usable, scaled).inputs[:MOST_INPUTS]
        first = int(usable[min(7 * per_day, len(usable) // 4)])  # The votes need days before it.
        past = self.schedule.training_issues(first, issue.time[0])
        past = past[-(MOST_ROWS // min(self.schedule.steps, ROWS_PER_ISSUE)) :]
        targets = past.targets(ROWS_PER_ISSUE)
        outcomes = level_of(asof.load(targets, cutoff), support)
        kept = (outcomes >= 0) & (targets < past.stop[:, None])
        if kept.sum() < LEAST_ROWS // 2 or not boosting.is_available():
            return _Fitted(support, inputs, None, refit_cutoff)
        table = level_rows(asof, inputs, support, past, targets, cutoff).table
        weights = 0.5 ** ((cutoff - targets[kept]) / per_day / HALF_LIFE_DAYS)
        settings = BOOSTING | {"num_class": len(support)}
        seed = self.schedule.settings.seed
        trees = boosting.train(table[kept], outcomes[kept], TREES, seed, weights, **settings)
        return _Fitted(support, inputs, trees, refit_cutoff)

    def _forecast(self, asof: AsOfData, fitted: _Fitted, issue: IssueTimes) -> SeriesForecast:
        support, cutoff = fitted.support, int(issue.cutoff[0])
        rows = level_rows(asof, fitted.inputs, support, issue, issue.targets())
        late = cutoff - int(asof.last_observed(issue.cutoff)[0])
        freshness = 1 / (1 + late / asof.per_day / STALE_DAYS)
        can_boost = boosting.is_available()
        trees = fitted.trees if can_boost else None
        probabilities = _probabilities(rows, trees)
        probabilities = freshness * probabilities + (1 - freshness) * rows.vote[0]
        disagreement = np.abs(probabilities - rows.vote[0]).sum(axis=1) / 2
        credibility = freshness * (1 - disagreement**2) / (1 + rows.unfamiliarity[0])
        notes = []
        if late:
            notes.append(late_readings(late))
        if trees is None:
            code = "short-history" if can_boost else "no-openmp"
            cause = "Short history" if can_boost else boosting.NEEDS_OPENMP
            text = f"{cause}: the probabilities are a vote of similar days."
            notes.append(Note(code, text, "warning"))
        forecast = self._assemble(
            asof.series,
            issue,
            0,
            on_support(np.tile(support, (len(probabilities), 1)), probabilities, GRID_SCORES),
            bool(support[0] >= 0),
            credibility=np.round(credibility / (1 + (trees is None)), 3),
            experts={"naive": rows.naive[0], "vote": rows.vote[0] @ support},
            supported_level=SUPPORTED_LEVEL if trees else VOTES_SUPPORTED_LEVEL,
            notes=tuple(notes),
        )
        return on_levels(forecast, support, probabilities)


def _probabilities(rows: Rows, trees: str | None) -> Floats:
    vote = rows.vote[0]
    if trees is None:
        return (1 - VOTE_SHARE) * vote + VOTE_SHARE / vote.shape[1]
    learned = boosting.predict(trees, rows.table[0])
    return (1 - VOTE_SHARE - EVEN_SHARE) * learned + VOTE_SHARE * vote + EVEN_SHARE / vote.shape[1]
