"""The scale on which experts work: logarithmic where that suits the load, and standardised."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.data.repairs import Change

# Logs are taken when nearly all readings exceed this share of the median.
LOG_FLOOR = 0.25


@dataclass(frozen=True)
class Scale:
    """Below `knee` the logarithm goes on as its tangent, so an outage stays finite."""

    knee: float | None
    centre: float
    spread: float
    change: Change = Change()  # The steps that the load has taken since this was learned.

    @classmethod
    def of(cls, load: Floats, logarithmic: bool = True) -> "Scale":
        present = load[~np.isnan(load)]
        low, middle = np.quantile(present, [0.005, 0.5])
        knee = float(low) / 2 if logarithmic and low > LOG_FLOOR * middle > 0 else None
        values = cls(knee, 0.0, 1.0).forward(present)
        spread = float(values.std())
        varies = spread > 1e-9 * abs(values.mean())
        return cls(knee, float(values.mean()), spread if varies else 1.0)

    def forward(self, load: Floats) -> Floats:
        load = self.change.inverse(load)
        if self.knee is not None:
            ratio = load / self.knee
            load = np.log(np.maximum(ratio, 1)) + np.minimum(ratio, 1)
        return (load - self.centre) / self.spread

    def inverse(self, scaled: Floats) -> Floats:
        values = np.asarray(scaled, dtype=float) * self.spread + self.centre
        if self.knee is not None:
            values = self.knee * np.where(values > 1, np.exp(np.clip(values, 1, 30) - 1), values)
        return self.change(values)
