"""Chronos-2, a pretrained transformer, used as it comes."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import UnsuitableError
from foreload.forecasting.baseline.driver_terms import MAIN_DRIVERS
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch

MODEL, MODEL_VARIABLE = "amazon/chronos-2", "FORELOAD_CHRONOS_MODEL"
# Time grows with the context. The days are no more than a daily update has at hand.
CONTEXT_STEPS, CONTEXT_DAYS = 2048, 140
BATCH_ROWS = 32  # Of load and drivers together.


class Chronos2(Expert):
    """Gives the median from the recent load, the selected drivers and a flag for working days.

    The weights come from the folder that the environment names, never from a model file.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """There is nothing to learn, but a missing extra or model is best found out now."""
        training_rows(batch, days=2)
        _pipeline(_source())

    def predict(self, batch: ForecastBatch) -> Floats:
        pipeline, issues, clock = _pipeline(_source()), batch.issues, batch.clock
        context = min(CONTEXT_STEPS, CONTEXT_DAYS * batch.per_day)
        # The model is given days of equal length, or it would miss a clock change by an hour.
        start = clock.day(issues.cutoff) * clock.slots + clock.slot(issues.cutoff)
        leads = clock.day(batch.targets) * clock.slots + clock.slot(batch.targets) - start[:, None]
        leads = np.maximum(leads, 0) * batch.wanted
        lengths = leads.max(axis=1) + 1
        paths = np.zeros((len(issues), lengths.max()))
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            for chosen in np.split(alike, range(BATCH_ROWS, len(alike), BATCH_ROWS)):
                local = start[chosen, None] + np.arange(-context, length)
                tasks = _tasks(
                    batch.take(chosen), clock.at(*np.divmod(local, clock.slots)), context
                )
                medians, _ = pipeline.predict_quantiles(tasks, length, [0.5], batch_size=BATCH_ROWS)
                paths[chosen, :length] = [median[0, :, 0].float().numpy() for median in medians]
        return np.take_along_axis(paths, leads, axis=1)


def _tasks(batch: ForecastBatch, positions: Ints, context: int) -> list[dict[str, Any]]:
    ranks = range(len(batch.drivers))
    drivers = {f"driver{rank}": batch.driver(rank, positions)[0] for rank in ranks[:MAIN_DRIVERS]}
    drivers["working"] = batch.workday_weight(positions)
    load = batch.load(positions[:, :context])
    return [
        {
            "target": load[issue, begin:],
            "past_covariates": {name: own[issue, begin:context] for name, own in drivers.items()},
            "future_covariates": {name: own[issue, context:] for name, own in drivers.items()},
        }
        for issue, begin in enumerate(np.isnan(load).argmin(axis=1))
    ]


def _source() -> str:
    folder = os.environ.get(MODEL_VARIABLE)
    if folder and not Path(folder).is_dir():
        raise UnsuitableError(f"{MODEL_VARIABLE} names {folder}, which is not a folder")
    return folder or MODEL


@lru_cache(maxsize=1)
def _pipeline(source: str) -> Any:
    try:
        from chronos import Chronos2Pipeline
    except ImportError:
        raise UnsuitableError("it needs `pip install 'foreload[foundation]'`") from None
    try:
        return Chronos2Pipeline.from_pretrained(source)
    except (OSError, ValueError) as error:
        raise UnsuitableError(
            f"the model could not be loaded from {source}; set {MODEL_VARIABLE} to a folder "
            f"that holds a copy of {MODEL}"
        ) from error
