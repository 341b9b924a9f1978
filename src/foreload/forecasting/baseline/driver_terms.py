"""Drivers as regression terms: smoothed over time and bent at knots."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.units import driver_kind
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueTimes

# Buildings and soil respond to the weather of past hours and days. Each entry has the hours of an
# exponential moving average of the driver, and the quantiles at which its effect may bend.
MAIN_AVERAGES = (
    (0.0, (0.04, 0.15, 0.35, 0.55, 0.72, 0.86, 0.96)),
    (3.0, (0.15, 0.45, 0.75, 0.93)),
    (20.0, (0.08, 0.3, 0.55, 0.78, 0.94)),
    (72.0, (0.3, 0.7)),
)
OTHER_AVERAGES = ((0.0, (0.3, 0.65, 0.9)), (3.0, (0.6,)), (20.0, ()), (96.0, ()))
# So many of the strongest drivers also reach the nonlinear models: more adds time and noise.
MAIN_DRIVERS = 4
# Rows with an imputed driver are left out of training only while this share of rows remains.
LEAST_KEPT = 0.5
# Values count up to this many training ranges beyond the data.
EXTRAPOLATION = 1.0
# Past its range, a moving average's effect goes on with this share of its slope, and levels off
# at the second number of ranges. Lower misses cold snaps, and higher overshoots.
FLATTENING = (1.0, 0.4)
# In record heat it levels off sooner: air conditioners already run flat out.
HEAT_FLATTENING = (0.5, 0.1)
# Weather becomes extreme over this stretch of its range, toward either end.
EXTREME = (0.8, 0.9)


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

    It enters as moving averages over `hours`, standardised, each with its own spline `knots`.
    """

    weights: dict[str, float]
    label: float | None = None
    centre: float = 0.0
    spread: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    hours: tuple[float, ...] = (0.0,)
    knots: tuple[tuple[float, ...], ...] = ((),)
    ranges: tuple[tuple[float, float], ...] = ()  # Of each moving average in training.
    lags: tuple[tuple[int, float], ...] = ()  # If it acts late: weights of so many steps before.

    @property
    def name(self) -> str:
        return max(self.weights, key=lambda name: self.weights[name])

    def fitted(self, asof: AsOfData, rows: Ints, main: bool) -> "DriverTerm":
        """This driver with its scale and knots taken from the positions `rows`."""
        values = self.observed(asof)[0][rows]
        averages = MAIN_AVERAGES if main else OTHER_AVERAGES
        levels = dict(averages) if self.label is None else {0.0: ()}
        hours = tuple(sorted(h for h in levels if h == 0 or h * asof.per_hour > 0.5))
        centre, spread = float(values.mean()), float(values.std()) or 1.0
        low, high = float((values.min() - centre) / spread), float((values.max() - centre) / spread)
        scaled = replace(self, centre=centre, spread=spread, low=low, high=high, hours=hours)
        smoothed = scaled.history(asof)[:, rows]
        knots = tuple(
            tuple(knot for knot in np.unique(np.quantile(mean, levels[h])).tolist() if knot > low)
            for h, mean in zip(hours, smoothed, strict=True)
        )
        ranges = tuple((float(mean.min()), float(mean.max())) for mean in smoothed)
        return replace(scaled, knots=knots, ranges=ranges)

    def observed(self, asof: AsOfData) -> tuple[Floats, Bools]:
        """Standardised values over all positions, and where they are real."""
        values, real = self._combined([asof.observed(name) for name in self.weights])
        if not self.lags:
            return values, real
        earlier = [np.maximum(np.arange(asof.stop) - lag, asof.origin) for lag, _ in self.lags]
        return self._lagged(values[earlier]), real

    def seen(
        self, asof: AsOfData, positions: Ints, issues: IssueTimes, hindsight: int = 0
    ) -> tuple[Floats, Bools]:
        """Standardised values as each issue knew them, and where they are real."""
        lags = [0, *(lag for lag, _ in self.lags)]
        asked = positions[..., None] - lags if self.lags else positions
        values, real = self._combined(
            [asof.driver(name, asked, issues, hindsight) for name in self.weights]
        )
        if not self.lags:
            return values, real
        return self._lagged(np.moveaxis(values, -1, 0)[1:]), real[..., 0]

    def history(self, asof: AsOfData) -> Floats:
        """Moving averages × positions, from the observed values."""
        path = self.observed(asof)[0][None, asof.origin :]
        smoothed = np.zeros((len(self.hours), asof.stop), np.float32)
        before = np.repeat(path[None, :, 0], len(self.hours), axis=0)
        smoothed[:, asof.origin :] = self.smoothed(asof, path, before)[:, 0]
        return smoothed

    def smoothed(self, asof: AsOfData, paths: Floats, before: Floats) -> Floats:
        """Moving averages × paths × steps of standardised paths, starting from `before`."""
        margin = EXTRAPOLATION * (self.high - self.low)
        paths = np.clip(paths, self.low - margin, self.high + margin)
        return np.array(
            [
                exponential_mean(paths, hours * asof.per_hour, start) if hours else paths
                for hours, start in zip(self.hours, before, strict=True)
            ],
            dtype=np.float32,
        )

    def held(self, smoothed: Floats) -> Floats:
        """The moving averages, held to the ranges that training saw."""
        if not self.ranges:
            return smoothed
        low, high = np.array(self.ranges, np.float32).T.reshape(2, -1, *[1] * (smoothed.ndim - 1))
        return np.clip(smoothed, low, high)

    def flattened(self, smoothed: Floats) -> Floats:
        """The moving averages, drawn toward their ranges where they lie beyond them."""
        held = self.held(smoothed)
        # Panels give twice as much in twice the sun, though the history is all of dull months.
        if driver_kind(self.name) == "sun" or not (outside := smoothed != held).any():
            return smoothed
        beyond = smoothed[outside] - held[outside]
        hot = (beyond > 0) & (driver_kind(self.name) == "temperature")
        slope, reach = (
            np.where(hot, *pair) for pair in zip(HEAT_FLATTENING, FLATTENING, strict=True)
        )
        reach = reach * (self.high - self.low) + 1e-9
        held[outside] += reach * np.tanh(slope * beyond / reach)
        return held

    def extremes(self, smoothed: Floats) -> tuple[Floats, Floats]:
        """From 0 to 1: how far any moving average is at the low end of its range, and the high."""
        low, high = np.array(self.ranges, np.float32).T.reshape(2, -1, *[1] * (smoothed.ndim - 1))
        shares = (smoothed - low) / (high - low + 1e-9)
        cold, hot = 1 - shares.min(axis=0), shares.max(axis=0)
        return np.interp(cold, EXTREME, (0, 1)), np.interp(hot, EXTREME, (0, 1))

    def terms(self, smoothed: Floats) -> list[Floats]:
        """Each moving average and its hinges, which point away from zero so as to stay small."""
        terms = []
        for mean, knots in zip(self.flattened(smoothed), self.knots, strict=True):
            terms.append(mean)
            terms += [np.maximum(mean - k if k > 0 else k - mean, 0) for k in knots]
        return terms

    def _lagged(self, earlier: Floats) -> Floats:
        return np.tensordot([weight for _, weight in self.lags], earlier, 1)

    def _combined(self, columns: list[tuple[Floats, Bools]]) -> tuple[Floats, Bools]:
        values = np.zeros(columns[0][0].shape)
        for weight, (column, _) in zip(self.weights.values(), columns, strict=True):
            values += weight * (column if self.label is None else column == self.label)
        real = np.logical_and.reduce([real for _, real in columns])
        return np.nan_to_num((values - self.centre) / self.spread), real


def with_real_drivers(
    usable: Bools, inputs: tuple[DriverTerm, ...], asof: AsOfData, positions: Ints
) -> Bools:
    """`usable` less the positions where a driver was imputed, as long as most remain."""
    least = LEAST_KEPT * usable.sum()
    for item in inputs:
        complete = usable & item.observed(asof)[1].take(positions, mode="clip")
        if complete.sum() > least:
            usable = complete
    return usable
