"""The method for a target with a few levels: a classifier on top of the votes of similar days."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload import progress, serialization
from foreload.arrays import Floats, Ints
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.driver_selection import select_inputs
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.experts.boosted_trees import booster
from foreload.forecasting.methods.base import Method, late_readings
from foreload.forecasting.methods.discrete.similar_days import (
    VOTING_DAYS,
    Rows,
    level_of,
    level_rows,
)
from foreload.forecasting.results.discrete_levels import find_support, on_levels
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

HISTORY_DAYS, HALF_LIFE_DAYS = 730, 240
# A refit is due when the history has grown by this share, and at least once in so many days.
REFIT_GROWTH, REFIT_DAYS = 0.12, 42
MOST_INPUTS = 3
ROWS_PER_ISSUE, MOST_ROWS = 24, 20_000
# With fewer rows than this the votes alone make the forecast.
LEAST_ROWS = 300
TREES = 40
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
            issue, support, fitted = (
                issues[index : index + 1],
                find_support(series, cutoff),
                self.fitted,
            )
            assert support is not None
            if (
                not fitted
                or cutoff >= fitted.refit_cutoff
                or not np.array_equal(support, fitted.support)
            ):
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
        refit_cutoff = cutoff + min(int(REFIT_GROWTH * len(usable)), REFIT_DAYS * per_day)
        if len(usable) < LEAST_ROWS:
            return _Fitted(support, (), None, refit_cutoff)
        scaled = (levels - levels.mean()) / (levels.std() or 1)
        inputs = select_inputs(asof, usable, scaled).inputs[:MOST_INPUTS]
        past = self.schedule.training_issues(
            int(usable[min(7 * per_day, len(usable) // 4)]), issue.time[0]
        )
        past = past[-(MOST_ROWS // min(self.schedule.steps, ROWS_PER_ISSUE)) :]
        targets = past.targets(ROWS_PER_ISSUE)
        outcomes = level_of(asof.load(targets, cutoff), support)
        kept = (outcomes >= 0) & (targets < past.stop[:, None])
        if kept.sum() < LEAST_ROWS // 2:
            return _Fitted(support, inputs, None, refit_cutoff)
        table = level_rows(asof, inputs, support, past, targets, cutoff).table
        weights = 0.5 ** ((cutoff - targets[kept]) / per_day / HALF_LIFE_DAYS)
        trees = self._train(table[kept], outcomes[kept], weights, len(support))
        return _Fitted(support, inputs, trees, refit_cutoff)

    def _train(self, table: Floats, outcomes: Ints, weights: Floats, levels: int) -> str:
        import lightgbm

        settings = {
            "objective": "multiclass",
            "num_class": levels,
            "learning_rate": 6 / TREES,
            "num_leaves": 15,
            "min_data_in_leaf": 30,
            "lambda_l2": 5,
            "feature_fraction": 0.5,
            "max_bin": 63,
            "seed": self.schedule.settings.seed % 2**31,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(table, outcomes, weight=weights)
        return lightgbm.train(settings, rows, TREES).model_to_string()

    def _forecast(self, asof: AsOfData, fitted: _Fitted, issue: IssueTimes) -> SeriesForecast:
        series, support, cutoff = asof.series, fitted.support, int(issue.cutoff[0])
        rows = level_rows(asof, fitted.inputs, support, issue, issue.targets())
        late = cutoff - int(asof.last_observed(issue.cutoff)[0])
        freshness = 1 / (1 + late / asof.per_day / STALE_DAYS)
        probabilities = _probabilities(rows, fitted.trees)
        probabilities = freshness * probabilities + (1 - freshness) * rows.vote[0]
        disagreement = np.abs(probabilities - rows.vote[0]).sum(axis=1) / 2
        credibility = freshness * (1 - disagreement**2) / (1 + rows.unfamiliarity[0])
        notes = []
        if late:
            notes.append(late_readings(late))
        if fitted.trees is None:
            text = "Short history: the levels' probabilities are a vote of similar days."
            notes.append(Note("short-history", text, "warning"))
        floor, ceiling = self.schedule.settings.bounds(bool(support[0] >= 0))
        bare = SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            issue.time[0],
            cutoff,
            int(issue.first[0]),
            np.empty(0),
            np.empty(0),
            np.round(credibility / (1 + (fitted.trees is None)), 3),
            floor if np.isfinite(floor) else None,
            ceiling if np.isfinite(ceiling) else None,
            {"naive": rows.naive[0], "vote": rows.vote[0] @ support},
            supported_level=0.9 if fitted.trees is None else 0.99,
            notes=tuple(notes),
        )
        return on_levels(bare, support, probabilities)


def _probabilities(rows: Rows, trees: str | None) -> Floats:
    vote = rows.vote[0]
    if trees is None:
        return (1 - VOTE_SHARE) * vote + VOTE_SHARE / vote.shape[1]
    learned = np.asarray(booster(trees).predict(rows.table[0], num_threads=1))
    return (1 - VOTE_SHARE - EVEN_SHARE) * learned + VOTE_SHARE * vote + EVEN_SHARE / vote.shape[1]
