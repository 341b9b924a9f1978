"""Discounted ridge regressions for each hour of the day, renewed as readings arrive."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.ridge import Levels, grouped_gram, solve_slots
from foreload.forecasting.numerics.robust import huber_weights

# Errors beyond this many mean errors are down-weighted, so one odd day cannot bend the model.
HUBER_LIMIT = 1.1
# Errors further ahead last for more days and so teach less: each stage multiplies the penalties.
STAGE_CAUTION = 3.0


@dataclass
class AdaptiveLinear(Expert):
    """`memory` is the daily discount. With `structural`, the weather and calendar terms are
    learned again too. `levels` holds the penalties for a mean squared error of 1. New
    outcomes are taken in every `pace` days, which a long memory can afford to make slow."""

    memory: float
    levels: Levels
    structural: bool = False
    pace: float = 1.0

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        usable = training_rows(batch, days=2)
        self.edge_ = int(batch.latest.last_observed[0])
        age = (self.edge_ - batch.targets) / batch.asof.per_day
        usable &= age <= age[usable].min() - 5 / np.log(self.memory)
        rows, groups = self._rows(batch)[usable].astype(float), self._groups(batch)[usable]
        days = len(np.unique(batch.asof.clock.day(batch.targets[usable])))
        # Rows of one day and group repeat each other, so together they count as one.
        self.row_weight_ = min(1.0, days * len(np.unique(groups)) / len(rows))
        weights = self.row_weight_ * self.memory ** age[usable]
        self.wait_ = batch.asof.per_day * (min(self.pace, 1 + days // 60) - 0.25)
        self.waiting_ = [rows[:0], groups[:0], groups[:0]]  # Rows, their groups and their times.
        self.seen_ = self.edge_
        errors, count = rows[:, -1], self._hours(batch) * self._stages(batch)
        for _ in range(2):
            sizes = np.abs(errors) * weights
            overall = sizes.sum() / weights.sum()
            self.typical_ = (np.bincount(groups, sizes, count) + 3 * overall) / (
                np.bincount(groups, weights, count) + 3
            )
            robust = huber_weights(errors, self.typical_[groups], HUBER_LIMIT)
            self.gram_ = grouped_gram(rows, weights * robust, groups, count)
            self._solve(batch)
            errors = self._errors(rows, groups)

    def predict(self, batch: ForecastBatch) -> Floats:
        assert batch.new_outcomes is not None
        usable = ~np.isnan(batch.new_outcomes.outcomes)
        times = batch.new_outcomes.targets[usable]
        taught, taught_groups = (
            self._rows(batch.new_outcomes)[usable],
            self._groups(batch.new_outcomes)[usable],
        )
        start, columns = self.inputs(batch)
        rows, groups = np.stack(columns, axis=-1, dtype=np.float32), self._groups(batch)
        corrections = np.empty(batch.targets.shape)
        for issue, edge in enumerate(batch.last_observed.tolist()):
            new = (times >= self.seen_) & (times < edge)
            arrived = zip(self.waiting_, (taught, taught_groups, times), strict=True)
            self.waiting_ = [np.concatenate([old, fresh[new]]) for old, fresh in arrived]
            self.seen_ = max(self.seen_, edge)
            if edge - self.edge_ >= self.wait_ and len(self.waiting_[0]):
                self._absorb(batch, edge)
            corrections[issue] = (rows[issue] * self.coefficients_[groups[issue]]).sum(axis=1)
        return start + corrections

    def inputs(self, batch: ForecastBatch) -> tuple[Floats, list[Floats]]:
        """The forecast to correct and the columns to correct it by, each issues × leads."""
        features = batch.features
        columns = [*features.state.values(), *features.levels.values()]
        columns += [v * (1 if "weather" in n else 0.3) for n, v in features.weather.items()]
        columns += [0.3 * features.calendar[name] for name in ("day_effect", "working")]
        if self.structural:
            day = batch.asof.clock.day(batch.targets)
            columns += list(0.25 * np.moveaxis(batch.baseline.day_terms[day], -1, 0))
            columns += list(0.25 * batch.weather_terms)
        return features.anchor, columns

    def state(self) -> dict[str, Any]:
        """The symmetric Gram matrices are most of a model file, so only one half is kept."""
        rows, columns = np.triu_indices(self.gram_.shape[1])
        return (super().state() or {}) | {"gram_": self.gram_[:, rows, columns]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        size = self.coefficients_.shape[1] + 1
        rows, columns = np.triu_indices(size)
        self.gram_ = np.empty((len(self.coefficients_), size, size))
        self.gram_[:, rows, columns] = self.gram_[:, columns, rows] = state["gram_"]

    def _absorb(self, batch: ForecastBatch, edge: int) -> None:
        rows, groups, times = self.waiting_
        self.waiting_ = [part[:0] for part in self.waiting_]
        per_day, count = batch.asof.per_day, len(self.gram_)
        errors = self._errors(rows, groups)
        weights = self.row_weight_ * self.memory ** ((edge - times) / per_day)
        weights *= huber_weights(errors, self.typical_[groups], HUBER_LIMIT)
        kept = self.memory ** ((edge - self.edge_) / per_day)
        self.gram_ = kept * self.gram_ + grouped_gram(rows, weights, groups, count)
        rate = 0.02 * self.row_weight_
        self.typical_ = (self.typical_ + rate * np.bincount(groups, np.abs(errors), count)) / (
            1 + rate * np.bincount(groups, minlength=count)
        )
        self.edge_ = edge
        self._solve(batch)

    def _solve(self, batch: ForecastBatch) -> None:
        noise = 1.57 * float(np.mean(self.typical_**2)) + 1e-5
        solved = []
        for stage, gram in enumerate(np.split(self.gram_, self._stages(batch))):
            caution = noise * STAGE_CAUTION**stage
            solved.append(solve_slots(gram, tuple((w, p * caution) for w, p in self.levels)))
        self.coefficients_ = np.concatenate(solved)

    def _errors(self, rows: Floats, groups: Ints) -> Floats:
        return rows[:, -1] - np.einsum("rk,rk->r", rows[:, :-1], self.coefficients_[groups])

    def _rows(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × [inputs, what the forecast to correct missed]."""
        start, columns = self.inputs(batch)
        return np.stack([*columns, batch.outcomes - start], axis=-1, dtype=np.float32)

    def _hours(self, batch: ForecastBatch) -> int:
        return min(24, batch.asof.per_day)

    def _stages(self, batch: ForecastBatch) -> int:
        return 1 + int(batch.schedule.stage(np.array(batch.schedule.steps)))

    def _groups(self, batch: ForecastBatch) -> Ints:
        clock, hours = batch.asof.clock, self._hours(batch)
        stage = batch.schedule.stage(batch.targets - batch.issues.first[:, None])
        return stage * hours + clock.slot(batch.targets) * hours // clock.slots
