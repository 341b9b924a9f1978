"""Out-of-sample forecasts by issue and lead, from which the blend and the intervals learn."""

from dataclasses import dataclass, fields

import numpy as np

from foreload.arrays import Floats, Ints

KEPT_DAYS = 365
# Issues × leads kept, so that frequent or long forecasts cannot swell the model...
MOST_CELLS = 120_000
# ...though never fewer issues than this.
LEAST_ISSUES = 60
MICROS_PER_DAY = 86_400_000_000


@dataclass(frozen=True, eq=False)
class Ledger:
    """Issues on the first axis, oldest first, and leads on the second, padded with NaN.

    No error is stored. Each is worked out from the readings as known when it is used, so late and
    revised readings count and future ones cannot.
    """

    micros: Ints
    first: Ints
    experts: Floats  # Issues × leads × experts.
    cues: Floats  # Issues × leads × signs of how large the error will be.
    widening: Floats  # Known extra uncertainty, such as from a stalled feed, as a factor.
    blended: Floats
    band: Floats  # Issues × leads × the 10, 50 and 90% quantiles before the coverage correction.
    issued: Floats  # The same as issued.

    def __len__(self) -> int:
        return len(self.micros)

    def __getitem__(self, chosen: slice | Ints) -> "Ledger":
        return Ledger(*(getattr(self, column.name)[chosen] for column in fields(self)))

    @property
    def targets(self) -> Ints:
        return self.first[:, None] + np.arange(self.blended.shape[1])

    def extended(self, newer: "Ledger") -> "Ledger":
        """With `newer` appended; it replaces any issue from its first issue time on."""
        older = self[: int(np.searchsorted(self.micros, newer.micros[0]))]
        width = max(older.blended.shape[1], newer.blended.shape[1])
        return Ledger(
            *(
                np.concatenate(
                    [_padded(getattr(part, column.name), width) for part in (older, newer)]
                )
                for column in fields(self)
            )
        )

    def oldest_kept(self, row: int, steps: int, days: float = KEPT_DAYS) -> int:
        """The first row that issue `row` learns from, for horizons of about `steps`."""
        by_age = np.searchsorted(self.micros, self.micros[row] - int(days * MICROS_PER_DAY))
        return max(int(by_age), row - max(LEAST_ISSUES, MOST_CELLS // steps))


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    if values.ndim == 1 or values.shape[1] == width:
        return values
    padding = [(0, 0), (0, width - values.shape[1]), *[(0, 0)] * (values.ndim - 2)]
    return np.pad(values, padding, constant_values=np.nan)
