"""Out-of-sample forecasts by issue and lead, from which the blend and the intervals learn."""

from dataclasses import dataclass, fields, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.repairs import Change
from foreload.data.timing.instants import DAY, as_index
from foreload.forecasting.ensemble.calibration import COLUMN, IN_LOAD_UNITS
from foreload.forecasting.results.archive import RECORDED_LEVELS, IssuedForecasts

KEPT_DAYS = 365
# Issues × leads kept, so that frequent or long forecasts cannot swell the model...
MOST_CELLS = 120_000
# ...though never fewer issues than this.
LEAST_ISSUES = 60
# An issued forecast that lies so many interval widths from the warm-up's is of another load: one
# from before a step or a revision, or with an event in it.
SAME_FORECAST = 5.0
_BAND = [RECORDED_LEVELS.index(level) for level in (0.1, 0.5, 0.9)]


@dataclass(frozen=True, eq=False)
class PastForecasts:
    """Issues on the first axis, oldest first, and leads on the second, padded with NaN.

    No error is stored. Each is worked out from the readings as known when it is used, so late and
    revised readings count and future ones cannot.
    """

    micros: Ints  # The issue times.
    first: Ints  # The first position that each issue forecast.
    experts: Floats  # Issues × leads × experts.
    predictors: Floats  # Issues × leads × `calibration.PREDICTORS`.
    widening: Floats  # Known extra uncertainty, such as from a stalled feed, as a factor.
    blended: Floats
    band: Floats  # Issues × leads × the 10, 50 and 90% quantiles before the coverage correction.
    issued: Floats  # The same as issued.

    @classmethod
    def empty(cls) -> "PastForecasts":
        return cls(*np.empty((2, 0), np.int64), *np.empty((6, 0, 0)))

    def __len__(self) -> int:
        return len(self.micros)

    def __getitem__(self, chosen: slice | Ints) -> "PastForecasts":
        return PastForecasts(*(getattr(self, column.name)[chosen] for column in fields(self)))

    @property
    def targets(self) -> Ints:
        return self.first[:, None] + np.arange(self.blended.shape[1])

    def extended(self, newer: "PastForecasts") -> "PastForecasts":
        """With `newer` appended; it replaces any issue from its first issue time on."""
        if not len(self):
            return newer
        parts = self[: int(np.searchsorted(self.micros, newer.micros[0]))], newer
        width = max(part.blended.shape[1] for part in parts)
        columns = ([_padded(getattr(p, c.name), width) for p in parts] for c in fields(self))
        return PastForecasts(*map(np.concatenate, columns))

    def after(self, step: Change) -> "PastForecasts":
        """The same forecasts at the level that the load has stepped to."""
        predictors = self.predictors.copy()
        predictors[..., [COLUMN[name] for name in IN_LOAD_UNITS]] += np.log(step.factor)
        experts, blended, band, issued = map(
            step, (self.experts, self.blended, self.band, self.issued)
        )
        return replace(
            self, predictors=predictors, experts=experts, blended=blended, band=band, issued=issued
        )

    def take_issued(self, record: IssuedForecasts, grid: Grid, before: int) -> bool:
        """Put forecasts really issued `before` a time in place of the warm-up's for their periods.

        The warm-up sees the weather as it turned out, so its errors are too small to calibrate on.
        Returns whether any was replaced.
        """
        new_issue = np.diff(record.issued, prepend=-1) != 0
        begins = np.flatnonzero(new_issue | (np.diff(record.time, prepend=-1) <= 0))
        ends = np.r_[begins, len(record.time)][1:]
        firsts = grid.locate(as_index(record.time[begins]))
        usable = np.isin(firsts, self.first) & (record.issued[begins] < before)
        for first, begin, end in zip(firsts[usable], begins[usable], ends[usable], strict=True):
            row = int(np.searchsorted(self.first, first))
            leads = np.flatnonzero(~np.isnan(self.blended[row, : end - begin]))
            band = record.quantiles[begin + leads][:, _BAND]
            apart = np.abs(band - self.issued[row, leads]).sum(axis=0).max()
            alike = apart <= SAME_FORECAST * np.ptp(self.issued[row, leads], axis=1).sum()
            if alike and (band[:, 2] > band[:, 0]).all():  # One on a bound shows no width.
                self.blended[row, leads] = band[:, 1]
                self.band[row, leads] = self.issued[row, leads] = band
        return bool(usable.any())

    def oldest_kept(self, row: int, steps: int, days: float = KEPT_DAYS) -> int:
        """The first row that issue `row` learns from, for horizons of about `steps`."""
        by_age = np.searchsorted(self.micros, self.micros[row] - int(days * DAY))
        return max(int(by_age), row - max(LEAST_ISSUES, MOST_CELLS // steps))


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    if values.ndim == 1 or values.shape[1] == width:
        return values
    padding = [(0, 0), (0, width - values.shape[1]), *[(0, 0)] * (values.ndim - 2)]
    return np.pad(values, padding, constant_values=np.nan)
