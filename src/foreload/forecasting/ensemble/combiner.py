"""Turns the experts' forecasts into distributions, issue by issue, learning from past errors."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.timing.instants import DAY
from foreload.forecasting.config.schedule import is_intraday
from foreload.forecasting.ensemble import recent_range
from foreload.forecasting.ensemble.calibration import (
    COLUMN,
    PREDICTORS,
    Calibration,
    correction,
    relevance_of,
)
from foreload.forecasting.ensemble.distribution_blend import (
    KEPT,
    MEMORY_DAYS,
    DistributionBlend,
    with_tails,
)
from foreload.forecasting.ensemble.error_predictors import UncertaintyInputs, credibility
from foreload.forecasting.ensemble.expert_set import ExpertForecasts
from foreload.forecasting.ensemble.fixed_times import fixed_values, on_fixed_values
from foreload.forecasting.ensemble.past_forecasts import KEPT_DAYS, PastForecasts
from foreload.forecasting.ensemble.weights import blend_weights
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.sampling import evenly_kept
from foreload.forecasting.results.distribution import HIGH, LOW, MEDIAN

# The blend and the coverage check look this far back: longer is steadier, and slower to adapt.
RECENT_DAYS = 100
# The most rows for those, for the error scale and for the tails. More cost time at every issue.
RECENT_ROWS, SCALE_ROWS, TAIL_ROWS = 12_000, 36_000, 4_000
INTRADAY_ROWS = 3_000  # Issues within the day repeat their targets, so fewer rows tell as much.
# The error scale is learned again once this share of its errors is new, daily to weekly...
RETUNE_SHARE, RETUNE_DAYS = 0.12, (1, 7)
SLACK_DAYS = 0.1  # ...even if the issue comes a little early, as after a clock change.
# With fewer errors than this, the prior scale serves better than a learned one.
LEAST_DAYS, LEAST_ROWS = 2, 5
# The memory, in days, of each predictor that is a mean of past errors.
ERROR_MEMORY_DAYS = {"recent_error": 10, "latest_error": 1.2}
# Shares of the load's scatter. Two floors keep logarithms finite, and the third is the experts'
# usual disagreement until some has been seen.
ERROR_FLOOR, DISAGREEMENT_FLOOR, PRIOR_DISAGREEMENT = 0.05, 0.03, 0.3
# Past error paths kept for drawing sample paths: more give variety, and swell the model file.
KEPT_PATHS = 180

_BAND = [LOW, MEDIAN, HIGH]
_MOST_HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class Combined:
    """One issue's result, over its leads."""

    quantile_grid: Floats
    credibility: Floats
    weights: Floats  # Of each expert, averaged over the leads.
    shares: Floats  # The same of the distributions, the calibrated blend first.
    calibration: Calibration
    error_paths: Floats | None
    error_keys: Ints | None


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """The cells (`row`, `lead`) of the past forecasts whose reading is known."""

    row: Ints
    lead: Ints
    actual: Floats
    age_days: Floats
    rows_per_day: float
    relevance: Floats


