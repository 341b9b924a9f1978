"""Turns the experts' forecasts into distributions, issue by issue, learning from past errors."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.blend import blend_weights
from foreload.forecasting.bursts.mixing import Bursts
from foreload.forecasting.calibration import CUES, Calibration, correction
from foreload.forecasting.cues import Doubts, credibility
from foreload.forecasting.distribution import HIGH, LOW, MEDIAN
from foreload.forecasting.ledger import KEPT_DAYS, MICROS_PER_DAY, Ledger
from foreload.forecasting.thinning import evenly_kept
from foreload.forecasting.view import View

# The blend and the coverage check look this far back, at no more than so many rows.
RECENT_DAYS, RECENT_ROWS = 100, 12_000
# The error scale is learned again after this share of its evidence is new, and at least weekly.
RETUNE_SHARE, RETUNE_DAYS = 0.12, 7
KEPT_PATHS = 180

_CUE = {name: index for index, name in enumerate(CUES)}
_BAND = [LOW, MEDIAN, HIGH]


@dataclass(frozen=True, eq=False)
class Combined:
    """One issue's result, over its leads."""

    knots: Floats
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
    ledger: Ledger | None = None
    calibration: Calibration | None = None
    tuned_at: int = 0
    error_paths: Floats | None = None
    bursts: Bursts = field(default_factory=Bursts)

    def combine(self, view: View, experts: Floats, voting: Bools, doubts: Doubts) -> list[Combined]:
        """Blend the `voting` ones of `experts` (issues × leads × experts, in the load's unit)."""
        shape = view.targets.shape
        cues = np.full((*shape, len(CUES)), np.nan, np.float32)
        for name, values in doubts.cues.items():
            cues[..., _CUE[name]] = values
        blank = [np.full((*shape, *extra), np.nan) for extra in ((), (), (3,), (3,))]
        block = Ledger(view.issues.micros, view.issues.first, experts, cues, *blank)
        self.ledger = ledger = block if self.ledger is None else self.ledger.extended(block)
        offset = len(ledger) - len(block)
        results = [self._issue(view, i, offset + i, voting, doubts) for i in range(len(block))]
        self.ledger = ledger[ledger.oldest_kept(len(ledger) - 1, view.routine.steps) :]
        return results

    def _issue(self, view: View, issue: int, row: int, voting: Bools, doubts: Doubts) -> Combined:
        ledger = self.ledger
        assert ledger is not None
        span = slice(0, int(view.issues.stop[issue] - view.issues.first[issue]))
        past = self._settled(view, issue, row, RECENT_DAYS, RECENT_ROWS)
        values = ledger.experts[row, span]
        voting = voting & np.isfinite(values).all(axis=0)
        weights = self._weights(view, past, voting, len(values))
        values = np.where(voting, values, 0)
        blended = (weights * values).sum(axis=1)
        disagreement = np.abs(values - blended[:, None])[:, voting].mean(axis=1)

        cues = ledger.cues[row, span]
        scatter = np.exp(cues[:, _CUE["volatility"]].astype(float))
        anchor = view.baseline.structure.scale.inverse(view.features.anchor[issue, span])
        cues[:, _CUE["disagreement"]] = np.log(disagreement + 0.03 * scatter)
        cues[:, _CUE["correction"]] = np.log1p(np.abs(blended - anchor) / scatter)
        usual_disagreement = 0.3 * float(scatter.mean())
        if len(past.actual):
            sizes = np.abs(past.actual - ledger.blended[past.issue, past.lead])
            age = past.age_days - past.age_days.min()
            for name, days in (("recent_error", 10), ("latest_error", 1.2)):
                size = np.average(sizes, weights=np.exp(-age / days))
                cues[:, _CUE[name]] = np.log(size + 0.05 * scatter.mean())
            earlier = ledger.cues[past.issue, past.lead, _CUE["disagreement"]]
            usual_disagreement = float(np.exp(earlier.astype(float)).mean())

        calibration = self._calibration(view, issue, row, cues)
        scale = calibration.scale(cues)
        widening = np.hypot(doubts.widening[issue, span], doubts.weather_error[issue, span] / scale)
        spread = (scale * widening)[:, None] * calibration.shape
        band = ledger.band[past.issue, past.lead]
        shift, factor = correction(
            past.actual, band, past.age_days, past.rows_per_day, _lasting(view)
        )
        median = spread[:, MEDIAN, None]
        centre = blended + spread[:, MEDIAN] + shift * (spread[:, HIGH] - spread[:, LOW])
        knots = centre[:, None] + factor * calibration.allowance * (spread - median)
        knots = self.bursts.refined(view, issue, knots)
        ledger.blended[row, span], ledger.widening[row, span] = blended, widening
        ledger.band[row, span] = blended[:, None] + spread[:, _BAND]
        ledger.issued[row, span] = knots[:, _BAND]
        trust = credibility(
            doubts.familiarity[issue, span], disagreement, usual_disagreement, widening
        )
        return Combined(knots, trust, weights.mean(axis=0), calibration, self.error_paths)

    def _settled(self, view: View, issue: int, row: int, days: float, most: int) -> _Settled:
        ledger, knowledge = self.ledger, view.knowledge
        assert ledger is not None
        steps, cut = view.routine.steps, int(view.issues.cut[issue])
        rows = np.arange(ledger.oldest_kept(row, steps, days), row)
        targets = ledger.first[rows, None] + np.arange(ledger.blended.shape[1])
        actual = knowledge.load(targets, cut)
        which, lead = np.nonzero(~np.isnan(actual + ledger.blended[rows]))
        if len(which) > most:
            thin = evenly_kept(len(which), most / len(which))
            which, lead = which[thin], lead[thin]
        age = (cut - targets[which, lead]) / knowledge.per_day
        days_seen = int(np.count_nonzero(np.bincount(age.astype(int))))
        return _Settled(rows[which], lead, actual[which, lead], age, len(age) / max(days_seen, 1))

    def _weights(self, view: View, past: _Settled, voting: Bools, leads: int) -> Floats:
        """Leads × experts, learned apart for each stage of the horizon."""
        assert self.ledger is not None
        if voting.sum() == 1:
            return np.tile(1.0 * voting, (leads, 1))
        errors = self.ledger.experts[past.issue, past.lead][:, voting] - past.actual[:, None]
        # Where an expert gave nothing, it is taken to have done as badly as the worst.
        if np.isnan(errors).any():
            known = np.nan_to_num(errors)
            worst = np.take_along_axis(known, np.abs(known).argmax(axis=1)[:, None], axis=1)
            errors = np.where(np.isnan(errors), worst, errors)
        weights = np.zeros((leads, len(voting)))
        stage_of = view.routine.stage
        stages, past_stages = stage_of(np.arange(leads)), stage_of(past.lead)
        for stage in np.unique(stages):
            rows = past_stages == stage
            rows = rows if rows.any() else ~rows
            per_day = past.rows_per_day * rows.mean() if len(rows) else 1.0
            found = blend_weights(errors[rows], past.age_days[rows], per_day)
            weights[np.ix_(stages == stage, voting)] = found
        return weights

    def _calibration(self, view: View, issue: int, row: int, cues: Floats) -> Calibration:
        ledger, known = self.ledger, self.calibration
        assert ledger is not None
        elapsed = (ledger.micros[row] - self.tuned_at) / MICROS_PER_DAY
        if known is not None and elapsed < np.clip(RETUNE_SHARE * known.days, 1, RETUNE_DAYS) - 0.1:
            return known
        past = self._settled(view, issue, row, KEPT_DAYS, 3 * RECENT_ROWS)
        days = len(past.actual) / past.rows_per_day if len(past.actual) else 0.0
        if days < 2 or len(past.actual) < 5:
            self.calibration = Calibration.unseen(cues)
        else:
            where = past.issue, past.lead
            errors = (past.actual - ledger.blended[where]) / ledger.widening[where]
            self.calibration = Calibration.fit(
                ledger.cues[where], errors, past.age_days, days, _lasting(view)
            )
            rows = np.arange(max(past.issue[0], row - KEPT_PATHS), row)
            actual = view.knowledge.load(ledger[rows].targets, int(view.issues.cut[issue]))
            scale = self.calibration.scale(ledger.cues[rows]) * ledger.widening[rows]
            self.error_paths = ((actual - ledger.blended[rows]) / scale).astype(np.float32)
        self.tuned_at = int(ledger.micros[row])
        return self.calibration


def _lasting(view: View) -> float:
    """For about how many days a forecast's error persists."""
    return max(1.0, view.routine.steps / view.knowledge.per_day)
