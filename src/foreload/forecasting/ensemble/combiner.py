"""Turns the experts' forecasts into distributions, issue by issue, learning from past errors."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.timing.instants import DAY
from foreload.forecasting.ensemble.calibration import PREDICTORS, Calibration, correction
from foreload.forecasting.ensemble.error_predictors import UncertaintyInputs, credibility
from foreload.forecasting.ensemble.intermittent.mixing import IntermittentQuantiles
from foreload.forecasting.ensemble.past_forecasts import KEPT_DAYS, PastForecasts
from foreload.forecasting.ensemble.weights import blend_weights
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.subsampling import evenly_kept
from foreload.forecasting.results.distribution import HIGH, LOW, MEDIAN

# The blend and the coverage check look this far back, at no more than so many rows.
RECENT_DAYS, RECENT_ROWS = 100, 12_000
# The error scale is learned again after this share of its evidence is new, and at least weekly.
RETUNE_SHARE, RETUNE_DAYS = 0.12, 7
KEPT_PATHS = 180

_PREDICTOR = {name: index for index, name in enumerate(PREDICTORS)}
_BAND = [LOW, MEDIAN, HIGH]


@dataclass(frozen=True, eq=False)
class Combined:
    """One issue's result, over its leads."""

    quantile_grid: Floats
    credibility: Floats
    weights: Floats  # Of each expert, averaged over the leads.
    calibration: Calibration
    error_paths: Floats | None


@dataclass(frozen=True, eq=False)
class _Settled:
    """The ledger's rows whose reading is known."""

    issue: Ints
    lead: Ints
    actual: Floats
    age_days: Floats
    rows_per_day: float