@dataclass
class Combiner:
    """Blends the experts and calibrates the blend. `past` holds the forecasts it learns from."""

    past: PastForecasts = field(default_factory=PastForecasts.empty)
    calibration: Calibration | None = None
    calibrated_at: int = 0  # An issue time in microseconds.
    error_paths: Floats | None = None
    error_keys: Ints | None = None
    tail_shares: Floats | None = None  # As `recent_range.learned_shares` gives them.
    distribution_blend: DistributionBlend | None = None

    def combine(
        self, batch: ForecastBatch, experts: ExpertForecasts, uncertainty: UncertaintyInputs
    ) -> list[Combined]:
        """Blend the voting ones of `experts`."""
        shape, issues = batch.targets.shape, batch.issues
        predictors = np.full((*shape, len(PREDICTORS)), np.nan, np.float32)
        for name, values in uncertainty.predictors.items():
            predictors[..., COLUMN[name]] = values
        sources = experts.grids.shape[2] and experts.grids.shape[2] + 1
        extras = (), (), (3,), (3,), (sources * len(KEPT),)
        blank = [np.full((*shape, *extra), np.nan) for extra in extras]
        blank.append(np.full(len(issues), np.nan))
        block = PastForecasts(
            issues.micros, issues.first, experts.points.copy(), predictors, *blank
        )
        self.past = self.past.extended(block)
        rows = range(len(self.past) - len(block), len(self.past))
        results = [self._issue(batch, i, row, experts, uncertainty) for i, row in enumerate(rows)]
        self.past = self.past[self.past.oldest_kept(rows[-1], batch.schedule.steps) :]
        return results

    def _issue(
        self,
        batch: ForecastBatch,
        issue: int,
        row: int,
        experts: ExpertForecasts,
        inputs: UncertaintyInputs,
    ) -> Combined:
        """Forecast one `issue` of the batch, and fill in its `row` of the past forecasts."""
        past, span = self.past, slice(int(batch.issues.stop[issue] - batch.issues.first[issue]))
        most = INTRADAY_ROWS if is_intraday(batch.schedule.settings) else RECENT_ROWS
        seen = self._outcomes(batch, issue, row, RECENT_DAYS, most)
        values = past.experts[row, span]
        voting = experts.voting & np.isfinite(values).all(axis=0)
        weights = self._weights(batch, seen, voting, len(values))
        values = np.where(voting, values, 0)
        blended = (weights * values).sum(axis=1)
        disagreement = np.abs(values - blended[:, None])[:, voting].mean(axis=1)

        predictors = past.predictors[row, span]
        scatter = np.exp(predictors[:, COLUMN["volatility"]].astype(float))
        anchor = batch.baseline.model.scale.inverse(batch.features.anchor[issue, span])
        predictors[:, COLUMN["disagreement"]] = np.log(disagreement + DISAGREEMENT_FLOOR * scatter)
        predictors[:, COLUMN["correction"]] = np.log1p(np.abs(blended - anchor) / scatter)
        usual_disagreement = PRIOR_DISAGREEMENT * float(scatter.mean())
        if len(seen.actual):
            sizes = np.abs(seen.actual - past.blended[seen.row, seen.lead])
            age = seen.age_days - seen.age_days.min()
            for name, days in ERROR_MEMORY_DAYS.items():
                size = np.average(sizes, weights=seen.relevance * np.exp(-age / days))
                predictors[:, COLUMN[name]] = np.log(size + ERROR_FLOOR * scatter.mean())
            earlier = past.predictors[seen.row, seen.lead, COLUMN["disagreement"]]
            usual_disagreement = float(np.average(np.exp(earlier), weights=seen.relevance))

        calibration = self._calibration(batch, issue, row, predictors)
        scale = calibration.scale(predictors)
        widening = np.hypot(inputs.widening[issue, span], inputs.weather_error[issue, span] / scale)
        spread = calibration.errors(predictors, widening)
        band, lasting = past.band[seen.row, seen.lead], _lasting(batch)
        shift, factor = correction(
            seen.actual, band, seen.age_days, seen.rows_per_day, lasting, seen.relevance
        )
        move = spread[:, MEDIAN] + shift * (spread[:, HIGH] - spread[:, LOW])
        centre, apart = blended + calibration.belief * move, spread - spread[:, MEDIAN, None]
        quantile_grid = centre[:, None] + factor * calibration.allowance * apart
        grids = quantile_grid, blended[:, None] + spread
        quantile_grid, unchecked = self._shortened(batch, issue, *grids)
        quantile_grid, shares = self._with_distributions(
            batch, issue, row, experts, quantile_grid, widening
        )
        cutoff, targets = int(batch.issues.cutoff[issue]), batch.targets[issue, span]
        fixed, misses = fixed_values(batch.asof, cutoff, targets, blended)
        quantile_grid = on_fixed_values(quantile_grid, fixed, misses)
        band = on_fixed_values(unchecked, fixed, 0)[:, _BAND]
        past.blended[row, span], past.widening[row, span] = blended, widening
        past.band[row, span] = band
        past.issued[row, span] = quantile_grid[:, _BAND]
        familiarity = inputs.familiarity[issue, span]
        trust = credibility(familiarity, disagreement, usual_disagreement, widening)
        past.round(row)
        paths = self.error_paths, self.error_keys
        return Combined(quantile_grid, trust, weights.mean(axis=0), shares, calibration, *paths)

    def _shortened(self, batch: ForecastBatch, issue: int, *grids: Floats) -> tuple[Floats, ...]:
        """The quantiles, fitted to the load's recent range."""
        if self.tail_shares is None:
            return grids
        cutoff, targets = batch.issues.cutoff[issue], batch.targets[issue, : len(grids[0])]
        [extremes] = recent_range.recent_extremes(batch.asof, cutoff[None], targets[None])
        return tuple(recent_range.shortened(grid, extremes, self.tail_shares) for grid in grids)

    def _with_distributions(
        self,
        batch: ForecastBatch,
        issue: int,
        row: int,
        experts: ExpertForecasts,
        calibrated: Floats,
        widening: Floats,
    ) -> tuple[Floats, Floats]:
        """The `calibrated` quantiles averaged with the experts' own, and each source's share."""
        leads, voting = len(calibrated), np.r_[True, experts.voting_grids]
        if len(voting) == 1:
            return calibrated, np.ones(1)
        grids = with_tails(np.hstack([calibrated[:, None], experts.grids[issue, :leads]]))
        grids = np.clip(grids, *batch.schedule.settings.bounds(batch.baseline.model.never_negative))
        self.past.distributions[row, :leads] = grids[..., KEPT].reshape(leads, -1)
        if voting.sum() == 1:
            return calibrated, 1.0 * voting
        stages = batch.schedule.lead_band(np.arange(leads))
        if self.distribution_blend is None or self.calibrated_at == self.past.micros[row]:
            seen = self._outcomes(batch, issue, row, 3 * MEMORY_DAYS, RECENT_ROWS)
            past = self.past.distributions[seen.row, seen.lead].reshape(-1, len(voting), len(KEPT))
            rows, past_stages = ~np.isnan(past[:, 0, 0]), batch.schedule.lead_band(seen.lead)
            days = (
                seen.relevance * np.exp(-seen.age_days / MEMORY_DAYS) / max(seen.rows_per_day, 1e-9)
            )
            # A band has fewer rows than its stage, but has seen as many days.
            whole = batch.schedule.stage(seen.lead)
            days *= np.bincount(whole)[whole] / np.bincount(past_stages)[past_stages]
            count = int(batch.schedule.lead_band(np.array(batch.schedule.steps))) + 1
            self.distribution_blend = DistributionBlend.fit(
                past[rows], seen.actual[rows], days[rows], past_stages[rows], count, voting
            )
        shares = self.distribution_blend.shares_at(stages, grids, widening)
        return self.distribution_blend.blended(stages, grids, shares), shares.mean(axis=0)

    def _outcomes(
        self, batch: ForecastBatch, issue: int, row: int, days: float, most: int
    ) -> _Outcomes:
        """At `most` so many, from the last `days`, as the `issue` knew them."""
        past, cutoff = self.past, int(batch.issues.cutoff[issue])
        rows = np.arange(past.oldest_kept(row, batch.schedule.steps, days), row)
        targets = past.first[rows, None] + np.arange(past.blended.shape[1])
        actual = batch.asof.load(targets, cutoff)
        # A time with a fixed value has no width, and says nothing of the errors at other times.
        has_width = past.band[rows, :, 0] < past.band[rows, :, 2]
        which, lead = np.nonzero(has_width & ~np.isnan(actual + past.blended[rows]))
        if len(which) > most:
            thin = evenly_kept(len(which), most / len(which))
            which, lead = which[thin], lead[thin]
        age = (cutoff - targets[which, lead]) / batch.asof.per_day
        days_seen = int(np.count_nonzero(np.bincount(age.astype(int))))
        rows, actual = rows[which], actual[which, lead]
        relevance = relevance_of(actual - past.blended[rows, lead], age)
        return _Outcomes(rows, lead, actual, age, len(age) / max(days_seen, 1), relevance)

    def _weights(self, batch: ForecastBatch, seen: _Outcomes, voting: Bools, leads: int) -> Floats:
        """Leads × experts, learned apart for each stage of the horizon."""
        if voting.sum() == 1:
            return np.tile(1.0 * voting, (leads, 1))
        errors = self.past.experts[seen.row, seen.lead][:, voting] - seen.actual[:, None]
        # Where an expert gave nothing, it is taken to have done as badly as the worst.
        if np.isnan(errors).any():
            known = np.nan_to_num(errors)
            worst = np.take_along_axis(known, np.abs(known).argmax(axis=1)[:, None], axis=1)
            errors = np.where(np.isnan(errors), worst, errors)
        weights = np.zeros((leads, len(voting)))
        stages, past_stages = map(batch.schedule.stage, (np.arange(leads), seen.lead))
        for stage in np.unique(stages):
            rows = past_stages == stage
            rows = rows if rows.any() else ~rows
            per_day = seen.rows_per_day * rows.mean() if len(rows) else 1.0
            found = blend_weights(errors[rows], seen.age_days[rows], per_day, seen.relevance[rows])
            weights[np.ix_(stages == stage, voting)] = found
        return weights

    def _calibration(
        self, batch: ForecastBatch, issue: int, row: int, predictors: Floats
    ) -> Calibration:
        """The error scale and shape, learned again if that is due."""
        past, current = self.past, self.calibration
        elapsed = (past.micros[row] - self.calibrated_at) / DAY
        if current and elapsed < np.clip(RETUNE_SHARE * current.days, *RETUNE_DAYS) - SLACK_DAYS:
            return current
        self.calibrated_at = int(past.micros[row])
        seen = self._outcomes(batch, issue, row, KEPT_DAYS, SCALE_ROWS)
        days = len(seen.actual) / seen.rows_per_day if len(seen.actual) else 0.0
        if days < LEAST_DAYS or len(seen.actual) < LEAST_ROWS:
            self.calibration = Calibration.unseen(predictors)
            return self.calibration
        cells = seen.row, seen.lead
        errors = (seen.actual - past.blended[cells]) / past.widening[cells]
        self.calibration = Calibration.fit(
            past.predictors[cells], errors, seen.age_days, days, _lasting(batch), seen.relevance
        )
        self.tail_shares = self._tail_shares(batch, issue, row, self.calibration)
        latest = past[max(seen.row[0], row - KEPT_PATHS) : row]
        actual = batch.asof.load(latest.targets, int(batch.issues.cutoff[issue]))
        scale = self.calibration.scale(latest.predictors) * latest.widening
        paths = np.clip((actual - latest.blended) / scale, -_MOST_HALF, _MOST_HALF)
        self.error_paths = paths.astype(np.float16)  # Only their ranks are used.
        self.error_keys = batch.schedule.grid.times(latest.first).asi8
        return self.calibration

    def _tail_shares(
        self, batch: ForecastBatch, issue: int, row: int, calibration: Calibration
    ) -> Floats | None:
        """How much of its tails past the recent range `calibration` would have needed."""
        past, seen = self.past, self._outcomes(batch, issue, row, RECENT_DAYS, TAIL_ROWS)
        if not len(seen.actual):
            return None
        cells = seen.row, seen.lead
        errors = calibration.errors(past.predictors[cells], past.widening[cells])
        quantile_grid = past.blended[cells][:, None] + errors
        rows, of_cell = np.unique(seen.row, return_inverse=True)
        cutoffs = past.first[rows] - (batch.issues.first[issue] - batch.issues.cutoff[issue])
        extremes = recent_range.recent_extremes(batch.asof, cutoffs, past[rows].targets)
        days = len(seen.actual) / seen.rows_per_day
        return recent_range.learned_shares(
            quantile_grid, extremes[of_cell, seen.lead], seen.actual, days
        )


def _lasting(batch: ForecastBatch) -> float:
    """For about how many days a forecast's error persists."""
    return max(1.0, batch.schedule.steps / batch.asof.per_day)
