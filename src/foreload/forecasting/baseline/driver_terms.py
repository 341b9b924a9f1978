"""Drivers as regression terms: smoothed over time and bent at knots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueTimes

# Buildings and soil answer to the weather of past hours and days. Each entry is a trace of the
# driver (its exponential mean over so many hours) and the quantiles at which its effect may bend.
MAIN_TRACES = {
    0.0: (0.04, 0.15, 0.35, 0.55, 0.72, 0.86, 0.96),
    3.0: (0.15, 0.45, 0.75, 0.93),
    20.0: (0.08, 0.3, 0.55, 0.78, 0.94),
    72.0: (0.3, 0.7),
}
OTHER_TRACES = {0.0: (0.3, 0.65, 0.9), 3.0: (0.6,), 20.0: (), 96.0: ()}
# Effects go on in a straight line this many training ranges beyond the data, then stay flat.
EXTRAPOLATION = 1.0


def exponential_mean(paths: Floats, steps: float, before: Floats) -> Floats:
    """Running mean along each row with a memory of `steps`, going on from `before`."""
    keep = np.exp(-1 / steps)
    run = pd.Series(paths.ravel()).ewm(alpha=1 - keep, adjust=False).mean().to_numpy(copy=True)
    run = run.reshape(paths.shape)
    # All rows ran as one series; swap what each inherited from the row above for its own start,
    # as far as that is not yet forgotten.
    inherited = np.r_[paths[0, 0], run[:-1, -1]]
    fading = keep ** np.arange(1, min(paths.shape[1], int(40 * steps) + 1) + 1)
    run[:, : len(fading)] += (before - inherited)[:, None] * fading
    return run


@dataclass(frozen=True)
class DriverTerm:
    """A driver in use: one column, a weighted mean of stations, or one label of a text column.

    Its traces are standardised, and `knots` holds the bends of each.
    """

    weights: dict[str, float]
    label: float | None = None
    centre: float = 0.0
    spread: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    hours: tuple[float, ...] = (0.0,)
    knots: tuple[tuple[float, ...], ...] = ((),)

    @property
    def name(self) -> str:
        return max(self.weights, key=lambda name: self.weights[name])

    def fitted(self, asof: AsOfData, rows: Ints, main: bool) -> "DriverTerm":
        """This input with its scale and knots taken from the positions `rows`."""
        values = self.observed(asof)[0][rows]
        shape = {0.0: ()} if self.label is not None else MAIN_TRACES if main else OTHER_TRACES
        hours = tuple(h for h in shape if h == 0 or 60 * h > asof.series.grid.step.minutes / 2)
        centre, spread = float(values.mean()), float(values.std()) or 1.0
        low, high = (values.min() - centre) / spread, (values.max() - centre) / spread
        scaled = DriverTerm(
            self.weights, self.label, centre, spread, float(low), float(high), hours
        )
        smoothed = scaled.history(asof)[:, rows]
        knots = tuple(
            tuple(knot for knot in np.unique(np.quantile(trace, shape[h])).tolist() if knot > low)
            for h, trace in zip(hours, smoothed, strict=True)
        )
        return DriverTerm(
            self.weights, self.label, centre, spread, scaled.low, scaled.high, hours, knots
        )

    def observed(self, asof: AsOfData) -> tuple[Floats, Bools]:
        """Standardised values over all positions, and where they are real."""
        return self._combined([asof.observed(name) for name in self.weights])

    def seen(
        self, asof: AsOfData, positions: Ints, issues: IssueTimes, hindsight: int = 0
    ) -> tuple[Floats, Bools]:
        """Standardised values as each issue knew them, and where they are real."""
        return self._combined(
            [asof.driver(name, positions, issues, hindsight) for name in self.weights]
        )

    def history(self, asof: AsOfData) -> Floats:
        """Traces × positions, from the observed values."""
        path = self.observed(asof)[0][None, asof.origin :]
        smoothed = np.zeros((len(self.hours), asof.stop), np.float32)
        before = np.repeat(path[None, :, 0], len(self.hours), axis=0)
        smoothed[:, asof.origin :] = self.smoothed(asof, path, before)[:, 0]
        return smoothed

    def smoothed(self, asof: AsOfData, paths: Floats, before: Floats) -> Floats:
        """Traces × paths × steps of standardised paths, going on from the traces `before`."""
        margin = EXTRAPOLATION * (self.high - self.low)
        paths = np.clip(paths, self.low - margin, self.high + margin)
        per_hour = 60 / asof.series.grid.step.minutes
        return np.array(
            [
                exponential_mean(paths, hours * per_hour, start) if hours else paths
                for hours, start in zip(self.hours, before, strict=True)
            ],
            dtype=np.float32,
        )

    def terms(self, smoothed: Floats) -> list[Floats]:
        """Each trace and its hinges, which point away from the mean so as to stay small."""
        terms = []
        for trace, knots in zip(smoothed, self.knots, strict=True):
            terms.append(trace)
            terms += [np.maximum(trace - k if k > 0 else k - trace, 0) for k in knots]
        return terms

    def _combined(self, columns: list[tuple[Floats, Bools]]) -> tuple[Floats, Bools]:
        values = np.zeros(columns[0][0].shape)
        for weight, (column, _) in zip(self.weights.values(), columns, strict=True):
            values += weight * (column if self.label is None else column == self.label)
        real = np.logical_and.reduce([real for _, real in columns])
        return np.nan_to_num((values - self.centre) / self.spread), real


def with_real_drivers(
    usable: Bools, inputs: tuple[DriverTerm, ...], asof: AsOfData, positions: Ints
) -> Bools:
    """`usable` less the positions where a driver was bridged, which is no measurement to learn
    from, as long as most of them remain."""
    least = 0.5 * usable.sum()
    for item in inputs:
        complete = usable & item.observed(asof)[1].take(positions, mode="clip")
        if complete.sum() > least:
            usable = complete
    return usable
