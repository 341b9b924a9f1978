"""A NARX whose size, depth and delays are chosen on held-out recent days."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.experts.narx import DirectNarx
from foreload.forecasting.features.batch import ForecastBatch

# The latest days are held out: more judge the trials more surely, and leave less to train on.
LEAST_DAYS, HELD_OUT_SHARE, MOST_HELD_OUT_DAYS = 56, 0.25, 120
# The lags that reach whole days back.
DAILY_LAGS = {"day_1", "day_2", "day_3", "week_ago", "day_before"}
DAILY_LAGS |= {"day_1_nearby", "day_1_weekly", "day_1_surprise"}
SHAPES = ((4,), (14,), (8, 4), (8, 4, 4))
# A change must remove this share of the held-out error; less is mostly the luck of the start.
LEAST_GAIN = 0.005
TRIAL: dict[str, Any] = {"restarts": 2, "most_rows": 5000}
FINAL: dict[str, Any] = {"restarts": 5, "iterations": 25}


@dataclass
class TunedNarx(Expert):
    """Tries other delays and then other shapes, keeping each change that helps.

    After `fit`, `chosen_` holds the settings and `trials_` each trial's held-out mean error.
    """

    fits: int = 8  # The budget of trials, the default network's included.

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, LEAST_DAYS)
        early, late = _split(batch)
        seed, default = int(rng.integers(2**31)), DirectNarx()
        self.chosen_: dict[str, Any] = {"hidden": default.hidden, "feedback": default.feedback}
        self.trials_: list[dict[str, Any]] = []
        least = np.inf
        for change in _changes(batch, default)[: self.fits]:
            settings = self.chosen_ | change
            trial = DirectNarx(**settings, **TRIAL)
            trial.fit(early, np.random.default_rng(seed))
            error = float(np.nanmean(np.abs(trial.predict(late) - late.outcomes)))
            self.trials_.append(settings | {"error": error})
            if error < (1 - LEAST_GAIN) * least:
                self.chosen_, least = settings, error
        final = self._untrained()
        final.fit(batch, rng)
        self.learned_ = final.state()

    def predict(self, batch: ForecastBatch) -> Floats:
        narx = self._untrained()
        narx.restore(self.learned_ or {})
        return narx.predict(batch)

    def _untrained(self) -> DirectNarx:
        settings: dict[str, Any] = {name: tuple(value) for name, value in self.chosen_.items()}
        return DirectNarx(**settings, **FINAL)


def _changes(batch: ForecastBatch, default: DirectNarx) -> list[dict[str, Any]]:
    """Nothing; the earlier days added; every delay; only the days; then each other shape."""
    every = tuple(batch.features.state)
    days = tuple(name for name in every if name in DAILY_LAGS)
    delays = (tuple(dict.fromkeys([*default.feedback, *days])), every, days)
    return [{}, *({"feedback": own} for own in delays), *({"hidden": own} for own in SHAPES)]


def _split(batch: ForecastBatch) -> tuple[ForecastBatch, ForecastBatch]:
    """The issues before and after a cutoff; the early ones learn nothing from beyond it."""
    known = ~np.isnan(batch.outcomes).all(axis=1)
    cutoffs = batch.cutoffs[known]
    cutoff = int(cutoffs[-max(1, int(HELD_OUT_SHARE * len(cutoffs)))])
    cutoff = max(cutoff, int(cutoffs[-1]) - MOST_HELD_OUT_DAYS * batch.per_day)
    late = batch.cutoffs >= cutoff
    return replace(batch.take(~late), outcomes_as_of=cutoff), batch.take(late)
