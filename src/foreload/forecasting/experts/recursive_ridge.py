"""Discounted ridge regressions for each hour of the day, renewed as readings arrive."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.table import RAW_WEIGHT
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.forecasting.numerics.packed_gram import pack, unpack
from foreload.forecasting.numerics.ridge import Levels, grouped_gram, solve_slots
from foreload.forecasting.numerics.robust import MAE_TO_VARIANCE, huber_weights

# Errors beyond this many mean errors are down-weighted, so one odd day cannot bend the model.
HUBER_LIMIT = 1.1
# Errors further ahead last for more days and so say less: each stage multiplies the penalties.
STAGE_PENALTY = 3.0
# Rows older than this many memories have too little weight to be worth their time.
MEMORIES_KEPT = 5
# The size of the baseline's terms among the inputs: smaller shrinks them more.
BASELINE_WEIGHT = 0.25
# A group's typical error starts from the overall one as if by so many days, and moves at this rate.
TYPICAL_PRIOR_DAYS, TYPICAL_RATE = 3, 0.02
# A short history is updated daily, and a day less often for every so many days that it has. An
# update is due this share of a day early, so that a clock change does not put it off.
DAYS_PER_DELAY, EARLY_DAYS = 60, 0.25


@dataclass
class AdaptiveLinear(Expert):
    """A ridge regression for each group (an hour of the day and a stage of the horizon).

    Args:
        memory: The weight that a row keeps from one day to the next.
        levels: The ridge penalties for a mean squared error of 1.
        baseline_terms: Learn the baseline's weather and calendar terms again too.
        update_days: Days between updates, which a long memory can afford to make many.
    """

    memory: float
    levels: Levels
    baseline_terms: bool = False
    update_days: float = 1.0

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        usable = training_rows(batch, days=2)
        self.learned_until_ = int(batch.latest.last_observed[0])
        age = (self.learned_until_ - batch.targets) / batch.per_day
        usable &= age <= age[usable].min() - MEMORIES_KEPT / np.log(self.memory)
        rows, groups = self._rows(batch, usable), self._groups(batch)[usable]
        days = batch.day_count(batch.targets[usable])
        # Rows of one day and group repeat each other, so together they count as one.
        self.row_weight_ = min(1.0, days * len(np.unique(groups)) / len(rows))
        weights = self.row_weight_ * self.memory ** age[usable]
        self.wait_ = batch.per_day * (
            min(self.update_days, 1 + days // DAYS_PER_DELAY) - EARLY_DAYS
        )
        # Rows that are not learned yet, their groups and their times.
        self.waiting_: list[np.ndarray] = [rows[:0].copy(), groups[:0].copy(), groups[:0].copy()]
        self.seen_ = self.learned_until_
        errors, count = rows[:, -1].astype(float), self._hours(batch) * self._stages(batch)
        for again in (True, False):
            sizes = np.abs(errors) * weights
            overall = sizes.sum() / weights.sum()
            totals = np.bincount(groups, sizes, count) + TYPICAL_PRIOR_DAYS * overall
            self.typical_ = totals / (np.bincount(groups, weights, count) + TYPICAL_PRIOR_DAYS)
            robust = huber_weights(errors, self.typical_[groups], HUBER_LIMIT)
            gram = grouped_gram(rows, weights * robust, groups, count)
            self._solve(batch, gram)
            if again:
                errors = self._errors(rows, groups)
        self.lengths_, self.factors_ = pack(gram)

    def predict(self, batch: ForecastBatch) -> Floats:
        past = batch.new_outcomes
        assert past is not None
        usable = ~np.isnan(past.outcomes)
        times = past.targets[usable]
        observed = self._rows(past, usable), self._groups(past)[usable], times
        start, columns = self.inputs(batch)
        rows, groups = np.stack(columns, axis=-1, dtype=np.float32), self._groups(batch)
        corrections = np.empty(batch.targets.shape)
        for issue, now in enumerate(batch.last_observed.tolist()):
            new = (times >= self.seen_) & (times < now)
            arrived = zip(self.waiting_, observed, strict=True)
            self.waiting_ = [np.concatenate([old, fresh[new]]) for old, fresh in arrived]
            self.seen_ = max(self.seen_, now)
            if now - self.learned_until_ >= self.wait_ and len(self.waiting_[0]):
                self._update(batch, now)
            corrections[issue] = (rows[issue] * self.coefficients_[groups[issue]]).sum(axis=1)
        return start + corrections

    def inputs(self, batch: ForecastBatch) -> tuple[Floats, list[Floats]]:
        """The forecast to correct and the columns to correct it by, each issues × leads."""
        features = batch.features
        columns = [*features.state.values(), *features.levels.values()]
        columns += [
            *features.effects.values(),
            *(RAW_WEIGHT * v for v in features.drivers.values()),
        ]
        columns += [RAW_WEIGHT * features.calendar[name] for name in ("day_effect", "working")]
        if self.baseline_terms:
            day = batch.clock.day(batch.targets)
            columns += list(BASELINE_WEIGHT * np.moveaxis(batch.baseline.day_terms[day], -1, 0))
            columns += list(BASELINE_WEIGHT * batch.weather_terms)
        return features.anchor, columns

    def _update(self, batch: ForecastBatch, now: int) -> None:
        rows, groups, times = self.waiting_
        self.waiting_ = [part[:0] for part in self.waiting_]
        per_day, count = batch.per_day, len(self.typical_)
        errors = self._errors(rows, groups)
        weights = self.row_weight_ * self.memory ** ((now - times) / per_day)
        weights *= huber_weights(errors, self.typical_[groups], HUBER_LIMIT)
        kept = self.memory ** ((now - self.learned_until_) / per_day)
        gram = grouped_gram(rows, weights, groups, count)
        gram += unpack(np.sqrt(kept) * self.lengths_.astype(float), self.factors_)
        self.lengths_, self.factors_ = pack(gram)
        rate = TYPICAL_RATE * self.row_weight_
        self.typical_ = (self.typical_ + rate * np.bincount(groups, np.abs(errors), count)) / (
            1 + rate * np.bincount(groups, minlength=count)
        )
        self.learned_until_ = now
        self._solve(batch, gram)

    def _solve(self, batch: ForecastBatch, grams: Floats) -> None:
        noise = MAE_TO_VARIANCE * float(np.mean(self.typical_**2)) + 1e-5
        solved = []
        for stage, gram in enumerate(np.split(grams, self._stages(batch))):
            factor = noise * STAGE_PENALTY**stage
            solved.append(solve_slots(gram, tuple((w, p * factor) for w, p in self.levels)))
        self.coefficients_ = np.concatenate(solved)

    def _errors(self, rows: Floats, groups: Ints) -> Floats:
        errors = rows[:, -1].astype(float)
        for own in row_blocks(*rows.shape):
            errors[own] -= np.einsum("rk,rk->r", rows[own, :-1], self.coefficients_[groups[own]])
        return errors

    def _rows(self, batch: ForecastBatch, usable: Bools) -> Floats:
        """The `usable` targets × [inputs, what the forecast to correct missed]."""
        start, columns = self.inputs(batch)
        rows = np.empty((np.count_nonzero(usable), len(columns) + 1), np.float32)
        ends = np.r_[0, np.cumsum(usable.sum(axis=1))]
        columns.append(batch.outcomes - start)
        for issues in row_blocks(len(usable), usable.shape[1] * len(columns)):
            block = np.stack([column[issues] for column in columns], axis=-1, dtype=np.float32)
            rows[ends[issues.start] :][: usable[issues].sum()] = block[usable[issues]]
        return rows

    def _hours(self, batch: ForecastBatch) -> int:
        return min(24, batch.per_day)

    def _stages(self, batch: ForecastBatch) -> int:
        return 1 + int(batch.schedule.stage(np.array(batch.schedule.steps)))

    def _groups(self, batch: ForecastBatch) -> Ints:
        clock, hours = batch.clock, self._hours(batch)
        stage = batch.schedule.stage(batch.targets - batch.issues.first[:, None])
        return stage * hours + clock.slot(batch.targets) * hours // clock.slots
