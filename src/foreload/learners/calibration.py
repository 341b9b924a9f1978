"""Turn the members' disagreement into an error bar that holds on unseen rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foreload.arrays import Floats

# The share of the error that disagreement does not explain, in units of the typical disagreement.
FLOORS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
KEPT_RATIOS = 500
LEAST_ERROR = 1e-9
# At most this share of the squared error is put down to few members: one wild row could claim all.
MOST_SURPLUS = 0.75


def conformal_quantile(scores: Floats | list[float], level: float) -> float:
    """What a new score stays within with probability `level`, given held-out `scores`.

    This is split conformal prediction. Too few scores to reach the level give their largest.
    """
    rank = min(int(np.ceil(level * (len(scores) + 1))), len(scores))
    return float(np.sort(scores)[rank - 1])


@dataclass(frozen=True)
class Calibration:
    """Held-out errors, as sorted `ratios` to hypot(`floor`, spread); on the scaled target."""

    floor: float
    ratios: list[float]
    typical_error: float

    @classmethod
    def of(cls, held_out: Floats, spread: Floats, target: Floats) -> Self:
        """From the members' predictions (members, rows), NaN where a member saw the row.

        `spread` is the standard deviation of all members' predictions on each row.
        """
        counts = np.isfinite(held_out).sum(axis=0)
        usable = counts > 0
        errors = np.abs(np.nanmean(held_out[:, usable], axis=0) - target[usable])
        spread = spread[usable]
        # The mean of the k members that left a row out varies by spread² (1/k − 1/members) more
        # than the whole ensemble's, so its errors are too large by that much.
        surplus = np.mean(spread**2 * (1 / counts[usable] - 1 / len(held_out)))
        errors *= np.sqrt(1 - min(surplus / (np.mean(errors**2) + LEAST_ERROR**2), MOST_SURPLUS))
        typical_error = max(float(np.sqrt(np.mean(errors**2))), LEAST_ERROR)

        def laplace_loss(floor: float) -> float:
            scales = np.hypot(floor, spread)
            return np.log(np.mean(errors / scales) + LEAST_ERROR) + np.log(scales).mean()

        typical_spread = float(np.median(spread)) or typical_error
        floor = min((share * typical_spread for share in FLOORS), key=laplace_loss)
        levels = np.linspace(0, 1, min(len(errors), KEPT_RATIOS))
        ratios = np.quantile(errors / np.hypot(floor, spread), levels)
        return cls(floor, ratios.tolist(), typical_error)

    def error(self, spread: Floats, level: float) -> Floats:
        """The half-width that covers the share `level` of errors."""
        return conformal_quantile(self.ratios, level) * np.hypot(self.floor, spread)

    def credibility(self, spread: Floats) -> Floats:
        """1 where members agree, ½ where they differ by the typical error, and 0 in the limit."""
        return 1 / (1 + np.square(spread / self.typical_error))
