"""The expert interface."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.subsampling import evenly_kept


class Expert(ABC):
    """A view goes in, and issues × leads of scaled load come out.

    The constructor only stores settings. What is learned goes into attributes that end in `_` and
    hold plain values, arrays or text: they are the expert's state in a model file. Validation,
    blending and calibration happen outside.
    """

    @abstractmethod
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """Learn afresh from `batch.outcomes`, or raise `UnsuitableError` with the reason."""

    @abstractmethod
    def predict(self, batch: ForecastBatch) -> Floats:
        """Forecast `batch.targets`. An expert that adapts takes in `batch.new_outcomes` as it
        goes."""

    def state(self) -> dict[str, Any] | None:
        """What was learned, or None if it is not plain data and must be learned again."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def training_rows(batch: ForecastBatch, days: int, most: int | None = None) -> Bools:
    """The rows that have an outcome, provided that they span `days`; thinned to `most`.

    Thinning spares the recent rows, which are most like the coming ones.
    """
    usable = ~np.isnan(batch.outcomes)
    seen = len(np.unique(batch.asof.clock.day(batch.targets[usable])))
    if seen < days or usable.sum() < 2 * days:
        taught = max(days, 2 * days // batch.asof.per_day)
        run_in = (
            min(7, taught // 7) + 1
        )  # The first readings are only inputs: see `training_batch`.
        raise UnsuitableError(f"it needs about {taught + run_in} days of readings")
    if most is not None and usable.sum() > most:
        index = np.flatnonzero(usable)
        density = np.linspace(0.5, 1.5, len(index))
        usable.flat[index] = evenly_kept(len(index), density * most / len(index))
    return usable
