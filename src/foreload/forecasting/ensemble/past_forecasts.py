"""Out-of-sample forecasts by issue and lead, from which the blend and the intervals learn."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.repairs import Change
from foreload.data.timing.instants import DAY, as_index
from foreload.forecasting.ensemble.calibration import IN_LOAD_UNITS, PREDICTORS
from foreload.forecasting.results.archive import RECORDED_LEVELS, IssuedForecasts

KEPT_DAYS = 365
# Issues × leads kept, so that frequent or long forecasts cannot swell the model...
MOST_CELLS = 120_000
# ...though never fewer issues than this.
LEAST_ISSUES = 60
# An issued forecast that lies so many interval widths from the warm-up's is of another load: one
# from before a step or a revision, or with an event in it.
SAME_FORECAST = 5.0
# Past forecasts are rounded: loads to this share of their issue's narrowest 80% interval, and
# predictors to this step. Halving either costs a bit for each number, and gains no accuracy.
LOAD_STEP, PREDICTOR_STEP = 1 / 128, 1 / 32
_MOST_STEPS = 2**28  # From zero to any load, so that the difference of two fits 32 bits.
# Saved numbers are small, and count from here so that their high bytes repeat. Zero stands for NaN.
_ORIGIN = 0x40008080
_IN_LOAD_UNITS = np.isin(PREDICTORS, IN_LOAD_UNITS)
_LOADS = ("blended", "band", "issued", "experts", "distributions")
_BAND = [RECORDED_LEVELS.index(level) for level in (0.1, 0.5, 0.9)]


@dataclass(frozen=True, eq=False)
class PastForecasts:
    """Issues on the first axis, oldest first, and leads on the second, padded with NaN.

    No error is stored. Each is worked out from the readings as known when it is used, so late and
    revised readings count and future ones cannot. A finished issue is rounded, so that it can be
    saved both small and exactly.
    """

    micros: Ints  # The issue times.
    first: Ints  # The first position that each issue forecast.
    experts: Floats  # Issues × leads × experts.
    predictors: Floats  # Issues × leads × `calibration.PREDICTORS`.
    widening: Floats  # Known extra uncertainty, such as from a stalled feed, as a factor.
    blended: Floats
    band: Floats  # Issues × leads × the 10, 50 and 90% quantiles before the coverage correction.
    issued: Floats  # The same as issued.
    distributions: Floats  # Issues × leads × `distribution_blend`'s sources and levels, if any.
    resolution: Floats  # Of each issue: its loads are multiples of this.

    @classmethod
    def empty(cls) -> "PastForecasts":
        columns: list[Any] = [*np.empty((2, 0), np.int64), *np.empty((7, 0, 0)), np.empty(0)]
        return cls(*columns)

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
        if self.distributions.shape[2] != newer.distributions.shape[2]:
            blank = np.full((*parts[0].blended.shape, newer.distributions.shape[2]), np.nan)
            parts = replace(parts[0], distributions=blank), newer
        columns = ([_padded(getattr(p, c.name), width) for p in parts] for c in fields(self))
        return PastForecasts(*map(np.concatenate, columns))

    def after(self, step: Change) -> "PastForecasts":
        """The same forecasts at the level that the load has stepped to."""
        predictors = self.predictors.copy()
        predictors[..., _IN_LOAD_UNITS] += np.log(step.factor)
        loads: dict[str, Any] = {name: step(getattr(self, name)) for name in _LOADS}
        moved = replace(self, predictors=predictors, **loads)
        moved = moved[np.arange(len(self))]  # A copy, as it is rounded in place.
        for row in range(len(moved)):
            moved.round(row)
        return moved

    def round(self, row: int) -> None:
        """Round an issue that has been filled in, alike in any unit of load."""
        loads = [getattr(self, name)[row] for name in _LOADS]
        largest = np.fmax.reduce(np.abs(np.concatenate(loads, axis=None)), initial=1e-100)
        narrowest = np.fmin.reduce(self.band[row, :, 2] - self.band[row, :, 0])
        self.resolution[row] = step = np.fmax(LOAD_STEP * narrowest, largest / _MOST_STEPS)
        for values in loads:
            values[...] = np.rint(values / step) * step
        zero = np.log(step) * _IN_LOAD_UNITS
        self.predictors[row] = _rounded(self.predictors[row] - zero, PREDICTOR_STEP) + zero
        self.widening[row] = _rounded(self.widening[row], LOAD_STEP)

    def state(self) -> dict[str, Any]:
        """Whole numbers of steps, issues × columns × leads. A new issue changes no other's."""
        steps = np.empty((0, 0, 0), np.int32)
        if len(self):
            step = self.resolution[:, None, None]
            blended = self.blended[..., None] / step
            columns = [
                blended,
                self.widening[..., None] / LOAD_STEP,
                (self.predictors - np.log(step) * _IN_LOAD_UNITS) / PREDICTOR_STEP,
                np.dstack([getattr(self, n) for n in _LOADS[1:]]) / step - np.nan_to_num(blended),
            ]
            counted = np.dstack(columns)
            np.rint(counted, out=counted)
            counted += _ORIGIN
            np.fmax(counted, 0, out=counted)
            steps = counted.transpose(0, 2, 1).astype(np.int32, order="C")
        issues = {"micros": self.micros, "first": self.first, "resolution": self.resolution}
        return issues | {"steps": steps, "experts": self.experts.shape[-1]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "PastForecasts":
        if not len(state["micros"]):
            return cls.empty()
        counted = np.ascontiguousarray(state["steps"].transpose(0, 2, 1))
        steps = np.where(counted == 0, np.nan, counted - _ORIGIN)
        blended, widening, predictors, loads = np.dsplit(steps, [1, 2, 2 + len(PREDICTORS)])
        step = state["resolution"][:, None, None]
        predictors = predictors * PREDICTOR_STEP + np.log(step) * _IN_LOAD_UNITS
        loads = (loads + np.nan_to_num(blended)) * step
        band, issued, experts, distributions = np.dsplit(loads, [3, 6, 6 + state["experts"]])
        return cls(
            state["micros"],
            state["first"],
            experts,
            predictors.astype(np.float32),
            widening[..., 0] * LOAD_STEP,
            (blended * step)[..., 0],
            band,
            issued,
            distributions,
            state["resolution"],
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
                self.round(row)
        return bool(usable.any())

    def oldest_kept(self, row: int, steps: int, days: float = KEPT_DAYS) -> int:
        """The first row that issue `row` learns from, for horizons of about `steps`."""
        by_age = np.searchsorted(self.micros, self.micros[row] - int(days * DAY))
        return max(int(by_age), row - max(LEAST_ISSUES, MOST_CELLS // steps))


def _rounded(values: Floats, step: float) -> Floats:
    return np.rint(values / step).clip(-_MOST_STEPS, _MOST_STEPS) * step


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    if values.ndim == 1 or values.shape[1] == width:
        return values
    padding = [(0, 0), (0, width - values.shape[1]), *[(0, 0)] * (values.ndim - 2)]
    return np.pad(values, padding, constant_values=np.nan)