@dataclass
class Combiner:
    past_forecasts: PastForecasts | None = None
    calibration: Calibration | None = None
    tuned_at: int = 0
    error_paths: Floats | None = None
    intermittent: IntermittentQuantiles = field(default_factory=IntermittentQuantiles)

    def combine(
        self, batch: ForecastBatch, experts: Floats, voting: Bools, uncertainty: UncertaintyInputs
    ) -> list[Combined]:
        """Blend the `voting` ones of `experts` (issues × leads × experts, in the load's unit)."""
        shape = batch.targets.shape
        predictors = np.full((*shape, len(PREDICTORS)), np.nan, np.float32)
        for name, values in uncertainty.predictors.items():
            predictors[..., _PREDICTOR[name]] = values
        blank = [np.full((*shape, *extra), np.nan) for extra in ((), (), (3,), (3,))]
        block = PastForecasts(batch.issues.micros, batch.issues.first, experts, predictors, *blank)
        self.past_forecasts = past_forecasts = (
            block if self.past_forecasts is None else self.past_forecasts.extended(block)
        )
        offset = len(past_forecasts) - len(block)
        results = [
            self._issue(batch, i, offset + i, voting, uncertainty) for i in range(len(block))
        ]
        self.past_forecasts = past_forecasts[
            past_forecasts.oldest_kept(len(past_forecasts) - 1, batch.schedule.steps) :
        ]
        return results

    def _issue(
        self,
        batch: ForecastBatch,
        issue: int,
        row: int,
        voting: Bools,
        uncertainty: UncertaintyInputs,
    ) -> Combined:
        past_forecasts = self.past_forecasts
        assert past_forecasts is not None
        span = slice(0, int(batch.issues.stop[issue] - batch.issues.first[issue]))
        past = self._settled(batch, issue, row, RECENT_DAYS, RECENT_ROWS)
        values = past_forecasts.experts[row, span]
        voting = voting & np.isfinite(values).all(axis=0)
        weights = self._weights(batch, past, voting, len(values))
        values = np.where(voting, values, 0)
        blended = (weights * values).sum(axis=1)
        disagreement = np.abs(values - blended[:, None])[:, voting].mean(axis=1)

        predictors = past_forecasts.predictors[row, span]
        scatter = np.exp(predictors[:, _PREDICTOR["volatility"]].astype(float))
        anchor = batch.baseline.model.scale.inverse(batch.features.anchor[issue, span])
        predictors[:, _PREDICTOR["disagreement"]] = np.log(disagreement + 0.03 * scatter)
        predictors[:, _PREDICTOR["correction"]] = np.log1p(np.abs(blended - anchor) / scatter)
        usual_disagreement = 0.3 * float(scatter.mean())
        if len(past.actual):
            sizes = np.abs(past.actual - past_forecasts.blended[past.issue, past.lead])
            age = past.age_days - past.age_days.min()
            for name, days in (("recent_error", 10), ("latest_error", 1.2)):
                size = np.average(sizes, weights=np.exp(-age / days))
                predictors[:, _PREDICTOR[name]] = np.log(size + 0.05 * scatter.mean())
            earlier = past_forecasts.predictors[past.issue, past.lead, _PREDICTOR["disagreement"]]
            usual_disagreement = float(np.exp(earlier.astype(float)).mean())

        calibration = self._calibration(batch, issue, row, predictors)
        scale = calibration.scale(predictors)
        widening = np.hypot(
            uncertainty.widening[issue, span], uncertainty.weather_error[issue, span] / scale
        )
        spread = (scale * widening)[:, None] * calibration.shape
        band = past_forecasts.band[past.issue, past.lead]
        shift, factor = correction(
            past.actual, band, past.age_days, past.rows_per_day, _lasting(batch)
        )
        median = spread[:, MEDIAN, None]
        centre = blended + spread[:, MEDIAN] + shift * (spread[:, HIGH] - spread[:, LOW])
        quantile_grid = centre[:, None] + factor * calibration.allowance * (spread - median)
        quantile_grid = self.intermittent.refined(batch, issue, quantile_grid)
        past_forecasts.blended[row, span], past_forecasts.widening[row, span] = blended, widening
        past_forecasts.band[row, span] = blended[:, None] + spread[:, _BAND]
        past_forecasts.issued[row, span] = quantile_grid[:, _BAND]
        trust = credibility(
            uncertainty.familiarity[issue, span], disagreement, usual_disagreement, widening
        )
        return Combined(quantile_grid, trust, weights.mean(axis=0), calibration, self.error_paths)

    def _settled(
        self, batch: ForecastBatch, issue: int, row: int, days: float, most: int
    ) -> _Settled:
        past_forecasts, asof = self.past_forecasts, batch.asof
        assert past_forecasts is not None
        steps, cutoff = batch.schedule.steps, int(batch.issues.cutoff[issue])
        rows = np.arange(past_forecasts.oldest_kept(row, steps, days), row)
        targets = past_forecasts.first[rows, None] + np.arange(past_forecasts.blended.shape[1])
        actual = asof.load(targets, cutoff)
        which, lead = np.nonzero(~np.isnan(actual + past_forecasts.blended[rows]))
        if len(which) > most:
            thin = evenly_kept(len(which), most / len(which))
            which, lead = which[thin], lead[thin]
        age = (cutoff - targets[which, lead]) / asof.per_day
        days_seen = int(np.count_nonzero(np.bincount(age.astype(int))))
        return _Settled(rows[which], lead, actual[which, lead], age, len(age) / max(days_seen, 1))

    def _weights(self, batch: ForecastBatch, past: _Settled, voting: Bools, leads: int) -> Floats:
        """Leads × experts, learned apart for each stage of the horizon."""
        assert self.past_forecasts is not None
        if voting.sum() == 1:
            return np.tile(1.0 * voting, (leads, 1))
        errors = (
            self.past_forecasts.experts[past.issue, past.lead][:, voting] - past.actual[:, None]
        )
        # Where an expert gave nothing, it is taken to have done as badly as the worst.
        if np.isnan(errors).any():
            known = np.nan_to_num(errors)
            worst = np.take_along_axis(known, np.abs(known).argmax(axis=1)[:, None], axis=1)
            errors = np.where(np.isnan(errors), worst, errors)
        weights = np.zeros((leads, len(voting)))
        stage_of = batch.schedule.stage
        stages, past_stages = stage_of(np.arange(leads)), stage_of(past.lead)
        for stage in np.unique(stages):
            rows = past_stages == stage
            rows = rows if rows.any() else ~rows
            per_day = past.rows_per_day * rows.mean() if len(rows) else 1.0
            found = blend_weights(errors[rows], past.age_days[rows], per_day)
            weights[np.ix_(stages == stage, voting)] = found
        return weights

    def _calibration(
        self, batch: ForecastBatch, issue: int, row: int, predictors: Floats
    ) -> Calibration:
        past_forecasts, known = self.past_forecasts, self.calibration
        assert past_forecasts is not None
        elapsed = (past_forecasts.micros[row] - self.tuned_at) / DAY
        if known is not None and elapsed < np.clip(RETUNE_SHARE * known.days, 1, RETUNE_DAYS) - 0.1:
            return known
        past = self._settled(batch, issue, row, KEPT_DAYS, 3 * RECENT_ROWS)
        days = len(past.actual) / past.rows_per_day if len(past.actual) else 0.0
        if days < 2 or len(past.actual) < 5:
            self.calibration = Calibration.unseen(predictors)
        else:
            where = past.issue, past.lead
            errors = (past.actual - past_forecasts.blended[where]) / past_forecasts.widening[where]
            self.calibration = Calibration.fit(
                past_forecasts.predictors[where], errors, past.age_days, days, _lasting(batch)
            )
            rows = np.arange(max(past.issue[0], row - KEPT_PATHS), row)
            actual = batch.asof.load(past_forecasts[rows].targets, int(batch.issues.cutoff[issue]))
            scale = (
                self.calibration.scale(past_forecasts.predictors[rows])
                * past_forecasts.widening[rows]
            )
            self.error_paths = ((actual - past_forecasts.blended[rows]) / scale).astype(np.float32)
        self.tuned_at = int(past_forecasts.micros[row])
        return self.calibration


def _lasting(batch: ForecastBatch) -> float:
    """For about how many days a forecast's error persists."""
    return max(1.0, batch.schedule.steps / batch.asof.per_day)
