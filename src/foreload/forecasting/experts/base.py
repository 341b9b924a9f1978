"""The expert interface."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import LAG_ONLY_DAYS, LAG_ONLY_PARTS
from foreload.forecasting.numerics.sampling import evenly_kept
from foreload.forecasting.results.distribution import GRID_LEVELS, MEDIAN

# How densely the oldest and the newest rows are kept: steeper forgets the far past sooner.
THINNING_DENSITY = (0.5, 1.5)
# The days of outcomes that most experts need: fewer leave a weekday with too few examples.
LEAST_DAYS = 21


class Expert(ABC):
    """One forecasting model of the blend. Subclass it to add your own.

    The constructor only stores settings. What is learned goes into attributes that end in `_` and
    hold plain values, arrays or text: they are the expert's state in a model file. Validation,
    blending and calibration happen outside.

    Examples:
        ```python
        class Shifted(Expert):
            def fit(self, batch, rng):
                self.shift_ = float(np.nanmedian(batch.outcomes - batch.expected))

            def predict(self, batch):
                return batch.expected + self.shift_


        foreload.Forecaster(regressors={"shifted": Shifted()})
        ```
    """

    @abstractmethod
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        """Learn afresh, or raise `UnsuitableError` with the reason.

        Args:
            batch: Past issues. Its `outcomes` are NaN where there is nothing to learn from.
            rng: The source of every random choice, so that a seed repeats the result.
        """

    @abstractmethod
    def predict(self, batch: ForecastBatch) -> Floats:
        """Forecast `batch.targets`. An expert that adapts also learns from `batch.new_outcomes`.

        Returns:
            Issues × leads, on the scale of `batch.outcomes`.
        """

    def state(self) -> dict[str, Any] | None:
        """What was learned, or None if it is not plain data and must be learned again."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` returned."""
        vars(self).update(state)


class DistributionExpert(Expert):
    """An expert that forecasts quantiles. Implement `fit` and `quantile_grid`.

    Its quantiles are averaged with the other experts' calibrated ones, by recent pinball loss.

    Examples:
        ```python
        class UsualErrors(DistributionExpert):
            def fit(self, batch, rng):
                self.errors_ = np.nanquantile(batch.outcomes - batch.expected, self.levels)

            def quantile_grid(self, batch):
                scaled = batch.expected[..., None] + self.errors_
                return batch.baseline.model.scale.inverse(scaled)
        ```
    """

    levels = GRID_LEVELS

    @abstractmethod
    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        """Forecast `batch.targets`.

        Returns:
            Issues × leads × `levels`, in the load's unit. NaN stands for a row or for outer levels
            that it cannot tell; the other experts fill them in.
        """

    def predict(self, batch: ForecastBatch) -> Floats:
        """The median."""
        return batch.baseline.model.scale.forward(self.quantile_grid(batch)[..., MEDIAN])


def training_rows(batch: ForecastBatch, days: int, most: int | None = None) -> Bools:
    """The rows that have an outcome, provided that they span `days`; thinned to `most`.

    Thinning spares the recent rows, which are most like the coming ones.
    """
    usable = ~np.isnan(batch.outcomes)
    seen = batch.day_count(batch.targets[usable])
    if seen < days or usable.sum() < 2 * days:
        trained = max(days, 2 * days // batch.per_day)
        lags = min(LAG_ONLY_DAYS, trained // (LAG_ONLY_PARTS - 1)) + 1
        message = f"it needs about {trained + lags} days of readings"
        raise UnsuitableError(message, code="needs-more-days", days=trained + lags)
    if most is not None and usable.sum() > most:
        index = np.flatnonzero(usable)
        density = np.linspace(*THINNING_DENSITY, len(index))
        usable.flat[index] = evenly_kept(len(index), density * most / len(index))
    return usable
