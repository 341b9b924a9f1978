"""The method for a target with a few levels: a classifier on top of the votes of similar days."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload import progress
from foreload.arrays import Floats, Ints
from foreload.data.series import LoadSeries
from foreload.forecasting import documents
from foreload.forecasting.discrete.support import find_support, on_levels
from foreload.forecasting.discrete.votes import VOTING_DAYS, Rows, level_of, level_rows
from foreload.forecasting.experts.boosting import booster
from foreload.forecasting.inputs import Input
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.schedule import Issues, Routine
from foreload.forecasting.selection import select_inputs
from foreload.forecasting.series_forecast import SeriesForecast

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
    inputs: tuple[Input, ...]
    trees: str | None
    refit_cut: int


class DiscreteLevels:
    """Gives each level's probability. At every issue the target must have levels."""

    def __init__(
        self, name: str, routine: Routine, known: tuple[str, ...], regressors: Mapping[str, Any]
    ) -> None:
        self.routine, self.known = routine, known
        self.fitted: _Fitted | None = None

    def issue(self, series: LoadSeries, issues: Issues) -> list[SeriesForecast]:
        per_day, forecasts = series.grid.step.per_day, []
        origin = min(int(issues.cut[0]), series.end) - (HISTORY_DAYS + 2 * VOTING_DAYS) * per_day
        stop = int(issues.stop.max()) + 2 * per_day + self.routine.steps
        knowledge = Knowledge(series, self.routine.settings, self.known, origin, stop)
        for index, cut in enumerate(issues.cut.tolist()):
            progress.report("Forecasting", index / len(issues))
            issue, support, fitted = (
                issues[index : index + 1],
                find_support(series, cut),
                self.fitted,
            )
            assert support is not None
            if not fitted or cut >= fitted.refit_cut or not np.array_equal(support, fitted.support):
                self.fitted = fitted = self._fit(knowledge, issue, support)
            forecasts.append(self._forecast(knowledge, fitted, issue))
        progress.report("Forecasting", 1)
        return forecasts

    def evidence(self) -> None:
        """It keeps no record: past forecasts are replayed when they are wanted."""

    def state(self) -> dict[str, Any]:
        return {"fitted": documents.dump(self.fitted)}

    def restore(self, state: dict[str, Any]) -> None:
        self.fitted = documents.build(_Fitted, state["fitted"])

    def _fit(self, knowledge: Knowledge, issue: Issues, support: Floats) -> _Fitted:
        cut, per_day = int(issue.cut[0]), knowledge.per_day
        span = np.arange(max(cut - HISTORY_DAYS * per_day, knowledge.origin), cut)
        levels = level_of(knowledge.load(span, cut), support)
        usable, levels = span[levels >= 0], levels[levels >= 0]
        refit_cut = cut + min(int(REFIT_GROWTH * len(usable)), REFIT_DAYS * per_day)
        if len(usable) < LEAST_ROWS:
            return _Fitted(support, (), None, refit_cut)
        scaled = (levels - levels.mean()) / (levels.std() or 1)
        inputs = select_inputs(knowledge, usable, scaled).inputs[:MOST_INPUTS]
        past = self.routine.rehearsals(
            int(usable[min(7 * per_day, len(usable) // 4)]), issue.time[0]
        )
        past = past[-(MOST_ROWS // min(self.routine.steps, ROWS_PER_ISSUE)) :]
        targets = past.targets(ROWS_PER_ISSUE)
        outcomes = level_of(knowledge.load(targets, cut), support)
        kept = (outcomes >= 0) & (targets < past.stop[:, None])
        if kept.sum() < LEAST_ROWS // 2:
            return _Fitted(support, inputs, None, refit_cut)
        table = level_rows(knowledge, inputs, support, past, targets, cut).table
        weights = 0.5 ** ((cut - targets[kept]) / per_day / HALF_LIFE_DAYS)
        trees = self._train(table[kept], outcomes[kept], weights, len(support))
        return _Fitted(support, inputs, trees, refit_cut)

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
            "seed": self.routine.settings.seed % 2**31,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(table, outcomes, weight=weights)
        return lightgbm.train(settings, rows, TREES).model_to_string()

    def _forecast(self, knowledge: Knowledge, fitted: _Fitted, issue: Issues) -> SeriesForecast:
        series, support, cut = knowledge.series, fitted.support, int(issue.cut[0])
        rows = level_rows(knowledge, fitted.inputs, support, issue, issue.targets())
        late = cut - int(knowledge.edges(issue.cut)[0])
        freshness = 1 / (1 + late / knowledge.per_day / STALE_DAYS)
        probabilities = _probabilities(rows, fitted.trees)
        probabilities = freshness * probabilities + (1 - freshness) * rows.vote[0]
        disagreement = np.abs(probabilities - rows.vote[0]).sum(axis=1) / 2
        credibility = freshness * (1 - disagreement**2) / (1 + rows.unfamiliarity[0])
        notes = []
        if late:
            notes.append(f"The last {late} reading(s) are missing or unusable.")
        if fitted.trees is None:
            notes.append("Short history: the levels' probabilities are a vote of similar days.")
        floor, ceiling = self.routine.settings.bounds(bool(support[0] >= 0))
        bare = SeriesForecast(
            series.name,
            series.grid,
            series.unit,
            issue.time[0],
            cut,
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
